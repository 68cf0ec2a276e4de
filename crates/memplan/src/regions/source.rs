//! The three operations that every typed verb, box and allocator trait is built from.

use core::alloc::Layout;
use core::ptr::{self, NonNull};

use crate::base::fault::{Corruption, Trouble, Unmet};
use crate::base::site::Call;
use crate::checks;
use crate::checks::meter::Metered;
use crate::checks::raise;

/// A region that hands out raw blocks. No size that it must serve is zero.
///
/// # Safety
///
/// A block fits its layout and overlaps no other. It stays valid until it is given back, or for as
/// long as the borrow of the source that it came through, whichever is shorter.
pub unsafe trait Source: Metered {
    fn take(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble>;

    /// # Safety
    ///
    /// `block` must be a live block of this source, and `size` its current size.
    unsafe fn give_back(&self, block: NonNull<u8>, size: usize) -> Result<(), Corruption>;

    /// Shrinking always succeeds. On `None` the block is unchanged. The pointer returned comes
    /// from the region's base, since the caller's may not cover the bytes gained.
    ///
    /// The block then belongs to the call `owner`. One that is still being built is given none.
    ///
    /// # Safety
    ///
    /// As for `give_back`. `new_size` must be at most `isize::MAX`.
    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption>;

    /// The last resort of [`resize`]: grows `block` into free space that includes its own bytes.
    ///
    /// # Safety
    ///
    /// As for `give_back`.
    #[inline(always)]
    unsafe fn grow_downwards(
        &self,
        _block: NonNull<u8>,
        _old: Layout,
        _new: Layout,
        _call: Call,
    ) -> Option<NonNull<u8>> {
        None
    }

    /// Tells a heap's journal that the slice being built in `block` needs this many bytes, or with
    /// `None` that it is complete. Returns whether there is a journal to tell.
    #[inline(always)]
    fn note_filling(&self, _block: NonNull<u8>, _needed: Option<usize>) -> bool {
        false
    }

    /// A short cut for the whole of [`resize`], moving included, which goes round the checks. On
    /// `None` the block is unchanged, and the resize takes its separate steps.
    ///
    /// # Safety
    ///
    /// As for [`free`], with `old` as the block's layout. Either size may be zero.
    #[inline(always)]
    unsafe fn resize_at_once(
        &self,
        _block: NonNull<u8>,
        _old: Layout,
        _new: Layout,
        _call: Call,
    ) -> Option<NonNull<u8>> {
        None
    }
}

/// Runs `take`, a request for `size` bytes, under the checks.
#[inline(always)]
pub(crate) fn request<T>(
    region: &impl Metered,
    size: usize,
    call: Call,
    take: impl FnOnce() -> Result<T, Trouble>,
) -> Result<T, Unmet> {
    let taken = match checks::before_allocation(region, call) {
        Ok(()) => take(),
        Err(trouble) => Err(trouble),
    };
    match taken {
        Ok(taken) => {
            checks::after_allocation(region, size, call);
            Ok(taken)
        }
        Err(Trouble::Short(shortage)) => Err(Unmet { size, shortage }),
        Err(Trouble::Corrupt(corruption)) => raise::corruption(region, corruption, call),
    }
}

/// A block for `layout`. A zero-sized one always succeeds and touches no state.
#[inline(always)]
pub(crate) fn allocate(
    source: &impl Source,
    layout: Layout,
    call: Call,
) -> Result<NonNull<u8>, Unmet> {
    if layout.size() == 0 {
        return Ok(dangling(layout));
    }
    request(
        source,
        layout.size(),
        call,
        #[inline(always)]
        || source.take(layout, call),
    )
}

/// # Safety
///
/// `block` must be a live block from [`allocate`] on `source`, and `size` its current size.
#[inline(always)]
pub(crate) unsafe fn free(source: &impl Source, block: NonNull<u8>, size: usize, call: Call) {
    if size == 0 {
        return;
    }
    // SAFETY: the caller's promise, and the size is not zero.
    let outcome = checks::before_free(source).and_then(
        #[inline(always)]
        |()| unsafe { source.give_back(block, size) },
    );
    raise::expect_intact(source, outcome, call);
}

/// Resizes `block` without moving it, if that can be done.
///
/// # Safety
///
/// As for [`free`]. `new_size` must be at most `isize::MAX`.
#[inline(always)]
pub(crate) unsafe fn resize_in_place(
    source: &impl Source,
    block: NonNull<u8>,
    size: usize,
    new_size: usize,
    call: Call,
    is_being_built: bool,
) -> Option<NonNull<u8>> {
    let owner = (!is_being_built).then_some(call);
    if size == 0 || new_size == 0 {
        return (size == new_size).then_some(block);
    }
    // SAFETY: the caller's promise, and neither size is zero.
    match unsafe { source.resize_in_place(block, size, new_size, owner) } {
        Ok(resized) => {
            checks::after_allocation(source, new_size, call);
            resized
        }
        Err(corruption) => raise::corruption(source, corruption, call),
    }
}

/// Gives `block` a new layout, moving it if it must. On an error the old block is untouched.
///
/// # Safety
///
/// As for [`free`].
#[inline(always)]
pub(crate) unsafe fn resize(
    source: &impl Source,
    block: NonNull<u8>,
    old: Layout,
    new: Layout,
    call: Call,
) -> Result<NonNull<u8>, Unmet> {
    // SAFETY: the caller's promise.
    if let Some(block) = unsafe { source.resize_at_once(block, old, new, call) } {
        return Ok(block);
    }
    // SAFETY: the caller's promise.
    if let Some(block) = unsafe { refit(source, block, old, new, call) } {
        return Ok(block);
    }
    let moved = match allocate(source, new, call) {
        Ok(moved) => moved,
        Err(unmet) if unmet.is_planned() => return Err(unmet),
        // Before a heap gives up it merges its free blocks, which may have freed the neighbour.
        // SAFETY: the caller's promise, and the block is unchanged.
        Err(unmet) => unsafe {
            let grow = || (old.size() > 0).then(|| source.grow_downwards(block, old, new, call))?;
            return refit(source, block, old, new, call)
                .or_else(grow)
                .ok_or(unmet);
        },
    };
    // SAFETY: both blocks are live, so they do not overlap, and each holds the smaller size.
    unsafe {
        moved.copy_from_nonoverlapping(block, old.size().min(new.size()));
        free(source, block, old.size(), call);
    }
    Ok(moved)
}

/// Gives `block` a new layout without moving it, if that can be done. A stricter alignment always
/// moves, so that the outcome does not depend on the address.
///
/// # Safety
///
/// As for [`free`].
#[inline(always)]
unsafe fn refit(
    source: &impl Source,
    block: NonNull<u8>,
    old: Layout,
    new: Layout,
    call: Call,
) -> Option<NonNull<u8>> {
    if new.align() > old.align() {
        return None;
    }
    // SAFETY: the caller's promise; a layout's size is at most `isize::MAX`.
    unsafe { resize_in_place(source, block, old.size(), new.size(), call, false) }
}

#[inline(always)]
fn dangling(layout: Layout) -> NonNull<u8> {
    NonNull::new(ptr::without_provenance_mut(layout.align())).unwrap_or(NonNull::dangling())
}

/// Invokes `$macro` for each region that serves any layout, with the way to its source.
macro_rules! for_each_general_region {
    ($macro:ident) => {
        $macro!([] $crate::regions::arena::Arena<'_>, |region| region.source());
        $macro!([] $crate::regions::arena::ArenaPair<'_>, |region| region.source());
        $macro!([] $crate::regions::arena::SharedArena<'_>, |region| region);
        $macro!([E: $crate::regions::bump::End] $crate::regions::bump::Scope<'_, '_, E>, |region| region.source());
        $macro!([] $crate::regions::stack::Stack<'_>, |region| region);
        $macro!([] $crate::regions::heap::Heap<'_>, |region| region.source());
        $macro!([L: $crate::base::sync::Lock] $crate::regions::heap::SharedHeap<'_, L>, |region| region.source());
    };
}

pub(crate) use for_each_general_region;
