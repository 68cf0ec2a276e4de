//! The figures of a run-time tag or a group, and the list of those that have been entered.

use core::iter;

use crate::base::fault;
use crate::base::hooks::{self, Listed};
use crate::base::region::{Kind, Region, Usage};
use crate::base::site::Site;
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicBool, AtomicUsize, Link, advance, claim_once, raise_to, take_peak};
use crate::base::system;
use crate::program::tag::budgets::{Budgets, UNLIMITED};
use crate::program::tag::frames::Frames;
use crate::program::tag::{context, entered, unenforced};

static FIRST: Link<Counter> = Link::empty();
/// At or near the end of the list.
static LAST: Link<Counter> = Link::empty();

/// It is aligned so that tags which run side by side share no cache line.
#[repr(align(64))]
pub(in crate::program::tag) struct Counter {
    pub(in crate::program::tag) name: &'static str,
    pub(super) is_group: bool,
    /// Whether it or one of its groups has a hard budget.
    can_refuse: bool,
    budgets: Budgets,
    groups: &'static [&'static Counter],
    /// With a hard budget, a request is counted before it is served, and otherwise after.
    used: AtomicUsize,
    peak: AtomicUsize,
    frame_peak: AtomicUsize,
    /// It wraps.
    allocations: AtomicUsize,
    failures: AtomicUsize,
    /// The lowest budget that has not been passed.
    limit: AtomicUsize,
    frames: Frames,
    is_enrolled: AtomicBool,
    next: Link<Counter>,
    /// Its number in the store of owners, or 0 before it has one.
    #[cfg(feature = "backtraces")]
    pub(in crate::program::tag) row: AtomicUsize,
}

/// Those that have been entered, in that order.
pub(in crate::program::tag) fn enrolled() -> impl Iterator<Item = &'static Counter> {
    iter::successors(FIRST.get(), |counter| counter.next.get())
}

/// The same, once a `Tagged` is counting.
pub(in crate::program::tag) fn counted() -> impl Iterator<Item = &'static Counter> {
    entered::are_counted().then(enrolled).into_iter().flatten()
}

fn first_row() -> Option<&'static dyn Listed> {
    Some(counted().next()?)
}

