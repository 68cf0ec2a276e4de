//! The one layer between the allocators and their bytes.
//!
//! An allocator decides where a block goes. This layer turns that decision into a pointer, and
//! hears of every block that comes back. It has two implementations with one interface, which
//! `off.rs` documents, and this is the only place that chooses between them. Beside them is what
//! every region is built on: its bytes, its counters, and how it raises a fault.

#[cfg_attr(any(debug_assertions, feature = "checked"), path = "on/mod.rs")]
#[cfg_attr(not(any(debug_assertions, feature = "checked")), path = "off.rs")]
mod layer;

mod figures;
pub(crate) mod grant;
pub(crate) mod meter;
pub(crate) mod raise;

pub(crate) use self::layer::*;
#[cfg(feature = "std")]
use crate::base::fault::NotChecked;
use crate::base::report::SiteTotal;

/// What an arena held when it was [reset](crate::Arena::reset_counted), in bytes of payload.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let mut frame = memplan::Arena::new("frame", &mut buffer);
/// frame.alloc(7u64);
/// drop(frame.boxed(7u32));
/// if let Some(reclaimed) = frame.reset_counted() {
///     assert_eq!((reclaimed.live, reclaimed.freed), (8, 4));
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reclaimed {
    /// Freed one by one since the reset before: dropped boxes, and what collections gave back.
    pub freed: u64,
    /// Still allocated, until this reset.
    pub live: u64,
}

/// What one line has done in one region while a recorder ran.
#[derive(Default)]
pub(crate) struct CountedSite {
    pub(crate) total: SiteTotal,
    pub(crate) peak: u64,
    pub(crate) allocations: u64,
}

/// Lets regions that are made from now on go past their budgets, so that one run finds every budget
/// that is too small. Setting the variable `MEMPLAN_OVERFLOW=1` does the same from before `main`.
///
/// Such a region keeps its blocks in address space from the system, not in its own bytes, even if
/// it is pinned. Its peak shows what it needed. The first time that it is over, the fault handler
/// hears of a [`Problem::Overflow`](crate::Problem::Overflow). A tag's hard budget is lifted likewise.
///
/// ```standalone_crate
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// if memplan::count_overflow(true).is_ok() {
///     let room = memplan::Arena::new("room", &mut buffer);
///     room.alloc_slice(1500, 0u8);
///     assert_eq!(room.peak() - room.budget(), 476);
/// }
/// ```
#[cfg(feature = "std")]
pub fn count_overflow(is_on: bool) -> Result<(), NotChecked> {
    layer::set_counts_overflow(is_on)
}
