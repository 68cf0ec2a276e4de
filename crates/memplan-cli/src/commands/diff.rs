//! `memplan diff`: what changed between two runs.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use anyhow::Result;
use serde::Serialize;

use crate::capture;
use crate::compare::{
    self, AllocationChange, GrownBacktraces, RegionChange, Run, Status, write_site_changes,
};
use crate::console::{Format, HEADING};
use crate::holders::{Naming, Scope};
use crate::text::{change, number, optional, plain, rate, write_columns};

const SITES_SHOWN: usize = 20;

const EXAMPLES: &str = "\
Examples:
  memplan diff before.json after.json
  memplan diff before.json after.json --json";

/// Show what grew, shrank, came and went, by region, call site and backtrace
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The earlier capture
    old: PathBuf,
    /// The later capture
    new: PathBuf,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Diff<'a> {
    regions: Vec<RegionChange<'a>>,
    /// `None` unless both captures have them.
    backtraces: Option<Vec<GrownBacktraces<'a>>>,
    allocations: Vec<AllocationChange<'a>>,
    old_faults: u64,
    new_faults: u64,
    notes: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (mut old, mut new) = (capture::read(&args.old)?, capture::read(&args.new)?);
    let mut notes = compare::add_symbols(slice::from_mut(&mut old), &mut new, &args.naming)?;
    notes.extend(compare::caveats(&old, &new));
    let [before, after] = [&old, &new].map(|it| Run::of(it, &args.naming));
    let backtraces = old.backtraces().and(new.backtraces()).map(|holders| {
        (Scope::distinct(holders))
            .filter_map(|scope| GrownBacktraces::of(&before, &after, scope))
            .collect()
    });
    let mut regions = compare::regions(&old, &new);
    regions.retain(|region| region.old != region.new || !region.sites.is_empty());
    args.format.print(&Diff {
        regions,
        backtraces,
        allocations: AllocationChange::all(&before, &after),
        old_faults: old.fault_count(),
        new_faults: new.fault_count(),
        notes,
    })?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.old_faults > 0 || self.new_faults > 0 {
            let [old, new] = [self.old_faults, self.new_faults].map(number);
            writeln!(f, "Faults: {old} then, {new} now.\n")?;
        }
        let backtraces = self.backtraces.as_deref().unwrap_or_default();
        if self.regions.is_empty() && !(backtraces.is_empty() && self.allocations.is_empty()) {
            writeln!(f, "No row of the table changed.")?;
        } else if self.regions.is_empty() {
            writeln!(f, "No region changed.")?;
        } else {
            let headings = ["region", "kind", ">old peak", ">new peak", ">change", ""];
            write_columns(f, "", headings, self.regions.iter().map(row))?;
        }
        if let Some(first) = self.allocations.first() {
            writeln!(f, "\n{HEADING}Allocations {}{HEADING:#}", first.span)?;
            let headings = ["region", "kind", ">old", ">new", "most of the rise is at"];
            let rows = self.allocations.iter().map(|it| {
                let site = it.site.as_ref().map(|it| it.location()).unwrap_or_default();
                [
                    plain(it.region),
                    plain(it.kind),
                    rate(it.old),
                    rate(it.new),
                    site,
                ]
            });
            write_columns(f, "  ", headings, rows)?;
        }
        for region in self.regions.iter().filter(|it| !it.sites.is_empty()) {
            writeln!(
                f,
                "\n{HEADING}Call sites in `{}`{HEADING:#}",
                plain(region.name)
            )?;
            write_site_changes(f, &region.sites, SITES_SHOWN)?;
        }
        for it in backtraces {
            let region = plain(it.region);
            writeln!(
                f,
                "\n{HEADING}Backtraces that grew in `{region}`{HEADING:#}"
            )?;
            it.write(f, SITES_SHOWN)?;
        }
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        (self.notes.iter()).try_for_each(|note| writeln!(f, "note: {}", plain(note)))
    }
}

fn row(region: &RegionChange<'_>) -> [String; 6] {
    let [old_peak, new_peak] = region.both(|it| it.peak);
    [
        plain(region.name),
        plain(region.kind),
        optional(region.old.map(|it| it.peak)),
        optional(region.new.map(|it| it.peak)),
        change(old_peak, new_peak),
        remarks(region),
    ]
}

/// What changed besides the peak.
fn remarks(region: &RegionChange<'_>) -> String {
    let (Some(old), Some(new)) = (region.old, region.new) else {
        return if region.status == Status::New {
            "new"
        } else {
            "gone"
        }
        .to_owned();
    };
    let figures = [
        ("budget", old.budget, new.budget),
        ("used at the end", Some(old.used), Some(new.used)),
        ("failures", Some(old.failures), Some(new.failures)),
    ];
    let remarks: Vec<_> = (figures.into_iter())
        .filter(|(_, old, new)| old != new)
        .map(|(figure, old, new)| format!("{figure} {} -> {}", optional(old), optional(new)))
        .collect();
    remarks.join("; ")
}
