//! Follows backtraces from one build to the next, although their lines and addresses move.

use std::cmp::Reverse;
use std::fmt;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde::Serialize;

use super::{Pairing, Run, Status, growth};
use crate::capture::holders::{Census, Owner, Role};
use crate::holders::{Backtraces, Frame, Scope, chain};
use crate::text::{change, number, plain, write_columns, write_rest};

const CALLERS: usize = 8;

/// The backtraces of one capture, with what is needed to find them in another.
pub struct Build<'a> {
    pub backtraces: Backtraces<'a>,
    /// Of each node.
    prints: Vec<Fingerprint>,
}

/// The standard library's frames are left out, since what is inlined there changes freely.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Fingerprint {
    /// A hash of its functions and files, which an edit elsewhere leaves alone.
    shape: u64,
    /// Puts backtraces of one shape in an order that shifting their lines keeps.
    line_sum: u64,
    /// A hash of its lines.
    lines: u64,
}

/// All the owners of one backtrace.
struct Holding<'a> {
    print: Fingerprint,
    /// Any one of them.
    owner: &'a Owner,
    index: u32,
    site: &'a Frame<'a>,
    at_peak: u64,
    at_end: u64,
    allocations: u64,
}

/// The backtraces of one region or tag that hold more than they did.
#[derive(Serialize)]
pub struct GrownBacktraces<'a> {
    pub region: &'a str,
    pub kind: &'a str,
    pub estimated: bool,
    /// The one that grew most first.
    pub grown: Vec<Grown<'a>>,
}

#[derive(Serialize)]
pub struct Grown<'a> {
    /// Any one of its owners in the new capture.
    #[serde(skip)]
    pub owner: u32,
    pub site: Frame<'a>,
    /// Its line in the old capture, if that was another.
    old_line: Option<u32>,
    /// Nearest first.
    callers: Vec<Frame<'a>>,
    through: Option<&'a str>,
    status: Status,
    pub old_at_peak: u64,
    pub new_at_peak: u64,
    pub old_at_end: u64,
    pub new_at_end: u64,
}

impl<'a> Build<'a> {
    pub fn new(backtraces: Backtraces<'a>) -> Self {
        let frames: Vec<_> = (backtraces.frames().iter())
            .map(|it| (it.role != Role::System || it.mark.is_some()).then(|| Fingerprint::of(it)))
            .collect();
        let holders = backtraces.holders;
        let prints = holders
            .paths
            .fold(Fingerprint::default(), |&outer, _, place| {
                let inner = backtraces.at_place(place).iter();
                (inner.filter_map(|&frame| frames[frame as usize])).fold(outer, Fingerprint::then)
            });
        Self { backtraces, prints }
    }

    /// The site of the backtrace that added the most allocations, given each build's scope.
    pub fn busiest(&self, scope: Scope<'a>, old: (&Self, Scope<'a>)) -> Option<Frame<'a>> {
        let (before, after) = (old.0.holdings(old.1), self.holdings(scope));
        let added = pair(&before, &after).finish().filter_map(|(old, new)| {
            let added = (new?.allocations).checked_sub(old.map_or(0, |it| it.allocations));
            Some((added.filter(|&it| it > 0)?, new?.owner))
        });
        let (_, owner) = added.max_by_key(|(added, _)| *added)?;
        Some(self.backtraces.frame(self.backtraces.blame(owner).site))
    }

    fn holdings(&self, scope: Scope<'a>) -> Vec<Holding<'_>> {
        let bytes = |census: &Census, owner| census.of(owner).0;
        let peak = scope.own_peak().unwrap_or(&scope.region.peak);
        let mut holdings: HashMap<_, Holding<'_>> = HashMap::default();
        let owners = (0..).zip(scope.region.owners.iter());
        for (index, owner) in owners.filter(|(_, it)| scope.includes(it)) {
            let site = &self.backtraces.frames()[self.backtraces.blame(owner).site as usize];
            let mut print = self.prints[self.backtraces.node(owner) as usize];
            if site.role == Role::System {
                print = print.then(Fingerprint::of(site));
            }
            let holding = holdings.entry(print).or_insert(Holding {
                print,
                owner,
                index,
                site,
                at_peak: 0,
                at_end: 0,
                allocations: 0,
            });
            holding.at_peak += bytes(peak, index);
            holding.at_end += bytes(&scope.region.end, index);
            holding.allocations += owner.allocations;
        }
        let mut holdings: Vec<_> = holdings.into_values().collect();
        holdings.sort_unstable_by_key(|it| it.print);
        holdings
    }

    fn grown(&self, old: Option<&Holding<'_>>, new: &Holding<'_>) -> Option<Grown<'a>> {
        let [old_at_peak, old_at_end] = old.map_or([0, 0], |it| [it.at_peak, it.at_end]);
        let backtraces = &self.backtraces;
        let blame = backtraces.blame(new.owner);
        (new.at_peak > old_at_peak || new.at_end > old_at_end).then(|| Grown {
            owner: new.index,
            site: backtraces.frame(blame.site),
            old_line: (old.and_then(|it| it.site.line)).filter(|&it| Some(it) != new.site.line),
            callers: (backtraces.callers(blame).take(CALLERS))
                .map(|it| backtraces.frame(it))
                .collect(),
            through: backtraces.through(blame),
            status: if old.is_some() {
                Status::Grew
            } else {
                Status::New
            },
            old_at_peak,
            new_at_peak: new.at_peak,
            old_at_end,
            new_at_end: new.at_end,
        })
    }
}

