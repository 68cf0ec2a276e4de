//! The one function that hears of every fault.

use core::fmt;
use core::ptr;

use super::{Corruption, Forbidden, Full, Shortage, TooDeep, postponed};
use crate::base::hooks;
use crate::base::region::Region;
use crate::base::report::{External, Monitor, Unmapped};
use crate::base::site::Call;
use crate::base::sync::{AtomicPtr, Ordering};
use crate::base::system;

/// A blown budget or damaged memory, as the [handler](set_fault_handler) gets it.
///
/// It displays as the problem, followed by the map.
///
/// ```standalone_crate
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use std::sync::Mutex;
///
/// static CULPRIT: Mutex<&str> = Mutex::new("");
///
/// memplan::set_fault_handler(|fault| *CULPRIT.lock().unwrap() = fault.region.usage().name);
/// let room = memplan::Arena::new("room", &mut buffer);
/// let overfill = std::panic::AssertUnwindSafe(|| room.alloc_slice(5000, 0u8).len());
/// assert!(std::panic::catch_unwind(overfill).is_err());
/// assert_eq!(*CULPRIT.lock().unwrap(), "room");
/// ```
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Fault<'a> {
    /// What went wrong.
    pub problem: Problem,
    /// The region where it did.
    pub region: &'a dyn Region,
    /// The map that the region is in.
    pub map: Option<Monitor<'a>>,
    /// Whether the call will panic or abort once the handler returns. If not, it returns an error
    /// or null, and its caller decides.
    pub is_fatal: bool,
}

/// What a [`Fault`] is about.
///
/// ```
/// use memplan::Problem;
///
/// memplan::set_fault_handler(|fault| match fault.problem {
///     Problem::Full(full) if !fault.is_fatal => eprintln!("`{}` is short of memory", full.region),
///     _ => memplan::print_fault(fault),
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// A request was refused.
    Full(Full),
    /// A request went past the budget and was met, because [overflow is counted](crate::count_overflow)
    /// or the budget is [soft](Shortage::SoftBudget).
    Overflow(Full),
    /// Memory was damaged or misused.
    Corruption(Corruption),
    /// The call stack went past its budget.
    TooDeep(TooDeep),
    /// Code allocated where it must not. The region is the current tag.
    Forbidden(Forbidden),
}

impl<'a> Fault<'a> {
    pub(crate) fn unmapped(region: &'a dyn Region, problem: Problem, is_fatal: bool) -> Self {
        Self {
            problem,
            region,
            map: None,
            is_fatal,
        }
    }

