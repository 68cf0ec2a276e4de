//! `malloc` on a stack.
//!
//! Each block is linked to the one below: in place of an owner, its header has the distance to that
//! one's payload. A block that is freed out of order is only marked, and its bytes come back once
//! all above it have gone.

use core::ptr::NonNull;

use memplan::foreign;
use memplan_engine::heap::GRANULE;
use memplan_engine::malloc::{Block, Format, State};

use super::backing::Request;
use crate::origin::Origin;
use crate::stack::Stack;
use crate::status::Outcome;

pub(super) const HEADER: usize = Format::Plain.short_lead();

fn request(stack: &Stack, origin: Origin) -> Request<'_, memplan::Stack<'static>> {
    Request {
        region: stack.get(),
        format: Format::Plain,
        origin,
    }
}

pub(super) fn allocate(stack: &Stack, size: usize, origin: Origin) -> Outcome<NonNull<u8>> {
    let block = request(stack, origin).new_block(size, GRANULE)?;
    // SAFETY: the block is new.
    Ok(unsafe { put_on_top(stack, block, stack.newest.get()) })
}

/// # Safety
///
/// `payload` must be that of a live block of `stack`.
pub(super) unsafe fn free(stack: &Stack, payload: NonNull<u8>, origin: Origin) {
    let request = request(stack, origin);
    // SAFETY: the caller's promise. A block below keeps its bytes until this one has gone.
    unsafe {
        let block = request.block_at(payload);
        block.mark(State::Freed);
        let mut next = Some(block);
        while let Some(top) = next.filter(|&block| is_on_top(stack, block, origin)) {
            stack.newest.set(below(top));
            next = below(top).and_then(|payload| Block::find(payload, State::Freed));
            request.free(top);
        }
    }
}

/// # Safety
///
/// `payload` must be that of a live block of `stack`. Only the one returned may be used afterwards.
pub(super) unsafe fn resize(
    stack: &Stack,
    payload: NonNull<u8>,
    size: usize,
    origin: Origin,
) -> Outcome<NonNull<u8>> {
    let request = request(stack, origin);
    // SAFETY: the caller's promise. A new block overlaps no other, and is the larger of the two.
    unsafe {
        let block = request.block_at(payload);
        if is_on_top(stack, block, origin) {
            return Ok(put_on_top(
                stack,
                request.resized(block, size)?,
                below(block),
            ));
        }
        // A buried block keeps its size, or it would no longer reach the top when its turn came.
        if size <= block.size {
            return Ok(payload);
        }
        let moved = allocate(stack, size, origin)?;
        moved.copy_from_nonoverlapping(payload, block.size);
        free(stack, payload, origin);
        Ok(moved)
    }
}

/// Links `block` to the payload `below`, unless that is too far away.
///
/// # Safety
///
/// The block must be a live one of `stack`.
unsafe fn put_on_top(stack: &Stack, mut block: Block, below: Option<NonNull<u8>>) -> NonNull<u8> {
    let bytes = below.map_or(0, |below| {
        block
            .payload
            .addr()
            .get()
            .saturating_sub(below.addr().get())
    });
    block.owner = (bytes / GRANULE).try_into().unwrap_or(0);
    // SAFETY: the caller's promise.
    unsafe { block.mark(State::Live) };
    stack.newest.set(Some(block.payload));
    block.payload
}

fn below(block: Block) -> Option<NonNull<u8>> {
    let bytes = block.owner as usize * GRANULE;
    NonNull::new(block.payload.as_ptr().wrapping_sub(bytes)).filter(|_| bytes > 0)
}

/// # Safety
///
/// The block must be of `stack`.
unsafe fn is_on_top(stack: &Stack, block: Block, origin: Origin) -> bool {
    // SAFETY: the caller's promise, and this is the block's extent.
    unsafe {
        let (start, layout) = block.extent(Format::Plain);
        foreign::check_top(stack.get(), start, layout.size(), origin.for_record()).is_ok()
    }
}
