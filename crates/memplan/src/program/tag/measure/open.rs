//! The measurements that are under way, and the blocks that each holds.
//!
//! Each has a number, and a thread remembers only that of the innermost one that it is in. Nothing is
//! kept in a block, so a measurement that has ended leaves nothing behind.

use core::mem;
use std::collections::BTreeSet;
use std::vec::Vec;

use memplan_engine::fork::TABLES;
use memplan_engine::sync::Guarded;

use super::Measured;
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicBool, AtomicU32, abort_on_unwind};
use crate::base::system;

/// The number of no measurement.
pub(super) const NONE: usize = 0;

static OPEN: Guarded<Open> = Guarded::new(
    &TABLES,
    Open {
        tallies: Vec::new(),
        last_number: NONE,
    },
);

/// Every free reads this, so it shares its cache lines with nothing that is written.
#[repr(align(128))]
struct Alone(AtomicBool);

static IS_ANY: Alone = Alone(AtomicBool::new(false));

/// A prime, since addresses are multiples of a power of two.
const HASHES: usize = 4093;

/// How many held blocks have each hash. It spares most frees of other blocks the lock.
static HELD_BY_HASH: [AtomicU32; HASHES] = [const { AtomicU32::new(0) }; HASHES];

/// Whether any measurement is under way, on any thread.
#[inline(always)]
pub(crate) fn is_under_way() -> bool {
    IS_ANY.0.load(Relaxed)
}

/// Whether the block at `address`, which is the caller's, may be held.
pub(super) fn may_hold(address: usize) -> bool {
    held_like(address).load(Relaxed) != 0
}

fn held_like(address: usize) -> &'static AtomicU32 {
    &HELD_BY_HASH[address % HASHES]
}

/// Lends `body` the measurements. What it allocates must be freed under this too.
pub(super) fn with<R>(body: impl FnOnce(&mut Open) -> R) -> R {
    abort_on_unwind(|| system::without_counting(|| body(&mut OPEN.lock())))
}

pub(super) struct Open {
    /// The oldest first.
    tallies: Vec<Tally>,
    last_number: usize,
}

/// One measurement.
struct Tally {
    number: usize,
    /// A thread with one of these numbers is counted: its own, and those of the ones inside it.
    members: BTreeSet<usize>,
    takes_threads: bool,
    /// Whether another thread may have its number.
    is_shared: bool,
    /// Its closure has returned, so only frees count.
    is_stopped: bool,
    /// The threads that were started in it, and have not ended.
    running: BTreeSet<usize>,
    addresses: BTreeSet<usize>,
    figures: Measured<()>,
}

/// The numbers of the measurements that held a block, while it is being resized.
#[derive(Default)]
pub(super) struct Holders(Vec<usize>);

impl Open {
    /// Starts a measurement inside `outer`, and returns its number.
    pub(super) fn begin(&mut self, outer: usize, takes_threads: bool) -> usize {
        let number = self.last_number.wrapping_add(1).max(NONE + 1);
        self.last_number = number;
        for tally in self
            .tallies
            .iter_mut()
            .filter(|it| it.members.contains(&outer))
        {
            tally.members.insert(number);
        }
        self.tallies.push(Tally {
            number,
            members: BTreeSet::from([number]),
            takes_threads,
            is_shared: false,
            is_stopped: false,
            running: BTreeSet::new(),
            addresses: BTreeSet::new(),
            figures: Measured::NOTHING,
        });
        IS_ANY.0.store(true, Relaxed);
        number
    }

    /// Lets no more requests count. Returns whether threads that it started may yet free its blocks.
    pub(super) fn stop(&mut self, number: usize) -> bool {
        self.find(number).is_some_and(|tally| {
            tally.is_stopped = true;
            !tally.running.is_empty() && tally.figures.held > 0
        })
    }

