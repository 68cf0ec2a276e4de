//! A region's owners, each with its blame, and every census of them.

use serde::Serialize;

use super::BLANKS;
use super::changes::Grown;
use super::findings::Findings;
use super::frames::Names;
use super::trees::Trees;
use crate::capture::holders::Held;
use crate::holders::wording::{self, Clock};
use crate::holders::{Backtraces, Instant, Scope, Selection};

#[derive(Serialize)]
pub struct Region<'a> {
    name: &'a str,
    kind: &'a str,
    global: bool,
    estimated: bool,
    owners: Owners,
    censuses: Vec<Census>,
    /// Only the global region has any.
    tags: Vec<Tag<'a>>,
    history: Option<History<'a>>,
    findings: Option<Findings>,
    /// Since an older capture.
    grown: Option<Vec<Grown>>,
}

/// A column for each thing that is known of an owner.
#[derive(Default, Serialize)]
struct Owners {
    site: Vec<u32>,
    package: Vec<u32>,
    through: Vec<u32>,
    tag: Vec<u32>,
    stretch: Vec<u32>,
    /// 1 if its backtrace lacks the outer frames.
    cut: Vec<u8>,
    /// Its nodes in the two trees, or 0 if the page can never show it.
    whole: Vec<u32>,
    folded: Vec<u32>,
}

#[derive(Serialize)]
struct Census {
    kind: &'static str,
    /// A moment's.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// With a blank for the name of the region or tag.
    title: String,
    frame: u64,
    total: u64,
    held: Vec<u64>,
}

#[derive(Serialize)]
struct Tag<'a> {
    name: &'a str,
    peak: Census,
}

#[derive(Serialize)]
struct History<'a> {
    clock: &'a str,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
struct Sample {
    at: u64,
    total: u64,
    held: Vec<u64>,
}

impl<'a> Region<'a> {
    pub fn of(
        scope: Scope<'a>,
        backtraces: &Backtraces<'a>,
        trees: &mut Trees<'_, 'a>,
        names: &mut Names<'a>,
        findings: Option<Findings>,
        grown: Option<Vec<Grown>>,
        clock: Clock,
    ) -> Self {
        let (holders, region) = (backtraces.holders, scope.region);
        let mut is_counted = vec![false; region.owners.len()];
        (grown.iter().flatten()).for_each(|&[owner, ..]| is_counted[owner as usize] = true);
        let mut describe = |selection: Selection<'_>| {
            (selection.held.iter()).for_each(|it| is_counted[it.owner as usize] = true);
            Census::of(&selection, backtraces, clock)
        };
        let reachable = (region.lost.as_ref()).map(|lost| Selection::reachable(scope, lost));
        let censuses = (Selection::every(scope, holders).chain(reachable))
            .map(&mut describe)
            .collect();
        let tags = (region
            .global
            .then(|| Scope::all(holders))
            .into_iter()
            .flatten())
        .filter(|it| std::ptr::eq(it.region, region))
        .filter_map(|it| {
            let census = it.own_peak().unwrap_or(&region.peak);
            Some(Tag {
                name: it.tag?,
                peak: describe(Selection::new(it, Instant::Peak, "peak", census)),
            })
        })
        .collect();

        let mut owners = Owners::default();
        for (owner, is_counted) in region.owners.iter().zip(is_counted) {
            let blame = backtraces.blame(owner);
            let [whole, folded] = if is_counted { trees.add(owner) } else { [0, 0] };
            owners.site.push(blame.site);
            owners.package.push(names.number(backtraces.package(blame)));
            owners.through.push(names.number(backtraces.through(blame)));
            owners.tag.push(names.number(holders.name(owner.tag)));
            owners.stretch.push(owner.moments_before);
            owners.cut.push(blame.is_cut.into());
            owners.whole.push(whole);
            owners.folded.push(folded);
        }
        let history = region.history.as_ref().map(|history| History {
            clock: &history.clock,
            samples: (history.samples.iter())
                .map(|it| Sample {
                    at: it.frame,
                    total: it.total,
                    held: flat(&it.held),
                })
                .collect(),
        });
        Self {
            name: &region.name,
            kind: &region.kind,
            global: region.global,
            estimated: region.estimated,
            owners,
            censuses,
            tags,
            history,
            findings,
            grown,
        }
    }
}

impl Census {
    fn of(selection: &Selection<'_>, backtraces: &Backtraces<'_>, clock: Clock) -> Self {
        let (kind, moment) = match selection.instant {
            Instant::Peak => ("peak", None),
            Instant::End => ("end", None),
            Instant::Fault => ("fault", None),
            Instant::Lost => ("lost", None),
            Instant::Reachable => ("reachable", None),
            Instant::Moment(index) => ("moment", Some(&backtraces.holders.moments[index])),
        };
        Self {
            kind,
            name: moment.map(|it| it.name.clone()),
            title: wording::subject(selection, BLANKS[0], clock),
            frame: selection.frame,
            total: selection.total,
            held: flat(&selection.held),
        }
    }
}

/// As a capture has it: for each owner, the step from the one before, its bytes and its blocks.
fn flat(held: &[Held]) -> Vec<u64> {
    let mut before = 0;
    let mut step = |owner| u64::from(owner - std::mem::replace(&mut before, owner));
    (held
        .iter()
        .flat_map(|it| [step(it.owner), it.bytes, it.blocks]))
    .collect()
}
