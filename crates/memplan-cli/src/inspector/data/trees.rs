//! The backtraces as two trees of frames: one whole, and one with all but the user's code folded away.

use foldhash::HashMap;
use serde::Serialize;

use crate::capture::holders::{Owner, Paths, Role};
use crate::holders::{Backtraces, Frame, FrameId, Rank};

/// A node of a [`Tree`]. The root is 0, and has no frame.
type Branch = u32;

/// Every node comes after its parent, and no two children of one have the same frame.
#[derive(Serialize)]
pub struct Tree {
    /// How far before each node its parent is. That is mostly 1, which keeps the page small.
    steps: Vec<u32>,
    frames: Vec<FrameId>,
    #[serde(skip)]
    children: HashMap<(Branch, FrameId), Branch>,
}

/// Grows both trees, by only the backtraces that it is asked for.
pub struct Trees<'b, 'a> {
    backtraces: &'b Backtraces<'a>,
    whole: Tree,
    folded: Tree,
    /// Where each node of the capture's paths is in the two trees, once it has been added.
    branches: Vec<Option<[Branch; 2]>>,
    /// The capture's frames, and then one for each dependency, which stands for all of its own.
    frames: Vec<Frame<'a>>,
    dependencies: HashMap<&'a str, FrameId>,
}

impl Tree {
    fn new() -> Self {
        Self {
            steps: vec![0],
            frames: vec![0],
            children: HashMap::default(),
        }
    }

    fn child(&mut self, parent: Branch, frame: FrameId) -> Branch {
        *self.children.entry((parent, frame)).or_insert_with(|| {
            let child = self.frames.len() as Branch;
            self.steps.push(child - parent);
            self.frames.push(frame);
            child
        })
    }
}

impl<'b, 'a> Trees<'b, 'a> {
    pub fn new(backtraces: &'b Backtraces<'a>) -> Self {
        let mut branches = vec![None; backtraces.holders.paths.nodes.len()];
        branches[Paths::ROOT as usize] = Some([0, 0]);
        Self {
            backtraces,
            whole: Tree::new(),
            folded: Tree::new(),
            branches,
            frames: backtraces.frames().to_vec(),
            dependencies: HashMap::default(),
        }
    }

    /// Where an owner's backtrace ends, in the whole tree and in the folded one.
    pub fn add(&mut self, owner: &Owner) -> [Branch; 2] {
        let backtraces = self.backtraces;
        let nodes = &backtraces.holders.paths.nodes;
        let (mut node, mut missing) = (backtraces.node(owner) as usize, Vec::new());
        let [mut whole, mut folded] = loop {
            match self.branches[node] {
                Some(known) => break known,
                None => missing.push(node),
            }
            node = nodes[node].parent as usize;
        };
        for node in missing.into_iter().rev() {
            for &frame in backtraces.at_place(nodes[node].place) {
                whole = self.whole.child(whole, frame);
                folded = self.fold(folded, frame);
            }
            self.branches[node] = Some([whole, folded]);
        }
        // A site is always shown, whoever's code it is.
        let site = backtraces.blame(owner).site;
        let is_last = folded != 0 && self.folded.frames[folded as usize] == site;
        if backtraces.rank(site) != Rank::User && !is_last {
            folded = self.folded.child(folded, site);
        }
        if whole == 0 {
            whole = self.whole.child(whole, site);
        }
        [whole, folded]
    }

    /// The frames that the trees refer to, the whole tree and the folded one.
    pub fn finish(self) -> (Vec<Frame<'a>>, Tree, Tree) {
        (self.frames, self.whole, self.folded)
    }

    fn fold(&mut self, outer: Branch, frame: FrameId) -> Branch {
        let package = self.frames[frame as usize].package;
        match (self.backtraces.rank(frame), package) {
            (Rank::User | Rank::NoCode, _) | (Rank::Dependency, None) => {
                self.folded.child(outer, frame)
            }
            (Rank::Dependency, Some(package)) => {
                let dependency = self.dependency(package);
                if self.folded.frames[outer as usize] == dependency {
                    outer
                } else {
                    self.folded.child(outer, dependency)
                }
            }
            _ => outer,
        }
    }

    fn dependency(&mut self, package: &'a str) -> FrameId {
        *self.dependencies.entry(package).or_insert_with(|| {
            self.frames.push(Frame {
                function: Some(package),
                package: Some(package),
                role: Role::Dependency,
                ..Frame::UNKNOWN
            });
            (self.frames.len() - 1) as FrameId
        })
    }
}
