//! `memplan report`: the table, and the files that can be made from a capture.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::faults::Faults;
use super::slots::Slots;
use super::{process, table};
use crate::capture::{
    self, Capture, FrameAllocations, Map, Moment, Placement, Process, Region, Site,
};
use crate::console::{self, Format, HEADING};
use crate::text::{self, count, number, plain, write_columns, write_rest};
use crate::{export, files, inspector};

/// How many lines each list has in the text.
const SHOWN: usize = 8;

const EXAMPLES: &str = "\
Examples:
  memplan report run.json
  memplan report run.json --html run.html
  memplan report run.json --svg map.svg --ld memory.ld --chrome trace.json";

/// Show a capture: its faults, its table, its largest call sites and its leaks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A capture, as written to the path in MEMPLAN_CAPTURE
    capture: PathBuf,
    /// Write the inspector, one page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Draw the memory map to scale
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write counter tracks and moments for Perfetto
    #[arg(long, value_name = "FILE")]
    chrome: Option<PathBuf>,
    /// Write the map as a linker script's MEMORY block
    #[arg(long, value_name = "FILE")]
    ld: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let capture = capture::read(&args.capture)?;
    let outputs = render_files(args, &capture)?;
    let paths: Vec<_> = outputs.iter().map(|(path, _)| *path).collect();
    files::ensure_writable(&paths, &args.capture)?;
    for (path, contents) in &outputs {
        files::write(path, contents.as_bytes())?;
    }
    args.format.print(&Report::of(&capture))?;
    for path in paths {
        console::print_aside(format_args!("wrote {}", plain(&path.to_string_lossy())));
    }
    Ok(ExitCode::SUCCESS)
}

/// The report as text, with styles.
#[cfg(can_preload)]
pub fn text(capture: &Capture) -> String {
    Report::of(capture).to_string()
}

fn render_files<'a>(args: &'a Args, capture: &Capture) -> Result<Vec<(&'a Path, String)>> {
    let map = |option| {
        let name = args.capture.display();
        (capture.map.as_ref())
            .with_context(|| format!("{name}: the program has no map, which {option} needs"))
    };
    let mut outputs = Vec::new();
    if let Some(path) = args.html.as_deref() {
        outputs.push((path, inspector::render(capture)));
    }
    if let Some(path) = args.svg.as_deref() {
        outputs.push((path, export::svg::render(capture, map("--svg")?)));
    }
    if let Some(path) = args.chrome.as_deref() {
        outputs.push((path, export::chrome::render(capture)));
    }
    if let Some(path) = args.ld.as_deref() {
        outputs.push((path, export::ld::render(capture, map("--ld")?)));
    }
    Ok(outputs)
}

#[derive(Serialize)]
struct Report<'a> {
    program: &'a str,
    checked: bool,
    ending: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<&'a Process>,
    frames: u64,
    #[serde(flatten)]
    faults: Faults<'a>,
    map: Option<&'a Map>,
    regions: Vec<Figures<'a>>,
    #[serde(skip)]
    table: String,
    #[serde(skip)]
    verdict: Option<String>,
    slots: Slots<'a>,
    moments: &'a [Moment],
    moment_count: u64,
    sites: Vec<RegionSite<'a>>,
    /// Whether `run` was told to record none.
    #[serde(skip)]
    lacks_sites: bool,
    leaks: Vec<RegionSite<'a>>,
}

/// A region without its history and its blocks.
#[derive(Serialize)]
struct Figures<'a> {
    name: &'a str,
    kind: &'a str,
    budget: Option<u64>,
    used: u64,
    peak: u64,
    peak_is_lower_bound: bool,
    failures: u64,
    slot_size: Option<u64>,
    high_water: Option<u64>,
    frame_allocations: Option<FrameAllocations>,
    placement: Option<Placement>,
}

#[derive(Serialize)]
struct RegionSite<'a> {
    region: &'a str,
    #[serde(flatten)]
    site: &'a Site,
}

impl<'a> Report<'a> {
    fn of(capture: &'a Capture) -> Self {
        let leaky = capture.regions.iter().filter(|region| region.can_leak());
        Self {
            program: &capture.program,
            checked: capture.checked,
            ending: &capture.ending,
            process: capture.process.as_ref(),
            frames: capture.frames,
            faults: Faults::of(capture),
            map: capture.map.as_ref(),
            regions: capture.regions.iter().map(Figures::of).collect(),
            table: table::render(capture),
            verdict: process::verdict(capture),
            slots: Slots::of(capture),
            moments: &capture.moments,
            moment_count: (capture.moments_omitted).saturating_add(capture.moments.len() as u64),
            lacks_sites: capture.process.is_some()
                && capture.regions.iter().all(|it| it.sites.is_none()),
            sites: largest_sites(capture.regions.iter(), |site| site.peak),
            leaks: largest_sites(leaky, |site| site.bytes),
        }
    }

