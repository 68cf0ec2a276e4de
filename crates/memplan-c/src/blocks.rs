//! Blocks whose size the caller remembers, so that they need no header.

use core::alloc::Layout;
use core::ffi::{c_int, c_void};
use core::ptr::NonNull;

use memplan::Damage;
use memplan::foreign::{self, General, ObjectLayout, Packed, Unmet};
use memplan::report::Commas;

use crate::cause::{Cause, Wanted};
use crate::origin::Origin;
use crate::plan::or_default;
use crate::platform::by_kind;
use crate::region::{Form, Region};
use crate::status::{self, Outcome, Status, or_null, status_of};
use crate::text::Text;

/// A request for `size` bytes has failed; without a `cause`, because no block is that large.
#[cold]
#[inline(never)]
pub(crate) fn refuse(
    region: &impl General,
    size: usize,
    cause: Option<Unmet>,
    origin: Origin,
) -> Status {
    status::full(origin, |site| {
        foreign::refuse(region, foreign::unmet(size, cause), site)
    })
}

#[inline(always)]
pub(crate) fn valid_align(align: usize) -> Outcome<usize> {
    #[cold]
    #[inline(never)]
    fn invalid(align: usize) -> Status {
        Status::BadArgument.because_of(Cause::BadAlign(align))
    }

    let align = or_default(align);
    if align.is_power_of_two() {
        Ok(align)
    } else {
        Err(invalid(align))
    }
}

#[inline(always)]
fn layout_in(region: &impl General, size: usize, align: usize, origin: Origin) -> Outcome<Layout> {
    Layout::from_size_align(size, valid_align(align)?)
        .map_err(|_| refuse(region, size, None, origin))
}

#[inline(always)]
pub(crate) fn allocate(
    region: &impl General,
    size: usize,
    align: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    let layout = layout_in(region, size, align, origin)?;
    foreign::allocate(region, layout, origin.for_record())
        .map_err(|unmet| refuse(region, size, Some(unmet), origin))
}

/// # Safety
///
/// If `block` is in `region`, it must be a live block of `size` bytes.
#[inline(always)]
unsafe fn free(region: &impl General, block: NonNull<u8>, size: usize, origin: Origin) {
    expect_inside(region, block, size, origin);
    // SAFETY: the caller's promise.
    unsafe { foreign::free(region, block, size, origin.for_record()) }
}

/// # Safety
///
/// As for `free`.
#[inline(always)]
unsafe fn resize(
    region: &impl General,
    block: NonNull<u8>,
    [old_size, new_size]: [usize; 2],
    align: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    let new = layout_in(region, new_size, align, origin)?;
    // A block that happens to lack the new alignment must move.
    let old_align = new.align().min(1 << block.addr().trailing_zeros());
    let old =
        Layout::from_size_align(old_size, old_align).map_err(|_| impossible_size(old_size))?;
    expect_inside(region, block, old_size, origin);
    // SAFETY: the caller's promise.
    let resized = unsafe { foreign::resize(region, block, old, new, origin.for_record()) };
    resized.map_err(|unmet| refuse(region, new_size, Some(unmet), origin))
}

#[inline(always)]
fn expect_inside(region: &impl General, block: NonNull<u8>, size: usize, origin: Origin) {
    if size > 0 && !region.may_own(block.as_ptr()) {
        // SAFETY: it is no block of the region.
        unsafe { foreign::reject(region, [block; 2], Damage::ForeignPointer, origin.site()) }
    }
}

#[cold]
pub(crate) fn impossible_size(size: usize) -> Status {
    Status::BadArgument.because_of(Cause::BadSize(size))
}

/// Whether a slot of `pool` can serve this request. An alignment of 0 is the slot's own.
#[inline(always)]
fn fit_slot(pool: &Region, object: ObjectLayout, size: usize, align: usize) -> Outcome {
    let slot = object.get();
    if size <= slot.size() && (align == 0 || valid_align(align)? <= slot.align()) {
        return Ok(());
    }
    Err(Status::BadArgument.because(format_args!(
        "region `{}` holds objects of {} B aligned to {}, and was asked for {} B aligned to {}",
        pool.name,
        Commas(slot.size() as u64),
        slot.align(),
        Commas(size as u64),
        if align == 0 { slot.align() } else { align },
    )))
}

