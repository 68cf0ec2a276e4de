//! Reads `/proc`, through buffers on the stack.

use core::ops::Range;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;

use super::mappings::{Classifier, Mapping};
use super::{Known, Part, Status};
use crate::base::MIB;

/// glibc reserves this much for each heap that it gives to a thread, at a multiple of it.
const THREAD_HEAP: usize = if usize::BITS == 64 { 64 * MIB } else { MIB };

pub(super) fn status(process: Option<u32>) -> Option<Status> {
    let (mut resident, mut peak, mut is_zombie, mut threads) = (0, 0, false, 0);
    each_line(open(process, "status")?, |line| {
        match line.split_once(':') {
            Some(("VmRSS", size)) => resident = bytes(size),
            Some(("VmHWM", size)) => peak = bytes(size),
            Some(("State", state)) => is_zombie = state.trim().starts_with('Z'),
            Some(("Threads", count)) => threads = count.trim().parse().unwrap_or(0),
            _ => {}
        }
    })?;
    // An ended first thread still counts, but has no figures. In C, the recorder has two.
    let is_abandoned = is_zombie && threads <= 3;
    (peak > 0 || is_abandoned).then_some(Status {
        resident,
        peak,
        is_abandoned,
    })
}

pub(super) fn parts(
    process: Option<u32>,
    known: impl Iterator<Item = Known> + Clone,
) -> Option<[u64; Part::NAMES.len()]> {
    const TRIES: usize = 3;
    let pages = Pages::of(process)?;
    (0..TRIES).find_map(|_| add_up(open(process, "smaps")?, &pages, known.clone()))
}

/// `None` if mappings were joined as they were read, which lists some pages twice.
fn add_up(
    smaps: impl Read,
    pages: &Pages,
    known: impl Iterator<Item = Known> + Clone,
) -> Option<[u64; Part::NAMES.len()]> {
    let (mut last_end, mut has_overlap) = (0, false);
    let (mut classifier, mut mapping) = (Classifier::default(), None);
    let (mut parts, mut reserved_end) = ([0; Part::NAMES.len()], 0);
    each_line(smaps, |line| {
        let Some(size) = line.strip_prefix("Rss:") else {
            mapping = Mapping::parse(line).or(mapping.take());
            return;
        };
        let Some(mut mapping) = mapping.take() else {
            return;
        };
        has_overlap |= mapping.range.start < last_end;
        last_end = mapping.range.end;
        // What is left of a nearly full heap would pass for a stack's guard.
        if mapping.range.end <= reserved_end {
            mapping.part = Some(Part::Heap);
        }
        let mut rest = bytes(size);
        let within = |range: Range<usize>| {
            range.start.max(mapping.range.start)..range.end.min(mapping.range.end)
        };
        // The system joins neighbouring mappings, and ours are vast.
        let own = known.clone().filter(|(_, part)| *part == Part::Recording);
        let is_all_own = own
            .map(|(range, _)| within(range).len().next_multiple_of(pages.size))
            .sum::<usize>()
            >= mapping.range.len();
        let whole = is_all_own.then(|| (mapping.range.clone(), Part::Recording));
        let mut take = |(range, part): Known| {
            let shared = within(range);
            let resident = match rest {
                0 => 0,
                _ if shared == mapping.range => rest,
                _ => pages.resident(shared).min(rest),
            };
            parts[part as usize] += resident;
            rest -= resident;
            rest
        };
        let left = whole.into_iter().chain(known.clone()).map(&mut take).last();
        if mapping.is_anonymous_data() && left != Some(0) {
            for heap in pages.thread_heaps(&mapping.range) {
                reserved_end = heap.start.saturating_add(THREAD_HEAP);
                take((heap, Part::Heap));
            }
            take((pages.large_blocks(&mapping.range), Part::Heap));
        }
        classifier.add(mapping, rest, &mut parts);
    })?;
    classifier.finish(&mut parts);
    (!has_overlap && parts.iter().any(|&bytes| bytes > 0)).then_some(parts)
}

/// What `smaps` does not tell: the pages within one mapping.
struct Pages {
    pagemap: File,
    memory: Option<File>,
    size: usize,
}

impl Pages {
    fn of(process: Option<u32>) -> Option<Self> {
        Some(Self {
            pagemap: open(process, "pagemap")?,
            memory: open(process, "mem"),
            // SAFETY: the call only returns a number.
            size: usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?,
        })
    }

