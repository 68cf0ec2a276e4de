//! A view of a map that borrows none of its regions.

use core::fmt;
use core::num::NonZeroUsize;

use super::unmapped::write_unenforced;
use super::{Placement, Row, Table, unmapped_rows};
use crate::base::CHECKED;
use crate::base::gauge::Gauge;
use crate::base::region::{Kind, Usage};
use crate::base::sync::{AtomicUsize, Ordering::Relaxed};

/// Shows what the regions of a map have published. It can be copied to any thread, and displayed
/// at any time without allocating.
///
/// An arena or stack publishes whenever it frees something, a pool whenever it grows, and a shared
/// heap on every call. All of them publish on a failure and on `publish()`.
///
/// ```
/// use memplan::{Arena, KIB, memory_map};
///
/// memory_map! {
///     struct Memory: 4 * KIB {
///         frame: Arena = KIB,
///     }
/// }
///
/// let mut memory = Memory::take()?;
/// let monitor = memory.monitor();
/// memory.frame.alloc_slice(512, 0u8);
/// memory.frame.reset();
/// assert_eq!(monitor.usage("frame").map(|frame| frame.peak), Some(512));
/// assert!(monitor.to_string().contains("[++++++++........]"));
/// # Ok::<(), memplan::MapError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Monitor<'m> {
    pub(crate) published: &'m Published<[Entry]>,
}

/// What a map shows of itself.
#[repr(C)]
pub(crate) struct Published<Entries: ?Sized> {
    pub(crate) summary: Summary,
    pub(crate) storage: Storage,
    /// The first `summary.regions` are in use.
    pub(crate) entries: Entries,
}

/// The address of a map's first byte and how many it has, once a region has been taken from it.
pub(crate) struct Storage([AtomicUsize; 2]);

impl Storage {
    /// Under an operating system, addresses differ from run to run and from those in the executable.
    const IS_FIXED: bool = !cfg!(any(unix, windows));

    pub(crate) const fn unknown() -> Self {
        Self([const { AtomicUsize::new(0) }; 2])
    }

    pub(crate) fn set(&self, address: usize, size: usize) {
        self.0[0].store(address, Relaxed);
        self.0[1].store(size, Relaxed);
    }

    pub(crate) fn get(&self) -> Option<(usize, usize)> {
        let [address, size] = self.0.each_ref().map(|it| it.load(Relaxed));
        (Self::IS_FIXED && address > 0 && size > 0).then_some((address, size))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub(crate) name: &'static str,
    pub(crate) origin: usize,
    pub(crate) total: usize,
    pub(crate) regions: usize,
}

/// One region, as it was declared and as a release build places it. A firmware pays for each
/// byte in RAM, so references stand in for what is larger.
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(crate) kind: &'static Kind,
    pub(crate) budget: usize,
    pub(crate) slot_size: Option<NonZeroUsize>,
    /// From the map's first byte.
    pub(crate) offset: usize,
    /// What it takes of the map's total, and what the checks have for it beyond that.
    pub(crate) size: usize,
    pub(crate) allowance: [usize; CHECKED as usize],
    pub(crate) align_log2: u8,
    pub(crate) is_pinned: bool,
    /// Its line in `memory_map!`, up to the `=`.
    pub(crate) declaration: Option<&'static &'static str>,
    pub(crate) gauge: Gauge,
}

impl Entry {
    pub(crate) fn allowance(&self) -> usize {
        self.allowance.iter().sum()
    }

    pub(crate) fn usage(&self) -> Usage<'static> {
        let gauge = &self.gauge;
        let (used, peak) = gauge.used_and_peak();
        Usage {
            used: used as u64,
            peak: peak as u64,
            failures: gauge.failures.load(Relaxed) as u64,
            high_water: Some(gauge.high_water.load(Relaxed) as u64).filter(|&bytes| bytes > 0),
            slot_size: self.slot_size.map(|size| size.get() as u64),
            ..Usage::new(self.name, *self.kind, self.budget as u64)
        }
    }
}

impl<'m> Monitor<'m> {
    /// The map's name.
    pub fn name(self) -> &'static str {
        self.summary().name
    }

    /// The offset that the map starts at.
    pub fn origin(self) -> u64 {
        self.summary().origin as u64
    }

    /// The map's declared size in bytes.
    pub fn total(self) -> u64 {
        self.summary().total as u64
    }

    /// The published figures of the region called `name`.
    pub fn usage(self, name: &str) -> Option<Usage<'static>> {
        self.rows()
            .map(|row| row.usage)
            .find(|usage| usage.name == name)
    }

    /// The map's regions in address order, and then what the program has outside the map.
    pub fn rows(self) -> impl Iterator<Item = Row<'static>> + Clone + 'm {
        self.own_rows().chain(unmapped_rows())
    }

    pub(crate) fn own_rows(self) -> impl Iterator<Item = Row<'static>> + Clone + 'm {
        self.entries().iter().map(move |entry| {
            let start = self.origin() + entry.offset as u64;
            let placement = Placement::new(start, entry.size as u64, entry.allowance() as u64);
            Row::new(entry.usage(), Some(placement))
        })
    }

    pub(crate) fn entries(self) -> &'m [Entry] {
        &self.published.entries[..self.summary().regions]
    }

    fn summary(self) -> &'m Summary {
        &self.published.summary
    }
}

impl fmt::Display for Monitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Table::new(self.name(), self.origin(), self.total(), self.rows()).fmt(f)?;
        write_unenforced(f)
    }
}

impl fmt::Debug for Monitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows()).finish()
    }
}
