//! The record of one range.

use super::stamp::Stamp;
use crate::offset::span::padding_to_fit;

/// Set in a link to a neighbour that is free, which saves fetching that neighbour to find out.
pub(super) const FREE: u32 = 1 << 31;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Node {
    pub(super) offset: u64,
    /// 0 in a node that is no range.
    pub(super) size: u64,
    /// A free range's neighbours in its bin. In a taken one these two hold its stamp, and in a spare
    /// node `next` is the next spare.
    pub(super) next: u32,
    pub(super) previous: u32,
    /// The ranges on either side, each with [`FREE`] or without.
    pub(super) below: u32,
    pub(super) above: u32,
}

impl Node {
    #[inline(always)]
    pub(super) fn stamp(&self) -> Stamp {
        Stamp(u64::from(self.previous) << 32 | u64::from(self.next))
    }

    #[inline(always)]
    pub(super) fn set_stamp(&mut self, Stamp(stamp): Stamp) {
        (self.previous, self.next) = ((stamp >> 32) as u32, stamp as u32);
    }

    #[inline(always)]
    pub(super) fn is_taken(&self) -> bool {
        self.stamp().is_issued()
    }

    /// Puts it in front of the spare node `next`.
    #[inline(always)]
    pub(super) fn make_spare(&mut self, next: u32) {
        (self.size, self.next) = (0, next);
    }

    /// The largest request with `align` that it can serve.
    #[inline]
    pub(super) fn room(&self, align: u64) -> u64 {
        let free = if self.is_taken() { 0 } else { self.size };
        padding_to_fit(self.offset, free, 1, align).map_or(0, |padding| free - padding)
    }
}