    /// The same, with the call sites that [`Full::for_handler`] may have left out.
    pub(crate) fn with_largest_sites(mut self) -> Self {
        if let Problem::Full(full) = &mut self.problem
            && !self.is_fatal
            && full.largest_sites().next().is_none()
        {
            *full = full.with_largest_sites(self.region);
        }
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(full) => full.fmt(f),
            Self::Overflow(full) => {
                let outcome = match full.shortage {
                    Shortage::SoftBudget => {
                        "the request was met, and there will be no further warning"
                    }
                    Shortage::Tag => {
                        "the budget is lifted, and the peak will show how much it needs"
                    }
                    _ => "the system lends the rest, and the peak will show how much",
                };
                write!(f, "{full}\n  {outcome}")
            }
            Self::Corruption(corruption) => corruption.fmt(f),
            Self::TooDeep(too_deep) => too_deep.fmt(f),
            Self::Forbidden(forbidden) => forbidden.fmt(f),
        }
    }
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)?;
        if let Some(map) = self.map {
            return write!(f, "\n\n{map}");
        }
        let usage = self.region.usage();
        let is_tag = matches!(
            self.problem,
            Problem::Full(full) | Problem::Overflow(full) if full.shortage.is_of_tag()
        );
        if is_tag || External::find(usage.name, usage.kind).is_some() {
            write!(f, "\n\n{Unmapped}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}

/// A `fn(&Fault)`, or null for the default.
static HANDLER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Replaces [`print_fault`] as the function that hears of every fault, on every thread.
///
/// It hears of failed plain verbs, failed requests through an allocator trait, soft budgets and damage.
/// A `try_` verb only returns its error. The handler runs with none of memplan's locks held. Under std
/// it may allocate, since the system serves it; without std it must not use a full global heap.
///
/// Under std it never runs inside a global allocation that is met, where std's own code is not ready
/// for it. It hears of those when the thread leaves a tag or `assert_no_allocation`, or when a frame or
/// the recording ends. Any that are left at exit are printed.
///
/// ```
/// memplan::set_fault_handler(|fault| {
///     eprintln!("telemetry: {} is in trouble", fault.region.usage().name);
///     memplan::print_fault(fault);
/// });
/// ```
pub fn set_fault_handler(handler: fn(&Fault<'_>)) {
    HANDLER.store(handler as *mut (), Ordering::Release);
}

/// The default handler: prints the fault and the map to standard error.
///
/// A program may survive many refusals. A region's first is printed with the map, its next few
/// without, and most of the rest are only counted. Without std this does nothing, and the message of
/// the panic is what gets out.
pub fn print_fault(fault: &Fault<'_>) {
    #[cfg(feature = "std")]
    super::print::fault(fault);
    #[cfg(not(feature = "std"))]
    let _ = fault;
}

/// The handler that calls C's, once C has set one.
pub(crate) static FOREIGN: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

fn is_foreign() -> bool {
    HANDLER.load(Ordering::Relaxed) == FOREIGN.load(Ordering::Relaxed)
}

pub(super) fn is_default() -> bool {
    HANDLER.load(Ordering::Relaxed).is_null()
}

/// Whether telling of a fault has any effect. In a program that never sets a handler or records,
/// whole-program optimisation knows the answer, and leaves out what only a listener could call.
#[inline(always)]
pub(crate) fn is_heard() -> bool {
    cfg!(feature = "std") || !is_default() || hooks::RECORD_FAULT.get().is_some()
}

pub(crate) fn tell(fault: &Fault<'_>) {
    if is_heard() {
        record(fault);
        call(fault);
    }
}

/// Like [`tell`], from inside a global allocation that is being met.
pub(crate) fn tell_of_met(fault: &Fault<'_>) {
    record(fault);
    if is_default() {
        aside(|| print_fault(fault));
    } else {
        aside(|| postponed::add(fault));
    }
}

/// Like [`tell`], from inside a `call` that goes on afterwards, and may be a global allocation.
pub(crate) fn tell_during(call: Call, fault: &Fault<'_>) {
    // A bound `malloc` serves `System` too. C's own handler is called at once, as C expects.
    let is_malloc = matches!(call, Call::Malloc { .. }) && !is_foreign();
    match is_malloc || postponed::is_in_global_heap() {
        true => tell_of_met(fault),
        false => tell(fault),
    }
}

fn record(fault: &Fault<'_>) {
    if let Some(record) = hooks::RECORD_FAULT.get() {
        aside(|| record(fault));
    }
}

pub(super) fn call(fault: &Fault<'_>) {
    let stored = HANDLER.load(Ordering::Acquire);
    let handler = if stored.is_null() {
        print_fault
    } else {
        // SAFETY: only `set_fault_handler` stores to it, and it stores this type.
        unsafe { core::mem::transmute::<*mut (), fn(&Fault<'_>)>(stored) }
    };
    aside(|| handler(fault));
}

/// std is about to abort because of this thread's last refusal, which may only have been counted.
#[cfg(feature = "std")]
pub(crate) fn before_abort() {
    aside(|| {
        if let Some(record) = hooks::RECORD_ABORT.get() {
            record();
        }
        super::print::unsaid();
    });
}

/// Runs `body` from inside an allocation call: outside the budgets, with `errno` kept, and with no
/// cancellation point.
fn aside(body: impl FnOnce()) {
    #[cfg(feature = "std")]
    let body = || memplan_engine::os::unnoticed(body);
    system::with_system_allocator(body);
}
