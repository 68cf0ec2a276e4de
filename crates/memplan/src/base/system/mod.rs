//! The way round a full global heap.
//!
//! One backtrace can take tens of megabytes, and a window system has needs of its own. Under std
//! such code is served by the system allocator, and counted apart.

use core::alloc::{GlobalAlloc, Layout};

#[cfg(feature = "std")]
mod alloc_error;
#[cfg_attr(feature = "std", path = "present.rs")]
#[cfg_attr(not(feature = "std"), path = "absent.rs")]
mod allocator;
#[cfg(feature = "std")]
pub(crate) mod environment;
#[cfg(feature = "std")]
pub(crate) mod overflow;

pub(crate) use self::allocator::*;
#[cfg(feature = "std")]
pub use self::allocator::{with_system_allocator, without_system_allocator};

/// Resizes a block that changes hands between the system and a wrapper's own allocator.
///
/// # Safety
///
/// As for [`GlobalAlloc::realloc`], with `new` as the new layout.
#[cold]
pub(crate) unsafe fn hand_over(
    wrapper: &impl GlobalAlloc,
    block: *mut u8,
    old: Layout,
    new: Layout,
) -> *mut u8 {
    // SAFETY: the caller's promise, and a new block overlaps no other.
    unsafe {
        let moved = wrapper.alloc(new);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, old.size().min(new.size()));
            wrapper.dealloc(block, old);
        }
        moved
    }
}
