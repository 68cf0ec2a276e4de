//! How a region reports that it is full or damaged. Callers hold no lock when they come here.

use memplan_engine::optimiser::FOR_C_FIRMWARE;

use super::figures::Figures;
use super::meter::Metered;
use crate::base::fault::{Corruption, Damage, Fault, Full, Problem, Unmet, handler};
use crate::base::site::{Call, Site};
use crate::base::sync::abort_on_unwind;
use crate::base::system;

fn fault_in(region: &impl Metered, problem: Problem, is_fatal: bool) -> Fault<'_> {
    Fault {
        map: region.meter().map,
        ..Fault::unmapped(region, problem, is_fatal)
    }
}

/// Tells the handler.
#[inline(always)]
fn tell(region: &impl Metered, problem: Problem, is_fatal: bool) {
    match Figures::STAND_IN {
        true => Figures::of(region).tell(problem, is_fatal),
        false => handler::tell(&fault_in(region, problem, is_fatal)),
    }
}

/// Counts a failed request and describes it.
#[cold]
#[inline(never)]
pub(crate) fn refuse(region: &impl Metered, unmet: Unmet, call: Call) -> Full {
    count_failure(region);
    Full::of(region, unmet, call)
}

fn count_failure(region: &impl Metered) {
    region.meter().count_failure();
    region.publish();
}

/// A plain verb has failed: tells the handler, and panics.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn full(region: &impl Metered, unmet: Unmet) -> ! {
    let full = refuse(region, unmet, Call::direct());
    tell(region, Problem::Full(full), true);
    panic!("{full}")
}

/// A request through an allocator trait has failed: tells the handler. Never unwinds.
#[cold]
#[inline(never)]
pub(crate) fn report_full(region: &impl Metered, unmet: Unmet) {
    if !handler::is_heard() {
        return abort_on_unwind(|| count_failure(region));
    }
    report_refusal(region, unmet, Call::Trait);
    system::expect_alloc_error();
}

/// Like [`report_full`], for a request from another language, which also gets the description.
pub(crate) fn report_foreign_full(region: &impl Metered, unmet: Unmet, site: Option<Site>) -> Full {
    report_refusal(region, unmet, Call::Foreign(site))
}

fn report_refusal(region: &impl Metered, unmet: Unmet, call: Call) -> Full {
    abort_on_unwind(|| count_failure(region));
    tell_of_refusal(region, unmet, call)
}

/// Tells the handler of a refusal that has been counted. Never unwinds.
pub(crate) fn tell_of_refusal(region: &impl Metered, unmet: Unmet, call: Call) -> Full {
    if Figures::STAND_IN {
        return Figures::of(region).tell_of_refusal(unmet, call);
    }
    abort_on_unwind(|| {
        let full = Full::for_handler(region, unmet, call);
        tell(region, Problem::Full(full), false);
        full
    })
}

/// A request has just taken a region past its budget: tells the handler. Never unwinds.
#[cold]
#[allow(dead_code, reason = "a release build never overflows")]
pub(crate) fn report_overflow(region: &impl Metered, size: usize, call: Call) {
    abort_on_unwind(|| {
        region.publish();
        let usage = region.usage();
        let mut full = Full::of(region, Unmet::oversized(size), call);
        full.free = (usage.budget + size as u64).saturating_sub(usage.used);
        handler::tell_during(call, &fault_in(region, Problem::Overflow(full), false));
    });
}

/// Tells the handler, and panics. Under an allocator trait or another language it aborts instead.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn corruption(region: &impl Metered, mut corruption: Corruption, call: Call) -> ! {
    corruption.found_at = call.site();
    let tell = || tell(region, Problem::Corruption(corruption), true);
    if FOR_C_FIRMWARE || matches!(call, Call::Foreign(_) | Call::Malloc { .. }) {
        abort_on_unwind(tell);
        system::abort();
    }
    if let Call::Trait = call {
        abort_on_unwind(|| {
            tell();
            panic!("{corruption}")
        });
    }
    tell();
    panic!("{corruption}")
}

/// Raises the corruption in `outcome`, if there is one.
///
/// A destructor that runs because of a panic stays quiet. It has most likely met the damage that
/// caused the panic, and a second one would abort.
#[inline(always)]
#[track_caller]
pub(crate) fn expect_intact(region: &impl Metered, outcome: Result<(), Corruption>, call: Call) {
    if let Err(corruption) = outcome
        && !(matches!(call, Call::Drop) && system::is_panicking())
    {
        self::corruption(region, corruption, call);
    }
}

/// `region` was given a pointer to none of its blocks.
#[cold]
pub(crate) fn stray(region: &impl Metered, site: Option<Site>) -> ! {
    let corruption = Corruption {
        offset: None,
        ..Corruption::new(region.meter().name, Damage::ForeignPointer, 0)
    };
    self::corruption(region, corruption, Call::Foreign(site))
}
