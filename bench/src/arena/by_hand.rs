//! The least that a checked bump allocator can do: no name, no counters and no way to grow.

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};

/// Bumps downwards, which takes the fewest instructions.
pub struct ByHand {
    cursor: Cell<*mut u8>,
    start: usize,
    bytes: Vec<MaybeUninit<u8>>,
}

impl ByHand {
    pub fn new(len: usize) -> Self {
        let mut bytes = vec![MaybeUninit::uninit(); len];
        let range = bytes.as_mut_ptr_range();
        Self {
            cursor: Cell::new(range.end.cast()),
            start: range.start.addr(),
            bytes,
        }
    }

    #[inline(always)]
    pub fn take(&self, layout: Layout) -> Option<NonNull<u8>> {
        let cursor = self.cursor.get();
        let address = cursor.addr().wrapping_sub(layout.size()) & layout.align().wrapping_neg();
        // A layout spans at most `isize::MAX` bytes, so the sign also catches a wrapped address.
        if (address.wrapping_sub(self.start) as isize) < 0 {
            return None;
        }
        self.cursor.set(cursor.with_addr(address));
        // SAFETY: the address is within the buffer.
        Some(unsafe { NonNull::new_unchecked(cursor.with_addr(address)) })
    }

    pub fn reset(&mut self) {
        self.cursor.set(self.bytes.as_mut_ptr_range().end.cast());
    }
}

// SAFETY: the cursor passes each byte once between resets, and a reset ends this borrow.
unsafe impl Allocator for &ByHand {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let block = self.take(layout).ok_or(AllocError)?;
        Ok(NonNull::slice_from_raw_parts(block, layout.size()))
    }

    #[inline(always)]
    unsafe fn deallocate(&self, _: NonNull<u8>, _: Layout) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_what_does_not_fit() {
        let bump = ByHand::new(64);
        let bytes = |size| Layout::from_size_align(size, 1).unwrap();
        let fits = [65, isize::MAX as usize, 64, 1].map(|size| bump.take(bytes(size)).is_some());
        assert_eq!(fits, [false, false, true, false]);
    }
}
