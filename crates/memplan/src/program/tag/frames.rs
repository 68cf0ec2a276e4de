//! A tag's figures for the frames that have ended.

use crate::base::region::{Kind, Usage};
use crate::base::sync::{AtomicUsize, Ordering::Relaxed, catch_up, raise_to};

pub(super) struct Frames {
    /// The count of allocations when the last frame ended.
    mark: AtomicUsize,
    /// How many times that has wrapped, as it may on a 32-bit target.
    mark_wraps: AtomicUsize,
    last: AtomicUsize,
    busiest: AtomicUsize,
    last_peak: AtomicUsize,
}

impl Frames {
    pub(super) const fn new() -> Self {
        Self {
            mark: AtomicUsize::new(0),
            mark_wraps: AtomicUsize::new(0),
            last: AtomicUsize::new(0),
            busiest: AtomicUsize::new(0),
            last_peak: AtomicUsize::new(0),
        }
    }

    /// Ends a frame with this `peak`. `total` counts all allocations so far, and wraps.
    #[inline]
    pub(super) fn end(&self, peak: usize, total: usize) {
        self.last_peak.store(peak, Relaxed);
        // Most tags of a large game are idle, and are spared a locked instruction.
        if total == self.mark.load(Relaxed) {
            self.last.store(0, Relaxed);
        } else if let Some(count) = catch_up(&self.mark, total) {
            self.last.store(count, Relaxed);
            raise_to(&self.busiest, count);
            if count > total {
                self.mark_wraps.fetch_add(1, Relaxed);
            }
        }
    }

    /// A tag's row with only these figures.
    #[inline]
    pub(super) fn usage(&self, name: &'static str) -> Usage<'static> {
        let load = |figure: &AtomicUsize| figure.load(Relaxed) as u64;
        let wrapped = load(&self.mark_wraps).unbounded_shl(usize::BITS);
        Usage {
            last_frame_peak: Some(load(&self.last_peak)),
            last_frame_allocations: Some(load(&self.last)),
            peak_frame_allocations: Some(load(&self.busiest)),
            total_frame_allocations: Some(wrapped + load(&self.mark)),
            ..Usage::new(name, Kind::Tag, Usage::NO_BUDGET)
        }
    }
}