    fn write_run(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(process) = self.process {
            let (program, run) = (plain(self.program), process::summary(process, self.frames));
            return writeln!(f, "{HEADING}{program}{HEADING:#}: {run}");
        }
        let build = if self.checked { "checked" } else { "release" };
        let ending = match self.ending {
            "fault" => "ended by a fault".to_owned(),
            "panic" => "ended by a panic".to_owned(),
            "running" => "still running".to_owned(),
            other => plain(other),
        };
        let (program, frames) = (plain(self.program), count(self.frames, "frame"));
        writeln!(
            f,
            "{HEADING}{program}{HEADING:#}: {frames} of a {build} build, {ending}"
        )
    }

    fn write_moments(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{HEADING}Moments{HEADING:#}")?;
        let shown = self.moments.iter().take(SHOWN);
        let rows = (shown.clone()).map(|moment| [number(moment.frame), plain(&moment.name)]);
        write_columns(f, "  ", [">frame", "name"], rows)?;
        write_rest(f, "  ", self.moment_count, shown.len())
    }

    fn write_sites(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{HEADING}Largest call sites{HEADING:#}")?;
        let headings = [">peak", ">allocations", "region", "site"];
        write_site_list(f, headings, &self.sites, |it| [it.peak, it.allocations])
    }

    fn write_leaks(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = match self.ending {
            "finished" => "Leaks: what heaps and pools still held at the end",
            _ => "What heaps and pools held when the capture was written",
        };
        writeln!(f, "\n{HEADING}{title}{HEADING:#}")?;
        let headings = [">bytes", ">blocks", "region", "site"];
        write_site_list(f, headings, &self.leaks, |it| [it.bytes, it.blocks])
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults.fmt(f)?;
        self.write_run(f)?;
        write!(f, "\n{}", self.table)?;
        self.slots.fmt(f)?;
        if !self.moments.is_empty() {
            self.write_moments(f)?;
        }
        if !self.sites.is_empty() {
            self.write_sites(f)?;
        }
        if !self.leaks.is_empty() {
            self.write_leaks(f)?;
        }
        if let Some(verdict) = &self.verdict {
            writeln!(f, "\n{verdict}")?;
        }
        if !self.checked {
            writeln!(
                f,
                "\nCall sites and leaks need a debug build or the `checked` feature."
            )?;
        } else if self.lacks_sites {
            writeln!(f, "\nCall sites and leaks were not recorded.")?;
        }
        Ok(())
    }
}

impl<'a> Figures<'a> {
    fn of(region: &'a Region) -> Self {
        Self {
            name: &region.name,
            kind: &region.kind,
            budget: region.budget,
            used: region.used,
            peak: region.peak,
            peak_is_lower_bound: region.is_sampled(),
            failures: region.failures,
            slot_size: region.slot_size,
            high_water: region.high_water,
            frame_allocations: region.frame_allocations,
            placement: region.placement,
        }
    }
}

/// The sites of `regions` whose `size` is not zero, largest first.
fn largest_sites<'a>(
    regions: impl Iterator<Item = &'a Region>,
    size: fn(&Site) -> u64,
) -> Vec<RegionSite<'a>> {
    let mut sites: Vec<_> = regions
        .flat_map(|region| {
            (region.sites().iter()).map(|site| RegionSite {
                region: &region.name,
                site,
            })
        })
        .filter(|it| size(it.site) > 0)
        .collect();
    sites.sort_by_key(|it| Reverse(size(it.site)));
    sites
}

fn write_site_list(
    f: &mut fmt::Formatter<'_>,
    headings: [&str; 4],
    sites: &[RegionSite<'_>],
    figures: fn(&Site) -> [u64; 2],
) -> fmt::Result {
    let rows = sites.iter().take(SHOWN).map(|it| {
        let [first, second] = figures(it.site).map(number);
        [
            first,
            second,
            plain(it.region),
            text::site(it.site.site.as_deref()),
        ]
    });
    write_columns(f, "  ", headings, rows)?;
    write_rest(f, "  ", sites.len() as u64, SHOWN)
}
