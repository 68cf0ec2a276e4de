//! Copies of a region's blocks, grouped by owner.

use super::fixed_vec::FixedVec;
use crate::base::region::{Block, Blocks, Region};
use crate::base::site::Site;

pub(super) type BlockList<'a> = FixedVec<'a, Block>;

/// One region's stretch of a [`BlockList`].
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) start: usize,
    pub(super) end: usize,
    /// How many blocks there was no room for.
    pub(super) omitted: usize,
}

impl Layout {
    /// Copies up to `most` of the region's blocks onto `list`. This may run the user's code.
    pub(super) fn take(list: &mut BlockList<'_>, region: &dyn Region, most: usize) -> Self {
        let (start, mut blocks) = (list.len(), Blocks::of(region));
        for block in blocks.by_ref().take(most.min(list.room())) {
            list.push(block);
        }
        list[start..].sort_unstable_by_key(|block| (owner_of(block), block.offset));
        Self {
            start,
            end: list.len(),
            omitted: blocks.count(),
        }
    }
}

/// Equal for blocks of one owner. Addresses are enough, as an owner may be listed twice.
pub(super) fn owner_of(block: &Block) -> (usize, usize) {
    let site = Site::to_word(block.site).addr();
    (site, block.tag.map_or(0, |tag| tag.as_ptr().addr()))
}
