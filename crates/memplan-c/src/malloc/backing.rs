//! A region, as the engine's `malloc` sees it.

use core::alloc::Layout;
use core::ptr::NonNull;

use memplan::Damage;
use memplan::foreign::{self, General, Unmet};
use memplan_engine::heap::GRANULE;
use memplan_engine::malloc::{Backing, Block, Format, State};

use crate::blocks::refuse;
use crate::origin::Origin;
use crate::status::Outcome;

/// One call on one region.
pub(super) struct Request<'a, R> {
    pub(super) region: &'a R,
    /// Skewed if and only if the region is.
    pub(super) format: Format,
    pub(super) origin: Origin,
}

impl<R> Clone for Request<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Request<'_, R> {}

/// A [`Request`] with its size. They are apart so that a `free` has no size to keep.
struct Asking<'a, R> {
    region: &'a R,
    format: Format,
    origin: Origin,
    /// The size that the program asked for, which is what the block's owner is charged.
    asked: usize,
}

// SAFETY: the blocks are the region's, and the format is the one for it.
unsafe impl<R: General> Backing for Asking<'_, R> {
    /// `None` if no block is that large.
    type Error = Option<Unmet>;

    #[inline(always)]
    fn format(&self) -> Format {
        // Spelt out, so that the optimiser sees that there is never a canary.
        match self.format {
            Format::Skewed => Format::Skewed,
            _ => Format::Plain,
        }
    }

    fn oversized(&self) -> Self::Error {
        None
    }

    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>, Self::Error> {
        foreign::allocate_with_header(self.region, (layout, self.asked), self.origin.for_record())
            .map_err(Some)
    }

    #[inline(always)]
    unsafe fn resize(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<u8>, Self::Error> {
        let site = self.origin.for_record();
        // SAFETY: the caller's promise.
        unsafe { foreign::resize_with_header(self.region, start, old, (new, self.asked), site) }
            .map_err(Some)
    }

    #[inline(always)]
    unsafe fn free(&self, start: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { foreign::free(self.region, start, size, self.origin.for_record()) }
    }
}

impl<'a, R: General> Request<'a, R> {
    #[inline(always)]
    fn asking(&self, asked: usize) -> Asking<'a, R> {
        Asking {
            region: self.region,
            format: self.format,
            origin: self.origin,
            asked,
        }
    }

    /// `align` is a power of two, and at least a granule.
    #[cfg_attr(not(bare), inline(always))]
    pub(super) fn new_block(&self, size: usize, align: usize) -> Outcome<Block> {
        Block::allocate(&self.asking(size), size, align, 0)
            .map_err(|cause| refuse(self.region, size, cause, self.origin))
    }

    /// # Safety
    ///
    /// `block` must be a live one of the region. Only the block returned may be used afterwards.
    #[cfg_attr(not(bare), inline(always))]
    pub(super) unsafe fn resized(&self, block: Block, size: usize) -> Outcome<Block> {
        // SAFETY: the caller's promise.
        unsafe { block.resize(&self.asking(size), size, block.owner) }
            .map_err(|cause| refuse(self.region, size, cause, self.origin))
    }

    /// # Safety
    ///
    /// `block` must be one that the region does not have back yet, and must not be used again.
    #[cfg_attr(not(bare), inline(always))]
    pub(super) unsafe fn free(&self, block: Block) {
        // SAFETY: the caller's promise.
        unsafe { block.free(&self.asking(0)) }
    }

    /// The live block at `payload`. Anything else is reported as corruption, if the header gives it
    /// away.
    ///
    /// # Safety
    ///
    /// `payload` must be a live block's, or lie where the region is known not to own it.
    #[cfg_attr(not(bare), inline(always))]
    pub(super) unsafe fn block_at(&self, payload: NonNull<u8>) -> Block {
        // SAFETY: the caller's promise.
        unsafe { find(self.region, payload, State::Live).unwrap_or_else(|| self.reject(payload)) }
    }

    /// # Safety
    ///
    /// As for `block_at`.
    #[cold]
    #[inline(never)]
    unsafe fn reject(&self, payload: NonNull<u8>) -> ! {
        // SAFETY: the caller's promise, and the program is about to abort.
        unsafe {
            let freed = [State::Freed, State::Gone].map(|state| find(self.region, payload, state));
            let (start, damage) = match freed {
                [Some(block), _] | [_, Some(block)] => {
                    (block.extent(self.format).0, Damage::DoubleFree)
                }
                _ if could_be_payload(self.region, payload) => {
                    (payload.sub(self.format.short_lead()), Damage::SmashedHeader)
                }
                _ => (payload, Damage::ForeignPointer),
            };
            foreign::reject(self.region, [start, payload], damage, self.origin.site())
        }
    }
}

/// # Safety
///
/// If `payload` is aligned and may be the region's, the granule before it must be mapped.
#[inline(always)]
pub(super) unsafe fn find(
    region: &impl General,
    payload: NonNull<u8>,
    state: State,
) -> Option<Block> {
    // SAFETY: the caller's promise.
    could_be_payload(region, payload).then(|| unsafe { Block::find(payload, state) })?
}

#[inline(always)]
fn could_be_payload(region: &impl General, payload: NonNull<u8>) -> bool {
    may_own(region, payload) && payload.addr().get().is_multiple_of(GRANULE)
}

/// It asks about the byte before, since an empty payload may lie just past the region.
#[inline(always)]
pub(super) fn may_own(region: &impl General, payload: NonNull<u8>) -> bool {
    region.may_own(payload.as_ptr().wrapping_sub(1))
}
