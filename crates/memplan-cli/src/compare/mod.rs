//! What changed between two captures.

mod allocations;
mod backtraces;
mod pairing;
mod run;
mod sites;

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;

pub use self::allocations::{AllocationChange, Counted};
use self::backtraces::Build;
pub use self::backtraces::GrownBacktraces;
use self::pairing::Pairing;
pub use self::run::{Run, Subject};
pub use self::sites::{SiteChange, write_site_changes};
use crate::capture::holders::Holders;
use crate::capture::{Capture, Region};
use crate::holders::{Naming, checked_build, how_to_record};

/// One region in two captures. It is missing from at most one.
#[derive(Serialize)]
pub struct RegionChange<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub status: Status,
    pub old: Option<Figures>,
    pub new: Option<Figures>,
    /// Those that changed, the one that grew most first.
    pub sites: Vec<SiteChange<'a>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Figures {
    pub budget: Option<u64>,
    pub peak: u64,
    pub used: u64,
    pub failures: u64,
}

/// What became of a peak.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    New,
    Grew,
    Same,
    Shrank,
    Gone,
}

/// Every region of either capture, the one that grew most first.
pub fn regions<'a>(old: &'a Capture, new: &'a Capture) -> Vec<RegionChange<'a>> {
    let mut pairs = Pairing::new(old.regions.iter().collect(), new.regions.iter().collect());
    pairs.pair_by(Region::id);
    let mut changes: Vec<_> = (pairs.finish())
        .filter_map(|(before, after)| RegionChange::of((old, before), (new, after)))
        .collect();
    changes.sort_by_key(|change| Reverse(change.growth()));
    changes
}

/// Applies `--symbols` to every capture, and says what came of it.
pub fn add_symbols(old: &mut [Capture], new: &mut Capture, naming: &Naming) -> Result<Vec<String>> {
    let sides = old.iter_mut().map(|it| ("old", it)).chain([("new", new)]);
    let mut notes = Vec::new();
    for (side, capture) in sides {
        let note = naming.add_symbols(capture)?;
        notes.extend(note.map(|note| format!("in the {side} capture, {note}")));
    }
    notes.dedup();
    Ok(notes)
}

/// What a reader should know before trusting a comparison of these two.
pub fn caveats(old: &Capture, new: &Capture) -> Vec<String> {
    let mut caveats = Vec::from_iter(attribution_caveat(old, new));
    if old.program != new.program {
        let (old, new) = (&old.program, &new.program);
        caveats.push(format!(
            "the captures are of different programs, `{old}` and `{new}`"
        ));
    }
    // Under `memplan run` they are milliseconds, which nearly always differ a little.
    let (shorter, longer) = (old.frames.min(new.frames), old.frames.max(new.frames));
    if shorter < longer / if new.process.is_some() { 2 } else { 1 } {
        let [old, new] = [old.frames, new.frames].map(crate::text::number);
        caveats.push(format!(
            "the runs differ in length: {old} frames then, {new} now"
        ));
    }
    caveats.extend(moves(old, new));
    if old.was_cut_short() {
        caveats.push("the old run ended early, so its peaks may be low".to_owned());
    }
    caveats
}

/// The regions that have gone from one map to another. Renaming a map moves none.
fn moves(old: &Capture, new: &Capture) -> Vec<String> {
    let homes: HashMap<_, _> = (old.regions.iter())
        .filter_map(|it| Some((it.id(), &old.map_of(it)?.name)))
        .collect();
    let is_in = |capture: &Capture, name| capture.maps().any(|it| &it.name == name);
    let moves = new.regions.iter().filter_map(|region| {
        let (from, to) = (*homes.get(&region.id())?, &new.map_of(region)?.name);
        (from != to && (is_in(new, from) || is_in(old, to)))
            .then(|| format!("`{}` has moved from map `{from}` to `{to}`", region.name))
    });
    moves.collect()
}

/// Why growth may not be put down to the right line.
fn attribution_caveat(old: &Capture, new: &Capture) -> Option<String> {
    let lacking = |side, capture| {
        let remedy = how_to_record(capture);
        format!("backtraces were not recorded in the {side} capture; {remedy}")
    };
    let is_sampled = |it: &Holders| it.regions.iter().any(|region| region.estimated);
    match (old.backtraces(), new.backtraces()) {
        (None, Some(_)) => Some(lacking("old", old)),
        (Some(_), None) => Some(lacking("new", new)),
        (Some(old), Some(new)) => which([old, new].map(is_sampled)).map(|(which, is)| {
            format!("{which} {is} sampled, so a backtrace's change is an estimate, and may be chance")
        }),
        (None, None) => which([!old.checked, !new.checked]).map(|(which, is)| {
            let builds = if is == "is" { "a release build" } else { "release builds" };
            let [record, checked] = [how_to_record, checked_build].map(|advice| advice(new));
            format!("call sites are missing because {which} {is} of {builds}; {record}, or use {checked}")
        }),
    }
}

/// The subject and verb for what is true of the old capture, the new one or both.
fn which(sides: [bool; 2]) -> Option<(&'static str, &'static str)> {
    match sides {
        [false, false] => None,
        [true, false] => Some(("the old capture", "is")),
        [false, true] => Some(("the new capture", "is")),
        [true, true] => Some(("both captures", "are")),
    }
}

impl<'a> RegionChange<'a> {
    /// From a region of each capture. `None` if neither has it.
    pub fn of(
        (old, before): (&Capture, Option<&'a Region>),
        (new, after): (&Capture, Option<&'a Region>),
    ) -> Option<Self> {
        let region = after.or(before)?;
        let sites_are_known = (old.checked || before.is_none()) && (new.checked || after.is_none());
        let [old_sites, new_sites] = [before, after].map(|it| {
            it.filter(|_| sites_are_known)
                .map_or(&[][..], Region::sites)
        });
        Some(Self {
            name: &region.name,
            kind: &region.kind,
            status: Status::of(before.map(|it| it.peak), after.map(|it| it.peak)),
            old: before.map(Figures::of),
            new: after.map(Figures::of),
            sites: sites::changes(old_sites, new_sites, region.frees_one_by_one()),
        })
    }

    pub fn id(&self) -> (&'a str, &'a str) {
        (self.name, self.kind)
    }

    /// Of its peak.
    pub fn growth(&self) -> i128 {
        growth(self.both(|it| it.peak))
    }

    /// One figure, then and now; zero where the region is missing.
    pub fn both(&self, figure: fn(Figures) -> u64) -> [u64; 2] {
        [self.old, self.new].map(|figures| figures.map_or(0, figure))
    }
}

impl Figures {
    fn of(region: &Region) -> Self {
        Self {
            budget: region.budget,
            peak: region.peak,
            used: region.used,
            failures: region.failures,
        }
    }
}

impl Status {
    fn of(old: Option<u64>, new: Option<u64>) -> Self {
        match (old, new) {
            (None, _) => Self::New,
            (_, None) => Self::Gone,
            _ if new > old => Self::Grew,
            _ if new < old => Self::Shrank,
            _ => Self::Same,
        }
    }
}

fn growth([old, new]: [u64; 2]) -> i128 {
    i128::from(new) - i128::from(old)
}
