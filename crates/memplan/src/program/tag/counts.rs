//! A tag's counters, which threads update without waiting for each other.
//!
//! The bytes in use are `settled` plus what each account holds. An account never holds less than
//! nothing, so a thread that adds only its own to `settled` has a lower bound, and an exact figure
//! if it is alone. That sum is its *level*, from which it takes the peak and checks the budget.

use memplan_engine::threads;

use super::{entered, steps};
use crate::base::KIB;
use crate::base::region::{Kind, Usage};
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicUsize, catch_up, raise_to, take_peak};

/// The threads in the first this many slots have an account.
const ACCOUNTS: usize = if threads::SLOTS > 0 { 64 } else { 0 };
const MAX_SLACK: usize = 32 * KIB;
/// The level of a tag that uses nothing. Accounts can hold more than is in use, and starting from
/// here keeps `settled` from going below zero.
const FLOOR: usize = ACCOUNTS * MAX_SLACK;

pub(super) struct Counts {
    budget: Option<usize>,
    /// The highest level that the budget allows.
    ceiling: usize,
    /// The most that one account may hold.
    slack: usize,
    settled: AtomicUsize,
    failures: AtomicUsize,
    /// The count of allocations when the last frame ended.
    frame_mark: AtomicUsize,
    last_frame: AtomicUsize,
    busiest_frame: AtomicUsize,
    /// The highest level in the last frame that ended, and in any. The accounts have this frame's.
    last_top_level: AtomicUsize,
    past_top_level: AtomicUsize,
    /// For the threads that have no slot. It holds nothing.
    common: Account,
    accounts: [Account; ACCOUNTS],
}

/// One slot's counters, on a cache line of their own.
#[cfg_attr(feature = "std", repr(align(64)))]
pub(super) struct Account {
    held: AtomicUsize,
    top_level: AtomicUsize,
    /// Up to here, a level is neither a new peak for the frame nor over the budget.
    routine_level: AtomicUsize,
    /// It wraps.
    allocations: AtomicUsize,
}

impl Account {
    const fn new() -> Self {
        Self {
            held: AtomicUsize::new(0),
            top_level: AtomicUsize::new(0),
            routine_level: AtomicUsize::new(0),
            allocations: AtomicUsize::new(0),
        }
    }

    /// Counts an allocation that [`Counts::is_routine`] has passed.
    #[inline(always)]
    pub(super) fn charge(&self, bytes: usize) {
        add(&self.held, bytes);
        add(&self.allocations, 1);
    }
}

/// For a counter that only this thread writes.
#[inline(always)]
fn add(counter: &AtomicUsize, amount: usize) {
    counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
}

impl Counts {
    pub(super) const fn new(budget: Option<usize>) -> Self {
        let limit = match budget {
            Some(bytes) => bytes,
            None => usize::MAX,
        };
        let share = limit / 64;
        Self {
            budget,
            ceiling: limit.saturating_add(FLOOR),
            slack: if share < MAX_SLACK { share } else { MAX_SLACK },
            settled: AtomicUsize::new(FLOOR),
            failures: AtomicUsize::new(0),
            frame_mark: AtomicUsize::new(0),
            last_frame: AtomicUsize::new(0),
            busiest_frame: AtomicUsize::new(0),
            last_top_level: AtomicUsize::new(0),
            past_top_level: AtomicUsize::new(0),
            common: Account::new(),
            accounts: [const { Account::new() }; ACCOUNTS],
        }
    }

    /// Whether `account` can take `bytes` more with nothing to refuse, settle or record. They are
    /// then at most [`MAX_SLACK`].
    #[inline(always)]
    pub(super) fn is_routine(&self, account: &Account, bytes: usize) -> bool {
        let held = account.held.load(Relaxed) + bytes;
        held <= self.slack && self.level(held) <= account.routine_level.load(Relaxed)
    }

    /// Whether the budget has room for `bytes` more.
    #[inline]
    pub(super) fn admits(&self, slot: Option<usize>, bytes: usize) -> bool {
        let account = self.account(slot).unwrap_or(&self.common);
        let level = self.level(account.held.load(Relaxed));
        level.saturating_add(bytes) <= self.ceiling
    }

