//! Freed blocks that are kept from reuse for a while, so that a second free finds them.

use core::ptr::NonNull;

use memplan_engine::heap::GRANULE;

/// A start and a size, as the heap knows a block.
pub type Extent = (NonNull<u8>, usize);

const MOST_BLOCKS: usize = 256;
/// Only the newest block may take the total past this.
const MOST_BYTES: usize = 64 << 10;

/// A queue, oldest first.
pub struct Quarantine {
    blocks: [Option<Extent>; MOST_BLOCKS],
    oldest: usize,
    len: usize,
    bytes: usize,
}

impl Quarantine {
    pub const fn new() -> Self {
        Self {
            blocks: [None; MOST_BLOCKS],
            oldest: 0,
            len: 0,
            bytes: 0,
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

    pub fn push(&mut self, block: Extent) {
        self.blocks[(self.oldest + self.len) % MOST_BLOCKS] = Some(block);
        self.len += 1;
        self.bytes += block.1.next_multiple_of(GRANULE);
    }

    pub fn pop(&mut self) -> Option<Extent> {
        let block = self.blocks[self.oldest % MOST_BLOCKS].take()?;
        self.oldest += 1;
        self.len -= 1;
        self.bytes -= block.1.next_multiple_of(GRANULE);
        Some(block)
    }
}
