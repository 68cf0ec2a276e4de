//! The figures of a mapped region, as other threads see them.

use crate::base::sync::{AtomicUsize, Ordering::Relaxed, raise_to, take_peak};

/// The figures that a region has published, for a monitor to read at any time.
#[derive(Debug)]
pub struct Gauge {
    pub(crate) used: AtomicUsize,
    pub(crate) peak: AtomicUsize,
    pub(crate) failures: AtomicUsize,
    /// A heap's, or zero.
    pub(crate) high_water: AtomicUsize,
    /// The highest peak published since the recorder last took it.
    pub(crate) recent_peak: AtomicUsize,
}

impl Gauge {
    pub(crate) const fn new() -> Self {
        Self {
            used: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
            high_water: AtomicUsize::new(0),
            recent_peak: AtomicUsize::new(0),
        }
    }

    /// The peak of the frame so far.
    pub(crate) fn frame_peak(&self) -> usize {
        self.recent_peak.load(Relaxed).max(self.used.load(Relaxed))
    }

    /// The peak of the frame, which ends.
    #[inline]
    pub(crate) fn take_frame_peak(&self) -> usize {
        take_peak(&self.recent_peak).max(self.used.load(Relaxed))
    }

    #[inline]
    pub(crate) fn note_peak(&self, peak: usize, raise: fn(&AtomicUsize, usize)) {
        raise(&self.peak, peak);
        // The recorder may be resetting this one on another thread, so a plain store would not do.
        raise_to(&self.recent_peak, peak);
    }
}
