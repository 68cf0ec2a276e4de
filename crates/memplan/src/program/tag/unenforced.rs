//! The budgets of tags that have been entered, and that no `Tagged` is there to enforce.
//!
//! A program may enter a tag and then call a `Tagged` that is not its global allocator. So a warning
//! may wait until the tag is left, a frame ends or the program exits.

use core::fmt;

use super::{Global, Tag, entered};
use crate::base::hooks;
use crate::base::report::{Commas, Text};
use crate::base::sync::AtomicBool;
use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
use crate::base::system;

/// Each such tag's name, and its budget: the hard one, or else the soft one.
pub(crate) fn unenforced_budgets() -> impl Iterator<Item = (&'static str, u64)> {
    entered::all().filter_map(|tag| Some((tag.name, unenforced_budget(tag)?)))
}

fn unenforced_budget(tag: &Tag) -> Option<u64> {
    let budget = tag.budgets.hard_or_soft()?;
    let has_figures = || {
        let usage = tag.usage();
        usage.peak > 0 || usage.failures > 0
    };
    let is_enforced = match system::EXISTS {
        true => Global::found() == Some(Global::Tagged) || has_figures(),
        false => entered::are_counted(),
    };
    (!is_enforced).then_some(budget)
}

pub(super) fn check_first_entry(tag: &'static Tag) {
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    if tag.budgets.hard_or_soft().is_some() && !HAS_ASKED.load(Acquire) {
        Global::find();
        HAS_ASKED.store(true, Release);
    }
    if unenforced_budget(tag).is_none() {
        return;
    }
    if hooks::WRITE_UNENFORCED.fill(&(write_all as fn(&mut fmt::Formatter<'_>) -> _)) {
        check_at_exit();
    }
    tag.is_unchecked.store(true, Relaxed);
    if Global::found() == Some(Global::Heap) && !entered::are_counted() {
        check(tag);
    }
}

/// Warns of `tag`, if that is still to do and nothing has enforced its budget.
#[inline]
pub(super) fn check(tag: &Tag) {
    #[cfg(feature = "std")]
    #[cold]
    fn warn_once(tag: &Tag) {
        if tag.is_unchecked.swap(false, Relaxed)
            && let Some(budget) = unenforced_budget(tag)
        {
            let warning = Warning(tag.name, budget);
            let print =
                || crate::base::fault::print::line(format_args!("memplan: nothing {warning}"));
            memplan_engine::os::unnoticed(print);
        }
    }

    #[cfg(feature = "std")]
    if tag.is_unchecked.load(Relaxed) {
        warn_once(tag);
    }
    #[cfg(not(feature = "std"))]
    let _ = tag;
}

pub(super) extern "C" fn check_all() {
    if system::EXISTS && hooks::WRITE_UNENFORCED.get().is_some() {
        entered::all().for_each(check);
    }
}

fn check_at_exit() {
    #[cfg(all(feature = "std", any(unix, windows), not(miri)))]
    {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> core::ffi::c_int;
        }
        memplan_engine::os::unnoticed(|| atexit(check_all));
    }
}

fn write_all(f: &mut fmt::Formatter<'_>) -> fmt::Result {
    unenforced_budgets()
        .try_for_each(|(name, budget)| write!(f, "\nNothing {}.", Warning(name, budget)))
}

/// A tag's name and budget. It displays as a sentence without its first word.
struct Warning(&'static str, u64);

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, budget) = (Text(self.0), Commas(self.1));
        let fix = match Global::found() {
            Some(Global::Heap) => {
                "write `#[global_allocator(tagged)]` in the map, or wrap the heap in `memplan::Tagged`"
            }
            _ => "wrap the global allocator in `memplan::Tagged`",
        };
        write!(f, "enforces the budget of tag `{name}`, {budget} B: {fix}")
    }
}