    fn resident(&self, addresses: Range<usize>) -> u64 {
        const PRESENT: u64 = 1 << 63;
        let mut entries = [0_u64; 256];
        let mut pages = addresses.start.div_ceil(self.size)..addresses.end.div_ceil(self.size);
        let mut present = 0;
        while !pages.is_empty() {
            let entries = &mut entries[..pages.len().min(256)];
            let at = pages.start as u64 * 8;
            if (self
                .pagemap
                .read_exact_at(bytemuck::cast_slice_mut(entries), at))
            .is_err()
            {
                break;
            }
            present += entries.iter().filter(|&entry| entry & PRESENT != 0).count();
            pages.start += entries.len();
        }
        present as u64 * self.size as u64
    }

    /// `None` if its page is not resident, which reading would make it.
    fn words_at(&self, address: usize) -> Option<[usize; 4]> {
        let page = address / self.size * self.size;
        let memory = self
            .memory
            .as_ref()
            .filter(|_| self.resident(page..page + 1) > 0)?;
        let mut words = [0; 4];
        memory
            .read_exact_at(bytemuck::cast_slice_mut(&mut words), address as u64)
            .ok()?;
        Some(words)
    }

    /// The heaps that glibc's `malloc` gives to threads. The third word of each is its size, and the
    /// fourth how much of it can be written.
    fn thread_heaps(&self, mapping: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let starts = (mapping.start.div_ceil(THREAD_HEAP)..mapping.end.div_ceil(THREAD_HEAP))
            .map(|it| it * THREAD_HEAP);
        starts.filter_map(|start| {
            let [arena, _, size, writable] = self.words_at(start)?;
            let is_heap = arena != 0 && (1..=writable).contains(&size) && writable <= THREAD_HEAP;
            (is_heap && writable % self.size == 0).then(|| start..start.saturating_add(writable))
        })
    }

    /// The blocks of glibc's `malloc` that a mapping starts with. Each has pages of its own. Its header is
    /// the padding before it, and then the rest of its size plus two.
    fn large_blocks(&self, mapping: &Range<usize>) -> Range<usize> {
        // Only there is a block aligned to more than its header's size.
        const PADDING: usize = if cfg!(any(target_arch = "x86", target_arch = "powerpc")) {
            8
        } else {
            0
        };
        let mut end = mapping.start;
        while end < mapping.end
            && let Some([PADDING, marked, ..]) = self.words_at(end + PADDING)
            && let marked = marked.wrapping_add(PADDING)
            && marked % self.size == 2
            && (1..=mapping.end - end).contains(&(marked - 2))
        {
            end += marked - 2;
        }
        mapping.start..end
    }
}

fn open(process: Option<u32>, file: &str) -> Option<File> {
    let mut path = [0; 32];
    let mut rest = &mut path[..];
    let written = match process {
        Some(id) => write!(rest, "/proc/{id}/{file}"),
        None => write!(rest, "/proc/self/{file}"),
    };
    let unused = written.ok().map(|()| rest.len())?;
    File::open(str::from_utf8(&path[..path.len() - unused]).ok()?).ok()
}

/// Gives `visit` the start of each line, up to the first byte that is not UTF-8.
fn each_line(mut file: impl Read, mut visit: impl FnMut(&str)) -> Option<()> {
    let (mut buffer, mut line, mut len) = ([0; 2048], [0; 128], 0);
    loop {
        let read = file.read(&mut buffer).ok()?;
        if read == 0 {
            return Some(());
        }
        for &byte in &buffer[..read] {
            if byte == b'\n' {
                visit(line[..len].utf8_chunks().next().map_or("", |it| it.valid()));
                len = 0;
            } else if len < line.len() {
                line[len] = byte;
                len += 1;
            }
        }
    }
}

fn bytes(size: &str) -> u64 {
    size.trim_end_matches("kB").trim().parse().unwrap_or(0) * 1024
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_that_are_listed_twice_spoil_the_sample() {
        let sum = |second: &str| {
            let smaps = std::format!(
                "1000-3000 r--p 0 00:00 0\nRss: 8 kB\n{second} r--p 0 00:00 0\nRss: 4 kB\n"
            );
            let parts = add_up(smaps.as_bytes(), &Pages::of(None)?, core::iter::empty());
            parts.map(|it| it.iter().sum::<u64>())
        };
        assert_eq!((sum("3000-4000"), sum("1000-4000")), (Some(12 << 10), None));
    }
}
