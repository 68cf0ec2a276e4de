//! A global allocator behind allocator-api2's trait, for boxes and vectors.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::{self, NonNull};

use allocator_api2::alloc::{AllocError, Allocator};

/// Makes the calls that std's `Box` and `Vec` would, if `A` were the global allocator.
#[derive(Clone, Copy)]
pub struct Malloc<A>(pub A);

// SAFETY: `GlobalAlloc` makes the same promises, and it never sees a zero size.
unsafe impl<A: GlobalAlloc> Allocator for Malloc<A> {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if layout.size() == 0 {
            return Err(AllocError);
        }
        // SAFETY: the size is not zero.
        sized(unsafe { self.0.alloc(layout) }, layout)
    }

    #[inline(always)]
    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.0.dealloc(block.as_ptr(), layout) }
    }

    #[inline(always)]
    unsafe fn grow(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if old.align() != new.align() {
            return Err(AllocError);
        }
        // SAFETY: the caller's contract is the same, given that the alignment stays.
        sized(
            unsafe { self.0.realloc(block.as_ptr(), old, new.size()) },
            new,
        )
    }
}

#[inline(always)]
fn sized(block: *mut u8, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
    NonNull::new(ptr::slice_from_raw_parts_mut(block, layout.size())).ok_or(AllocError)
}
