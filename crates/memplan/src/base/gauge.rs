//! The figures of a mapped region, as other threads see them.

use memplan_engine::caches::{self, Group};

use crate::base::sync::{AtomicUsize, Link, Ordering::Relaxed, raise_to, take_peak};

/// The figures that a region has published, for a monitor to read at any time.
pub struct Gauge {
    pub(crate) used: AtomicUsize,
    pub(crate) peak: AtomicUsize,
    pub(crate) failures: AtomicUsize,
    /// A heap's, or zero.
    pub(crate) high_water: AtomicUsize,
    /// The highest peak published since the recorder last took it.
    pub(crate) recent_peak: AtomicUsize,
    /// A heap with thread caches keeps `used` and its peaks there, and not here. The link takes
    /// no room where there are no caches.
    pub(crate) caches: [Link<Group>; caches::EXIST as usize],
}

impl Gauge {
    pub(crate) const fn new() -> Self {
        Self {
            used: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
            high_water: AtomicUsize::new(0),
            recent_peak: AtomicUsize::new(0),
            caches: [const { Link::empty() }; caches::EXIST as usize],
        }
    }

    /// What is used, and the most that has been.
    pub(crate) fn used_and_peak(&self) -> (usize, usize) {
        self.read_caches(|group| (group.level().used(), group.level().peak()))
            .unwrap_or_else(|| (self.used.load(Relaxed), self.peak.load(Relaxed)))
    }

    /// The peak of the frame so far.
    pub(crate) fn frame_peak(&self) -> usize {
        self.read_caches(|group| group.level().used().max(group.level().frame_peak()))
            .unwrap_or_else(|| self.recent_peak.load(Relaxed).max(self.used.load(Relaxed)))
    }

    /// The peak of the frame, which ends.
    #[inline]
    pub(crate) fn take_frame_peak(&self) -> usize {
        self.read_caches(|group| group.level().take_frame_peak())
            .unwrap_or_else(|| take_peak(&self.recent_peak).max(self.used.load(Relaxed)))
    }

    /// `None` too if the heap was dropped meanwhile, as the group may then be another heap's.
    #[inline]
    fn read_caches<R>(&self, read: impl FnOnce(&Group) -> R) -> Option<R> {
        let link = self.caches.first()?;
        Some(read(link.get()?)).filter(|_| link.get().is_some())
    }

    #[inline]
    pub(crate) fn note_peak(&self, peak: usize, raise: fn(&AtomicUsize, usize)) {
        raise(&self.peak, peak);
        // The recorder may be resetting this one on another thread, so a plain store would not do.
        raise_to(&self.recent_peak, peak);
    }
}
