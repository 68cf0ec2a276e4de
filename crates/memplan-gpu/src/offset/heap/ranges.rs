//! The heap's records: every range, free or taken, linked to its neighbours; and the free ones in
//! bins by size.
//!
//! One table holds them all. Its first nodes are the heads of the bins' circular lists, and the
//! next is the edge, a taken range of no size that lies before the first range and after the last.
//! So no link is ever null, and linking needs no branch.

use alloc::vec::Vec;
use core::iter;

use super::stamp::{MOST_NODES, Stamp, Stamps};
use crate::offset::span::padding_to_fit;

/// Each power of two is cut into `1 << FINENESS` bins.
const FINENESS: u32 = 5;
const WORDS: usize = 32;
const _: () = assert!(bin_of(u64::MAX) + 1 < 64 * WORDS as u32);

/// Set in a link to a neighbour that is free, which saves fetching that neighbour to find out.
const FREE: u32 = 1 << 31;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Node {
    pub(super) offset: u64,
    pub(super) size: u64,
    /// A free range's neighbours in its bin. In a taken one these two hold its stamp, and in a spare
    /// node `next` is the next spare.
    next: u32,
    previous: u32,
    /// The ranges on either side, each with [`FREE`] or without.
    below: u32,
    above: u32,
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
}

/// The bin of ranges of `size`: its exponent and first digits as a float. A larger size never has a
/// lower bin, and converting is quicker than counting zeros.
#[inline(always)]
const fn bin_of(size: u64) -> u32 {
    // Halved, it is a signed number, which takes one instruction to convert.
    let float = ((size >> 1) as i64 | 1) as f32;
    (float.to_bits() - 1f32.to_bits()) >> (f32::MANTISSA_DIGITS - 1 - FINENESS)
}

pub(super) struct Ranges {
    nodes: Vec<Node>,
    /// A bit for each bin that holds a range.
    filled: [u64; WORDS],
    /// Also the number of bins.
    edge: u32,
    /// The first node that is not in use, or 0.
    spare: u32,
}

impl Ranges {
    pub(super) fn new(size: u64) -> Self {
        let edge = bin_of(size) + 1;
        let heads = (0..=edge).map(|index| Node {
            next: index,
            previous: index,
            below: index,
            above: index,
            ..Node::default()
        });
        let mut ranges = Self {
            nodes: heads.collect(),
            filled: [0; WORDS],
            edge,
            spare: 0,
        };
        ranges.node_mut(edge).set_stamp(Stamps::new(0).issue(edge));
        if size > 0 {
            ranges.insert_free(edge, edge, 0, size);
        }
        ranges
    }

    /// Makes room for `count` ranges in all.
    pub(super) fn reserve(&mut self, count: usize) {
        let made = self.nodes.len() - self.edge as usize - 1;
        self.nodes.reserve_exact(count.saturating_sub(made));
    }

    #[inline(always)]
    pub(super) fn get(&self, index: u32) -> Option<&Node> {
        self.nodes.get(index as usize)
    }

    #[inline(always)]
    pub(super) fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    #[inline(always)]
    pub(super) fn node_mut(&mut self, index: u32) -> &mut Node {
        &mut self.nodes[index as usize]
    }

    /// A free range that holds the request, and the padding that it needs there.
    ///
    /// It tries the first range of each bin that is not too small, which takes a bounded time.
    #[inline(always)]
    pub(super) fn find(&self, size: u64, align: u64) -> Option<(u32, u64)> {
        // The request's own bin may or may not serve, which a branch would often guess wrong.
        let mut bin = bin_of(size).min(self.edge - 1);
        bin += u32::from(self.node(self.node(bin).next).size < size);
        while let Some(filled) = self.filled_from(bin) {
            if let Some(found) = self.fit(self.node(filled).next, size, align) {
                return Some(found);
            }
            bin = filled + 1;
        }
        None
    }

    /// The last resort: tries every range that may be large enough.
    pub(super) fn search(&self, size: u64, align: u64) -> Option<(u32, u64)> {
        let bins = iter::successors(self.filled_from(bin_of(size)), |bin| {
            self.filled_from(bin + 1)
        });
        bins.flat_map(|bin| self.in_bin(bin))
            .find_map(|index| self.fit(index, size, align))
    }

