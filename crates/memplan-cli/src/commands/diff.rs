//! `memplan diff`: what changed between two runs.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use anyhow::Result;
use serde::Serialize;

use crate::compare::{
    self, AllocationChange, GrownBacktraces, RegionChange, Run, Status, write_site_changes,
};
use crate::console::{self, Format, HEADING};
use crate::holders::{Naming, Scope};
use crate::inspector::{self, Changes, Table};
use crate::text::{change, number, optional, plain, rate, write_columns};
use crate::{capture, files};

const SITES_SHOWN: usize = 20;

const REGION_HEADINGS: [&str; 6] = ["region", "kind", ">old peak", ">new peak", ">change", ""];

const ALLOCATION_HEADINGS: [&str; 5] = ["region", "kind", ">old", ">new", "most of the rise is at"];

const EXAMPLES: &str = "\
Examples:
  memplan diff before.json after.json
  memplan diff before.json after.json --json
  memplan diff before.json after.json --html diff.html";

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
    /// Write the inspector for the later capture, with what changed
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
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
    let diff = Diff {
        regions,
        backtraces,
        allocations: AllocationChange::all(&before, &after),
        old_faults: old.fault_count(),
        new_faults: new.fault_count(),
        notes,
    };
    if let Some(path) = args.html.as_deref() {
        files::ensure_writable(&[path], &args.old)?;
        files::ensure_writable(&[path], &args.new)?;
        let page = inspector::render_changes(&new, &args.naming, &diff.changes());
        files::write(path, page.as_bytes())?;
    }
    args.format.print(&diff)?;
    if let Some(path) = &args.html {
        console::print_aside(format_args!("wrote {}", plain(&path.to_string_lossy())));
    }
    Ok(ExitCode::SUCCESS)
}

impl Diff<'_> {
    fn backtraces(&self) -> &[GrownBacktraces<'_>] {
        self.backtraces.as_deref().unwrap_or_default()
    }

    fn faults(&self) -> Option<String> {
        let [old, new] = [self.old_faults, self.new_faults].map(number);
        (self.old_faults > 0 || self.new_faults > 0)
            .then(|| format!("Faults: {old} then, {new} now."))
    }

    /// What stands in place of the table of regions, if that is empty.
    fn no_regions(&self) -> Option<&'static str> {
        self.regions.is_empty().then_some(
            if self.backtraces().is_empty() && self.allocations.is_empty() {
                "No region changed."
            } else {
                "No row of the table changed."
            },
        )
    }

    fn allocations_title(&self) -> Option<String> {
        Some(format!("Allocations {}", self.allocations.first()?.span))
    }

    /// The same as the text, for the inspector.
    fn changes(&self) -> Changes<'_> {
        let mut tables = Vec::new();
        if !self.regions.is_empty() {
            tables.push(Table::new(
                "Regions".to_owned(),
                REGION_HEADINGS,
                self.regions.iter().map(row),
            ));
        }
        if let Some(title) = self.allocations_title() {
            let rows = self.allocations.iter().map(allocation_row);
            tables.push(Table::new(title, ALLOCATION_HEADINGS, rows));
        }
        let sites = self.regions.iter().filter(|it| !it.sites.is_empty());
        tables.extend(sites.map(|it| Table::of_sites(sites_title(it), &it.sites)));
        let backtraces = self.backtraces();
        tables.extend(
            backtraces
                .iter()
                .map(|it| Table::of_backtraces(backtraces_title(it), it)),
        );
        Changes {
            sentences: (self
                .faults()
                .into_iter()
                .chain(self.no_regions().map(str::to_owned)))
            .collect(),
            tables,
            notes: self.notes.iter().map(|it| plain(it)).collect(),
            backtraces,
        }
    }
}

fn sites_title(region: &RegionChange<'_>) -> String {
    format!("Call sites in `{}`", plain(region.name))
}

fn backtraces_title(backtraces: &GrownBacktraces<'_>) -> String {
    format!("Backtraces that grew in `{}`", plain(backtraces.region))
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(faults) = self.faults() {
            writeln!(f, "{faults}\n")?;
        }
        match self.no_regions() {
            Some(sentence) => writeln!(f, "{sentence}")?,
            None => write_columns(f, "", REGION_HEADINGS, self.regions.iter().map(row))?,
        }
        if let Some(title) = self.allocations_title() {
            writeln!(f, "\n{HEADING}{title}{HEADING:#}")?;
            let rows = self.allocations.iter().map(allocation_row);
            write_columns(f, "  ", ALLOCATION_HEADINGS, rows)?;
        }
        for region in self.regions.iter().filter(|it| !it.sites.is_empty()) {
            writeln!(f, "\n{HEADING}{}{HEADING:#}", sites_title(region))?;
            write_site_changes(f, &region.sites, SITES_SHOWN)?;
        }
        for it in self.backtraces() {
            writeln!(f, "\n{HEADING}{}{HEADING:#}", backtraces_title(it))?;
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

fn allocation_row(it: &AllocationChange<'_>) -> [String; 5] {
    let site = it.site.as_ref().map(|it| it.location()).unwrap_or_default();
    [
        plain(it.region),
        plain(it.kind),
        rate(it.old),
        rate(it.new),
        site,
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