impl Counter {
    pub(super) fn new(
        name: &'static str,
        kind: Kind,
        budgets: Budgets,
        groups: &'static [&'static Self],
    ) -> Self {
        Self {
            name,
            is_group: kind == Kind::GROUP,
            can_refuse: iter::once(budgets)
                .chain(groups.iter().map(|it| it.budgets))
                .any(|it| it.hard != UNLIMITED),
            budgets,
            groups,
            used: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            frame_peak: AtomicUsize::new(0),
            allocations: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
            limit: AtomicUsize::new(budgets.lowest()),
            frames: Frames::new(),
            is_enrolled: AtomicBool::new(false),
            next: Link::empty(),
            #[cfg(feature = "backtraces")]
            row: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(super) fn with_groups(&'static self) -> impl Iterator<Item = &'static Self> {
        iter::once(self).chain(self.groups.iter().copied())
    }

    #[inline]
    pub(super) fn enrol(&'static self) {
        if !self.is_enrolled.load(Relaxed) {
            self.append();
        }
    }

    #[cold]
    fn append(&'static self) {
        entered::publish_current_tag();
        hooks::FIRST_RUNTIME_TAG.set(Some(&(first_row as fn() -> _)));
        self.groups.iter().for_each(|group| group.enrol());
        if claim_once(&self.is_enrolled) {
            unenforced::check_runtime_tag(self);
            (LAST.get().map_or(&FIRST, |last| &last.next)).append(self, |it| &it.next);
            LAST.set(Some(self));
        }
    }

    /// Takes `growth` out of each hard budget that a request for `size` bytes comes under. If one
    /// has no room, it takes nothing, and reports the refusal.
    #[inline]
    pub(in crate::program::tag) fn reserve(&'static self, size: usize, growth: usize) -> bool {
        !self.can_refuse || self.reserve_in_each(size, growth)
    }

    fn reserve_in_each(&'static self, size: usize, growth: usize) -> bool {
        // It looks first, or other threads would miss the room that it took only to give back.
        let is_full = |it: &&Self| it.grown(it.used.load(Relaxed), growth).is_none();
        let full = self.with_hard_budgets().find(is_full);
        let Some(full) = full.or_else(|| self.take_from_each(growth).err()) else {
            return true;
        };
        full.failures.fetch_add(1, Relaxed);
        fault::report_full_tag(full, size, self.entered_at());
        false
    }

    /// The error is the counter that has no room.
    fn take_from_each(&'static self, growth: usize) -> Result<(), &'static Self> {
        for (index, counter) in self.with_hard_budgets().enumerate() {
            if advance(&counter.used, |used| counter.grown(used, growth)).is_none() {
                (self.with_hard_budgets().take(index)).for_each(|it| it.subtract(growth));
                return Err(counter);
            }
        }
        Ok(())
    }

    /// `used` plus `growth`, if the hard budget allows that.
    #[inline]
    fn grown(&self, used: usize, growth: usize) -> Option<usize> {
        let fits = |&level: &usize| {
            level <= self.budgets.hard || growth == 0 || system::overflow::is_counted()
        };
        used.checked_add(growth).filter(fits)
    }

    /// The allocator refused a request for which `growth` was reserved.
    pub(in crate::program::tag) fn cancel(&'static self, growth: usize) {
        self.with_hard_budgets().for_each(|it| it.subtract(growth));
    }

    /// Counts one allocation, which took a block from `old` bytes to `new`. `note` gets the tag's
    /// level then, before the handler hears of any budget that was passed.
    #[inline]
    pub(in crate::program::tag) fn charge(
        &'static self,
        (old, new): (usize, usize),
        note: impl FnOnce(usize),
    ) {
        let level = self.count(old, new);
        note(level);
        self.watch_limit(self, level, old, new);
        for group in self.groups {
            group.watch_limit(self, group.count(old, new), old, new);
        }
    }

    /// Counts `bytes` as freed.
    #[inline]
    pub(in crate::program::tag) fn credit(&'static self, bytes: usize) {
        self.with_groups().for_each(|it| it.subtract(bytes));
    }

    #[inline]
    pub(in crate::program::tag) fn end_frame(&self) {
        let peak = take_peak(&self.frame_peak).max(self.used.load(Relaxed));
        self.frames.end(peak, self.allocations.load(Relaxed));
    }

    #[inline]
    fn with_hard_budgets(&'static self) -> impl Iterator<Item = &'static Self> {
        self.with_groups().filter(|it| it.budgets.hard != UNLIMITED)
    }

    #[inline]
    fn subtract(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }

    /// Returns the level afterwards.
    #[inline]
    fn count(&self, old: usize, new: usize) -> usize {
        let level = if new > old && self.budgets.hard != UNLIMITED {
            self.used.load(Relaxed)
        } else {
            let change = new.wrapping_sub(old);
            self.used.fetch_add(change, Relaxed).wrapping_add(change)
        };
        self.allocations.fetch_add(1, Relaxed);
        raise_to(&self.peak, level);
        raise_to(&self.frame_peak, level);
        level
    }

    /// A block of `tag` has taken this counter to `level`.
    #[inline]
    fn watch_limit(&self, tag: &Self, level: usize, old: usize, new: usize) {
        if level > self.limit.load(Relaxed) && new > old {
            let hard = self.budgets.hard;
            let next = if level > hard { UNLIMITED } else { hard };
            let passed = self.limit.fetch_max(next, Relaxed)..next;
            let request = (level.saturating_sub(new - old), new);
            (self.budgets).report_passed(self, passed, request, tag.entered_at());
        }
    }

    /// `None` unless the tag is current: a block may be growing far from its tag's scope.
    #[cold]
    fn entered_at(&self) -> Option<Site> {
        let position = context::with(|context| context.position());
        position.runtime.filter(|&it| core::ptr::eq(it, self))?;
        position.entry.map(|(_, site)| site)
    }
}

impl Region for Counter {
    fn usage(&self) -> Usage<'static> {
        let used = self.used.load(Relaxed);
        Usage {
            kind: if self.is_group {
                Kind::GROUP
            } else {
                Kind::Tag
            },
            budget: self.budgets.hard().unwrap_or(Usage::NO_BUDGET),
            soft_budget: self.budgets.soft(),
            used: used as u64,
            peak: self.peak.load(Relaxed).max(used) as u64,
            failures: self.failures.load(Relaxed) as u64,
            ..self.frames.usage(self.name)
        }
    }
}

impl Listed for Counter {
    fn next(&self) -> Option<&'static dyn Listed> {
        Some(self.next.get()?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_runtime_tag_is_at_most_three_cache_lines() {
        assert!(size_of::<super::Counter>() <= 3 * 64);
    }
}
