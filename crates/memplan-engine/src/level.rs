//! A count of bytes in use, and its peak, that threads update without waiting for each other.
//!
//! The count is `settled` plus what each thread's [`Share`] holds. A share holds from nothing up to
//! the *slack*, so a thread that adds only its own to `settled` has a lower bound, and the exact
//! figure if it is alone. It takes the peak from that. The peak can therefore be too low, by the
//! slack for each thread, and is not too high.
//!
//! Every field is atomic, any bits are valid and zeroes are an empty level with no budget, so one
//! may lie in memory that is shared with another process.

use crate::optimiser::apart;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicUsize, raise_alone, raise_to, take_peak};

/// The most that a share holds.
pub const MAX_SLACK: usize = 32 << 10;

/// Nor does it hold more than this fraction of a budget.
const BUDGET_FRACTION: usize = 256;

/// One thread's part of a [`Level`]. Only that thread writes `held`.
#[derive(Default)]
#[repr(C)]
pub struct Share {
    held: AtomicUsize,
    /// Up to here, `held` is within the slack and the budget, and no new peak for the frame.
    limit: AtomicUsize,
    /// The highest level that its thread has seen in this frame.
    top: AtomicUsize,
    /// One more than the most that it has held at a peak, or 0 while it has no thread.
    record: AtomicUsize,
}

impl Share {
    /// A share that no thread has used.
    pub const fn new() -> Self {
        Self {
            held: AtomicUsize::new(0),
            limit: AtomicUsize::new(0),
            top: AtomicUsize::new(0),
            record: AtomicUsize::new(0),
        }
    }

    /// The bytes that it has not passed on to the level.
    #[inline(always)]
    pub(crate) fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    /// Counts `bytes`, at most `isize::MAX`, unless that is a matter for [`Level::add`].
    #[inline(always)]
    pub fn try_add(&self, bytes: usize) -> bool {
        let held = apart(self.held.load(Relaxed)).wrapping_add(bytes);
        let is_routine = held <= self.limit.load(Relaxed);
        if is_routine {
            self.held.store(held, Relaxed);
        }
        is_routine
    }

    /// Takes `bytes` off, unless that is a matter for [`Level::subtract`].
    #[inline(always)]
    pub fn try_subtract(&self, bytes: usize) -> bool {
        let rest = self.held.load(Relaxed).checked_sub(bytes);
        rest.map(|rest| self.held.store(rest, Relaxed)).is_some()
    }
}

/// A share with a pair of cache lines to itself.
#[repr(C, align(128))]
pub struct Padded(pub Share);

impl AsRef<Share> for Padded {
    #[inline(always)]
    fn as_ref(&self) -> &Share {
        &self.0
    }
}

/// The count, with a share for each of the first `N` thread slots. A share is part of an `S`, which
/// should have a cache line to itself.
///
/// A `slot` argument is the caller's own, or any larger number if it has none.
#[repr(C)]
pub struct Level<S, const N: usize> {
    /// It may be below zero, and wraps.
    settled: AtomicUsize,
    /// The highest level in this frame that no share has.
    top: AtomicUsize,
    /// The highest level in the frames that have ended.
    past_top: AtomicUsize,
    /// How many shares have a thread, and the slot after the last that ever had one.
    threads: AtomicUsize,
    slots_used: AtomicUsize,
    /// Inverted, so that zero is no budget.
    not_budget: AtomicUsize,
    shares: [S; N],
}

impl<S: AsRef<Share>, const N: usize> Level<S, N> {
    /// An empty level. A `budget` of `usize::MAX` is none.
    pub const fn new(shares: [S; N], budget: usize) -> Self {
        Self {
            settled: AtomicUsize::new(0),
            top: AtomicUsize::new(0),
            past_top: AtomicUsize::new(0),
            threads: AtomicUsize::new(0),
            slots_used: AtomicUsize::new(0),
            not_budget: AtomicUsize::new(!budget),
            shares,
        }
    }

    /// What is kept for the thread in `slot`.
    #[inline(always)]
    pub fn get(&self, slot: usize) -> Option<&S> {
        self.shares.get(slot)
    }

    /// What is kept for each slot that has been used.
    pub fn all(&self) -> &[S] {
        &self.shares[..self.slots_used.load(Acquire).min(N)]
    }

    /// How many running threads have used a share.
    pub fn threads(&self) -> usize {
        self.threads.load(Relaxed)
    }

    /// The lower bound of the count that the thread in `slot` has.
    #[inline(always)]
    pub fn seen_by(&self, slot: usize) -> usize {
        let held = self
            .get(slot)
            .map_or(0, |it| it.as_ref().held.load(Relaxed));
        at_least_zero(self.settled.load(Relaxed).wrapping_add(held))
    }

