//! A heap that only one thread has used.
//!
//! That thread needs neither a cache nor the lock. It uses the heap itself, through a gate, so its
//! blocks lie exactly where they would in a heap that is not shared. The first call of a second
//! thread ends this for good.

use super::gate::Gate;
use super::{Caches, Central};
use crate::heap::RawHeap;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicUsize, Patience};
use crate::threads::{self, SLOTS};

/// In place of a slot: no thread has used the heap, or several have. No thread has these for a slot.
const NOBODY: usize = SLOTS + 1;
const SEVERAL: usize = SLOTS + 2;

/// The one user's own cache line.
#[repr(align(128))]
pub(super) struct SoleUser {
    /// It changes under the heap's lock.
    slot: AtomicUsize,
    /// While it is open, the heap belongs to the thread in `slot`, and not to the lock.
    gate: Gate,
}

impl SoleUser {
    pub(super) const fn new() -> Self {
        Self {
            slot: AtomicUsize::new(0),
            gate: Gate {
                is_busy: AtomicBool::new(false),
                is_open: AtomicBool::new(false),
            },
        }
    }

    /// For a heap that no thread is in.
    pub(super) fn restart(&self, is_shared: bool) {
        self.gate.set_open(false);
        (self.slot).store(if is_shared { SEVERAL } else { NOBODY }, Relaxed);
    }

    /// The thread in `slot` has ended.
    #[cfg(hosted)]
    pub(super) fn vacate(&self, slot: usize) {
        if self.slot.load(Relaxed) == slot {
            self.gate.abandon();
        }
    }

    /// Gives the heap back to its lock, which the caller holds, unless the caller is the one user.
    #[inline]
    pub(super) fn keep_out(&self) {
        if self.gate.is_open() && self.slot.load(Relaxed) != threads::slot() {
            self.close();
        }
    }

    #[cold]
    fn close(&self) {
        let mut patience = Patience::default();
        Gate::close_all([&self.gate].into_iter(), || patience.wait());
    }
}

impl Caches {
    /// Every holder of the heap's lock must call this before it touches the heap.
    ///
    /// # Safety
    ///
    /// This thread must hold that lock.
    #[inline]
    pub unsafe fn keep_sole_user_out(&self) {
        self.group.sole_user.keep_out();
    }

    /// Whether a second thread has used the heap.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.group.sole_user.slot.load(Relaxed) == SEVERAL
    }

    /// Runs `change` with the heap to itself, if no other thread has used that. Otherwise it returns
    /// `None`, and the caller must go through the caches. `is_new` tells whether it makes a block.
    ///
    /// # Safety
    ///
    /// `central` must be this heap's. `change` must not wait, and must give back the heap that it has
    /// changed, which it may reach without the lock.
    #[inline(always)]
    pub unsafe fn alone<'h, R>(
        &self,
        central: &impl Central,
        is_new: bool,
        change: impl FnOnce() -> (R, &'h mut RawHeap),
    ) -> Option<R> {
        let sole = &self.group.sole_user;
        let user = sole.slot.load(Acquire);
        let is_open_to_us = user == threads::slot() && sole.gate.is_open();
        if !is_open_to_us && (user == SEVERAL || !self.arrive(central, is_new)) {
            return None;
        }
        let result = sole.gate.enter(
            #[inline(always)]
            || {
                let (result, heap) = change();
                self.group.level.set_alone(heap.used(), heap.peak());
                heap.restart_peak();
                Some(result)
            },
        );
        if result.is_none() {
            // Another thread closed the gate just now, so the heap is as good as shared.
            self.admit(central, None);
        }
        result
    }

    #[cold]
    #[inline(never)]
    fn arrive(&self, central: &impl Central, is_new: bool) -> bool {
        let slot = match is_new {
            true => threads::claim(),
            false => threads::claim_eventually(),
        };
        self.admit(central, slot)
    }

    /// Opens the gate if the thread in `slot` is the only user, and returns whether it is.
    #[cold]
    #[inline(never)]
    fn admit(&self, central: &impl Central, slot: Option<usize>) -> bool {
        let sole = &self.group.sole_user;
        central.with(|heap| {
            let before = sole.slot.load(Relaxed);
            let user = slot.filter(|&slot| [NOBODY, slot].contains(&before));
            if let Some(first) = self.group.level.get(before).filter(|_| user.is_none()) {
                first.swing.restart();
                first.swing.note(heap.used() as isize);
            }
            sole.slot.store(user.unwrap_or(SEVERAL), Release);
            sole.gate.set_open(user.is_some());
            user.is_some()
        })
    }
}