    /// Counts one allocation, which took a block from `old` bytes to `new`.
    #[inline]
    pub(super) fn charge(&self, slot: Option<usize>, old: usize, new: usize) {
        let change = new.wrapping_sub(old);
        let Some(account) = self.account(slot) else {
            return self.charge_common(change);
        };
        let held = steps::shift(&self.settled, &account.held, change, self.slack);
        let level = self.level(held);
        if level > account.top_level.load(Relaxed) {
            account.top_level.store(level, Relaxed);
            account
                .routine_level
                .store(level.min(self.ceiling), Relaxed);
        }
        add(&account.allocations, 1);
    }

    #[cold]
    fn charge_common(&self, change: usize) {
        let level = self.settled.fetch_add(change, Relaxed).wrapping_add(change);
        raise_to(&self.common.top_level, level);
        self.common.allocations.fetch_add(1, Relaxed);
    }

    /// Counts a block of `bytes` as freed by this thread.
    #[inline(always)]
    pub(super) fn credit(&self, bytes: usize) {
        if let Some(account) = self.account(Some(threads::slot()))
            && let Some(rest) = account.held.load(Relaxed).checked_sub(bytes)
        {
            account.held.store(rest, Relaxed);
        } else {
            self.credit_settled(bytes);
        }
    }

    #[cold]
    fn credit_settled(&self, bytes: usize) {
        let change = bytes.wrapping_neg();
        match self.account(entered::own_slot()) {
            Some(account) => steps::shift(&self.settled, &account.held, change, self.slack),
            None => self.settled.fetch_add(change, Relaxed),
        };
    }

    /// Empties the account of this thread's slot.
    pub(super) fn settle(&self, slot: usize) {
        if let Some(account) = self.account(Some(slot)) {
            steps::shift(&self.settled, &account.held, 0, 0);
        }
    }

    pub(super) fn count_failure(&self) {
        self.failures.fetch_add(1, Relaxed);
    }

    pub(super) fn end_frame(&self) {
        let mut top_level = self.level(self.fold(|account| &account.held, usize::wrapping_add));
        for account in self.accounts.iter().chain([&self.common]) {
            top_level = top_level.max(take_peak(&account.top_level));
            take_peak(&account.routine_level);
        }
        raise_to(&self.past_top_level, top_level);
        self.last_top_level.store(top_level, Relaxed);

        let total = self.fold(|account| &account.allocations, usize::wrapping_add);
        if let Some(count) = catch_up(&self.frame_mark, total) {
            self.last_frame.store(count, Relaxed);
            raise_to(&self.busiest_frame, count);
        }
    }

    pub(super) fn usage(&self, name: &'static str) -> Usage<'static> {
        let level = self.level(self.fold(|account| &account.held, usize::wrapping_add));
        let top_level = self.fold(|account| &account.top_level, usize::max);
        let budget = self.budget.map_or(Usage::NO_BUDGET, |bytes| bytes as u64);
        Usage {
            used: level.saturating_sub(FLOOR) as u64,
            peak: top_level
                .max(level)
                .max(self.past_top_level.load(Relaxed))
                .saturating_sub(FLOOR) as u64,
            last_frame_peak: Some(self.last_top_level.load(Relaxed).saturating_sub(FLOOR) as u64),
            failures: self.failures.load(Relaxed) as u64,
            last_frame_allocations: Some(self.last_frame.load(Relaxed) as u64),
            peak_frame_allocations: Some(self.busiest_frame.load(Relaxed) as u64),
            ..Usage::new(name, Kind::Tag, budget)
        }
    }

    #[inline(always)]
    pub(super) fn account(&self, slot: Option<usize>) -> Option<&Account> {
        self.accounts.get(slot?)
    }

    #[inline(always)]
    fn level(&self, held: usize) -> usize {
        self.settled.load(Relaxed).wrapping_add(held)
    }

    fn fold(
        &self,
        counter: fn(&Account) -> &AtomicUsize,
        join: fn(usize, usize) -> usize,
    ) -> usize {
        let read = |account| counter(account).load(Relaxed);
        self.accounts
            .iter()
            .map(read)
            .fold(read(&self.common), join)
    }
}
