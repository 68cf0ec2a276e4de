//! How often a region or tag allocates, in figures that another run's can be set against.

use foldhash::HashMap;
use serde::Serialize;

use super::Run;
use crate::capture::holders::Holders;
use crate::capture::{Capture, Region};
use crate::holders::{Frame, Scope};
use crate::text::round_rate;

/// A way to count. Figures compare only if they were counted in the same way.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counted {
    /// A tag's mean for a frame, without its busiest, which is usually start-up.
    ByTag,
    /// The mean for a frame, without each backtrace's busiest.
    ByOwners,
    /// A tag's last frame, for a capture that lacks its total.
    InLastFrame,
    /// The mean for a frame, with start-up.
    BySites,
    /// For a run without frames. A rate by the clock would measure the machine.
    InAll,
}

#[derive(Default)]
pub(super) struct OfOwners {
    all: u64,
    in_busiest_frames: u64,
}

/// A region or tag that allocates more or less often than it did.
#[derive(Serialize)]
pub struct AllocationChange<'a> {
    pub region: &'a str,
    pub kind: &'a str,
    /// `a frame` or `in all`.
    pub span: &'static str,
    pub old: f64,
    pub new: f64,
    /// The site that added the most, if they rose and it is known.
    pub site: Option<Frame<'a>>,
}

impl Counted {
    pub fn span(self) -> &'static str {
        if self == Self::InAll {
            "in all"
        } else {
            "a frame"
        }
    }
}

impl Capture {
    /// Whether its frames are the program's own, and enough to tell start-up from the rest.
    pub fn has_frames(&self) -> bool {
        self.process.is_none() && self.frames > 1
    }
}

/// The counts of each region and tag, by name and kind. Those from samples are too rough to use.
pub(super) fn of_owners(holders: &Holders) -> HashMap<(&str, &str), OfOwners> {
    let global = Scope::global(holders).map(|it| it.id());
    let mut counts = HashMap::<_, OfOwners>::default();
    for scope in Scope::regions(holders).filter(|it| !it.region.estimated) {
        // Each moment gives a backtrace a new owner, and only one frame of them all is left out.
        let mut backtraces = HashMap::<_, OfOwners>::default();
        for owner in scope.region.owners.iter() {
            let sum = backtraces.entry((owner.path, owner.tag)).or_default();
            sum.all += owner.allocations;
            sum.in_busiest_frames = sum.in_busiest_frames.max(owner.most_in_a_frame);
        }
        counts.entry(scope.id()).or_default();
        for ((_, tag), own) in backtraces {
            let tag = holders.name(tag).filter(|_| Some(scope.id()) == global);
            for id in [scope.id()].into_iter().chain(tag.map(|it| (it, "tag"))) {
                let sum = counts.entry(id).or_default();
                sum.all = sum.all.saturating_add(own.all);
                sum.in_busiest_frames =
                    (sum.in_busiest_frames).saturating_add(own.in_busiest_frames.min(own.all));
            }
        }
    }
    counts
}

pub(super) fn counts(
    capture: &Capture,
    row: Option<&Region>,
    owners: Option<&OfOwners>,
) -> Vec<(Counted, f64)> {
    let sites = row.and_then(|it| it.sites.as_ref());
    let of_sites = sites.map(|all| all.iter().fold(0.0, |sum, it| sum + it.allocations as f64));
    if !capture.has_frames() {
        let all = owners.map(|it| it.all as f64).or(of_sites);
        return Vec::from_iter(all.map(|it| (Counted::InAll, it)));
    }
    let frames = capture.frames as f64;
    let mean = |all: u64, busiest| all.saturating_sub(busiest) as f64 / (frames - 1.0);
    let tag = row.and_then(|it| it.frame_allocations);
    let ways = [
        (
            Counted::ByTag,
            tag.and_then(|it| Some(mean(it.total?, it.most))),
        ),
        (
            Counted::ByOwners,
            owners.map(|it| mean(it.all, it.in_busiest_frames)),
        ),
        (Counted::InLastFrame, tag.map(|it| it.last as f64)),
        (Counted::BySites, of_sites.map(|all| all / frames)),
    ];
    (ways.into_iter())
        .filter_map(|(way, figure)| Some((way, figure?)))
        .collect()
}

impl<'a> AllocationChange<'a> {
    /// The one that rose most first.
    pub fn all(old: &Run<'a>, new: &Run<'a>) -> Vec<Self> {
        let changes = new.subjects.iter().filter_map(|subject| {
            let before = old.find(subject)?;
            let (way, figures) = (subject.allocations.iter())
                .find_map(|&(way, now)| Some((way, [before.allocations_by(way)?, now])))?;
            let [then, now] = figures.map(round_rate);
            (then != now).then(|| Self {
                region: subject.name,
                kind: subject.kind,
                span: way.span(),
                old: then,
                new: now,
                site: (now > then).then(|| new.busiest(subject, old)).flatten(),
            })
        });
        let mut changes: Vec<_> = changes.collect();
        changes.sort_by(|a, b| (b.new - b.old).total_cmp(&(a.new - a.old)));
        changes
    }
}