    #[inline(always)]
    fn fit(&self, index: u32, size: u64, align: u64) -> Option<(u32, u64)> {
        let range = self.node(index);
        Some((
            index,
            padding_to_fit(range.offset, range.size, size, align)?,
        ))
    }

    /// Cuts a free range down to `size` bytes after `padding`, and stamps it. The rest stays free.
    #[inline(always)]
    pub(super) fn take(&mut self, index: u32, padding: u64, size: u64, stamp: Stamp) -> u64 {
        let node = self.node_mut(index);
        let range = *node;
        let offset = range.offset + padding;
        (node.offset, node.size) = (offset, size);
        node.set_stamp(stamp);
        self.unlink(&range);
        if padding > 0 {
            self.insert_padding(range.below, index, range.offset, padding);
        } else {
            self.node_mut(range.below).above = index;
        }
        let rest = range.size - padding - size;
        if rest > 0 {
            self.insert_free(index, range.above, offset + size, rest);
        } else {
            self.node_mut(range.above).below = index;
        }
        offset
    }

    /// Frees a taken range, and joins it to its free neighbours.
    #[inline(always)]
    pub(super) fn release(&mut self, index: u32) {
        let mut range = *self.node(index);
        if range.below >= FREE {
            let below = self.absorb(range.below - FREE);
            (range.offset, range.below) = (below.offset, below.below);
            range.size += below.size;
        }
        if range.above >= FREE {
            let above = self.absorb(range.above - FREE);
            range.above = above.above;
            range.size += above.size;
        }
        self.link(index, range);
    }

    #[inline(never)]
    fn insert_padding(&mut self, below: u32, above: u32, offset: u64, size: u64) {
        self.insert_free(below, above, offset, size);
    }

    #[inline(always)]
    fn insert_free(&mut self, below: u32, above: u32, offset: u64, size: u64) {
        let index = match self.spare {
            0 => self.grow(),
            spare => {
                self.spare = self.node(spare).next;
                spare
            }
        };
        let range = Node {
            offset,
            size,
            below,
            above,
            ..Node::default()
        };
        self.link(index, range);
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        let index = self.nodes.len();
        assert!(
            index < MOST_NODES,
            "an offset heap holds at most 67 million ranges, free or taken"
        );
        self.nodes.push(Node::default());
        index as u32
    }

    /// Takes a free range out of its bin, and makes its node spare.
    #[inline(always)]
    fn absorb(&mut self, index: u32) -> Node {
        let range = *self.node(index);
        self.unlink(&range);
        self.node_mut(index).next = self.spare;
        self.spare = index;
        range
    }

    /// Stores a free range at `index`, first in its bin, and tells its neighbours.
    #[inline(always)]
    fn link(&mut self, index: u32, mut range: Node) {
        self.node_mut(range.below).above = index | FREE;
        self.node_mut(range.above).below = index | FREE;
        let bin = bin_of(range.size);
        let first = core::mem::replace(&mut self.node_mut(bin).next, index);
        self.node_mut(first).previous = index;
        (range.previous, range.next) = (bin, first);
        *self.node_mut(index) = range;
        self.filled[bin as usize / 64 % WORDS] |= 1 << (bin % 64);
    }

    #[inline(always)]
    fn unlink(&mut self, range: &Node) {
        let (previous, next) = (range.previous, range.next);
        self.node_mut(previous).next = next;
        self.node_mut(next).previous = previous;
        // Both links of a bin's only range lead to the head, whose index is the bin's.
        self.filled[next as usize / 64 % WORDS] ^= u64::from(previous == next) << (next % 64);
    }

    #[inline(always)]
    fn filled_from(&self, bin: u32) -> Option<u32> {
        let mut word = bin / 64;
        let mut bits = self.filled.get(word as usize)? & u64::MAX << (bin % 64);
        while bits == 0 {
            word += 1;
            bits = *self.filled.get(word as usize)?;
        }
        Some(word * 64 + bits.trailing_zeros())
    }