    /// Counts `bytes`, whatever the budget, and returns the level that this thread then saw.
    #[inline(never)]
    pub fn add(&self, slot: usize, bytes: usize) -> usize {
        let Some(share) = self.join(slot) else {
            let level = self.settled.fetch_add(bytes, AcqRel).wrapping_add(bytes);
            raise_to(&self.top, at_least_zero(level));
            return at_least_zero(level);
        };
        let mut held = share.held.load(Relaxed).wrapping_add(bytes);
        if held > self.slack() {
            // Use tends to go on rising, so leave more room for that than for a fall.
            held = self.settle(share, held, self.slack() / 4);
            share.record.store(MAX_SLACK + 1, Relaxed);
        } else {
            share.held.store(held, Relaxed);
        }
        self.note_level(share, held);
        // A small peak may lie wholly in the shares, so look at them all while this one is new.
        if held >= share.record.load(Relaxed) {
            share.record.store(held + 1, Relaxed);
            if self.threads() > 1 {
                return self.used();
            }
        }
        self.seen_by(slot)
    }

    /// Like [`add`](Self::add) for the caller's own `share` in a level with no budget, if there is no
    /// more to do than to note a new peak. Returns whether it did.
    #[inline(always)]
    pub fn try_rise(&self, share: &Share, bytes: usize) -> bool {
        share.try_add(bytes) || {
            let held = share.held.load(Relaxed).wrapping_add(bytes);
            let is_routine = held < share.record.load(Relaxed).min(MAX_SLACK);
            if is_routine {
                share.held.store(held, Relaxed);
                share
                    .limit
                    .store(self.note_top(share, held).min(MAX_SLACK), Relaxed);
            }
            is_routine
        }
    }

    /// Takes `bytes` off, and returns this thread's lower bound of what is left. The share is left
    /// with up to `reserve` bytes, so that the next frees need not come here.
    pub fn subtract(&self, slot: usize, bytes: usize, reserve: usize) -> isize {
        let Some(share) = self.join(slot) else {
            return self.settled.fetch_sub(bytes, AcqRel).wrapping_sub(bytes) as isize;
        };
        let held = share.held.load(Relaxed).wrapping_sub(bytes);
        let level = self.settled.load(Relaxed).wrapping_add(held);
        let keep = match reserve.min(self.slack() / 4 * 3) {
            _ if self.is_near_budget(0) => 0,
            // One byte stays settled, so that the free that leaves nothing comes here.
            keep if self.threads() == 1 => keep.min(at_least_zero(level).saturating_sub(1)),
            keep => keep,
        };
        self.settle(share, held, keep);
        self.note_level(share, keep);
        level as isize
    }

    /// Sets the count, for a caller that keeps it itself while no share is in use.
    #[inline(always)]
    pub fn set_alone(&self, used: usize, peak: usize) {
        self.settled.store(used, Relaxed);
        raise_alone(&self.top, peak);
    }

    /// Whether `bytes` more might pass the budget, for all that this thread can tell at a glance.
    /// They must then go through [`try_reserve`](Self::try_reserve).
    #[inline]
    pub fn is_near_budget(&self, bytes: usize) -> bool {
        // Each thread may hold the slack, and be about to add as much again.
        let unseen = || (2 * self.slack()).saturating_mul(self.threads().saturating_add(1));
        let most = || at_least_zero(self.settled.load(Relaxed)).saturating_add(unseen());
        self.budget() != usize::MAX && (bytes > self.slack() || most() > self.budget())
    }

    /// Counts `bytes` if the budget has room for them, but not yet towards the peak. The caller goes
    /// on to add nothing, or to subtract them again.
    pub fn try_reserve(&self, bytes: usize) -> bool {
        self.try_reserve_within(bytes, self.budget())
    }

    /// Like [`try_reserve`](Self::try_reserve), for a `budget` that is at least the level's own.
    pub fn try_reserve_within(&self, bytes: usize, budget: usize) -> bool {
        // From here on every request must come this way.
        self.shares().for_each(|share| _ = take_peak(&share.limit));
        loop {
            let (settled, used) = match self.sum() {
                Ok(stable) => stable,
                Err(_) => continue,
            };
            if bytes > budget.saturating_sub(used) {
                return false;
            }
            let reserved = settled.wrapping_add(bytes);
            if (self
                .settled
                .compare_exchange(settled, reserved, AcqRel, Relaxed))
            .is_ok()
            {
                return true;
            }
        }
    }

    /// Empties the share of a thread that has ended.
    pub fn vacate(&self, slot: usize) {
        let share = self.get(slot).map(S::as_ref);
        if let Some(share) = share.filter(|share| share.record.load(Relaxed) != 0) {
            self.settle(share, share.held.load(Relaxed), 0);
            share.record.store(0, Relaxed);
            self.threads.fetch_sub(1, Relaxed);
            // The others' limits date from before its changes, and one of them may now be alone.
            self.shares().for_each(|share| _ = take_peak(&share.limit));
        }
    }

