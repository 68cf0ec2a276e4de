//! The layer in a checked build: a record round every block, and a guard at the end of the region.

mod bump;
mod census;
mod chain;
mod fill;
mod heap;
mod inspector;
#[cfg_attr(feature = "std", path = "overflow.rs")]
#[cfg_attr(not(feature = "std"), path = "no_overflow.rs")]
mod overflow;
mod record;
mod region;
mod slots;

use core::ptr::NonNull;

use memplan_engine::poison;

pub(crate) use self::bump::BumpRecords;
#[cfg(feature = "std")]
pub(crate) use self::census::site_at;
pub(crate) use self::census::{count_sites, counted_sites};
pub(crate) use self::heap::RecordedHeap;
#[cfg(feature = "std")]
pub(super) use self::overflow::set_counts_overflow;
pub(crate) use self::region::{
    GUARD_BYTES, RegionChecks, after_allocation, before_allocation, before_free,
};
pub(crate) use self::slots::{SlotRecords, slot_layout};
use crate::base::sync::{DefaultLock, Lock};

/// Where untouched pages are free, there is room for a record on every byte of a small region.
/// Elsewhere there is room for a few records, and one more for every 200 bytes or so.
pub(crate) const fn default_allowance(budget: usize, is_lean: bool) -> usize {
    const MOST: usize = 64 * crate::base::MIB;
    let (for_a_few, for_every_byte) = (
        8 * record::OVERHEAD,
        budget.saturating_mul(record::OVERHEAD + 8),
    );
    if is_lean {
        budget / 2 + for_a_few
    } else if for_every_byte < MOST {
        for_every_byte + for_a_few
    } else {
        MOST
    }
}

pub(crate) fn expose(bytes: NonNull<[u8]>) {
    poison::allow(bytes.cast(), bytes.len());
}

pub(crate) fn withhold(bytes: NonNull<[u8]>) {
    poison::forbid(bytes.cast(), bytes.len());
}

pub(crate) struct RecordsLock(DefaultLock);

impl RecordsLock {
    pub(crate) fn new() -> Self {
        Self(DefaultLock::UNLOCKED)
    }

    pub(crate) fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        self.0.with(section)
    }
}
