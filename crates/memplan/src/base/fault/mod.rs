//! What happens when a budget is blown or memory is damaged.
//!
//! Nothing on these paths allocates, and callers hold no lock when they come here.

#[cfg(all(feature = "std", windows))]
mod console;
mod corruption;
mod forbidden;
mod full;
pub(crate) mod handler;
mod largest;
mod not_checked;
#[cfg_attr(not(feature = "std"), path = "never_postponed.rs")]
pub(crate) mod postponed;
#[cfg(feature = "std")]
pub(crate) mod print;
#[cfg(feature = "std")]
pub(crate) mod throttle;
mod too_deep;
mod unmet;

pub use self::corruption::{Corruption, Damage};
pub use self::forbidden::Forbidden;
pub use self::full::{Full, Shortage};
pub use self::handler::{Fault, Problem, print_fault, set_fault_handler};
pub use self::not_checked::NotChecked;
pub use self::too_deep::TooDeep;
pub use self::unmet::{Trouble, Unmet};
use crate::base::region::{Region, Usage};
use crate::base::site::{Call, Site};
use crate::base::sync::{AtomicBool, abort_on_unwind};
use crate::base::system;

/// Whether the program has declared a map in C, whose words for things are not Rust's.
pub(crate) static IS_MAP_IN_C: AtomicBool = AtomicBool::new(false);

/// A tag that was entered at `site` has refused `size` bytes: tells the handler. Never unwinds.
pub(crate) fn report_full_tag(tag: &dyn Region, size: usize, site: Option<Site>) {
    abort_on_unwind(|| {
        let unmet = Unmet {
            shortage: Shortage::Tag,
            ..Unmet::oversized(size)
        };
        let full = Full::for_handler(tag, unmet, site.map_or(Call::Trait, Call::Direct));
        full.report(tag);
        system::expect_alloc_error();
    });
}

/// A tag that used `before` bytes has met a request past its `budget`: tells the handler. Never unwinds.
pub(crate) fn report_tag_overflow(
    tag: &dyn Region,
    unmet: Unmet,
    (before, budget): (usize, usize),
    site: Option<Site>,
) {
    abort_on_unwind(|| {
        let usage = Usage {
            used: before as u64,
            budget: budget as u64,
            ..tag.usage()
        };
        let full = Full::brief(usage, unmet, site.map_or(Call::Trait, Call::Direct));
        let problem = Problem::Overflow(full.with_largest_sites(tag));
        handler::tell_of_met(&Fault::unmapped(tag, problem, false));
    });
}

/// Tells the handler of a request for which its guard will panic. Never unwinds.
pub(crate) fn report_forbidden(tag: &dyn Region, forbidden: Forbidden) {
    abort_on_unwind(|| {
        let problem = Problem::Forbidden(forbidden.with_culprits());
        handler::tell_of_met(&Fault::unmapped(tag, problem, true));
    });
}

#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn stale_handle(region: &str) -> ! {
    panic!("the handle is stale, or is not of region `{region}`")
}
