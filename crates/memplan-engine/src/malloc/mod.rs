//! `malloc` and its family, over any heap: one header, and one contract.

mod block;
#[cfg(all(hosted, target_os = "linux", target_env = "gnu"))]
pub mod glibc;

use core::ptr::NonNull;

pub use self::block::{Backing, Block, CANARY_BYTES, Format, State};
use crate::heap::GRANULE;

/// A payload, or null.
pub type Pointer = Option<NonNull<u8>>;

/// What a front door does with a request. The provided methods are the C standard's.
///
/// A request that fails sets `errno`, and one that succeeds leaves it alone. A size that overflows
/// arrives as `usize::MAX`, and so counts as a request that was refused.
///
/// # Safety
///
/// A payload that is returned must have the size that was asked for, and overlap no other.
pub unsafe trait Malloc: Copy {
    /// `align` is a power of two, and at least a granule.
    fn allocate(self, size: usize, align: usize) -> Pointer;

    /// On failure the block is untouched. `size` is not zero.
    ///
    /// # Safety
    ///
    /// `payload` must be a live block's.
    unsafe fn resize(self, payload: NonNull<u8>, size: usize) -> Pointer;

    /// # Safety
    ///
    /// `payload` must be a live block's.
    unsafe fn release(self, payload: NonNull<u8>);

    /// A door that knows which bytes are zero already can do better.
    #[inline]
    fn allocate_zeroed(self, size: usize) -> Pointer {
        // SAFETY: the block is new, and has `size` bytes.
        (self.allocate(size, GRANULE)).inspect(|block| unsafe { block.write_bytes(0, size) })
    }

    /// `malloc`.
    #[inline(always)]
    fn malloc(self, size: usize) -> Pointer {
        self.allocate(size, GRANULE)
    }

    /// `calloc`.
    #[inline(always)]
    fn calloc(self, count: usize, size: usize) -> Pointer {
        self.allocate_zeroed(count.saturating_mul(size))
    }

    /// `realloc`. A size of 0 frees the block.
    ///
    /// # Safety
    ///
    /// `block` must be null or live.
    #[inline(always)]
    unsafe fn realloc(self, block: Pointer, size: usize) -> Pointer {
        // SAFETY: the caller's promise.
        unsafe {
            match (block, size) {
                (None, _) => self.malloc(size),
                (Some(payload), 0) => {
                    self.release(payload);
                    None
                }
                (Some(payload), _) => self.resize(payload, size),
            }
        }
    }

    /// `free`.
    ///
    /// # Safety
    ///
    /// `block` must be null or live.
    #[inline(always)]
    unsafe fn free(self, block: Pointer) {
        if let Some(payload) = block {
            // SAFETY: the caller's promise.
            unsafe { self.release(payload) };
        }
    }
}
