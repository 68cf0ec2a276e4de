//! Numbers sequences of keys, so that those which start alike share their nodes.

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicUsize, advance};

/// An index into the nodes. A node's is higher than its parent's.
pub type NodeId = u32;

/// The empty sequence.
pub const ROOT: NodeId = 0;

/// An odd multiplier, so that two keys never have the same product.
const SCATTER: u32 = 0x9E37_79B9;

/// The children of a node are a binary tree of their own, which the bits of a key's hash lead through.
#[repr(C)]
pub(super) struct Node {
    key: AtomicU32,
    parent: AtomicU32,
    /// The first child, or for a leaf whatever the user keeps there.
    pub(super) below: AtomicU32,
    beside: [AtomicU32; 2],
}

/// Any bits are valid, and zeroes are an empty tree. Nodes are never removed.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub(super) nodes: &'a [Node],
    /// How many there are besides the root.
    pub(super) count: &'a AtomicUsize,
}

impl Tree<'_> {
    /// The child of `parent` that has `key`. If there is none it is added, if `may_add` agrees.
    pub(super) fn child(
        self,
        parent: NodeId,
        key: u32,
        mut may_add: impl FnMut() -> bool,
    ) -> Option<NodeId> {
        let mut link = &self.nodes.get(parent as usize)?.below;
        let (mut route, mut new) = (key.wrapping_mul(SCATTER), None);
        for _ in 0..=u32::BITS {
            let mut id = link.load(Acquire);
            if id == ROOT {
                new = new.or_else(|| may_add().then(|| self.add(parent, key))?);
                match link.compare_exchange(ROOT, new?, Release, Acquire) {
                    Ok(_) => return new,
                    Err(winner) => id = winner,
                }
            }
            let node = self.nodes.get(id as usize)?;
            if node.key.load(Relaxed) == key {
                return Some(id);
            }
            link = &node.beside[(route >> 31) as usize];
            route <<= 1;
        }
        None
    }

    fn add(self, parent: NodeId, key: u32) -> Option<NodeId> {
        let next = |count: usize| count.checked_add(1).filter(|&id| id < self.nodes.len());
        let (_, id) = advance(self.count, next)?;
        self.nodes[id].key.store(key, Relaxed);
        self.nodes[id].parent.store(parent, Relaxed);
        Some(id as NodeId)
    }

    /// The parent and the key of a node. `None` for the root, and for one that is damaged.
    pub(super) fn link(self, id: NodeId) -> Option<(NodeId, u32)> {
        let node = self.nodes.get(id as usize)?;
        let parent = node.parent.load(Relaxed);
        (parent < id).then(|| (parent, node.key.load(Relaxed)))
    }
}
