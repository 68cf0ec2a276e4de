//! The backtraces, kept as the tree that their shared outer places make.

use serde::Deserialize;

/// An index into [`Paths::nodes`].
pub type NodeId = u32;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<Box<[u32]>>")]
pub struct Paths {
    /// The root comes first, and every node after its parent.
    pub nodes: Vec<Node>,
    /// The innermost node of each path.
    pub ends: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub parent: NodeId,
    pub place: u32,
}

impl Paths {
    /// The path with no places. Its node's own fields mean nothing.
    pub const ROOT: NodeId = 0;

    /// The places of the path that ends at `node`, from the innermost out.
    pub fn places(&self, mut node: NodeId) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let Node { parent, place } = self.nodes[node as usize];
            (std::mem::replace(&mut node, parent) != Self::ROOT).then_some(place)
        })
    }

    /// A value for every node, each made from that of its parent.
    pub fn fold<T>(&self, root: T, mut extend: impl FnMut(&T, NodeId, u32) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.nodes.len());
        values.push(root);
        for (id, node) in (0..).zip(&self.nodes).skip(1) {
            values.push(extend(&values[node.parent as usize], id, node.place));
        }
        values
    }
}

impl TryFrom<Vec<Box<[u32]>>> for Paths {
    type Error = String;

    fn try_from(paths: Vec<Box<[u32]>>) -> Result<Self, String> {
        let (parent, place) = (Self::ROOT, 0);
        let mut nodes = vec![Node { parent, place }];
        let mut ends = Vec::with_capacity(paths.len());
        let mut last_path: Vec<NodeId> = Vec::new();
        let end_of = |path: &[NodeId]| path.last().copied().unwrap_or(Self::ROOT);
        for (index, path) in paths.into_iter().enumerate() {
            let (&shared, places) = (path.split_first())
                .ok_or_else(|| format!("path {index} does not say how many places it shares"))?;
            if shared as usize > last_path.len() {
                return Err(format!(
                    "path {index} shares more places than the one before it has"
                ));
            }
            last_path.truncate(shared as usize);
            for &place in places {
                let id = NodeId::try_from(nodes.len()).map_err(|_| "the paths are too long")?;
                let parent = end_of(&last_path);
                nodes.push(Node { parent, place });
                last_path.push(id);
            }
            ends.push(end_of(&last_path));
        }
        Ok(Self { nodes, ends })
    }
}
