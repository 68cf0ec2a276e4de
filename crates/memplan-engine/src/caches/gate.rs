//! How a cache changes hands between its thread and whoever holds the heap's lock.
//!
//! The thread raises `is_busy` and then reads `is_open`. The other side lowers `is_open` and then
//! reads `is_busy`. With a fence in the middle of each, at least one sees the other. The thread's
//! fence is free, because the other side's is one that the system runs on every core.
//!
//! The model-checking tests compile this file again, with loom's atomics and fences as its `super`.

use super::Ordering::{Acquire, Relaxed, Release};
use super::{AtomicBool, fences};

pub(super) struct Gate {
    /// Written only by the cache's thread.
    pub(super) is_busy: AtomicBool,
    /// While it is down and the cache is not busy, the cache belongs to the heap's lock.
    pub(super) is_open: AtomicBool,
}

impl Gate {
    /// Runs `work`, which must not wait, with the cache to itself. `None` if the gate is closed.
    #[inline(always)]
    pub(super) fn enter<R>(&self, work: impl FnOnce() -> Option<R>) -> Option<R> {
        self.is_busy.store(true, Relaxed);
        fences::light();
        let result = self.is_open().then(work).flatten();
        self.is_busy.store(false, Release);
        result
    }

    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Acquire)
    }

    /// For the cache's thread, under the heap's lock.
    pub(super) fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Release);
    }

    /// For the cache's thread as it ends, or for a child that a fork left without that thread.
    #[cfg(any(hosted, test))]
    pub(super) fn abandon(&self) {
        self.is_busy.store(false, Release);
        self.is_open.store(false, Release);
    }

    /// Closes the gates of other threads, under the heap's lock, and waits for those threads to
    /// leave.
    pub(super) fn close_all<'a>(
        gates: impl Iterator<Item = &'a Self> + Clone,
        mut wait: impl FnMut(),
    ) {
        let mut was_open = [false; super::SLOTS];
        for (gate, was_open) in gates.clone().zip(&mut was_open) {
            *was_open = gate.is_open() && gate.is_open.swap(false, Acquire);
        }
        if was_open.contains(&true) {
            fences::heavy();
        }
        for (gate, _) in gates.zip(was_open).filter(|&(_, was_open)| was_open) {
            while gate.is_busy.load(Acquire) {
                wait();
            }
        }
    }
}
