//! The layer in a checked build: a record round every block, and a guard at the end of the region.

mod book;
mod bump;
mod census;
mod chain;
mod fill;
mod heap;
#[cfg_attr(feature = "std", path = "overflow.rs")]
#[cfg_attr(not(feature = "std"), path = "no_overflow.rs")]
mod overflow;
mod poison;
mod record;
mod slots;
mod watch;

use core::ptr::NonNull;

pub(crate) use self::bump::BumpRecords;
pub(crate) use self::census::{count_sites, counted_sites};
pub(crate) use self::heap::RecordedHeap;
#[cfg(feature = "std")]
pub(super) use self::overflow::set_counts_overflow;
pub(crate) use self::poison::peek;
pub(crate) use self::slots::{SlotRecords, slot_layout};
pub(crate) use self::watch::{
    GUARD_BYTES, Watch, after_allocation, before_allocation, before_free,
};
use crate::sync::{DefaultLock, Lock};

pub(crate) const ON: bool = true;

/// Where untouched pages are free, there is room for a record on every byte of a small region.
/// Elsewhere there is room for a few records, and one more for every 200 bytes or so.
pub(crate) const fn default_allowance(budget: usize, is_lean: bool) -> usize {
    const MOST: usize = 64 * crate::MIB;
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
