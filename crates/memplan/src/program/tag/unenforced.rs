//! The budgets of tags that have been entered, and that no `Tagged` is there to enforce.
//!
//! A program may enter a tag and then call a `Tagged` that is not its global allocator. So a warning
//! may wait until the tag is left, a frame ends or the program exits.

use core::fmt;

use super::{Global, Tag, entered};
use crate::base::hooks;
#[cfg(feature = "std")]
use crate::base::region::Region;
use crate::base::region::Usage;
use crate::base::report::{Commas, Text};
use crate::base::sync::AtomicBool;
use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
use crate::base::system;

/// Each such tag's name, and its budget: the hard one, or else the soft one.
pub(crate) fn unenforced_budgets() -> impl Iterator<Item = (&'static str, u64)> {
    let of_rust = entered::all().filter(|tag| tag.foreign_number == 0);
    let usages = of_rust.map(Tag::usage);
    #[cfg(feature = "std")]
    let usages = usages.chain(super::runtime::enrolled().map(Region::usage));
    usages.filter_map(|usage| Some((usage.name, unenforced_budget(&usage)?)))
}

fn unenforced_budget(usage: &Usage<'_>) -> Option<u64> {
    let hard = Some(usage.budget).filter(|&it| it != Usage::NO_BUDGET);
    let budget = hard.or(usage.soft_budget)?;
    let has_figures = usage.peak > 0 || usage.failures > 0;
    let is_enforced = match system::EXISTS {
        true => Global::found() == Some(Global::Tagged) || has_figures,
        false => entered::are_counted(),
    };
    (!is_enforced).then_some(budget)
}

/// Whether a tag that is being entered for the first time has such a budget.
fn note_first_entry(usage: &Usage<'_>) -> bool {
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    let has_budget = usage.budget != Usage::NO_BUDGET || usage.soft_budget.is_some();
    if has_budget && !HAS_ASKED.load(Acquire) {
        Global::find();
        HAS_ASKED.store(true, Release);
    }
    let is_unenforced = unenforced_budget(usage).is_some();
    if is_unenforced
        && hooks::WRITE_UNENFORCED.fill(&(write_all as fn(&mut fmt::Formatter<'_>) -> _))
    {
        memplan_engine::os::at_exit(check_all);
    }
    is_unenforced
}

/// Its warning does not wait.
#[cfg(feature = "std")]
pub(super) fn check_runtime_tag(tag: &dyn Region) {
    if note_first_entry(&tag.usage()) {
        warn(&tag.usage());
    }
}

pub(super) fn check_first_entry(tag: &'static Tag) {
    if !note_first_entry(&tag.usage()) {
        return;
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
        if tag.is_unchecked.swap(false, Relaxed) {
            warn(&tag.usage());
        }
    }

    #[cfg(feature = "std")]
    if tag.is_unchecked.load(Relaxed) {
        warn_once(tag);
    }
    #[cfg(not(feature = "std"))]
    let _ = tag;
}

#[cfg(feature = "std")]
#[cold]
fn warn(usage: &Usage<'static>) {
    if let Some(budget) = unenforced_budget(usage) {
        let warning = Warning(usage.name, budget);
        let print = || crate::base::fault::print::line(format_args!("memplan: nothing {warning}"));
        memplan_engine::os::unnoticed(print);
    }
}

pub(super) extern "C" fn check_all() {
    if system::EXISTS && hooks::WRITE_UNENFORCED.get().is_some() {
        entered::all().for_each(check);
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
