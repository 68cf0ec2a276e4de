//! `malloc` and its family, on a heap or a stack.

mod backing;
#[cfg(binds_malloc)]
pub(crate) mod binding;
pub(crate) mod counted;
#[cfg(binds_malloc)]
#[cfg_attr(glibc, path = "glibc.rs")]
#[cfg_attr(bare, path = "newlib.rs")]
pub(crate) mod replacement;
mod stacked;

use core::ffi::{c_int, c_void};
use core::ptr::{self, NonNull};

use memplan_engine::malloc::{Format, Malloc, Pointer};

use self::backing::Request;
use crate::cause::Wanted;
use crate::origin::Origin;
use crate::platform::by_kind;
use crate::region::{Form, Region};
use crate::status::{Outcome, Status, required, status_of};
use crate::text::Text;

/// A call that names its region.
#[derive(Clone, Copy)]
struct InRegion<'a> {
    region: Option<&'a Region>,
    origin: Origin,
}

/// Evaluates the first expression with a request on a heap of either kind, or the second with a
/// stack. That is kept out of line, so that the heaps' paths stay short. The third counts what the
/// second did to the region.
macro_rules! by_form {
    ($region:ident, $origin:ident, |$request:ident| $on_heap:expr, |$stack:ident| $on_stack:expr, $count:expr) => {{
        let (region, origin) = ($region, $origin);
        let format = region.format;
        match region.form {
            Form::Heap(region) => {
                let $request = Request {
                    region,
                    format,
                    origin,
                };
                $on_heap
            }
            Form::SharedHeap(region) => {
                let $request = Request {
                    region,
                    format,
                    origin,
                };
                $on_heap
            }
            Form::Stack($stack) => out_of_line(move || $on_stack).inspect(|_| $count(region)),
            _ => Err(region.is_not(Wanted::Malloc)),
        }
    }};
}

#[inline(never)]
fn out_of_line<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Runs `call`, of which it makes two copies. The one for a plain heap that is not shared then has
/// nothing else in it, and so saves few registers.
#[inline(always)]
fn by_copy<'a, A, R>(
    region: Option<&'a Region>,
    argument: A,
    Origin { file, line }: Origin,
    call: impl FnOnce(InRegion<'a>, A) -> R,
) -> R {
    #[inline(never)]
    fn any<'a, A, R>(
        region: Option<&'a Region>,
        argument: A,
        file: Text,
        line: c_int,
        call: impl FnOnce(InRegion<'a>, A) -> R,
    ) -> R {
        let origin = Origin { file, line };
        call(InRegion { region, origin }, argument)
    }

    let origin = Origin { file, line };
    match region.map(|region| (region.form, region.format)) {
        _ if cfg!(bare) => call(InRegion { region, origin }, argument),
        Some((Form::Heap(_), Format::Plain)) => call(InRegion { region, origin }, argument),
        _ => any(region, argument, file, line, call),
    }
}

#[inline(always)]
pub(crate) fn malloc_in(
    region: &Region,
    size: usize,
    align: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    by_form!(
        region,
        origin,
        |heap| heap.new_counted(size, align).map(|block| block.payload),
        |stack| stacked::allocate(stack, size, origin),
        |region: &Region| region.count_block(stacked::HEADER, size)
    )
}

/// # Safety
///
/// `payload` must be that of a live block of the region.
#[inline(always)]
pub(crate) unsafe fn realloc_in(
    region: &Region,
    payload: NonNull<u8>,
    size: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    // SAFETY: the caller's promise.
    unsafe {
        by_form!(
            region,
            origin,
            |heap| (heap.resize_counted(heap.block_at(payload), size)).map(|it| it.payload),
            |stack| stacked::resize(stack, payload, size, origin),
            |region: &Region| region.count_block(stacked::HEADER, size)
        )
    }
}

/// # Safety
///
/// As for `realloc_in`.
#[inline(always)]
#[allow(clippy::unit_arg, reason = "each arm of the macro is an expression")]
pub(crate) unsafe fn release_in(region: &Region, payload: NonNull<u8>, origin: Origin) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        by_form!(
            region,
            origin,
            |heap| Ok(heap.free_counted(heap.block_at(payload))),
            |stack| Ok(stacked::free(stack, payload, origin)),
            Region::count_cursor
        )
    }
}

impl InRegion<'_> {
    /// # Safety
    ///
    /// As for `realloc_in`.
    #[inline(always)]
    unsafe fn try_release(self, payload: NonNull<u8>) -> Outcome {
        let region = required(self.region, "region")?;
        // SAFETY: the caller's promise.
        unsafe { by_kind!(region.kind(), release_in(region, payload, self.origin)) }
    }
}

/// A failure is recorded as the thread's last, so its status is not needed.
// SAFETY: the payloads are the region's.
unsafe impl Malloc for InRegion<'_> {
    #[inline(always)]
    fn allocate(self, size: usize, align: usize) -> Pointer {
        let region = required(self.region, "region").ok()?;
        by_kind!(region.kind(), malloc_in(region, size, align, self.origin)).ok()
    }

    #[inline(always)]
    unsafe fn resize(self, payload: NonNull<u8>, size: usize) -> Pointer {
        let region = required(self.region, "region").ok()?;
        // SAFETY: the caller's promise.
        unsafe {
            by_kind!(
                region.kind(),
                realloc_in(region, payload, size, self.origin)
            )
        }
        .ok()
    }

    unsafe fn release(self, payload: NonNull<u8>) {
        // SAFETY: the caller's promise.
        let _ = unsafe { self.try_release(payload) };
    }
}

#[inline(always)]
fn to_c(block: Pointer) -> *mut c_void {
    block.map_or(ptr::null_mut(), |block| block.as_ptr().cast())
}

#[inline(always)]
fn from_c(block: *mut c_void) -> Pointer {
    NonNull::new(block.cast())
}

/// Like `malloc`, from a heap or a stack. Each block takes 16 bytes more of the budget, for a header
/// that holds its size, or 8 in a heap with the flag `MEMPLAN_MALLOC_ONLY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_malloc_at(
    region: Option<&Region>,
    size: usize,
    file: Text,
    line: c_int,
) -> *mut c_void {
    by_copy(
        region,
        size,
        Origin { file, line },
        #[inline(always)]
        |call, size| to_c(call.malloc(size)),
    )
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
    let origin = Origin { file, line };
    to_c(InRegion { region, origin }.calloc(count, size))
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
    to_c(unsafe { InRegion { region, origin }.realloc(from_c(block), size) })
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
    by_copy(
        region,
        block,
        Origin { file, line },
        #[inline(always)]
        |call, block| {
            // SAFETY: by the crate's contract the block is null, or a live one of this region.
            let outcome = from_c(block).map(|payload| unsafe { call.try_release(payload) });
            status_of(|| outcome.unwrap_or(Ok(())))
        },
    )
}
