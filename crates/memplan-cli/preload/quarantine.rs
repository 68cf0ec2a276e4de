//! Freed blocks that are kept from reuse for a while, so that a second free finds them, and a late
//! write shows in their fill.

use core::ptr::NonNull;
use core::{iter, slice};

use memplan_engine::heap::GRANULE;
use memplan_engine::malloc::{Block, CANARY_BYTES, State};

/// A start and a size, as the heap knows a block.
pub type Extent = (NonNull<u8>, usize);

const MOST_BLOCKS: usize = 256;
/// Only the newest block may take the total past this.
const MOST_BYTES: usize = 64 << 10;

/// No pointer or small number is made of it.
const FILL: u8 = 0xDD;
/// A longer payload is filled only this far, since it may never have been resident.
const LONGEST_FILL: usize = 64 << 10;

/// A write after free.
#[derive(Clone, Copy)]
pub struct LateWrite {
    pub block: Block,
    /// The first byte of its payload that has changed.
    pub at: usize,
}

/// A block that the heap does not have back yet.
#[derive(Clone, Copy)]
struct Held {
    extent: Extent,
    /// What its header said. Its payload has been filled.
    block: Option<Block>,
}

/// A queue, oldest first.
pub struct Quarantine {
    blocks: [Option<Held>; MOST_BLOCKS],
    oldest: usize,
    len: usize,
    bytes: usize,
    /// The first that was found in a block on its way out, until it is taken.
    found: Option<LateWrite>,
}

impl Held {
    /// # Safety
    ///
    /// As for [`Quarantine::push`].
    unsafe fn fill(extent @ (start, size): Extent) -> Self {
        // A guarded payload starts as far in as it is aligned.
        let leads = iter::successors(Some(GRANULE), |lead| lead.checked_mul(2));
        // SAFETY: by the caller's promise the extent is mapped and aligned, and is no longer the
        // program's. A block that ends with the extent, at its lead, has its payload inside it.
        unsafe {
            let block = (leads.take_while(|&lead| lead < size)).find_map(|lead| {
                let block = Block::find(start.add(lead), State::Gone)?;
                (block.is_long() && lead + block.size + CANARY_BYTES == size).then_some(block)
            });
            block.inspect(|it| it.payload.write_bytes(FILL, it.size.min(LONGEST_FILL)));
            Self { extent, block }
        }
    }

    fn late_write(&self) -> Option<LateWrite> {
        let block = self.block?;
        // SAFETY: the heap does not have these bytes back, and they have been filled.
        let filled =
            unsafe { slice::from_raw_parts(block.payload.as_ptr(), block.size.min(LONGEST_FILL)) };
        // Without an early exit this is a few wide instructions.
        (filled.iter().fold(0, |bits, &byte| bits | (byte ^ FILL)) != 0).then_some(())?;
        let at = filled.iter().position(|&byte| byte != FILL)?;
        Some(LateWrite { block, at })
    }
}

impl Quarantine {
    pub const fn new() -> Self {
        Self {
            blocks: [None; MOST_BLOCKS],
            oldest: 0,
            len: 0,
            bytes: 0,
            found: None,
        }
    }

    /// What its blocks take of the heap.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether blocks must leave before another comes.
    pub fn is_full(&self) -> bool {
        self.len == MOST_BLOCKS || self.bytes > MOST_BYTES
    }

    /// # Safety
    ///
    /// The extent must be that of a guarded block which has just been freed. The heap may have it
    /// back only through [`pop`](Self::pop).
    pub unsafe fn push(&mut self, extent: Extent) {
        // SAFETY: the caller's promise.
        self.blocks[(self.oldest + self.len) % MOST_BLOCKS] = Some(unsafe { Held::fill(extent) });
        self.len += 1;
        self.bytes += extent.1.next_multiple_of(GRANULE);
    }

    pub fn pop(&mut self) -> Option<Extent> {
        let held = self.blocks[self.oldest % MOST_BLOCKS].take()?;
        self.found = self.found.or_else(|| held.late_write());
        self.oldest += 1;
        self.len -= 1;
        self.bytes -= held.extent.1.next_multiple_of(GRANULE);
        Some(held.extent)
    }

    /// A write to a block that has left since this was last called.
    pub fn take_found(&mut self) -> Option<LateWrite> {
        self.found.take()
    }

    /// A write to a block that is still here.
    pub fn search(&mut self) -> Option<LateWrite> {
        self.blocks.iter().flatten().find_map(Held::late_write)
    }
}
