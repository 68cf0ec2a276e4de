//! What `malloc` and its family become in a firmware. Its `memplan_malloc.h` gives them newlib's names,
//! and sets `errno`. There is no other heap, so every request fails until one is bound.

#![allow(missing_docs, reason = "they are the C library's functions")]

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use memplan_engine::heap::GRANULE;
use memplan_engine::malloc::{Malloc, Pointer};

use super::binding::{bound, heap_in_charge, reached_and_used, request};
use super::{from_c, to_c};

#[derive(Clone, Copy)]
struct Bound;

// SAFETY: the payloads are the bound heap's.
unsafe impl Malloc for Bound {
    #[inline(never)]
    fn allocate(self, size: usize, align: usize) -> Pointer {
        let heap = request(heap_in_charge()?);
        Some(heap.new_counted(size, align).ok()?.payload)
    }

    unsafe fn resize(self, payload: NonNull<u8>, size: usize) -> Pointer {
        let heap = request(bound()?);
        // SAFETY: the block is live, and no other heap has made any.
        let resized = unsafe { heap.resize_counted(heap.block_at(payload), size) };
        Some(resized.ok()?.payload)
    }

    #[inline(never)]
    unsafe fn release(self, payload: NonNull<u8>) {
        if let Some(heap) = bound().map(request) {
            // SAFETY: as above.
            unsafe { heap.free_counted(heap.block_at(payload)) }
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn memplan_libc_malloc(size: usize) -> *mut c_void {
    to_c(Bound.malloc(size))
}

#[unsafe(no_mangle)]
pub extern "C" fn memplan_libc_calloc(count: usize, size: usize) -> *mut c_void {
    to_c(Bound.calloc(count, size))
}

/// It rounds the alignment up to a power of two.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_libc_memalign(align: usize, size: usize) -> *mut c_void {
    let align = align.max(GRANULE).checked_next_power_of_two();
    to_c(align.and_then(|align| Bound.allocate(size, align)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: by the crate's contract the block is null or live.
    to_c(unsafe { Bound.realloc(from_c(block), size) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_free(block: *mut c_void) {
    // SAFETY: as above.
    unsafe { Bound.free(from_c(block)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_malloc_usable_size(block: *mut c_void) -> usize {
    let found = bound().map(request).zip(from_c(block));
    // SAFETY: as above.
    found.map_or(0, |(heap, payload)| unsafe { heap.block_at(payload) }.size)
}

/// Gives the bytes that live blocks take, and how far blocks have reached.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_libc_used(reached: &mut MaybeUninit<usize>) -> usize {
    let (furthest, used) = reached_and_used().unwrap_or_default();
    reached.write(furthest);
    used
}
