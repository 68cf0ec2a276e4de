//! The rest of the family, for a door that stands in for glibc's own `malloc`.

mod statistics;
mod symbols;

use core::ffi::c_int;
use core::ptr::NonNull;

pub use self::statistics::{Mallinfo, Statistics};
pub use self::symbols::{Redirection, redirect};
use super::{Malloc, Pointer};
use crate::heap::GRANULE;
use crate::os;

const ENOMEM: c_int = 12;
const EINVAL: c_int = 22;

// For the blocks that are not ours.
#[allow(missing_docs, reason = "they are glibc's")]
unsafe extern "C" {
    pub safe fn __libc_malloc(size: usize) -> Pointer;
    pub safe fn __libc_calloc(count: usize, size: usize) -> Pointer;
    pub safe fn __libc_memalign(align: usize, size: usize) -> Pointer;
    pub fn __libc_realloc(block: NonNull<u8>, size: usize) -> Pointer;
    pub fn __libc_free(block: NonNull<u8>);
}

/// The size of a page.
pub fn page_size() -> usize {
    unsafe extern "C" {
        safe fn getpagesize() -> c_int;
    }
    getpagesize() as usize
}

/// Fails as a refused request does.
#[cold]
pub fn out_of_memory() -> Pointer {
    os::set_errno(ENOMEM);
    None
}

/// `reallocarray`.
///
/// # Safety
///
/// `block` must be null or live.
pub unsafe fn reallocarray(
    door: impl Malloc,
    block: Pointer,
    count: usize,
    size: usize,
) -> Pointer {
    // SAFETY: the caller's promise.
    unsafe { door.realloc(block, count.saturating_mul(size)) }
}

/// `aligned_alloc`.
#[inline(never)]
pub fn aligned_alloc(door: impl Malloc, align: usize, size: usize) -> Pointer {
    if !align.is_power_of_two() {
        os::set_errno(EINVAL);
        return None;
    }
    door.allocate(size, align.max(GRANULE))
}

/// `memalign`, which rounds the alignment up to a power of two.
pub fn memalign(door: impl Malloc, align: usize, size: usize) -> Pointer {
    aligned_alloc(door, align.checked_next_power_of_two().unwrap_or(0), size)
}

/// `posix_memalign`.
///
/// # Safety
///
/// `out` must be null or valid for a write.
pub unsafe fn posix_memalign(
    door: impl Malloc,
    out: *mut Pointer,
    align: usize,
    size: usize,
) -> c_int {
    if out.is_null() || !align.is_power_of_two() || align < size_of::<Pointer>() {
        return EINVAL;
    }
    let Some(block) = aligned_alloc(door, align, size) else {
        return ENOMEM;
    };
    // SAFETY: the caller's promise.
    unsafe { out.write(Some(block)) };
    0
}

/// `valloc`.
pub fn valloc(door: impl Malloc, size: usize) -> Pointer {
    aligned_alloc(door, page_size(), size)
}

/// `pvalloc`.
pub fn pvalloc(door: impl Malloc, size: usize) -> Pointer {
    let pages = size.checked_next_multiple_of(page_size());
    valloc(door, pages.unwrap_or(usize::MAX))
}
