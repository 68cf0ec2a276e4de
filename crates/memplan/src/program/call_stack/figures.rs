//! What the checks have found, and when that is a fault.

use crate::base::fault::TooDeep;
use crate::base::region::{Kind, Region, Usage};
use crate::base::report::Monitor;
use crate::base::site::Call;
use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
use crate::base::sync::{self, AtomicBool, AtomicUsize, raise_to};

pub(super) static FIGURES: Figures = Figures {
    is_claimed: AtomicBool::new(false),
    is_open: AtomicBool::new(false),
    is_sampled: AtomicBool::new(false),
    is_reporting: AtomicBool::new(false),
    is_excess_told: AtomicBool::new(false),
    budget: AtomicUsize::new(0),
    used: AtomicUsize::new(0),
    peak: AtomicUsize::new(0),
    failures: AtomicUsize::new(0),
    told_up_to: AtomicUsize::new(0),
    raised_up_to: AtomicUsize::new(0),
};

/// A declaration goes through `claim`, `open`, `close` and `release`, in that order.
pub(super) struct Figures {
    is_claimed: AtomicBool,
    is_open: AtomicBool,
    is_sampled: AtomicBool,
    is_reporting: AtomicBool,
    /// The handler has heard of an excess, and no sample since has been within the budget.
    is_excess_told: AtomicBool,
    budget: AtomicUsize,
    used: AtomicUsize,
    peak: AtomicUsize,
    failures: AtomicUsize,
    /// The peak that is no news to the handler. At least the budget.
    told_up_to: AtomicUsize,
    /// The peak that has had its panic. At least the budget.
    raised_up_to: AtomicUsize,
}

impl Figures {
    pub(super) fn try_claim(&self) -> bool {
        !self.is_claimed.swap(true, Acquire)
    }

    #[track_caller]
    pub(super) fn claim(&self) {
        assert!(
            self.try_claim(),
            "the call stack already has a budget: drop the other `CallStack` first"
        );
    }

    /// `painted_peak` is `None` for a stack that is only sampled.
    pub(super) fn open(&self, budget: usize, painted_peak: Option<usize>) {
        self.is_sampled.store(painted_peak.is_none(), Relaxed);
        self.is_excess_told.store(false, Relaxed);
        self.budget.store(budget, Relaxed);
        self.used.store(0, Relaxed);
        self.peak.store(painted_peak.unwrap_or(0), Relaxed);
        self.failures.store(0, Relaxed);
        self.told_up_to.store(budget, Relaxed);
        self.raised_up_to.store(budget, Relaxed);
        self.is_open.store(true, Release);
    }

    pub(super) fn close(&self) {
        self.is_open.swap(false, Acquire);
    }

    pub(super) fn release(&self) {
        self.is_claimed.store(false, Release);
    }

    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Acquire)
    }

    pub(super) fn is_reporting(&self) -> bool {
        self.is_reporting.load(Relaxed)
    }

    pub(super) fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    /// Takes note that the stack has been as deep as `peak`, and is now at `depth` if that is known.
    pub(super) fn record(&self, depth: Option<usize>, peak: usize) {
        raise_to(&self.peak, peak.max(depth.unwrap_or(0)));
        if let Some(depth) = depth {
            self.used.store(depth, Relaxed);
        }
    }

    /// A direct call panics if it is past the budget, or if an earlier excess has had no panic.
    ///
    /// Other calls only tell the handler, and only of a record. A runaway recursion sets one at
    /// every level, so they tell once until the stack is back within its budget.
    pub(super) fn enforce(&self, depth: Option<usize>, call: Call, map: Option<Monitor<'_>>) {
        let peak = self.peak();
        let excess = depth.filter(|&depth| depth > self.budget.load(Relaxed));
        if excess.is_none() {
            self.is_excess_told.store(false, Relaxed);
        }
        if let Call::Direct(_) = call {
            let unraised = (peak > self.raised_up_to.load(Relaxed)).then_some(peak);
            if let Some(depth) = unraised.or(excess) {
                self.raise(depth, call, map);
            }
        } else if peak > self.told_up_to.load(Relaxed) {
            self.told_up_to.store(peak, Relaxed);
            if !self.is_excess_told.swap(true, Relaxed) {
                self.report(peak, call, map);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn raise(&self, depth: usize, call: Call, map: Option<Monitor<'_>>) -> ! {
        // It lasts into the panic, which without std cannot be detected in any other way.
        let _reporting = Reporting::start(&self.is_reporting);
        raise_to(&self.told_up_to, depth);
        raise_to(&self.raised_up_to, depth);
        let too_deep = self.count_failure(depth, call);
        too_deep.tell(self, map, call);
        panic!("{too_deep}")
    }

    #[cold]
    #[inline(never)]
    fn report(&self, depth: usize, call: Call, map: Option<Monitor<'_>>) {
        let _reporting = Reporting::start(&self.is_reporting);
        sync::abort_on_unwind(|| self.count_failure(depth, call).tell(self, map, call));
    }

    fn count_failure(&self, depth: usize, call: Call) -> TooDeep {
        self.failures.fetch_add(1, Relaxed);
        TooDeep {
            depth: depth as u64,
            budget: self.budget.load(Relaxed) as u64,
            found_at: call.site(),
        }
    }
}

impl Region for Figures {
    fn usage(&self) -> Usage<'static> {
        let budget = self.budget.load(Relaxed) as u64;
        Usage {
            used: self.used.load(Relaxed) as u64,
            peak: self.peak() as u64,
            peak_is_lower_bound: self.is_sampled.load(Relaxed),
            failures: self.failures.load(Relaxed) as u64,
            ..Usage::new("call stack", Kind::CallStack, budget)
        }
    }
}

/// Keeps a flag up until it is dropped.
struct Reporting<'a>(&'a AtomicBool);

impl<'a> Reporting<'a> {
    fn start(flag: &'a AtomicBool) -> Self {
        flag.store(true, Relaxed);
        Self(flag)
    }
}

impl Drop for Reporting<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}
