//! Finds the site of every backtrace, in one pass over their tree.

use foldhash::HashMap;
use wildmatch::WildMatchPattern;

use super::frame::{Address, Frame, file_name};
use crate::capture::holders::{Holders, NodeId, Owner, Paths, Place, Role};

/// An index into the distinct frames.
pub type FrameId = u32;

/// That of [`Frame::UNKNOWN`].
const UNKNOWN: FrameId = 0;

/// Packages that nearly every allocation in Rust passes through.
const PLUMBING: [&str; 4] = ["alloc", "core", "memplan", "memplan_engine"];

/// `*` stands for any text, and `?` for itself.
type Pattern = WildMatchPattern<'*', '\0'>;

pub struct Backtraces<'a> {
    pub holders: &'a Holders,
    frames: Vec<Frame<'a>>,
    /// Of each frame.
    ranks: Vec<Rank>,
    /// The frames of every place in turn, each place's from the outermost in.
    inlined: Vec<FrameId>,
    /// Where each place starts in `inlined`, and where the last one ends.
    starts: Vec<u32>,
    /// Of each node.
    blames: Vec<Blame>,
}

/// How good a site a frame makes, from the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    NoCode,
    Skipped,
    Plumbing,
    System,
    /// Also the user's own code, if it is skipped.
    Wrapper,
    Dependency,
    User,
}

/// Who answers for the blocks of one backtrace.
#[derive(Clone, Copy)]
pub struct Blame {
    pub site: FrameId,
    /// The node that has the site, and how many of that node's frames lie outside it.
    node: NodeId,
    outer_frames: u32,
    /// The first frame of a dependency inside the site.
    through: FrameId,
    /// The innermost frame of the user's or of a dependency.
    innermost: FrameId,
    pub is_cut: bool,
}

impl<'a> Backtraces<'a> {
    /// A frame is never a site, while there is a better one, if any of `skip` occurs in it.
    pub fn new(holders: &'a Holders, skip: &[String]) -> Self {
        let mut frames = vec![Frame::UNKNOWN];
        let mut ids = HashMap::from_iter([(Frame::UNKNOWN, UNKNOWN)]);
        let (mut inlined, mut starts) = (Vec::new(), vec![0]);
        for place in &holders.places {
            for frame in frames_of(place, holders) {
                inlined.push(*ids.entry(frame).or_insert_with(|| {
                    frames.push(frame);
                    (frames.len() - 1) as FrameId
                }));
            }
            starts.push(inlined.len() as u32);
        }
        let skip: Vec<_> = (skip.iter())
            .map(|text| Pattern::new(&format!("*{text}*")))
            .collect();
        let mut backtraces = Self {
            holders,
            ranks: frames.iter().map(|frame| rank(frame, &skip)).collect(),
            frames,
            inlined,
            starts,
            blames: Vec::new(),
        };
        let nobody = Blame {
            site: UNKNOWN,
            node: Paths::ROOT,
            outer_frames: 0,
            through: UNKNOWN,
            innermost: UNKNOWN,
            is_cut: false,
        };
        backtraces.blames = holders.paths.fold(nobody, |&outer, node, place| {
            backtraces.extend(outer, node, backtraces.at_place(place))
        });
        backtraces
    }

    /// Every distinct frame, by its [`FrameId`].
    pub fn frames(&self) -> &[Frame<'a>] {
        &self.frames
    }

