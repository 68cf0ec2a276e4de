//! From what runs used to what the budgets should be.

mod calls;
mod heap;
pub mod layout;
pub mod paste;
mod search;

use std::collections::{BTreeSet, HashMap};

use memplan::{KIB, MIB};
use serde::Serialize;

pub use self::heap::Doubt;
#[cfg(can_preload)]
pub use self::heap::from_high_water;
use crate::capture::{Capture, Region};
use crate::margin::Margin;

/// What one region's budget should be. Sizes are in bytes, also for a pool.
#[derive(Serialize)]
pub struct Advice<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub budget: Option<u64>,
    /// The highest of all runs.
    pub peak: u64,
    pub peak_is_lower_bound: bool,
    pub recommended: u64,
    /// The recommendation for a pool.
    pub slots: Option<u64>,
    pub basis: Basis,
    /// Whether the recommendation rests on a guess at a heap's holes.
    pub is_estimate: bool,
    /// What kept a heap's runs from being replayed exactly.
    pub estimated_because: BTreeSet<Doubt>,
    /// The region in the last capture that has it.
    #[serde(skip)]
    pub region: &'a Region,
}

/// What a recommendation rests on.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Peak,
    /// A peak above the budget, which the run was let through to reach.
    Overflow,
    /// A heap's calls, played in a release heap of the recommended size.
    Replay,
    /// The furthest byte that a release heap reached, with slack.
    HighWater,
    /// A heap's figures, with a guess at its holes and tables.
    Estimate,
    Sampled,
    /// It refused requests, so its need is unknown.
    Failed,
    Unused,
    Reserved,
}

/// One region in one capture.
struct Run<'a> {
    region: &'a Region,
    /// The largest request that it raised a fault for refusing.
    refused: u64,
    /// Whether it is of `memplan run`.
    is_process: bool,
    is_checked: bool,
    map_origin: u64,
}

/// Advice for each region that can have a budget, in the order of the last capture.
pub fn advise(captures: &[Capture], headroom: Margin) -> Vec<Advice<'_>> {
    let mut order = Vec::new();
    let mut runs: HashMap<_, Vec<Run<'_>>> = HashMap::new();
    for capture in captures.iter().rev() {
        let refusals = largest_refusals(capture);
        for region in capture.regions.iter().filter(|it| can_have_budget(it)) {
            let refused = refusals.get(region.name.as_str()).copied().unwrap_or(0);
            let runs = runs.entry(region.id()).or_insert_with(|| {
                order.push(region);
                Vec::new()
            });
            runs.push(Run {
                region,
                refused,
                is_process: capture.process.is_some(),
                is_checked: capture.checked,
                map_origin: capture.map_of(region).map_or(0, |map| map.origin),
            });
        }
    }
    (order.into_iter())
        .map(|region| Advice::of(region, &runs[&region.id()], headroom))
        .collect()
}

fn can_have_budget(region: &Region) -> bool {
    !matches!(
        region.id(),
        (_, "system" | "slots" | "staging" | "joined") | ("untagged", "tag")
    )
}

fn largest_refusals(capture: &Capture) -> HashMap<&str, u64> {
    let mut refusals = HashMap::new();
    for fault in capture.faults.iter().filter(|fault| fault.kind == "full") {
        let largest = refusals.entry(fault.region.as_str()).or_default();
        *largest = fault.requested.unwrap_or(0).max(*largest);
    }
    refusals
}

impl<'a> Advice<'a> {
    fn of(region: &'a Region, runs: &[Run<'_>], headroom: Margin) -> Self {
        let budget = region.budget.unwrap_or(0);
        let peak = runs.iter().fold(0, |most, run| run.region.peak.max(most));
        let has_failed = runs.iter().any(Run::has_failed);
        let floor = if has_failed { budget } else { 0 };
        let mut estimated_because = BTreeSet::new();
        let (recommended, basis) = if region.kind == "reserved" {
            (budget, Basis::Reserved)
        } else if peak == 0 && !has_failed {
            (budget, Basis::Unused)
        } else if region.kind == "heap" {
            let sized = heap::size(region, runs, |need| headroom.added_to(need).max(floor));
            estimated_because = sized.doubts;
            (sized.budget, sized.basis)
        } else {
            let needs = runs.iter().map(|run| run.need(region));
            let (need, basis) = needs
                .max_by_key(|&(need, _)| need)
                .unwrap_or((0, Basis::Unused));
            let rounded = round(headroom.added_to(need).max(floor), region);
            match basis {
                // Samples can show that a budget is too small, never that it is too large.
                Basis::Sampled => (rounded.max(budget), basis),
                _ => (rounded, basis),
            }
        };
        let is_estimate = matches!(basis, Basis::HighWater | Basis::Estimate);
        let basis = if has_failed { Basis::Failed } else { basis };
        Self {
            name: &region.name,
            kind: &region.kind,
            budget: region.budget,
            peak,
            peak_is_lower_bound: matches!(basis, Basis::Failed | Basis::Sampled),
            recommended,
            slots: region.slot_size.map(|size| recommended / size),
            basis,
            is_estimate,
            estimated_because,
            region,
        }
    }
}

impl Run<'_> {
    fn has_failed(&self) -> bool {
        // The call stack counts each excess, but cannot refuse one.
        self.region.failures > 0 && self.region.kind != "calls"
    }

    /// What it asked for beyond what it got.
    fn unmet(&self) -> u64 {
        if self.has_failed() { self.refused } else { 0 }
    }

    /// The least budget that this run is known to need, for the region as it is `now`. Not for a heap.
    fn need(&self, now: &Region) -> (u64, Basis) {
        let region = self.region;
        let budget = region.budget.unwrap_or(u64::MAX);
        let held = region.peak.saturating_add(self.unmet());
        let basis = match region.peak > budget {
            _ if region.is_sampled() => Basis::Sampled,
            true if region.kind != "calls" => Basis::Overflow,
            _ => Basis::Peak,
        };
        if let (Some(then), Some(now)) = (region.slot_size, now.slot_size) {
            (held.div_ceil(then).saturating_mul(now), basis)
        } else if matches!(region.kind.as_str(), "gpu-heap" | "atlas") {
            (heap::with_holes(held), Basis::Estimate)
        } else {
            (held, basis)
        }
    }
}

/// Rounds up to whole slots or to a size worth typing, but not past a budget that is enough.
fn round(bytes: u64, region: &Region) -> u64 {
    const KIBIBYTE: u64 = KIB as u64;
    const MEBIBYTE: u64 = MIB as u64;
    let unit = region.slot_size.unwrap_or(match bytes {
        // An `ArenaPair` halves its budget into multiples of 16.
        _ if bytes < 8 * KIBIBYTE => 32,
        _ if bytes < 32 * MEBIBYTE => KIBIBYTE,
        _ => MEBIBYTE,
    });
    let rounded = bytes.div_ceil(unit).saturating_mul(unit);
    let least = bytes.checked_next_multiple_of(region.slot_size.unwrap_or(32));
    match (region.budget, least) {
        (Some(budget), Some(least)) if (least..rounded).contains(&budget) => budget,
        _ => rounded,
    }
}
