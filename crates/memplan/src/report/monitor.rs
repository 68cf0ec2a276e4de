//! A view of a map that borrows none of its regions.

use core::fmt;

use super::{Placement, Row, Table, unmapped_rows};
use crate::map::{Entry, Ledger, Summary};
use crate::region::Usage;
use crate::sync::Ordering::Relaxed;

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
    pub(crate) ledger: &'m Ledger<[Entry]>,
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
        let mapped = self.ledger.entries().iter().map(move |entry| {
            let usage = Usage {
                used: entry.gauge.used.load(Relaxed) as u64,
                peak: entry.gauge.peak.load(Relaxed) as u64,
                failures: entry.gauge.failures.load(Relaxed) as u64,
                high_water: Some(entry.gauge.high_water.load(Relaxed) as u64)
                    .filter(|&bytes| bytes > 0),
                ..entry.spec.usage()
            };
            let start = self.origin() + entry.offset as u64;
            let placement =
                Placement::new(start, entry.spec.bytes as u64, entry.allowance() as u64);
            Row::new(usage, Some(placement))
        });
        mapped.chain(unmapped_rows())
    }

    fn summary(self) -> &'m Summary {
        &self.ledger.summary
    }
}

impl fmt::Display for Monitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Table::new(self.name(), self.origin(), self.total(), self.rows()).fmt(f)
    }
}

impl fmt::Debug for Monitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows()).finish()
    }
}
