//! Freed blocks that are kept from reuse for a while, so that a second free finds them.

use crate::block::Block;

const MOST_BLOCKS: usize = 256;
/// Only the newest block may take the total past this.
const MOST_BYTES: usize = 64 << 10;

/// A queue, oldest first.
pub struct Quarantine {
    blocks: [Option<Block>; MOST_BLOCKS],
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

    /// Whether blocks must leave before another comes.
    pub fn is_full(&self) -> bool {
        self.len == MOST_BLOCKS || self.bytes > MOST_BYTES
    }

    pub fn push(&mut self, block: Block) {
        self.blocks[(self.oldest + self.len) % MOST_BLOCKS] = Some(block);
        self.len += 1;
        self.bytes += block.header.size;
    }

    pub fn pop(&mut self) -> Option<Block> {
        let block = self.blocks[self.oldest % MOST_BLOCKS].take()?;
        self.oldest += 1;
        self.len -= 1;
        self.bytes -= block.header.size;
        Some(block)
    }
}
