//! Tells what each of a Linux process's mappings is for, by its name and its neighbours.

use core::mem;
use core::ops::Range;

use super::Part;
use crate::base::KIB;

/// A thread's stack lies just above a guard of at most this size.
const LARGEST_GUARD: usize = 64 * KIB;

#[derive(Default)]
pub(super) struct Mapping {
    pub(super) range: Range<usize>,
    is_readable: bool,
    is_writable: bool,
    is_executable: bool,
    /// Zero unless it is of a file.
    inode: u64,
    /// What it is known to be, whatever its neighbours are.
    pub(super) part: Option<Part>,
}

impl Mapping {
    /// From its line in `maps` or `smaps`.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let (start, end) = words.next()?.split_once('-')?;
        let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).ok());
        let access = words.next()?;
        Some(Self {
            range: start?..end?,
            is_readable: access.contains('r'),
            is_writable: access.contains('w'),
            is_executable: access.contains('x'),
            inode: words.nth(2)?.parse().ok()?,
            part: match words.next() {
                Some("[heap]") => Some(Part::Heap),
                Some("[stack]") => Some(Part::Stacks),
                Some("[vdso]") => Some(Part::Code),
                _ => None,
            },
        })
    }

    pub(super) fn is_anonymous_data(&self) -> bool {
        self.inode == 0 && self.is_writable && self.part.is_none()
    }

    fn is_guard(&self) -> bool {
        let is_unknown = self.inode == 0 && self.part.is_none();
        is_unknown && !self.is_readable && self.range.len() <= LARGEST_GUARD
    }
}

/// Takes the mappings in address order.
#[derive(Default)]
pub(super) struct Classifier {
    last: Mapping,
    /// Of the file that `last` is of. Only one that has code is a module, and that shows late.
    has_code: bool,
    read_only: u64,
    writable: u64,
}

impl Classifier {
    pub(super) fn add(&mut self, mapping: Mapping, resident: u64, parts: &mut [u64]) {
        let touches_last = self.last.range.end == mapping.range.start;
        let follows_statics = touches_last && self.has_code && self.last.is_writable;
        if mapping.inode != self.last.inode {
            self.finish(parts);
        }
        if mapping.inode == 0 {
            let part = mapping.part.unwrap_or(match () {
                () if follows_statics => Part::Statics,
                () if touches_last && self.last.is_guard() => Part::Stacks,
                () => Part::Mappings,
            });
            parts[part as usize] += resident;
        } else if mapping.is_writable {
            self.writable += resident;
        } else {
            self.has_code |= mapping.is_executable;
            self.read_only += resident;
        }
        self.last = mapping;
    }

    pub(super) fn finish(&mut self, parts: &mut [u64]) {
        let (read_only, writable) = match mem::take(&mut self.has_code) {
            true => (Part::Code, Part::Statics),
            false => (Part::Mappings, Part::Mappings),
        };
        parts[read_only as usize] += mem::take(&mut self.read_only);
        parts[writable as usize] += mem::take(&mut self.writable);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_is_known_by_its_name_and_its_neighbours() {
        let process = [
            ("00400000-00401000 r--p 00000000 fe:00 7 /game", Part::Code),
            ("00401000-00402000 r-xp 00001000 fe:00 7 /game", Part::Code),
            (
                "00402000-00403000 rw-p 00002000 fe:00 7 /game",
                Part::Statics,
            ),
            ("00403000-00500000 rw-p 00000000 00:00 0", Part::Statics),
            ("00500000-00600000 rw-p 00000000 00:00 0 [heap]", Part::Heap),
            ("04021000-08000000 ---p 00000000 00:00 0", Part::Mappings),
            ("08001000-08002000 ---p 00000000 00:00 0", Part::Mappings),
            ("08002000-08802000 rw-p 00000000 00:00 0", Part::Stacks),
            (
                "08802000-08902000 rw-p 00000000 fe:00 9 /level one.pak",
                Part::Mappings,
            ),
            ("08902000-08a02000 rw-p 00000000 00:00 0", Part::Mappings),
            (
                "7f000000-7f021000 rw-p 00000000 00:00 0 [stack]",
                Part::Stacks,
            ),
        ];
        let (mut classifier, mut parts, mut expected) = (Classifier::default(), [0; 7], [0; 7]);
        for (index, (line, part)) in process.into_iter().enumerate() {
            classifier.add(Mapping::parse(line).unwrap(), 1 << index, &mut parts);
            expected[part as usize] += 1 << index;
        }
        classifier.finish(&mut parts);
        assert_eq!(parts, expected);
    }
}
