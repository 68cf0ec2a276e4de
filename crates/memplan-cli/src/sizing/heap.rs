//! What a heap needs beyond its live bytes: replayed where a capture has its calls, and else estimated.

use std::collections::BTreeSet;

use memplan_engine::heap::{tables_for, tables_in};
use memplan_engine::journal::replay::{Player, TooLarge};
use serde::Serialize;

use super::search::{Trial, first_that_fits};
use super::{Basis, Run, calls, round};
use crate::capture::{Journal, Region};

/// The least budget gets this fraction more, since the sizes just above it often fail again.
const MARGIN: u64 = 50;

/// What each thread's cache may pin, and its share of the count hide from the peak.
const BYTES_PER_THREAD: u64 = 64 << 10;

/// Why a heap's budget is an estimate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    Threads,
    /// The journal lacks the later calls.
    Cut,
    /// It was not tried at every address that matters to its over-aligned blocks.
    Alignment,
    NoJournal,
    /// There is no high water either.
    OnlyPeak,
    Damaged,
    TooLarge,
}

pub(super) struct Sizing {
    pub budget: u64,
    pub basis: Basis,
    pub doubts: BTreeSet<Doubt>,
}

/// The budget for `region` that is enough for all `runs`, with what `add_headroom` adds.
pub(super) fn size(region: &Region, runs: &[Run<'_>], add_headroom: impl Fn(u64) -> u64) -> Sizing {
    let (mut player, mut trials) = (Player::default(), Vec::new());
    let (mut need, mut doubts) = (0, BTreeSet::new());
    // An idle heap may have made no call, and so have no journal.
    for run in runs
        .iter()
        .filter(|it| it.region.peak > 0 || it.has_failed())
    {
        let journal = run.region.journal.as_ref();
        let replayed = journal.map(|journal| {
            let trial = Trial::new(calls::read(journal).ok_or(Doubt::Damaged)?, region);
            let least = trial.least(&mut player).map_err(|_| Doubt::TooLarge)?;
            doubts.extend(doubt_of(journal, &trial));
            trials.push(trial);
            Ok(from_journal(run, journal, least))
        });
        need = need.max(match replayed {
            Some(Ok(need)) => need,
            Some(Err(doubt)) => {
                doubts.insert(doubt);
                from_figures(run, &mut doubts)
            }
            None => from_figures(run, &mut doubts),
        });
    }
    let mut settle = |start| first_that_fits(&mut trials, &mut player, start, round_finely);
    let tried = match runs.iter().any(|run| run.region.journal.is_some()) {
        true => settle(need).and_then(|need| match add_headroom(need) {
            wanted if wanted == need => Ok(need),
            wanted => settle(wanted),
        }),
        false => Ok(round(add_headroom(need), region)),
    };
    let budget = tried.unwrap_or_else(|TooLarge| {
        doubts.insert(Doubt::TooLarge);
        round(add_headroom(with_holes(need)), region)
    });
    let basis = match Vec::from_iter(&doubts)[..] {
        [] => Basis::Replay,
        [Doubt::NoJournal] => Basis::HighWater,
        _ => Basis::Estimate,
    };
    Sizing {
        budget,
        basis,
        doubts,
    }
}

fn doubt_of(journal: &Journal, trial: &Trial) -> Option<Doubt> {
    if journal.threads > 1 {
        Some(Doubt::Threads)
    } else if !journal.complete {
        Some(Doubt::Cut)
    } else {
        (!trial.tries_every_address).then_some(Doubt::Alignment)
    }
}

/// The need of a run whose journal was found to fit in `least` bytes.
fn from_journal(run: &Run<'_>, journal: &Journal, least: u64) -> u64 {
    let (region, least) = (run.region, least.saturating_add(run.unmet()));
    if journal.complete && journal.threads <= 1 {
        return least.saturating_add(least / MARGIN);
    }
    let mut blocks = region.peak.max(least - tables_in(least));
    if !journal.complete {
        blocks = blocks.max(journal.reach).max(reach(run).unwrap_or(0));
    }
    if journal.threads <= 1 {
        return with_tables(with_holes(blocks));
    }
    // With other timing, every thread may hold its most at the same moment.
    let together = (region.used.saturating_add(journal.swings))
        .min(region.peak.saturating_mul(journal.threads));
    let blocks = with_holes(blocks.saturating_add(together.saturating_sub(region.peak)));
    // A small heap has no caches.
    let for_caches = journal.threads.saturating_mul(BYTES_PER_THREAD).min(blocks);
    with_tables(blocks.saturating_add(for_caches))
}

/// The need of a run with no journal to go by.
fn from_figures(run: &Run<'_>, doubts: &mut BTreeSet<Doubt>) -> u64 {
    let held = run.region.peak.saturating_add(run.unmet());
    let Some(reach) = reach(run) else {
        doubts.insert(Doubt::OnlyPeak);
        return with_tables(with_holes(held));
    };
    doubts.insert(Doubt::NoJournal);
    let reached = with_tables(reach.saturating_add(run.unmet()).max(held));
    match run.region.budget.filter(|_| !run.has_failed()) {
        Some(enough) => from_high_water(reached).min(enough.max(held)),
        None => from_high_water(reached),
    }
}

/// How far a release heap's blocks reached, without the tables that its budget gave it.
fn reach(run: &Run<'_>) -> Option<u64> {
    let high_water = run.region.high_water?;
    // `memplan run` counts only the tables for what was reached.
    let size = run.region.budget.filter(|_| !run.is_process);
    Some(high_water.saturating_sub(tables_in(size.unwrap_or(high_water))))
}

/// The budget for a heap that reached `high_water`, tables included.
///
/// A heap's bins and caches depend on its size, so a resized one leaves different holes. One block
/// placed differently counts for more in a small heap, so that gets a quarter more, and a large one
/// a sixteenth.
pub fn from_high_water(high_water: u64) -> u64 {
    let slack = (high_water / 4).min(16 << 10).max(high_water / 16);
    high_water.saturating_add(slack)
}

/// Measured footprints are 1.01 to 1.15 times the peak; this allows 1.25.
pub(super) fn with_holes(peak: u64) -> u64 {
    peak.saturating_add(peak.div_ceil(4))
}

fn with_tables(blocks: u64) -> u64 {
    blocks.saturating_add(tables_for(blocks))
}

/// Rounds up to a size worth typing, by no more than a sixty-fourth of any but a tiny one.
fn round_finely(bytes: u64) -> u64 {
    let mut units = [1 << 20, 1 << 10].into_iter();
    let unit = units.find(|unit| bytes >= 64 * unit).unwrap_or(32);
    bytes.div_ceil(unit).saturating_mul(unit)
}
