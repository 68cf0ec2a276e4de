//! What happens when a budget is blown or memory is damaged.
//!
//! Nothing on these paths allocates, and callers hold no lock when they come here.

mod corruption;
mod forbidden;
mod full;
mod handler;
mod too_deep;

pub use self::corruption::{Corruption, Damage};
pub use self::forbidden::Forbidden;
pub use self::full::{Full, Shortage};
pub use self::handler::{Fault, Problem, print_fault, set_fault_handler};
pub use self::too_deep::TooDeep;
use crate::region::Region;
use crate::site::{Call, Site};
use crate::source::{Metered, Unmet};
use crate::system;

/// Counts a failed request and describes it.
#[cold]
#[inline(never)]
pub(crate) fn refuse(region: &impl Metered, unmet: Unmet, call: Call) -> Full {
    region.meter().count_failure();
    region.publish();
    Full::of(region, unmet, call)
}

/// A plain verb has failed: tells the handler, and panics.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn raise_full(region: &impl Metered, unmet: Unmet) -> ! {
    let full = refuse(region, unmet, Call::direct());
    handler::tell(&Fault::new(region, Problem::Full(full), true));
    panic!("{full}")
}

/// A request through an allocator trait has failed: tells the handler. Never unwinds.
#[cold]
#[inline(never)]
pub(crate) fn report_full(region: &impl Metered, unmet: Unmet) {
    abort_on_unwind(|| {
        let full = refuse(region, unmet, Call::Trait);
        handler::tell(&Fault::new(region, Problem::Full(full), false));
    });
}

/// Like [`report_full`], for a request from another language, which also gets the description.
#[cfg(feature = "std")]
pub(crate) fn report_foreign_full(region: &impl Metered, unmet: Unmet, site: Option<Site>) -> Full {
    let full = refuse(region, unmet, Call::Foreign(site));
    abort_on_unwind(|| handler::tell(&Fault::new(region, Problem::Full(full), false)));
    full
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
        handler::tell(&Fault::new(region, Problem::Overflow(full), false));
    });
}

/// A tag that was entered at `site` has refused `size` bytes: tells the handler. Never unwinds.
pub(crate) fn report_full_tag(tag: &dyn Region, size: usize, site: Option<Site>) {
    abort_on_unwind(|| {
        let unmet = Unmet {
            shortage: Shortage::Tag,
            ..Unmet::oversized(size)
        };
        let full = Full::of(tag, unmet, site.map_or(Call::Trait, Call::Direct));
        handler::tell(&Fault::unmapped(tag, Problem::Full(full), false));
    });
}

/// Tells the handler of a request for which its guard will panic. Never unwinds.
pub(crate) fn report_forbidden(tag: &dyn Region, forbidden: Forbidden) {
    abort_on_unwind(|| handler::tell(&Fault::unmapped(tag, Problem::Forbidden(forbidden), true)));
}

/// Tells the handler, and panics. Under an allocator trait or another language it aborts instead.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn raise_corruption(region: &impl Metered, mut corruption: Corruption, call: Call) -> ! {
    corruption.found_at = call.site();
    let fault = Fault::new(region, Problem::Corruption(corruption), true);
    #[cfg(feature = "std")]
    if let Call::Foreign(_) = call {
        abort_on_unwind(|| handler::tell(&fault));
        std::process::abort();
    }
    if let Call::Trait = call {
        abort_on_unwind(|| {
            handler::tell(&fault);
            panic!("{corruption}")
        });
    }
    handler::tell(&fault);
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
        raise_corruption(region, corruption, call);
    }
}

#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn stale_handle(region: &str) -> ! {
    panic!("the handle is stale, or is not of region `{region}`")
}

/// A panic cannot leave an `extern "C"` function, with or without std.
#[inline]
pub(crate) extern "C" fn abort_on_unwind<R>(body: impl FnOnce() -> R) -> R {
    body()
}
