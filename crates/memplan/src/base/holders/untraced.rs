//! A build without backtraces. Each item says what its twin in `traced/` does.

use core::ops::Range;
use core::ptr::NonNull;

use memplan_engine::caches::Group;

use super::Culprits;
use crate::base::region::Region;
use crate::base::site::Call;

/// The owners of a heap's blocks. They are kept outside the heap, so that its figures do not change.
pub(crate) struct HeapOwners;

/// What was known of a block that is about to be resized or freed.
#[derive(Clone, Copy)]
pub(crate) struct Detached;

#[allow(clippy::unused_self, reason = "the twin needs it")]
impl HeapOwners {
    pub(crate) const fn new() -> Self {
        Self
    }

    /// Records the blocks that are made from now on, unless backtraces are off.
    pub(crate) fn begin(
        &self,
        _: &'static str,
        _: Range<usize>,
        _: Option<&'static Group>,
        _is_global: bool,
    ) {
    }

    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(crate) fn made(&self, _block: NonNull<u8>, _size: usize, _: Call) {}

    /// Call it while the block is still the caller's, and then either `restore` or `freed`.
    #[inline(always)]
    pub(crate) fn detach(&self, _block: NonNull<u8>) -> Detached {
        Detached
    }

    #[inline(always)]
    pub(crate) fn restore(&self, _block: NonNull<u8>, _: Detached) {}

    #[inline(always)]
    pub(crate) fn freed(&self, _: Detached, _size: usize) {}

    /// The heap's use has just become this, or for a heap with caches, at least this.
    #[inline(always)]
    pub(crate) fn note_level(&self, _used: usize) {}

    /// Whether `note_level` would take this for a new peak.
    #[inline(always)]
    pub(crate) fn is_new_peak(&self, _used: usize) -> bool {
        false
    }
}

/// `None` unless the region or tag has backtraces. It may read debug information, from the system's
/// memory.
pub(crate) fn culprits(_: &dyn Region) -> Option<Culprits> {
    None
}

/// Like [`culprits`], for the global allocator.
pub(crate) fn global_culprits() -> Option<Culprits> {
    None
}

#[cfg(feature = "std")]
pub(crate) use self::hosted::*;

#[cfg(feature = "std")]
mod hosted {
    use memplan_engine::owners::PlaceId;

    use crate::base::holders::place::{Mode, Place};

    pub(crate) fn mode() -> Mode {
        Mode::Off
    }

    /// The bytes that recording takes outside the store, and the most that it could.
    pub(crate) fn other_memory() -> (usize, usize) {
        (0, 0)
    }

    /// What a `Tagged` serves in all.
    pub(crate) fn tagged_total() -> Option<usize> {
        None
    }

    /// Something that locates return addresses, and names them if it must.
    pub(crate) fn namer(_wants_names: bool) -> impl FnMut(PlaceId) -> Place {
        |_| Place::default()
    }
}