    /// It ends even if the links have been damaged, as does [`above`](Self::above).
    fn in_bin(&self, bin: u32) -> impl Iterator<Item = u32> {
        let next = move |&index: &u32| Some(self.get(index)?.next).filter(|&next| next != bin);
        iter::successors(next(&bin), next).take(self.nodes.len())
    }

    /// The ranges above `start`, or all of them, in order.
    pub(super) fn above(&self, start: Option<u32>) -> impl Iterator<Item = (u32, &Node)> {
        let step = |node: &Node| Some((node.above % FREE, self.get(node.above % FREE)?));
        let first = self.get(start.unwrap_or(self.edge)).and_then(step);
        iter::successors(first, move |(_, node)| step(node))
            .take_while(|&(index, _)| index != self.edge)
            .take(self.nodes.len())
    }

    /// The free bytes just below a taken range, and just above it.
    pub(super) fn free_around(&self, index: u32) -> [u64; 2] {
        let size = |link: u32| {
            link.checked_sub(FREE)
                .map_or(0, |index| self.node(index).size)
        };
        self.get(index)
            .map_or([0; 2], |range| [range.below, range.above].map(size))
    }

    pub(super) fn largest_free(&self) -> u64 {
        let last = iter::successors(self.filled_from(0), |bin| self.filled_from(bin + 1)).last();
        let ranges = last.into_iter().flat_map(|bin| self.in_bin(bin));
        ranges.map(|index| self.node(index).size).max().unwrap_or(0)
    }

    /// Whether the ranges tile `0..size` with `used` bytes taken, and the bins hold the rest.
    pub(super) fn are_consistent(&self, size: u64, used: u64) -> bool {
        let (mut end, mut taken, mut free) = (0u64, 0u64, 0);
        let (mut last, mut link_up) = (self.edge, self.node(self.edge).above);
        for (index, range) in self.above(None) {
            let is_free = !range.is_taken();
            let link = index | if is_free { FREE } else { 0 };
            if (range.offset, range.below, link_up) != (end, last, link) || last & link >= FREE {
                return false;
            }
            end = end.wrapping_add(range.size);
            taken = taken.wrapping_add(if is_free { 0 } else { range.size });
            free += usize::from(is_free);
            (last, link_up) = (link, range.above);
        }
        let binned = (0..self.edge).try_fold(0, |sum, bin| Some(sum + self.count_bin(bin)?));
        (end, taken, binned) == (size, used, Some(free))
    }

    /// `None` if the bin's list or its bit is wrong.
    fn count_bin(&self, bin: u32) -> Option<usize> {
        let (mut last, mut count) = (bin, 0);
        for index in self.in_bin(bin) {
            self.get(index)
                .filter(|range| (range.previous, bin_of(range.size)) == (last, bin))?;
            (last, count) = (index, count + 1);
        }
        let is_marked = self.filled[bin as usize / 64] >> (bin % 64) & 1 == 1;
        (is_marked == (count > 0) && self.node(bin).previous == last).then_some(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_size_never_has_a_lower_bin() {
        let near_powers =
            (1..=64).flat_map(|bits| [0, 1].map(|less| (u64::MAX >> (64 - bits)) - less));
        for size in (0..5000).chain(near_powers) {
            assert!(bin_of(size) <= bin_of(size.saturating_add(1)), "{size}");
        }
    }

    #[test]
    fn damage_to_any_field_of_a_free_range_is_noticed() {
        let damages: [fn(&mut Node); 6] = [
            |node| node.offset += 1,
            |node| node.size += 1,
            |node| node.next = u32::MAX,
            |node| node.previous ^= 1,
            |node| node.below += 1,
            |node| node.above = u32::MAX,
        ];
        for damage in damages {
            let mut ranges = Ranges::new(1000);
            let [first, _] = [1, 2].map(|serial| {
                let (index, _) = ranges.find(100, 1).unwrap();
                ranges.take(index, 0, 100, Stamps::new(serial).issue(index));
                index
            });
            ranges.release(first);
            assert!(ranges.are_consistent(1000, 100));
            damage(ranges.node_mut(first));
            assert!(!ranges.are_consistent(1000, 100));
        }
    }
}
