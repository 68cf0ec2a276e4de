//! Picks the few faults that are worth describing, in a program that survives many.

use super::{Fault, Problem};
use crate::base::sync::AtomicUsize;
use crate::base::sync::Ordering::Relaxed;

/// How many of a region's faults are described, whatever they are.
pub(super) const FIRST_FEW: usize = 4;
/// How many more are, for having a new size.
const MOST_SURPRISES: usize = 8;
/// Regions past these take turns at the last place.
const REGIONS: usize = 64;

/// Counts the faults that are not fatal, by region. Its users hold the output lock.
pub(crate) struct Throttle([History; REGIONS]);

struct History {
    /// The address of the region's name, or 0.
    name: AtomicUsize,
    faults: AtomicUsize,
    /// Bit `n` is set once a request of `2^n` bytes or more, but under `2^(n + 1)`, has failed.
    sizes: AtomicUsize,
    surprises: AtomicUsize,
}

impl Throttle {
    pub(crate) const fn new() -> Self {
        Self(
            [const {
                History {
                    name: AtomicUsize::new(0),
                    faults: AtomicUsize::new(0),
                    sizes: AtomicUsize::new(0),
                    surprises: AtomicUsize::new(0),
                }
            }; REGIONS],
        )
    }

    /// Counts `fault`. If it is to be described, gives its number among its region's, from 1.
    ///
    /// Nothing tells whether the caller will survive a refusal. One of a size that has not been
    /// refused before probably comes from other code, which may not.
    pub(crate) fn admit(&self, fault: &Fault<'_>) -> Option<usize> {
        let history = self.history(fault.region.usage().name.as_ptr().addr());
        let number = history.faults.fetch_add(1, Relaxed).wrapping_add(1);
        let size = match fault.problem {
            Problem::Full(full) => full.requested,
            _ => 0,
        };
        let bit = 1 << size.max(1).ilog2().min(usize::BITS - 1);
        let is_new_size = history.sizes.fetch_or(bit, Relaxed) & bit == 0;
        let is_admitted = number <= FIRST_FEW
            || (number >= 100 && number == 10usize.pow(number.ilog10()))
            || (is_new_size && history.surprises.fetch_add(1, Relaxed) < MOST_SURPRISES);
        is_admitted.then_some(number)
    }

    fn history(&self, name: usize) -> &History {
        let is_usable = |it: &&History| [name, 0].contains(&it.name.load(Relaxed));
        let history = self.0.iter().find(is_usable);
        let history = history.unwrap_or(&self.0[REGIONS - 1]);
        if history.name.swap(name, Relaxed) != name {
            for count in [&history.faults, &history.sizes, &history.surprises] {
                count.store(0, Relaxed);
            }
        }
        history
    }
}
