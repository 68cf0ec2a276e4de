//! `malloc` on a stack.
//!
//! Each block is linked to the one below. One that is freed out of order is only marked, and its
//! bytes come back once all above it have gone.

use memplan::foreign;

use super::block::{Block, HEADER};
use crate::origin::Origin;
use crate::stack::Stack;
use crate::status::Outcome;

pub(super) fn allocate(stack: &Stack, size: usize, origin: Origin) -> Outcome<Block> {
    let block = Block::allocate(stack.get(), size, HEADER, origin)?;
    block.link_to(stack.newest.replace(Some(block)));
    Ok(block)
}

/// # Safety
///
/// The block must be of `stack`, and must not be used again.
pub(super) unsafe fn free(stack: &Stack, block: Block, origin: Origin) {
    block.set_freed();
    let mut next = Some(block);
    // SAFETY: the caller's promise; so are the blocks below it, if the program has freed them.
    unsafe {
        while let Some(top) =
            next.filter(|&block| block.is_freed() && is_on_top(stack, block, origin))
        {
            next = top.below();
            stack.newest.set(next);
            top.free(stack.get(), origin);
        }
    }
}

/// # Safety
///
/// The block must be of `stack`. Only the block returned may be used afterwards.
pub(super) unsafe fn resize(
    stack: &Stack,
    block: Block,
    size: usize,
    origin: Origin,
) -> Outcome<Block> {
    // SAFETY: the caller's promise. A new block overlaps no other, and is the larger of the two.
    unsafe {
        if is_on_top(stack, block, origin) {
            let below = block.below();
            let resized = block.resize(stack.get(), size, origin)?;
            resized.link_to(below);
            stack.newest.set(Some(resized));
            return Ok(resized);
        }
        // A buried block keeps its size, or it would no longer reach the top when its turn came.
        if size <= block.size() {
            return Ok(block);
        }
        let moved = allocate(stack, size, origin)?;
        moved
            .payload()
            .copy_from_nonoverlapping(block.payload(), block.size());
        free(stack, block, origin);
        Ok(moved)
    }
}

/// # Safety
///
/// The block must be of `stack`.
unsafe fn is_on_top(stack: &Stack, block: Block, origin: Origin) -> bool {
    let (start, layout) = block.extent();
    // SAFETY: the caller's promise, and this is the block's extent.
    unsafe { foreign::check_top(stack.get(), start, layout.size(), origin.for_record()) }.is_ok()
}
