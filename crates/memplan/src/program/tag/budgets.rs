//! What becomes of a request that would take a tag past a budget.
//!
//! A tag's counts watch one limit, which starts as its lowest budget. When a request is let past a
//! budget, the limit rises to the next, and the thread that raised it tells the handler.

use core::ops::Range;
use core::ptr;

use memplan_engine::threads;

use super::counts::Admission;
use super::payer::Payer;
use super::{Tag, context, entered};
use crate::base::fault::{self, Shortage, Unmet};
use crate::base::region::Region;
use crate::base::site::Site;
use crate::base::system;

pub(super) const UNLIMITED: usize = usize::MAX;

#[derive(Clone, Copy)]
pub(super) struct Budgets {
    pub(super) hard: usize,
    pub(super) soft: usize,
}

impl Budgets {
    pub(super) const NONE: Self = Self {
        hard: UNLIMITED,
        soft: UNLIMITED,
    };

    pub(super) const fn lowest(self) -> usize {
        if self.soft < self.hard {
            self.soft
        } else {
            self.hard
        }
    }

    pub(super) fn hard(self) -> Option<u64> {
        (self.hard != UNLIMITED).then_some(self.hard as u64)
    }

    pub(super) fn soft(self) -> Option<u64> {
        (self.soft != UNLIMITED).then_some(self.soft as u64)
    }

    /// Tells the handler of those that lie in `passed`, the range by which a request of `size` bytes
    /// has raised the limit of `tag`.
    #[cold]
    pub(super) fn report_passed(
        self,
        tag: &dyn Region,
        passed: Range<usize>,
        (used_before, size): (usize, usize),
        site: Option<Site>,
    ) {
        let Self { hard, soft } = self;
        for (budget, shortage) in [(soft, Shortage::SoftBudget), (hard, Shortage::Tag)] {
            if passed.contains(&budget) && budget <= hard {
                let unmet = Unmet { size, shortage };
                fault::report_tag_overflow(tag, unmet, (used_before, budget), site);
            }
        }
    }
}

/// A request that is let past the limit. The allocator may still refuse it.
pub(super) struct Excess {
    used_before: usize,
    /// The limit once the request has been met.
    next_limit: usize,
}

/// Lets `get` take a block of `tag` from `old_size` to `size` bytes, and counts it. `decide` is given
/// a growth that would pass the limit, and if it refuses, the result is `None`.
#[inline(always)]
pub(super) fn charge<T, E>(
    tag: &'static Tag,
    (old_size, size): (usize, usize),
    decide: impl FnOnce(usize) -> Option<(Admission, Option<Excess>)>,
    get: impl FnOnce() -> Result<T, E>,
) -> Option<Result<T, E>> {
    let slot = entered::own_slot(threads::claim);
    let growth = size.saturating_sub(old_size);
    let admission = tag.counts.admit(growth).map(|admission| (admission, None));
    let (admission, excess) = admission.or_else(|| decide(growth))?;
    let block = get();
    if block.is_err() {
        tag.counts.cancel(admission);
        return Some(block);
    }
    Payer::note_level(tag, tag.counts.charge(slot, admission, old_size, size));
    if let Some(excess) = excess {
        excess.report(tag, size);
    }
    Some(block)
}

/// Decides on a request for `size` bytes, of which the `growth` would pass the limit. A refusal is
/// reported here, and an excess by the caller.
#[cold]
#[inline(never)]
pub(super) fn decide(
    tag: &'static Tag,
    size: usize,
    growth: usize,
) -> Option<(Admission, Option<Excess>)> {
    let decision = decide_in_silence(tag, growth);
    if decision.is_none() {
        fault::report_full_tag(tag, size, entered_at(tag));
    }
    decision
}

/// Like [`decide`], but a refusal is only counted.
pub(super) fn decide_in_silence(
    tag: &'static Tag,
    growth: usize,
) -> Option<(Admission, Option<Excess>)> {
    if system::is_excused() {
        return Some((Admission::UNRESERVED, None));
    }
    let (Budgets { hard, soft }, used_before) = (tag.budgets, tag.counts.used());
    let excess = |next_limit| {
        Some(Excess {
            used_before,
            next_limit,
        })
    };
    if soft < hard
        && let Some(admission) = tag.counts.admit_within(growth, hard)
    {
        return Some((admission, excess(hard)));
    }
    #[cfg(feature = "std")]
    if system::overflow::is_counted() {
        return Some((Admission::UNRESERVED, excess(UNLIMITED)));
    }
    tag.counts.count_failure();
    None
}

impl Excess {
    /// The request has been met: tells the handler of each budget that it was the first to pass.
    #[cold]
    #[inline(never)]
    pub(super) fn report(self, tag: &'static Tag, size: usize) {
        let passed = tag.counts.raise_limit(self.next_limit)..self.next_limit;
        (tag.budgets).report_passed(tag, passed, (self.used_before, size), entered_at(tag));
    }
}

/// `None` unless the tag is current: a block may be growing far from its tag's scope.
fn entered_at(tag: &'static Tag) -> Option<Site> {
    let entry = context::with(|context| context.position().entry)
        .filter(|&(entered, _)| ptr::eq(entered, tag));
    entry.map(|(_, site)| site)
}
