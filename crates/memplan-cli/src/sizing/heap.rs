//! What a heap needs beyond its live bytes: replayed where a capture has its calls, and else estimated.

use std::collections::BTreeSet;

use memplan_engine::caches::SMALLEST_HEAP_BYTES;
use memplan_engine::heap::{GRANULE, tables_for, tables_in};
use memplan_engine::journal::PAGE;
use memplan_engine::journal::replay::{Player, TooLarge};
use serde::Serialize;

use super::search::{Trial, first_that_fits};
use super::{Basis, Run, calls, round};
use crate::capture::{Journal, Region};

/// The least budget gets this fraction more, since the sizes just above it often fail again.
const MARGIN: u64 = 50;
/// If the next size that fits is more than this fraction above the least, it gets no margin.
const WIDEST_MARGIN: u64 = 16;

/// For the holes that each thread's cache leaves, which a replay has none of.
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

/// The budget for `region` that is enough for all `runs`, the last first, with what `add_headroom` adds.
pub(super) fn size(region: &Region, runs: &[Run<'_>], add_headroom: impl Fn(u64) -> u64) -> Sizing {
    let (mut player, mut trials) = (Player::default(), Vec::new());
    let (mut need, mut doubts) = (0, BTreeSet::new());
    let known_align = runs.first().map_or(1, known_align);
    // An idle heap may have made no call, and so have no journal.
    for run in runs
        .iter()
        .filter(|it| it.region.peak > 0 || it.has_failed())
    {
        let journal = run.region.journal.as_ref();
        let replayed = journal.map(|journal| {
            let calls = calls::read(journal, run.region.peak).ok_or(Doubt::Damaged)?;
            let trial = Trial::new(calls, known_align);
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
    let tried = match runs.iter().any(|run| run.region.journal.is_some()) {
        true => settle(&mut trials, &mut player, need, &add_headroom),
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

/// A budget for `need` and its headroom, in which every trial has been played.
fn settle(
    trials: &mut [Trial],
    player: &mut Player,
    need: u64,
    add_headroom: impl Fn(u64) -> u64,
) -> Result<u64, TooLarge> {
    let above = |fraction| need.saturating_add(need / fraction);
    let mut enough = first_that_fits(trials, player, above(MARGIN), round_finely)?;
    if enough > above(WIDEST_MARGIN) {
        let granule = GRANULE as u64;
        let round = |bytes: u64| bytes.div_ceil(granule).saturating_mul(granule);
        enough = enough.min(first_that_fits(trials, player, need, round)?);
    }
    match add_headroom(enough) {
        wanted if wanted == enough => Ok(enough),
        wanted => first_that_fits(trials, player, wanted, round_finely),
    }
}

/// What the heap's address will be a multiple of, once the budgets have changed and the program has
/// been built again.
fn known_align(last: &Run<'_>) -> u64 {
    let region = last.region;
    let stays = (region.placement).is_none_or(|it| it.pinned || it.start == last.map_origin);
    let is_on_page = stays && region.journal.as_ref().is_some_and(|it| it.on_page);
    let declared = region.placement.map_or(1, |it| it.align);
    declared.max(if is_on_page { PAGE as u64 } else { 1 })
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
        return least;
    }
    // With other timing, every thread may hold its most at the same moment.
    let together = (region.used.saturating_add(journal.swings))
        .min(region.peak.saturating_mul(journal.threads));
    let more = together.saturating_sub(region.peak);
    let replayed = with_holes((region.peak.max(least - tables_in(least))).saturating_add(more));
    with_tables(if !journal.complete {
        // What was measured includes any caches.
        let reached = match run.is_checked {
            // Its quarantine leaves other holes than a release heap has.
            true => with_holes(journal.reach),
            false => journal.reach,
        };
        let reached = reached.saturating_add(run.unmet());
        replayed.max(from_high_water(reached.saturating_add(more)))
    } else if replayed >= SMALLEST_HEAP_BYTES as u64 {
        replayed.saturating_add(journal.threads.saturating_mul(BYTES_PER_THREAD))
    } else {
        replayed
    })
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