    pub fn frame(&self, id: FrameId) -> Frame<'a> {
        self.frames[id as usize]
    }

    /// The frames of a place, from the outermost in. There is at least one.
    pub fn at_place(&self, place: u32) -> &[FrameId] {
        let [start, end] = [place, place + 1].map(|it| self.starts[it as usize] as usize);
        &self.inlined[start..end]
    }

    /// The innermost node of an owner's backtrace.
    pub fn node(&self, owner: &Owner) -> NodeId {
        self.holders.paths.ends[owner.path as usize]
    }

    pub fn blame(&self, owner: &Owner) -> Blame {
        self.blames[self.node(owner) as usize]
    }

    /// The dependency that the site called, if the allocation was made inside one.
    pub fn through(&self, blame: Blame) -> Option<&'a str> {
        let package = self.frame(blame.through).package;
        package.filter(|_| package != self.frame(blame.site).package)
    }

    /// The crate or library whose code asked for the memory.
    pub fn package(&self, blame: Blame) -> Option<&'a str> {
        match blame.innermost {
            UNKNOWN => self.frame(blame.site).package,
            innermost => self.frame(innermost).package,
        }
    }

    /// The site's callers, nearest first. Each is the site of what lies outside the one before.
    pub fn callers(&self, blame: Blame) -> impl Iterator<Item = FrameId> {
        let least = match self.rank(blame.site) {
            Rank::User | Rank::Dependency => Rank::Dependency,
            _ => Rank::System,
        };
        let outside = |inner: &Blame| {
            let node = self.holders.paths.nodes[inner.node as usize];
            (inner.node != Paths::ROOT).then(|| {
                let frames = &self.at_place(node.place)[..inner.outer_frames as usize];
                self.extend(self.blames[node.parent as usize], inner.node, frames)
            })
        };
        // Outside the dependency that called the user back, there is only its scheduler.
        let next = move |caller: &Blame| {
            let is_callback =
                self.rank(blame.site) == Rank::User && self.rank(caller.site) == Rank::Dependency;
            outside(caller).filter(|_| !is_callback)
        };
        (std::iter::successors(outside(&blame), next).map(|it| it.site))
            .take_while(move |&frame| self.rank(frame) >= least)
    }

    pub fn rank(&self, frame: FrameId) -> Rank {
        self.ranks[frame as usize]
    }

    /// The blame for a backtrace that goes on, inwards, through `frames` of `node`.
    fn extend(&self, mut blame: Blame, node: NodeId, frames: &[FrameId]) -> Blame {
        for (outer_frames, &frame) in (0..).zip(frames) {
            let (rank, best) = (self.rank(frame), self.rank(blame.site));
            // Of equals the innermost says most, but wrappers only say less and less.
            if rank > best || (rank == best && rank != Rank::Wrapper) {
                (blame.site, blame.node, blame.outer_frames) = (frame, node, outer_frames);
                blame.through = UNKNOWN;
            } else if rank == Rank::Dependency && blame.through == UNKNOWN {
                blame.through = frame;
            }
            match rank {
                Rank::User | Rank::Dependency => blame.innermost = frame,
                Rank::NoCode => blame.is_cut |= self.frame(frame).mark == Some("cut"),
                _ => {}
            }
        }
        blame
    }
}

/// From the outermost in. A place that has no frames is given one.
fn frames_of<'a>(place: &'a Place, holders: &'a Holders) -> impl Iterator<Item = Frame<'a>> {
    let module = place.module.map(|index| &holders.modules[index]);
    let package = module.and_then(|it| it.package.as_deref());
    let address = place.offset.map(|offset| Address {
        module: module.map(|it| file_name(&it.path)),
        offset,
    });
    let named = place.frames.iter().rev().map(move |stored| Frame {
        function: holders.name(stored.function),
        file: holders.name(stored.file),
        line: stored.line.filter(|&line| line > 0),
        package: holders.name(stored.package).or(package),
        role: stored.role,
        address: address.filter(|_| stored.function.or(stored.file).is_none()),
        mark: None,
    });
    named.chain(place.frames.is_empty().then(|| Frame {
        package,
        role: module.map_or(Role::System, |it| it.role),
        address,
        mark: place.mark.as_deref(),
        ..Frame::UNKNOWN
    }))
}

fn rank(frame: &Frame<'_>, skip: &[Pattern]) -> Rank {
    if frame.mark.is_some() || *frame == Frame::UNKNOWN {
        return Rank::NoCode;
    }
    let is_skipped = !skip.is_empty() && {
        let line = (frame.file.zip(frame.line)).map(|(file, line)| format!("{file}:{line}"));
        let address = frame.address.map(|it| it.to_string());
        let file = line.as_deref().or(frame.file);
        let texts = [frame.function, file, frame.package, address.as_deref()];
        (texts.into_iter().flatten()).any(|text| skip.iter().any(|it| it.matches(text)))
    };
    match (frame.role, is_skipped) {
        (Role::User, false) => Rank::User,
        (Role::Dependency, false) => Rank::Dependency,
        (Role::User, true) | (Role::Wrapper, _) => Rank::Wrapper,
        (Role::Dependency | Role::System, true) => Rank::Skipped,
        _ if frame.package.is_some_and(|it| PLUMBING.contains(&it)) => Rank::Plumbing,
        _ => Rank::System,
    }
}