    /// The count. It is exact whenever no call is under way, and then counts towards the peak.
    pub fn used(&self) -> usize {
        match self.sum() {
            Ok((_, used)) => {
                raise_to(&self.top, used);
                used
            }
            Err(rough) => rough.min(self.peak()),
        }
    }

    /// The highest count so far. Call [`used`](Self::used) first.
    pub fn peak(&self) -> usize {
        self.frame_peak().max(self.past_top.load(Acquire))
    }

    /// The highest count in this frame. Call [`used`](Self::used) first.
    pub fn frame_peak(&self) -> usize {
        let tops = self.shares().map(|share| &share.top).chain([&self.top]);
        tops.fold(0, |most, top| top.load(Acquire).max(most))
    }

    /// Ends the frame, and returns its peak.
    pub fn take_frame_peak(&self) -> usize {
        let mut peak = self.used();
        // First, so that a reader never sees the peak fall.
        raise_to(&self.past_top, self.frame_peak());
        for share in self.shares() {
            peak = peak.max(take_peak(&share.top));
            take_peak(&share.limit);
        }
        peak = peak.max(take_peak(&self.top));
        raise_to(&self.past_top, peak);
        peak
    }

    /// Starts again from `used`. No thread may be counting.
    pub fn restart(&self, used: usize) {
        let shares = self.shares();
        let words = shares.flat_map(|it| [&it.held, &it.limit, &it.top, &it.record]);
        // `slots_used` never falls: the caches rely on `all` to find every gate that may be open.
        let others = [&self.top, &self.past_top, &self.threads];
        words.chain(others).for_each(|word| word.store(0, Relaxed));
        self.settled.store(used, Relaxed);
    }

    /// Raises the budget to `budget`. Of the threads that try at once, one gets the budget before.
    pub fn raise_budget(&self, budget: usize) -> usize {
        !self.not_budget.fetch_min(!budget, Relaxed)
    }

    /// The budget, or `usize::MAX`.
    #[inline]
    pub fn budget(&self) -> usize {
        !self.not_budget.load(Relaxed)
    }

    #[inline]
    fn slack(&self) -> usize {
        MAX_SLACK.min(self.budget() / BUDGET_FRACTION)
    }

    fn shares(&self) -> impl Iterator<Item = &Share> {
        self.all().iter().map(S::as_ref)
    }

    /// The share of `slot`, which from now on is among [`all`](Self::all).
    #[inline]
    pub(crate) fn join(&self, slot: usize) -> Option<&Share> {
        let share = self.get(slot)?.as_ref();
        if share.record.load(Relaxed) == 0 {
            share.record.store(1, Relaxed);
            self.threads.fetch_add(1, Relaxed);
            self.slots_used.fetch_max(slot + 1, AcqRel);
        }
        Some(share)
    }

    /// Of `held`, which may be below zero, leaves `keep` in the share and settles the rest. The
    /// side that falls is written first, so that a reader never counts the bytes twice.
    #[inline(never)]
    fn settle(&self, share: &Share, held: usize, keep: usize) -> usize {
        let change = held.wrapping_sub(keep);
        if keep < share.held.load(Relaxed) {
            share.held.store(keep, Release);
        }
        self.settled.fetch_add(change, AcqRel);
        share.held.store(keep, Release);
        keep
    }

    #[inline]
    fn note_level(&self, share: &Share, held: usize) {
        let limit = self.note_top(share, held).min(self.slack());
        let limit = if self.is_near_budget(0) { 0 } else { limit };
        share.limit.store(limit, Relaxed);
    }

    /// Returns what `share` can hold before its thread sees a higher level than it has in this frame.
    #[inline(always)]
    fn note_top(&self, share: &Share, held: usize) -> usize {
        let level = self.settled.load(Relaxed).wrapping_add(held);
        let top = share.top.load(Relaxed);
        if at_least_zero(level) >= top {
            share.top.store(at_least_zero(level), Relaxed);
            return held;
        }
        held.saturating_add(top.wrapping_sub(level))
    }

    /// `settled` and the count, if two readings agree. Otherwise the lower of the two counts.
    fn sum(&self) -> Result<(usize, usize), usize> {
        let in_shares = || {
            let held = self.shares().map(|share| share.held.load(Acquire));
            held.fold(0, usize::wrapping_add)
        };
        let settled = || self.settled.load(Acquire);
        let (before, first, between, second, after) =
            (settled(), in_shares(), settled(), in_shares(), settled());
        let count = at_least_zero(between.wrapping_add(first.min(second)));
        match (before, first, between) == (after, second, after) {
            true => Ok((after, count)),
            false => Err(count),
        }
    }
}

/// A 32-bit program may count past half of its address space, so only a little is below zero.
#[inline]
pub(crate) fn at_least_zero(count: usize) -> usize {
    const LOWEST: usize = (64usize << 20).wrapping_neg();
    if count >= LOWEST { 0 } else { count }
}