#[inline(always)]
pub(crate) fn allocate_in(
    region: &Region,
    size: usize,
    align: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    let count = |_: &_| region.count_block(0, size);
    match region.form {
        Form::Arena(arena) => allocate(arena, size, align, origin).inspect(count),
        Form::Stack(stack) => allocate(&Packed(stack.get()), size, align, origin).inspect(count),
        Form::Heap(heap) => allocate(heap, size, align, origin),
        Form::SharedHeap(heap) => allocate(heap, size, align, origin),
        Form::Pool((pool, object)) => {
            fit_slot(region, *object, size, align)?;
            let (_, object) = crate::pool::insert(pool, origin)?;
            region.count_object(object, size);
            Ok(object)
        }
        Form::GrowingPool((pool, object)) => {
            fit_slot(region, *object, size, align)?;
            let refuse = |unmet| status::full(origin, |site| pool.refuse(unmet, site));
            let object = pool.allocate(origin.for_record()).map_err(refuse)?;
            region.count_object(object, size);
            Ok(object)
        }
        Form::Reserved(_) | Form::Ended => Err(region.is_not(Wanted::Allocating)),
    }
}

/// # Safety
///
/// As for `free`, with the first of `sizes`.
#[inline(always)]
pub(crate) unsafe fn resize_in(
    region: &Region,
    block: NonNull<u8>,
    sizes: [usize; 2],
    align: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    let count = |_: &_| region.count_block(0, sizes[1]);
    // SAFETY: the caller's promise.
    unsafe {
        match region.form {
            Form::Arena(arena) => resize(arena, block, sizes, align, origin).inspect(count),
            Form::Stack(stack) => resize(stack.get(), block, sizes, align, origin).inspect(count),
            Form::Heap(heap) => resize(heap, block, sizes, align, origin),
            Form::SharedHeap(heap) => resize(heap, block, sizes, align, origin),
            _ => Err(region.is_not(Wanted::Resizing)),
        }
    }
}

/// # Safety
///
/// As for `free`.
#[inline(always)]
pub(crate) unsafe fn free_in(
    region: &Region,
    block: NonNull<u8>,
    size: usize,
    origin: Origin,
) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        match region.form {
            Form::Arena(arena) => free(arena, block, size, origin),
            Form::Stack(stack) => free(stack.get(), block, size, origin),
            Form::Heap(heap) => free(heap, block, size, origin),
            Form::SharedHeap(heap) => free(heap, block, size, origin),
            Form::Pool((pool, _)) => pool.free(block, origin.for_record()),
            Form::GrowingPool((pool, _)) => pool.free(block, origin.for_record()),
            Form::Reserved(_) | Form::Ended => return Err(region.is_not(Wanted::Allocating)),
        }
    }
    region.count_freed(block);
    Ok(())
}

/// Uninitialised bytes from any region but a reserved one, or null. `align` is a power of two, or 0
/// for the default. A pool gives a whole object, if the request fits one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_alloc_at(
    region: Option<&Region>,
    size: usize,
    align: usize,
    file: Text,
    line: c_int,
) -> *mut c_void {
    let origin = Origin { file, line };
    or_null(|| {
        let region = Region::for_sized_call(region)?;
        by_kind!(region.kind(), allocate_in(region, size, align, origin))
    })
}

/// Gives a block from `memplan_alloc` a new size, moving it and its contents if it must. A null
/// block is a new one. On failure it returns null, and the block is untouched. Not for pools.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_resize_at(
    region: Option<&Region>,
    block: *mut c_void,
    old_size: usize,
    new_size: usize,
    align: usize,
    file: Text,
    line: c_int,
) -> *mut c_void {
    let origin = Origin { file, line };
    let (block, sizes) = match NonNull::new(block) {
        Some(block) => (block.cast(), [old_size, new_size]),
        None => (NonNull::dangling(), [0, new_size]),
    };
    or_null(|| {
        let region = Region::for_sized_call(region)?;
        // SAFETY: by the crate's contract the block is live and has the old size, or has no size.
        unsafe {
            by_kind!(
                region.kind(),
                resize_in(region, block, sizes, align, origin)
            )
        }
    })
}

/// Frees a block from `memplan_alloc`, whose size is `size`. In an arena or a stack, the bytes of
/// any but the newest block wait for a reset or rewind. A null block is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_dealloc_at(
    region: Option<&Region>,
    block: *mut c_void,
    size: usize,
    file: Text,
    line: c_int,
) -> Status {
    let origin = Origin { file, line };
    status_of(|| {
        let region = Region::for_sized_call(region)?;
        let Some(block) = NonNull::new(block.cast()) else {
            return Ok(());
        };
        if size > isize::MAX as usize {
            return Err(impossible_size(size));
        }
        // SAFETY: by the crate's contract the block is live and has this size.
        unsafe { by_kind!(region.kind(), free_in(region, block, size, origin)) }
    })
}
