//! `malloc` and its family, bound to a heap or a stack.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) mod binding;
mod block;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) mod replacement;
mod stacked;

use core::ffi::{c_int, c_void};
use core::ptr::{self, NonNull};

use memplan::foreign::General;

pub(crate) use self::block::Block;
use self::block::HEADER;
use crate::origin::Origin;
use crate::region::{Form, Region};
use crate::status::{Outcome, Status, or_null, required, status_of};
use crate::text::Text;

const SUITABLE: &str = "a heap or a stack";

/// Like `malloc`, from a heap or a stack. Each block takes 16 bytes more of the budget, for a header
/// that holds its size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_malloc_at(
    region: Option<&Region>,
    size: usize,
    file: Text,
    line: c_int,
) -> *mut c_void {
    let origin = Origin { file, line };
    match region.map(|region| &region.form) {
        Some(Form::Heap(heap)) => {
            or_null(|| Block::allocate(heap, size, HEADER, origin).map(Block::payload))
        }
        _ => allocate_elsewhere(region, size, origin),
    }
}

/// Kept apart, like the two below, so that a plain heap's path stays short.
#[inline(never)]
fn allocate_elsewhere(region: Option<&Region>, size: usize, origin: Origin) -> *mut c_void {
    or_null(|| {
        let region = required(region, "region")?;
        let block = match &region.form {
            Form::SharedHeap(heap) => Block::allocate(heap, size, HEADER, origin),
            Form::Stack(stack) => stacked::allocate(stack, size, origin),
            _ => Err(region.is_not(SUITABLE)),
        };
        block.map(Block::payload)
    })
}

/// Like `calloc`. A product that overflows is a request that no region can meet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_calloc_at(
    region: Option<&Region>,
    count: usize,
    size: usize,
    file: Text,
    line: c_int,
) -> *mut c_void {
    let size = count.saturating_mul(size);
    // SAFETY: the contract is the same, and a block that is not null has `size` bytes.
    unsafe { zeroed(memplan_malloc_at(region, size, file, line), size) }
}

/// Like `realloc`. A size of 0 frees the block and returns null. On failure the block is untouched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_realloc_at(
    region: Option<&Region>,
    block: *mut c_void,
    size: usize,
    file: Text,
    line: c_int,
) -> *mut c_void {
    let origin = Origin { file, line };
    // SAFETY: by the crate's contract the block is null, or a live one of this region.
    unsafe {
        let Some(payload) = NonNull::new(block.cast()) else {
            return memplan_malloc_at(region, size, file, line);
        };
        if size == 0 {
            memplan_free_at(region, block, file, line);
            return ptr::null_mut();
        }
        match region.map(|region| &region.form) {
            Some(Form::Heap(heap)) => or_null(|| resize(heap, payload, size, origin)),
            _ => resize_elsewhere(region, payload, size, origin),
        }
    }
}

/// # Safety
///
/// `payload` must be that of a live block of `region`.
#[inline(never)]
unsafe fn resize_elsewhere(
    region: Option<&Region>,
    payload: NonNull<u8>,
    size: usize,
    origin: Origin,
) -> *mut c_void {
    or_null(|| {
        let region = required(region, "region")?;
        // SAFETY: the caller's promise.
        unsafe {
            match &region.form {
                Form::SharedHeap(heap) => resize(heap, payload, size, origin),
                Form::Stack(stack) => {
                    let block = Block::of(stack.get(), payload, origin);
                    stacked::resize(stack, block, size, origin).map(Block::payload)
                }
                _ => Err(region.is_not(SUITABLE)),
            }
        }
    })
}

/// Like `free`, for a block from the three calls above. On a stack, the bytes of a block that is
/// freed out of order come back once those above it have been freed. A null block is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_free_at(
    region: Option<&Region>,
    block: *mut c_void,
    file: Text,
    line: c_int,
) -> Status {
    let Some(payload) = NonNull::new(block.cast()) else {
        return Status::Ok;
    };
    let origin = Origin { file, line };
    // SAFETY: by the crate's contract the block is a live one of this region.
    unsafe {
        match region.map(|region| &region.form) {
            Some(Form::Heap(heap)) => free(heap, payload, origin),
            _ => return free_elsewhere(region, payload, origin),
        }
    }
    Status::Ok
}

/// # Safety
///
/// `payload` must be that of a live block of `region`.
#[inline(never)]
unsafe fn free_elsewhere(region: Option<&Region>, payload: NonNull<u8>, origin: Origin) -> Status {
    status_of(|| {
        let region = required(region, "region")?;
        // SAFETY: the caller's promise.
        unsafe {
            match &region.form {
                Form::SharedHeap(heap) => free(heap, payload, origin),
                Form::Stack(stack) => {
                    stacked::free(stack, Block::of(stack.get(), payload, origin), origin)
                }
                _ => return Err(region.is_not(SUITABLE)),
            }
        }
        Ok(())
    })
}

/// # Safety
///
/// `payload` must be that of a live block of `heap`.
#[inline(always)]
unsafe fn resize(
    heap: &impl General,
    payload: NonNull<u8>,
    size: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    // SAFETY: the caller's promise.
    unsafe { Block::of(heap, payload, origin).resize(heap, size, origin) }.map(Block::payload)
}

/// # Safety
///
/// `payload` must be that of a live block of `heap`.
#[inline(always)]
unsafe fn free(heap: &impl General, payload: NonNull<u8>, origin: Origin) {
    // SAFETY: the caller's promise.
    unsafe { Block::of(heap, payload, origin).free(heap, origin) }
}

/// # Safety
///
/// `block` must be null or have `size` bytes.
#[inline]
unsafe fn zeroed(block: *mut c_void, size: usize) -> *mut c_void {
    if !block.is_null() {
        // SAFETY: the caller's promise.
        unsafe { block.cast::<u8>().write_bytes(0, size) };
    }
    block
}
