//! What every GPU region has: its figures, its row in the report, and its way of refusing.

use memplan::{
    Block, CHECKED, Corruption, Damage, Full, Kind, NotChecked, Region, Shortage, Site, Usage,
};
use portable_atomic::{AtomicUsize, Ordering::Relaxed};

use super::Span;
use super::row::RowHandle;

pub(crate) struct Account {
    name: &'static str,
    kind: Kind,
    budget: u64,
    used: u64,
    peak: u64,
    failures: u64,
    row: RowHandle,
    /// How many requests from now a test wants one to fail, or 0.
    countdown: AtomicUsize,
}

impl Account {
    pub(crate) fn new(name: &'static str, kind: &'static str, budget: u64) -> Self {
        let kind = Kind::Other(kind);
        Self {
            name,
            kind,
            budget,
            used: 0,
            peak: 0,
            failures: 0,
            row: RowHandle::new(name, kind, budget),
            countdown: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn budget(&self) -> u64 {
        self.budget
    }

    #[inline]
    pub(crate) fn used(&self) -> u64 {
        self.used
    }

    #[inline]
    pub(crate) fn add(&mut self, bytes: u64) {
        self.used += bytes;
        self.peak = self.peak.max(self.used);
        self.row.set_used(self.used);
    }

    #[inline]
    pub(crate) fn subtract(&mut self, bytes: u64) {
        self.used -= bytes;
        self.row.set_used(self.used);
    }

    pub(crate) fn usage(&self) -> Usage<'static> {
        let mut usage = Usage::new(self.name, self.kind, self.budget);
        (usage.used, usage.peak, usage.failures) = (self.used, self.peak, self.failures);
        usage
    }

    pub(super) fn plan_failure(&self, nth: usize) -> Result<(), NotChecked> {
        CHECKED
            .then(|| self.countdown.store(nth, Relaxed))
            .ok_or_else(NotChecked::default)
    }

    /// Counts a request, and says whether it is the one that a test wants to fail.
    #[inline]
    pub(crate) fn is_planned_to_fail(&mut self) -> bool {
        if !CHECKED {
            return false;
        }
        let countdown = self.countdown.get_mut();
        let is_now = *countdown == 1;
        *countdown = countdown.saturating_sub(1);
        is_now
    }

    pub(super) fn count_failure(&mut self) {
        self.failures += 1;
        self.row.count_failure();
    }

    pub(super) fn expect(&self, is_intact: bool) -> Result<(), Corruption> {
        let damage = Corruption::in_region(self.name, Damage::Bookkeeping);
        is_intact.then_some(()).ok_or(damage)
    }
}

/// Describes a request that `region` has refused and counted.
#[track_caller]
pub(super) fn describe(region: &dyn Region, size: u64, shortage: Shortage) -> Full {
    let mut full = Full::new(region, size);
    full.shortage = shortage;
    full
}

/// The record that a checked build keeps of an allocation.
#[track_caller]
pub(super) fn record(span: Span) -> Block {
    let mut block = Block::new(span.offset, span.size);
    (block.site, block.frame) = (Some(Site::caller()), Some(memplan::frame_number()));
    block
}

/// The block after `after`, where `nth` gives each by its position. Empty ones are skipped.
pub(super) fn following(
    after: Option<&Block>,
    nth: impl Fn(usize) -> Option<Block>,
) -> Option<Block> {
    let positions = after.map_or(0, |block| block.position + 1)..;
    let mut blocks = positions.map_while(|position| {
        let mut block = nth(position as usize)?;
        block.position = position;
        Some(block)
    });
    blocks.find(|block| block.size > 0)
}

/// A number that few others share, by which a region knows its own marks and spans.
pub(super) fn new_identity() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// Gives a type that implements [`Region`] the methods that all GPU regions share, and `Debug`.
macro_rules! gpu_region_methods {
    ([$($generics:tt)*] $type:ty) => {
        memplan::__region_methods!([$($generics)*] $type, u64);

        impl<$($generics)*> $type {
            /// The bytes that are not in use. They may not lie in one piece.
            pub fn remaining(&self) -> u64 {
                self.budget() - self.used()
            }
        }
    };
}

/// Makes a region of an offset allocator that has an `account`, `is_consistent` and `block_after`.
macro_rules! offset_region {
    ($type:ty) => {
        impl memplan::Region for $type {
            fn usage(&self) -> memplan::Usage<'static> {
                self.account.usage()
            }

            fn verify(&self) -> Result<(), memplan::Corruption> {
                self.account.expect(self.is_consistent())
            }

            fn next_block(&self, after: Option<&memplan::Block>) -> Option<memplan::Block> {
                self.block_after(after)
            }

            fn fail_allocation(&self, nth: usize) -> Result<(), memplan::NotChecked> {
                self.account.plan_failure(nth)
            }
        }

        impl $type {
            /// Takes `size` bytes at an offset that is a multiple of `align`, which may be any
            /// number; 0 counts as 1. If they do not fit, it raises a [fault](memplan::Fault).
            #[inline]
            #[track_caller]
            pub fn alloc(&mut self, size: u64, align: u64) -> $crate::Span {
                match self.try_alloc(size, align) {
                    Ok(span) => span,
                    Err(full) => full.raise(self),
                }
            }

            /// Counts a failed request and describes it.
            #[cold]
            #[track_caller]
            pub(crate) fn refuse(&mut self, size: u64, shortage: memplan::Shortage) -> memplan::Full {
                self.account.count_failure();
                $crate::offset::account::describe(self, size, shortage)
            }
        }

        $crate::offset::account::gpu_region_methods!([] $type);
    };
}

pub(crate) use gpu_region_methods;
pub(super) use offset_region;