    /// `None` if it has ended already.
    pub(super) fn end(&mut self, number: usize) -> Option<Measured<()>> {
        let index = self.tallies.iter().position(|it| it.number == number)?;
        let ended = self.tallies.remove(index);
        for &address in &ended.addresses {
            held_like(address).fetch_sub(1, Relaxed);
        }
        // A thread that still has the number goes on counting for the measurements around it.
        if !ended.is_shared {
            (self.tallies.iter_mut()).for_each(|tally| _ = tally.members.remove(&number));
        }
        if self.tallies.is_empty() {
            drop(mem::take(&mut self.tallies));
            IS_ANY.0.store(false, Relaxed);
        }
        Some(ended.figures)
    }

    /// Another thread may be given `number`. Returns whether that counts for anything.
    pub(super) fn share(&mut self, number: usize) -> bool {
        if let Some(tally) = self.find(number) {
            tally.is_shared = true;
        }
        self.counts(number)
    }

    /// Whether any measurement counts the requests of a thread that has `number`.
    pub(super) fn counts(&self, number: usize) -> bool {
        self.tallies.iter().any(|it| it.members.contains(&number))
    }

    /// A thread that has `number` got a block, perhaps in place of one that had `holders`.
    pub(super) fn add(&mut self, number: usize, holders: Holders, address: usize, size: usize) {
        for tally in &mut self.tallies {
            let is_its_request = !tally.is_stopped && tally.members.contains(&number);
            if !is_its_request && !holders.0.contains(&tally.number) {
                continue;
            }
            if tally.addresses.insert(address) {
                held_like(address).fetch_add(1, Relaxed);
            }
            let figures = &mut tally.figures;
            figures.held = figures.held.saturating_add(size);
            figures.peak = figures.peak.max(figures.held);
            figures.allocations = figures.allocations.saturating_add(is_its_request.into());
        }
    }

    /// A block is about to be freed.
    pub(super) fn remove(&mut self, address: usize, size: usize) {
        for tally in &mut self.tallies {
            if tally.addresses.remove(&address) {
                held_like(address).fetch_sub(1, Relaxed);
                tally.figures.held = tally.figures.held.saturating_sub(size);
            }
        }
    }

    /// A block is about to be resized, and the result must go to [`add`](Self::add).
    pub(super) fn detach(&mut self, address: usize, size: usize) -> Holders {
        let holders = Holders(self.holding(address).map(|it| it.number).collect());
        self.remove(address, size);
        holders
    }

    /// `thread` was started by the call that made the block at `address`. Returns the number that the
    /// thread is to have, which may be [`NONE`].
    pub(super) fn thread_started(&mut self, thread: usize, address: usize) -> usize {
        let mut number = NONE;
        for tally in self.holding(address) {
            tally.running.insert(thread);
            if tally.takes_threads {
                (number, tally.is_shared) = (tally.number, true);
            }
        }
        number
    }

    pub(super) fn thread_ended(&mut self, thread: usize) {
        (self.tallies.iter_mut()).for_each(|tally| _ = tally.running.remove(&thread));
    }

    fn find(&mut self, number: usize) -> Option<&mut Tally> {
        self.tallies.iter_mut().find(|it| it.number == number)
    }

    fn holding(&mut self, address: usize) -> impl Iterator<Item = &mut Tally> {
        (self.tallies.iter_mut()).filter(move |it| it.addresses.contains(&address))
    }
}

impl Holders {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_kept_of_a_measurement_that_has_ended() {
        let mut open = Open {
            tallies: Vec::new(),
            last_number: usize::MAX - 5,
        };
        let outer = open.begin(NONE, false);
        for address in 0..10 {
            let inner = open.begin(outer, true);
            open.add(inner, Holders::default(), address, 8);
            assert_eq!(open.end(inner).map(|it| it.held), Some(8));
        }
        assert_eq!(open.tallies[0].members.len(), 1);
        assert_eq!(open.end(outer).map(|it| it.held), Some(80));
        assert!(open.tallies.capacity() == 0 && !(0..HASHES).any(may_hold));
    }
}
