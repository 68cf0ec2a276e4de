//! The heap's records: every range, free or taken, linked to its neighbours; and the free ones in
//! bins by size.
//!
//! One table holds them all. Its first nodes are the heads of the bins' circular lists, and the
//! next is the edge, a taken range of no size that lies before the first range and after the last.
//! So no link is ever null, and linking needs no branch.

use alloc::vec::Vec;
use core::iter;
use core::mem::replace;
use core::panic::RefUnwindSafe;

use spin::mutex::SpinMutex;

use super::bins::{Bins, bin_of, in_bin};
use super::index::{GROUP, Index};
use super::node::{FREE, Node};
use super::stamp::{MOST_NODES, Stamps};
use crate::offset::span::{Span, padding_to_fit};

/// How many ranges are tried one by one before the index is asked.
const LONGEST_WALK: usize = GROUP;

pub(super) struct Ranges {
    nodes: Vec<Node>,
    bins: Bins,
    /// Also the number of bins.
    edge: u32,
    /// The first node that is not in use, or 0.
    spare: u32,
    /// Locked only by `largest_free`, which has `&self`, and never waited for.
    index: SpinMutex<Index>,
}

// No user code runs under the lock.
impl RefUnwindSafe for Ranges {}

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
            bins: Bins::default(),
            edge,
            spare: 0,
            index: SpinMutex::default(),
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
        if count > LONGEST_WALK {
            self.index.get_mut().reserve(self.nodes.capacity());
        }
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
    pub(super) fn find(&mut self, size: u64, align: u64) -> Option<(u32, u64)> {
        // The request's own bin may or may not serve, which a branch would often guess wrong.
        let mut bin = bin_of(size).min(self.edge - 1);
        bin += u32::from(self.node(self.node(bin).next).size < size);
        while let Some(filled) = self.bins.filled_from(bin) {
            if let Some(found) = self.fit(self.node(filled).next, size, align) {
                return Some(found);
            }
            bin = filled + 1;
        }
        None
    }

    /// The last resort, which misses no range that holds the request.
    pub(super) fn search(&mut self, size: u64, align: u64) -> Option<(u32, u64)> {
        let (mut bin, mut steps) = (bin_of(size), 0);
        while let Some(filled) = self.bins.filled_from(bin) {
            for index in in_bin(&self.nodes, filled).take(LONGEST_WALK + 1 - steps) {
                if let Some(found) = self.fit(index, size, align) {
                    return Some(found);
                }
                steps += 1;
            }
            if steps > LONGEST_WALK {
                let (nodes, index) = (&self.nodes, self.index.get_mut());
                let mut tree = index.tree_for(align.max(1), nodes, nodes.capacity());
                let found = tree.find(nodes, size)?;
                return self.fit(found, size, align);
            }
            bin = filled + 1;
        }
        None
    }

    #[inline(always)]
    fn fit(&self, index: u32, size: u64, align: u64) -> Option<(u32, u64)> {
        let range = self.node(index);
        Some((
            index,
            padding_to_fit(range.offset, range.size, size, align)?,
        ))
    }

    /// Cuts `size` bytes out of a free range, after `padding`. The rest stays free.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        index: u32,
        padding: u64,
        size: u64,
        stamps: &mut Stamps,
    ) -> Span {
        if padding > 0 {
            self.split_padding_off(index, padding);
        }
        let range = *self.node(index);
        let rest = range.size - size;
        // The rest keeps the node, so that the range above need not be fetched and told.
        let taken = if rest > 0 { self.new_node() } else { index };
        let nodes = &mut self.nodes[..];
        let above = if rest > 0 {
            let node = &mut nodes[index as usize];
            (node.offset, node.size, node.below) = (range.offset + size, rest, taken);
            // A large range that is cut again and again stays where it is: first in its bin.
            let bin = bin_of(rest);
            if range.previous != bin {
                self.bins.remove(nodes, &range);
                self.bins.push(nodes, index, bin);
            }
            index | FREE
        } else {
            self.bins.remove(nodes, &range);
            nodes[range.above as usize].below = taken;
            range.above
        };
        nodes[(range.below % FREE) as usize].above = taken;
        let (offset, stamp) = (range.offset, stamps.issue(taken));
        let node = &mut nodes[taken as usize];
        *node = Node {
            size,
            above,
            ..range
        };
        node.set_stamp(stamp);
        Span {
            offset,
            size,
            stamp,
        }
    }

    /// Frees a taken range, and joins it to its free neighbours.
    #[inline(always)]
    pub(super) fn release(&mut self, mut index: u32) {
        let nodes = &mut self.nodes[..];
        let Node {
            mut size,
            below,
            mut above,
            ..
        } = nodes[index as usize];
        if below >= FREE {
            nodes[index as usize].make_spare(replace(&mut self.spare, index));
            index = below - FREE;
            let range = nodes[index as usize];
            self.bins.remove(nodes, &range);
            size += range.size;
        } else {
            nodes[below as usize].above = index | FREE;
        }
        if above >= FREE {
            let node = &mut nodes[(above - FREE) as usize];
            let range = *node;
            node.make_spare(replace(&mut self.spare, above - FREE));
            self.bins.remove(nodes, &range);
            (size, above) = (size + range.size, range.above);
        }
        nodes[above as usize].below = index | FREE;
        let node = &mut nodes[index as usize];
        (node.size, node.above) = (size, above);
        self.bins.push(nodes, index, bin_of(size));
        self.index.get_mut().add(nodes, index);
    }

    /// Leaves two free ranges side by side, and the upper one in its old bin, for `take` to finish.
    #[inline(never)]
    fn split_padding_off(&mut self, index: u32, padding: u64) {
        let node = self.node_mut(index);
        let Node { offset, below, .. } = *node;
        (node.offset, node.size) = (offset + padding, node.size - padding);
        self.insert_free(below, index, offset, padding);
    }

    #[inline(always)]
    fn insert_free(&mut self, below: u32, above: u32, offset: u64, size: u64) {
        let index = self.new_node();
        let nodes = &mut self.nodes[..];
        nodes[below as usize].above = index | FREE;
        nodes[above as usize].below = index | FREE;
        let node = &mut nodes[index as usize];
        (node.offset, node.size, node.below, node.above) = (offset, size, below, above);
        self.bins.push(nodes, index, bin_of(size));
        self.index.get_mut().add(nodes, index);
    }

    #[inline(always)]
    fn new_node(&mut self) -> u32 {
        match self.spare {
            0 => self.grow(),
            spare => {
                self.spare = self.node(spare).next;
                spare
            }
        }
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

    /// The ranges above `start`, or all of them, in order. It ends even if links are damaged.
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
        let Some(last) = self.bins.last_filled() else {
            return 0;
        };
        if in_bin(&self.nodes, last).nth(LONGEST_WALK).is_some()
            && let Some(mut index) = self.index.try_lock()
        {
            let nodes = &self.nodes;
            return index.tree_for(1, nodes, nodes.capacity()).largest(nodes);
        }
        let sizes = in_bin(&self.nodes, last).map(|index| self.node(index).size);
        sizes.max().unwrap_or(0)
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
        let binned =
            (0..self.edge).try_fold(0, |sum, bin| Some(sum + self.bins.count(&self.nodes, bin)?));
        (end, taken, binned) == (size, used, Some(free))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_among_many_holes_does_not_walk_to_their_end() {
        let (mut ranges, mut stamps) = (Ranges::new(1000 * 256), Stamps::new(0));
        while let Some((index, padding)) = ranges.find(64, 256) {
            ranges.take(index, padding, 64, &mut stamps);
        }
        assert_eq!((ranges.search(64, 256), ranges.largest_free()), (None, 192));

        // Only a walk could come upon this, as the index has not been told.
        let bait = in_bin(&ranges.nodes, bin_of(192)).nth(LONGEST_WALK + 1);
        ranges.node_mut(bait.unwrap()).size = 4096;
        assert_eq!((ranges.search(64, 256), ranges.largest_free()), (None, 192));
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
                let span = ranges.take(index, 0, 100, &mut Stamps::new(serial));
                span.stamp.node()
            });
            ranges.release(first);
            assert!(ranges.are_consistent(1000, 100));
            damage(ranges.node_mut(first));
            assert!(!ranges.are_consistent(1000, 100));
        }
    }
}
