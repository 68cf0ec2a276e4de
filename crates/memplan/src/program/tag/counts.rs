//! A tag's counters, which threads update without waiting for each other.

use memplan_engine::level::{Level, MAX_SLACK, Share};
use memplan_engine::threads;

use super::frames::Frames;
use super::{entered, measure};
use crate::base::region::Usage;
use crate::base::sync::{AtomicUsize, Ordering::Relaxed};

/// The threads in the first this many slots count apart.
const COUNTED_THREADS: usize = if cfg!(feature = "std") { 64 } else { 0 };

pub(super) struct Counts {
    level: Level<ThreadCounts, COUNTED_THREADS>,
    /// Those of the threads in later slots. It wraps.
    allocations: AtomicUsize,
    failures: AtomicUsize,
    frames: Frames,
}

/// One thread's counters, on a cache line of their own.
#[cfg_attr(feature = "std", repr(align(64)))]
pub(super) struct ThreadCounts {
    share: Share,
    /// It wraps.
    allocations: AtomicUsize,
}

impl AsRef<Share> for ThreadCounts {
    #[inline(always)]
    fn as_ref(&self) -> &Share {
        &self.share
    }
}

impl ThreadCounts {
    /// Counts `bytes` if there is nothing to refuse, settle or record. They are then at most
    /// [`MAX_SLACK`].
    #[inline(always)]
    pub(super) fn try_charge(&self, bytes: usize) -> bool {
        self.share.try_add(bytes)
    }

    #[inline(always)]
    pub(super) fn count_allocation(&self) {
        let count = self.allocations.load(Relaxed).wrapping_add(1);
        self.allocations.store(count, Relaxed);
    }
}

/// A request that its tag's budget has room for, or that is excused from it.
pub(super) struct Admission {
    /// The bytes that are counted already, so that no other thread takes the room meanwhile.
    reserved: usize,
}

impl Admission {
    pub(super) const UNRESERVED: Self = Self { reserved: 0 };
}

impl Counts {
    /// No request passes `limit` unnoticed. `usize::MAX` is none.
    pub(super) const fn new(limit: usize) -> Self {
        let of_threads = [const {
            ThreadCounts {
                share: Share::new(),
                allocations: AtomicUsize::new(0),
            }
        }; COUNTED_THREADS];
        Self {
            level: Level::new(of_threads, limit),
            allocations: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
            frames: Frames::new(),
        }
    }

    #[inline(always)]
    pub(super) fn of_thread(&self, slot: usize) -> Option<&ThreadCounts> {
        self.level.get(slot)
    }

    /// `None` if the limit has no room for `bytes` more.
    #[inline]
    pub(super) fn admit(&self, bytes: usize) -> Option<Admission> {
        if bytes == 0 || !self.level.is_near_budget(bytes) {
            return Some(Admission::UNRESERVED);
        }
        (self.level.try_reserve(bytes)).then_some(Admission { reserved: bytes })
    }

    /// Like [`admit`](Self::admit), for a request that may pass the limit but not `budget`.
    pub(super) fn admit_within(&self, bytes: usize, budget: usize) -> Option<Admission> {
        (self.level.try_reserve_within(bytes, budget)).then_some(Admission { reserved: bytes })
    }

    /// Returns the limit before.
    pub(super) fn raise_limit(&self, limit: usize) -> usize {
        self.level.raise_budget(limit)
    }

    pub(super) fn used(&self) -> usize {
        self.level.used()
    }

    /// The allocator refused a request that was admitted.
    pub(super) fn cancel(&self, admission: Admission) {
        self.credit(admission.reserved);
    }

    /// Counts one allocation, which took a block from `old` bytes to `new`, and returns the level then.
    #[inline]
    pub(super) fn charge(
        &self,
        slot: usize,
        admission: Admission,
        old: usize,
        new: usize,
    ) -> usize {
        let level = (self.level).add(slot, new.saturating_sub(old) - admission.reserved);
        if new < old {
            self.credit(old - new);
        }
        match self.of_thread(slot) {
            Some(own) => own.count_allocation(),
            None => _ = self.allocations.fetch_add(1, Relaxed),
        }
        level.saturating_sub(old.saturating_sub(new))
    }

    /// Counts `bytes` as freed by this thread.
    #[inline(always)]
    pub(super) fn credit(&self, bytes: usize) {
        if !(self.of_thread(threads::slot())).is_some_and(|it| it.share.try_subtract(bytes)) {
            self.credit_settled(bytes);
        }
    }

    #[cold]
    fn credit_settled(&self, bytes: usize) {
        measure::note_slow_free();
        let slot = entered::own_slot(threads::claim_eventually);
        self.level.subtract(slot, bytes, MAX_SLACK);
    }

    /// The thread in `slot` has ended.
    pub(super) fn vacate(&self, slot: usize) {
        self.level.vacate(slot);
    }

    pub(super) fn count_failure(&self) {
        self.failures.fetch_add(1, Relaxed);
    }

    pub(super) fn end_frame(&self) {
        let peak = self.level.take_frame_peak();
        let counts = self
            .level
            .all()
            .iter()
            .map(|it| it.allocations.load(Relaxed));
        let total = counts.fold(self.allocations.load(Relaxed), usize::wrapping_add);
        self.frames.end(peak, total);
    }

    /// The figures, without the budgets.
    pub(super) fn usage(&self, name: &'static str) -> Usage<'static> {
        Usage {
            used: self.level.used() as u64,
            peak: self.level.peak() as u64,
            failures: self.failures.load(Relaxed) as u64,
            ..self.frames.usage(name)
        }
    }
}
