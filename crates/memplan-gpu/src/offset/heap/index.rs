//! Finds a free range among many that are nearly alike, where bins by size cannot tell.
//!
//! For one alignment, a binary tree holds an upper bound on the largest request that each group of
//! nodes can serve. A new free range raises its group's bound. A range that goes leaves the bound
//! too high, until a search comes that way and lowers it.
//!
//! A tree is built when it is first asked for. All are dropped once keeping them up has cost as much
//! as building them again would, so a heap that needs none pays nothing.

use alloc::vec::Vec;

use super::node::Node;

/// How many nodes share a leaf.
pub(super) const GROUP: usize = 128;
const MOST_TREES: usize = 16;

#[derive(Default)]
pub(super) struct Index {
    trees: usize,
    /// By tree.
    aligns: [u64; MOST_TREES],
    /// The trees, one after another.
    bounds: Vec<u64>,
    /// The leaves of each tree.
    groups: usize,
    /// How many more ranges may be added, with no search between, before the trees are dropped.
    patience: usize,
}

impl Index {
    /// Makes room for the trees of a table with that capacity.
    pub(super) fn reserve(&mut self, capacity: usize) {
        let len = MOST_TREES * 2 * capacity.div_ceil(GROUP);
        self.bounds
            .reserve_exact(len.saturating_sub(self.bounds.len()));
    }

    /// Takes note of a free range that is new or has grown.
    #[inline(always)]
    pub(super) fn add(&mut self, nodes: &[Node], index: u32) {
        if self.trees > 0 {
            self.add_to_trees(nodes, index);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_to_trees(&mut self, nodes: &[Node], index: u32) {
        let (range, group) = (&nodes[index as usize], index as usize / GROUP);
        if self.patience == 0 || group >= self.groups {
            self.trees = 0;
            return;
        }
        self.patience -= 1;
        for number in 0..self.trees {
            let mut tree = self.tree(number);
            tree.raise(group, range.room(tree.align));
        }
    }

    /// The tree for `align`. `capacity` is that of `nodes`, which they may grow to under the tree.
    pub(super) fn tree_for(&mut self, align: u64, nodes: &[Node], capacity: usize) -> Tree<'_> {
        self.patience = nodes.len();
        if let Some(number) = self.aligns[..self.trees].iter().position(|&a| a == align) {
            return self.tree(number);
        }
        let number = self.trees % MOST_TREES;
        if number == 0 {
            self.groups = capacity.div_ceil(GROUP);
        }
        (self.trees, self.aligns[number]) = (number + 1, align);
        self.bounds.truncate(number * 2 * self.groups);
        self.bounds.resize(self.trees * 2 * self.groups, 0);
        let mut tree = self.tree(number);
        for (group, nodes) in nodes.chunks(GROUP).enumerate() {
            tree.raise(group, most_room(nodes, align));
        }
        tree
    }

    fn tree(&mut self, number: usize) -> Tree<'_> {
        let len = 2 * self.groups;
        Tree {
            align: self.aligns[number],
            bounds: &mut self.bounds[number * len..][..len],
        }
    }
}

pub(super) struct Tree<'a> {
    align: u64,
    /// The root is at 1 and the leaves are the upper half. Entry `n` is the larger of entries `2n`
    /// and `2n + 1`.
    bounds: &'a mut [u64],
}

impl Tree<'_> {
    /// A free range that holds `size` bytes, which is not 0.
    pub(super) fn find(&mut self, nodes: &[Node], size: u64) -> Option<u32> {
        while self.bounds[1] >= size {
            if let Some(index) = self.probe(nodes, size) {
                return Some(index);
            }
        }
        None
    }

    /// The largest request that any free range holds.
    pub(super) fn largest(&mut self, nodes: &[Node]) -> u64 {
        while self.bounds[1] > 0 && self.probe(nodes, self.bounds[1]).is_none() {}
        self.bounds[1]
    }

    /// Looks in a group whose bound is `size` or more, and corrects the bound if it was too high.
    fn probe(&mut self, nodes: &[Node], size: u64) -> Option<u32> {
        let (mut at, groups) = (1, self.bounds.len() / 2);
        while at < groups {
            at = 2 * at + usize::from(self.bounds[2 * at] < size);
        }
        let first = (at - groups) * GROUP;
        let group = &nodes[first..nodes.len().min(first + GROUP)];
        if let Some(nth) = group.iter().position(|node| node.room(self.align) >= size) {
            return Some((first + nth) as u32);
        }
        self.bounds[at] = most_room(group, self.align);
        while at > 1 {
            at /= 2;
            self.bounds[at] = self.bounds[2 * at].max(self.bounds[2 * at + 1]);
        }
        None
    }

    fn raise(&mut self, group: usize, room: u64) {
        let mut at = self.bounds.len() / 2 + group;
        while at > 0 && self.bounds[at] < room {
            self.bounds[at] = room;
            at /= 2;
        }
    }
}

fn most_room(nodes: &[Node], align: u64) -> u64 {
    nodes.iter().map(|node| node.room(align)).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holes of 192 bytes, none of which holds a multiple of 256.
    fn padding_holes(count: u64) -> Vec<Node> {
        let hole = |nth| Node {
            offset: 256 * nth + 64,
            size: 192,
            ..Node::default()
        };
        (0..count).map(hole).collect()
    }

    #[test]
    fn a_refusal_reads_no_node_and_a_success_only_one_group() {
        let (mut index, mut nodes) = (Index::default(), padding_holes(10_000));
        assert_eq!(index.tree_for(256, &nodes, 10_000).find(&nodes, 64), None);
        nodes[7000].size = 256;
        index.add(&nodes, 7000);

        // A search that read any other group would take one of these.
        let mut decoys = alloc::vec![Node { size: 4096, ..Node::default() }; 10_000];
        let group = 7000 / GROUP * GROUP..(7000 / GROUP + 1) * GROUP;
        decoys[group.clone()].copy_from_slice(&nodes[group]);
        let mut tree = index.tree_for(256, &decoys, 10_000);
        assert_eq!(
            (tree.find(&decoys, 65), tree.find(&decoys, 64)),
            (None, Some(7000))
        );

        // Once it has gone, its group is read once more and never again.
        decoys[7000].make_spare(0);
        assert_eq!(tree.find(&decoys, 64), None);
        assert_eq!(tree.find(&[], 64), None);
    }

    #[test]
    fn trees_that_nobody_asks_are_dropped() {
        let (mut index, nodes) = (Index::default(), padding_holes(500));
        index.tree_for(256, &nodes, 500);
        (0..500).for_each(|node| index.add(&nodes, node));
        assert_eq!(index.trees, 1);
        index.add(&nodes, 0);
        assert_eq!(index.trees, 0);
    }

    #[test]
    fn a_table_that_outgrows_the_trees_gets_new_ones() {
        let (mut index, mut nodes) = (Index::default(), padding_holes(GROUP as u64));
        assert_eq!(index.tree_for(1, &nodes, GROUP).largest(&nodes), 192);
        nodes.push(Node {
            size: 200,
            ..Node::default()
        });
        index.add(&nodes, GROUP as u32);
        assert_eq!(index.tree_for(1, &nodes, 2 * GROUP).largest(&nodes), 200);
    }

    #[test]
    fn what_is_reserved_is_enough_for_any_number_of_alignments() {
        let (mut index, nodes) = (Index::default(), padding_holes(1000));
        index.reserve(1000);
        let capacity = index.bounds.capacity();
        for align in 1..50 {
            index.tree_for(align, &nodes, 1000);
            assert_eq!(index.bounds.capacity(), capacity);
        }
    }
}
