//! Memory that something else manages, and that only tells its figures.

use core::{fmt, iter};

use crate::base::region::{Kind, Region, Usage};
use crate::base::sync::Link;
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicBool, AtomicUsize, advance, claim_once, raise_to, take_peak};

/// Heads the list of those that have published. The list only grows, and only at its end.
static FIRST: Link<External> = Link::empty();

/// A row of the report for memory outside the map, such as a device's asset slots or a GPU buffer.
///
/// Once it has published, every [`Monitor`](crate::Monitor) and [`Unmapped`](crate::Unmapped)
/// lists it, and a [`Recorder`](crate::Recorder) keeps its timeline. It enforces nothing.
///
/// ```standalone_crate
/// use memplan::{External, Kind, Region, Unmapped};
///
/// static VIDEO: External = External::new("video", Kind::Other("vram"));
///
/// let mut usage = VIDEO.usage();
/// (usage.budget, usage.used) = (98_304, 4_096);
/// VIDEO.set(usage);
/// assert!(Unmapped.to_string().contains("98,304"));
/// ```
pub struct External {
    name: &'static str,
    kind: Kind,
    /// `usize::MAX` for none.
    budget: AtomicUsize,
    /// Zero for none.
    slot_size: AtomicUsize,
    used: AtomicUsize,
    peak: AtomicUsize,
    failures: AtomicUsize,
    frame_peak: AtomicUsize,
    last_frame_peak: AtomicUsize,
    is_listed: AtomicBool,
    next: Link<Self>,
}

impl External {
    /// A row that is not yet listed. Keep it in a `static`, under a name of its own.
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            kind,
            budget: AtomicUsize::new(usize::MAX),
            slot_size: AtomicUsize::new(0),
            used: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
            frame_peak: AtomicUsize::new(0),
            last_frame_peak: AtomicUsize::new(0),
            is_listed: AtomicBool::new(false),
            next: Link::empty(),
        }
    }

    /// The row of that name and kind, if one has published.
    pub(crate) fn find(name: &str, kind: Kind) -> Option<&'static Self> {
        listed().find(|external| (external.name, external.kind) == (name, kind))
    }

    /// Publishes `used` alone, and the peak with it. It is cheap enough for every allocation.
    #[inline]
    pub fn set_used(&self, used: u64) {
        let used = narrow(used);
        self.used.store(used, Relaxed);
        self.note_peak(used);
    }

    pub(crate) fn add_used(&self, bytes: usize) {
        if let Some((_, used)) = advance(&self.used, |used| used.checked_add(bytes)) {
            self.note_peak(used);
        }
    }

    /// It stops at zero, for a block that is freed twice, and returns how far it went.
    pub(crate) fn subtract_used(&self, bytes: usize) -> usize {
        let moved = advance(&self.used, |used| Some(used.saturating_sub(bytes)));
        moved.map_or(0, |(before, after)| before - after)
    }

    #[inline]
    fn note_peak(&self, used: usize) {
        if used > self.frame_peak.load(Relaxed) {
            raise_to(&self.peak, used);
            raise_to(&self.frame_peak, used);
        }
    }

    /// Publishes the `budget`, `used`, `peak`, `failures` and `slot_size` of `usage`. The peak never
    /// falls, and is at least `used`. A figure above `usize::MAX` is cut to it.
    pub fn set(&'static self, usage: Usage<'_>) {
        self.set_all_but_used(usage);
        self.set_used(usage.used);
        self.list();
    }

    pub(crate) fn set_all_but_used(&self, usage: Usage<'_>) {
        self.budget.store(narrow(usage.budget), Relaxed);
        self.slot_size
            .store(usage.slot_size.map_or(0, narrow), Relaxed);
        self.failures.store(narrow(usage.failures), Relaxed);
        raise_to(&self.peak, narrow(usage.peak));
    }

    pub(crate) fn list(&'static self) {
        if !self.is_listed.load(Relaxed) && claim_once(&self.is_listed) {
            FIRST.append(self, |external| &external.next);
        }
    }
}

impl Region for External {
    fn usage(&self) -> Usage<'static> {
        let load = |figure: &AtomicUsize| figure.load(Relaxed) as u64;
        let budget = match self.budget.load(Relaxed) {
            usize::MAX => Usage::NO_BUDGET,
            bytes => bytes as u64,
        };
        Usage {
            used: load(&self.used),
            peak: load(&self.peak),
            failures: load(&self.failures),
            slot_size: Some(load(&self.slot_size)).filter(|&size| size > 0),
            last_frame_peak: Some(load(&self.last_frame_peak)),
            ..Usage::new(self.name, self.kind, budget)
        }
    }
}

impl fmt::Debug for External {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.usage().fmt(f)
    }
}

#[inline]
fn narrow(bytes: u64) -> usize {
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

/// Those that have published, in the order in which they first did.
pub(super) fn listed() -> impl Iterator<Item = &'static External> + Clone {
    iter::successors(FIRST.get(), |external| external.next.get())
}

/// Closes each one's peak for the frame.
pub(crate) fn end_frame() {
    for external in listed() {
        let peak = take_peak(&external.frame_peak).max(external.used.load(Relaxed));
        external.last_frame_peak.store(peak, Relaxed);
    }
}
