//! `memplan check`: the gate for CI.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::faults::Faults;
use crate::capture::{self, Capture};
use crate::compare::{
    self, Build, GrownBacktraces, RegionChange, SiteChange, Status, write_site_changes,
};
use crate::console::{BAD, Format, GOOD};
use crate::holders::{Naming, Scope};
use crate::margin::Margin;
use crate::text::{count, number, plain};

const SITES_SHOWN: usize = 5;

/// The kinds whose figures differ from one run or machine to the next. Slots keep what earlier
/// runs and other games left in them, and staging memory fills whatever budget it has.
const NOISY_KINDS: [&str; 4] = ["system", "calls", "slots", "staging"];

const EXAMPLES: &str = "\
Examples:
  memplan check run.json                                       faults only
  memplan check run.json --baseline good.json                  any growth fails too
  memplan check run.json --baseline good.json --tolerance 5%   for runs that vary

A new region counts as growth. The peaks of `system`, asset slots, GPU staging memory and the call
stack never fail a check.
Exit status: 0 if it passed, 1 if it failed, 2 for bad input.";

/// Fail on a fault, a panic, or a peak that grew
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The capture to judge
    capture: PathBuf,
    /// A capture of a good run, whose peaks must not be passed
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    /// How far each peak may grow: a percentage (5%) or a size (512, 4k, 0x1000; k is 1,024)
    #[arg(long, default_value = "0", requires = "baseline")]
    tolerance: Margin,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Verdict<'a> {
    passed: bool,
    ending: &'a str,
    #[serde(flatten)]
    faults: Faults<'a>,
    /// `None` without a baseline.
    tolerance: Option<Margin>,
    grown: Vec<RegionChange<'a>>,
    /// Those of the regions that grew or have a note. `None` unless both captures have them.
    backtraces: Option<Vec<GrownBacktraces<'a>>>,
    notes: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut capture = capture::read(&args.capture)?;
    let mut baseline = args.baseline.as_deref().map(capture::read).transpose()?;
    let symbol_notes = (baseline.as_mut())
        .map(|baseline| compare::add_symbols(baseline, &mut capture, &args.naming))
        .transpose()?;
    let mut verdict = Verdict::of(&capture, baseline.as_ref(), args);
    verdict.notes.extend(symbol_notes.into_iter().flatten());
    args.format.print(&verdict)?;
    Ok(if verdict.passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

impl<'a> Verdict<'a> {
    fn of(capture: &'a Capture, baseline: Option<&'a Capture>, args: &Args) -> Self {
        let tolerance = args.tolerance;
        let (mut grown, mut notes, mut backtraces) = (Vec::new(), Vec::new(), None);
        if let Some(baseline) = baseline {
            let mut suspects = Vec::new();
            for mut region in compare::regions(baseline, capture) {
                if NOISY_KINDS.contains(&region.kind) {
                    continue;
                }
                region.sites.retain(SiteChange::grew);
                let [old, new] = region.both(|it| it.peak);
                if region.status == Status::New || !tolerance.allows(old, new) {
                    suspects.push(region.id());
                    grown.push(region);
                } else if let Some(note) = hidden_growth(&region, tolerance) {
                    suspects.push(region.id());
                    notes.push(note);
                }
            }
            if let Some(builds) = compare::builds(baseline, capture, &args.naming) {
                let mut scopes: Vec<_> = (suspects.into_iter())
                    .filter_map(|id| builds[1].scope(id))
                    .collect();
                if scopes.is_empty()
                    && let Some((scope, note)) = unjudged_growth(&builds, tolerance)
                {
                    scopes.push(scope);
                    notes.push(note);
                }
                let changes = scopes
                    .into_iter()
                    .map(|it| GrownBacktraces::of(&builds, it));
                backtraces = Some(changes.filter(|it| !it.grown.is_empty()).collect());
            }
            notes.extend(compare::caveats(baseline, capture));
        } else if capture.fault_count() > 0 && !capture.checked && capture.backtraces().is_none() {
            notes.push("a release build does not know which call sites filled a region".to_owned());
        }
        Self {
            passed: grown.is_empty() && capture.fault_count() == 0 && !capture.was_cut_short(),
            ending: &capture.ending,
            faults: Faults::of(capture),
            tolerance: baseline.map(|_| tolerance),
            grown,
            backtraces,
            notes,
        }
    }

    fn reasons(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        if self.faults.count() > 0 {
            reasons.push(count(self.faults.count(), "fault"));
        }
        if matches!(self.ending, "fault" | "panic" | "signal") {
            reasons.push(format!("the run ended in a {}", self.ending));
        }
        if let (Some(tolerance), grown @ 1..) = (self.tolerance, self.grown.len()) {
            let regions = count(grown as u64, "region");
            reasons.push(format!("{regions} grew (tolerance {tolerance})"));
        }
        reasons
    }
}

/// Signs of growth in a region whose peak does not show it.
fn hidden_growth(region: &RegionChange<'_>, tolerance: Margin) -> Option<String> {
    let name = region.name;
    let [old_failures, new_failures] = region.both(|it| it.failures);
    let [old_used, new_used] = region.both(|it| it.used);
    if new_failures > old_failures {
        let requests = count(new_failures, "request");
        Some(format!(
            "`{name}` refused {requests}, up from {}",
            number(old_failures)
        ))
    } else if region.frees_one_by_one && !tolerance.allows(old_used, new_used) {
        let more = number(new_used - old_used);
        Some(format!(
            "`{name}` held {more} B more at the end; `memplan diff` shows where"
        ))
    } else {
        None
    }
}

/// Growth of the global allocator as a whole, which has no row in the table to fail by.
fn unjudged_growth<'a>(
    [old, new]: &[Build<'a>; 2],
    tolerance: Margin,
) -> Option<(Scope<'a>, String)> {
    let scope = new.regions().find(|it| it.region.kind == "global")?;
    let (old, new) = (old.scope(scope.id())?.region, scope.region);
    let totals = [
        ("at its peak", &old.peak, &new.peak),
        ("at the end", &old.end, &new.end),
    ];
    let (when, old, new) =
        (totals.into_iter()).find(|(_, old, new)| !tolerance.allows(old.total, new.total))?;
    let (name, more) = (scope.id().0, number(new.total - old.total));
    Some((
        scope,
        format!("`{name}` held {more} B more {when}, which fails no check"),
    ))
}

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults.fmt(f)?;
        let mut backtraces: Vec<_> = self.backtraces.iter().flatten().collect();
        for region in &self.grown {
            write_growth(f, region)?;
            match backtraces
                .iter()
                .position(|it| (it.region, it.kind) == region.id())
            {
                Some(index) => backtraces.remove(index).write(f, SITES_SHOWN)?,
                None => write_site_changes(f, &region.sites, SITES_SHOWN)?,
            }
            writeln!(f)?;
        }
        for it in backtraces {
            writeln!(f, "Backtraces that grew in `{}`:", plain(it.region))?;
            it.write(f, SITES_SHOWN)?;
            writeln!(f)?;
        }
        for note in &self.notes {
            writeln!(f, "note: {}", plain(note))?;
        }
        match (self.passed, self.tolerance) {
            (false, _) => writeln!(f, "{BAD}failed:{BAD:#} {}", self.reasons().join("; ")),
            (true, None) => writeln!(
                f,
                "{GOOD}passed:{GOOD:#} no faults; peaks need a --baseline"
            ),
            (true, Some(tolerance)) => writeln!(
                f,
                "{GOOD}passed:{GOOD:#} no faults, and no peak grew (tolerance {tolerance})"
            ),
        }
    }
}

fn write_growth(f: &mut fmt::Formatter<'_>, region: &RegionChange<'_>) -> fmt::Result {
    let (name, kind) = (plain(region.name), plain(region.kind));
    let [old, new] = region.both(|it| it.peak);
    write!(f, "{BAD}grew:{BAD:#} `{name}` ({kind}) ")?;
    if region.status == Status::New {
        writeln!(f, "is new, with a peak of {} B", number(new))
    } else {
        let [by, old, new] = [new - old, old, new].map(number);
        writeln!(f, "peaked at {new} B, up {by} B from {old} B")
    }
}