impl<'a> GrownBacktraces<'a> {
    /// `scope` is one of `new`'s. If `old` lacks it, all its backtraces are new. `None` if none
    /// grew, or either run has no backtraces.
    pub fn of(old: &Run<'a>, new: &Run<'a>, scope: Scope<'a>) -> Option<Self> {
        old.capture.backtraces().and(new.capture.backtraces())?;
        let old_scope = old.scope(scope.id());
        let (old, new) = (old.build.as_ref()?, new.build.as_ref()?);
        let before = old_scope.map_or(Vec::new(), |it| old.holdings(it));
        let after = new.holdings(scope);
        let mut grown: Vec<_> = (pair(&before, &after).finish())
            .filter_map(|(before, after)| new.grown(before, after?))
            .collect();
        grown.sort_by_key(|it| {
            let at_peak = growth([it.old_at_peak, it.new_at_peak]);
            let at_end = growth([it.old_at_end, it.new_at_end]);
            Reverse((at_peak.max(at_end), at_peak + at_end))
        });
        (!grown.is_empty()).then(|| Self {
            region: scope.id().0,
            kind: scope.id().1,
            estimated: scope.region.estimated || old_scope.is_some_and(|it| it.region.estimated),
            grown,
        })
    }

    pub fn heading(&self) -> &'static str {
        if self.estimated {
            "backtrace (estimates)"
        } else {
            "backtrace"
        }
    }

    /// Writes the first `shown` as an indented table.
    pub fn write(&self, f: &mut fmt::Formatter<'_>, shown: usize) -> fmt::Result {
        let rows = self.grown.iter().take(shown).flat_map(|it| {
            let below =
                (it.route()).map(|it| ["", "", "", "", &format!("  {it}")].map(str::to_owned));
            [it.cells()].into_iter().chain(below)
        });
        let headings = [">at peak", ">change", ">at end", ">change", self.heading()];
        write_columns(f, "  ", headings, rows)?;
        write_rest(f, "  ", self.grown.len() as u64, shown)
    }
}

impl Grown<'_> {
    /// What it held at the peak and at the end, each with its change, and then its name.
    pub fn cells(&self) -> [String; 5] {
        [
            number(self.new_at_peak),
            change(self.old_at_peak, self.new_at_peak),
            number(self.new_at_end),
            change(self.old_at_end, self.new_at_end),
            self.label(),
        ]
    }

    pub fn route(&self) -> Option<String> {
        (!self.callers.is_empty()).then(|| format!("from {}", chain(&self.callers)))
    }

    fn label(&self) -> String {
        let mut label = self.site.location();
        match self.old_line {
            _ if self.status == Status::New => label += " (new)",
            Some(line) => label += &format!(" (was line {line})"),
            None => {}
        }
        label.extend(self.site.function_at_location().map(|it| format!("  {it}")));
        label.extend(self.through.map(|it| format!(", in {}", plain(it))));
        label
    }
}

/// Both lists are sorted by fingerprint.
fn pair<'h, 'a>(old: &'h [Holding<'a>], new: &'h [Holding<'a>]) -> Pairing<'h, Holding<'a>> {
    let same_shape = |a: &Holding<'_>, b: &Holding<'_>| a.print.shape == b.print.shape;
    let mut old_shapes: HashMap<_, _> = (old.chunk_by(same_shape))
        .map(|alike| (alike[0].print.shape, alike))
        .collect();
    let figures = |it: &Holding<'_>| [it.at_peak, it.at_end, it.allocations];
    let mut all = Pairing::new(Vec::new(), Vec::new());
    for new in new.chunk_by(same_shape) {
        let old = old_shapes.remove(&new[0].print.shape).unwrap_or_default();
        let mut alike = Pairing::new(old.iter().collect(), new.iter().collect());
        alike.pair_moved(|it| it.print.lines, figures);
        all.append(alike);
    }
    let gone = old
        .iter()
        .filter(|it| old_shapes.contains_key(&it.print.shape));
    all.old.extend(gone);
    // A caller was renamed, added or removed, and the site holds what it did.
    all.pair_by(|it| (Fingerprint::of(it.site).shape, it.at_peak, it.at_end));
    all
}

impl Fingerprint {
    fn of(frame: &Frame<'_>) -> Self {
        let module = frame.address.map(|it| it.module);
        let line = (frame.line.map(u64::from)).or(frame.address.map(|it| it.offset));
        Self {
            shape: hash((frame.function, frame.file_name(), module, frame.mark)),
            line_sum: line.unwrap_or(0),
            lines: hash(line),
        }
    }

    fn then(self, inner: Self) -> Self {
        Self {
            shape: hash((self.shape, inner.shape)),
            line_sum: self.line_sum.wrapping_add(inner.line_sum),
            lines: hash((self.lines, inner.lines)),
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}
