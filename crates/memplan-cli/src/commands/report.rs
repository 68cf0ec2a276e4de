//! `memplan report`: who held the memory, the table, and the files that can be made from a capture.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::faults::Faults;
use super::outcome::{self, Coverage};
use super::slots::Slots;
use super::{process, table};
use crate::capture::{
    self, Capture, Excerpt, FrameAllocations, Map, Moment, Placement, Process, Region, Site,
    Unfinished,
};
use crate::console::{self, Format, HEADING};
use crate::holders::advice::checked_build;
use crate::holders::{Length, Naming, Question, Scope, Summary, how_to_record};
use crate::linked::{self, Linked};
use crate::text::{self, number, plain, write_columns, write_rest};
use crate::{export, files, inspector};

/// How many lines each list has in the text.
const SHOWN: usize = 8;

const EXAMPLES: &str = "\
Examples:
  memplan report run.json
  memplan report run.json --at end --top 30 --skip 'Mem_*'
  memplan report run.json --since 'level 1' --at 'level 1 unloaded'
  memplan report run.json --folded peak.folded --pprof peak.pb.gz
  memplan report run.json --html run.html
  memplan report uart.log --elf firmware.elf
  memplan report run.json --svg map.svg --ld memory.ld --chrome trace.json";

/// Show a capture: its faults, who held its peak, what keeps growing, and its table
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A capture, as written to the path in MEMPLAN_CAPTURE, or a log that has one
    capture: PathBuf,
    #[command(flatten)]
    question: Question,
    /// How many rows each list of holders, call sites or statics has
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    linked: linked::Args,
    /// Write the holders as folded stacks, for a flame graph
    #[arg(long, value_name = "FILE")]
    folded: Option<PathBuf>,
    /// Write the holders as a pprof profile
    #[arg(long, value_name = "FILE")]
    pprof: Option<PathBuf>,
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
    let mut capture = capture::read(&args.capture)?;
    let name = || args.capture.display().to_string();
    ensure_holders(args, &capture).with_context(name)?;
    let symbols_note = args.naming.add_symbols(&mut capture)?;
    let backtraces = (capture.holders.as_ref()).map(|it| args.naming.backtraces(it));
    let selections = (capture.holders.as_ref().map(|it| args.question.select(it)))
        .transpose()
        .with_context(name)?
        .unwrap_or_default();

    let linked = args.linked.read(&capture)?;

    let outputs = render_files(args, &capture)?;
    let [folded, pprof] = [&args.folded, &args.pprof].map(Option::as_deref);
    let paths: Vec<_> = (outputs.iter().map(|(path, _)| *path))
        .chain(folded)
        .chain(pprof)
        .collect();
    for input in [&args.capture].into_iter().chain(&args.linked.elf) {
        files::ensure_writable(&paths, input)?;
    }
    for (path, contents) in &outputs {
        files::write(path, contents.as_bytes())?;
    }
    if let Some((path, backtraces)) = folded.zip(backtraces.as_ref()) {
        files::write_with(path, |out| {
            export::folded::write(out, backtraces, &selections)
        })?;
    }
    if let Some((path, backtraces)) = pprof.zip(backtraces.as_ref()) {
        files::write_with(path, |out| {
            export::pprof::write(out, backtraces, &selections)
        })?;
    }

    let length = match args.top {
        Some(top) => Length::Top(top.get()),
        None if args.format.is_json() => Length::Script,
        None => Length::Screen,
    };
    let summary = backtraces.map(|backtraces| {
        let mut summary = Summary::of(&capture, &backtraces, &args.question, selections, length);
        summary.notes.extend(symbols_note);
        summary
    });
    let mut report = Report::of(&capture, summary, &args.question, length);
    report.linked = linked;
    if let (Length::Top(top), true) = (length, args.format.is_json()) {
        report.sites.truncate(top);
        report.leaks.truncate(top);
        report.linked.iter_mut().for_each(|it| it.shorten(top));
    }
    args.format.print(&report)?;
    for path in paths {
        console::print_aside(format_args!("wrote {}", plain(&path.to_string_lossy())));
    }
    Ok(ExitCode::SUCCESS)
}

/// The report as text, with styles.
#[cfg(can_preload)]
pub fn text(capture: &Capture) -> String {
    let (question, length) = (Question::default(), Length::Screen);
    let summary = capture.holders.as_ref().map(|holders| {
        let backtraces = Naming::default().backtraces(holders);
        let peaks = question.select(holders).expect("every region has a peak");
        Summary::of(capture, &backtraces, &question, peaks, length)
    });
    Report::of(capture, summary, &question, length).to_string()
}

/// Refuses the options that need holders, if the capture has none.
fn ensure_holders(args: &Args, capture: &Capture) -> Result<()> {
    let option = (args.question.first_option())
        .or(args.folded.as_ref().map(|_| "--folded"))
        .or(args.pprof.as_ref().map(|_| "--pprof"))
        .or(args.naming.first_option());
    if let Some(option) = option {
        ensure!(
            capture
                .holders
                .as_ref()
                .is_some_and(|it| !it.regions.is_empty()),
            "{option} needs holders, which were not recorded; {}",
            how_to_record(capture)
        );
    }
    Ok(())
}

fn render_files<'a>(args: &'a Args, capture: &Capture) -> Result<Vec<(&'a Path, String)>> {
    let ensure_map = |option| {
        let name = args.capture.display();
        (capture.maps().next())
            .with_context(|| format!("{name}: the program has no map, which {option} needs"))
    };
    let mut outputs = Vec::new();
    if let Some(path) = args.html.as_deref() {
        outputs.push((path, inspector::render(capture, &args.naming)));
    }
    if let Some(path) = args.svg.as_deref() {
        ensure_map("--svg")?;
        outputs.push((path, export::svg::render(capture)));
    }
    if let Some(path) = args.chrome.as_deref() {
        outputs.push((path, export::chrome::render(capture)));
    }
    if let Some(path) = args.ld.as_deref() {
        ensure_map("--ld")?;
        if let Some([one, other]) = export::ld::overlap(capture) {
            bail!(
                "{}: maps `{}` and `{}` overlap; for --ld, give each the origin of its bank",
                args.capture.display(),
                one.name,
                other.name
            );
        }
        outputs.push((path, export::ld::render(capture)));
    }
    Ok(outputs)
}

#[derive(Serialize)]
struct Report<'a> {
    program: &'a str,
    checked: bool,
    ending: &'a str,
    unfinished: Option<&'a Unfinished>,
    #[serde(skip)]
    summary: String,
    #[serde(flatten)]
    coverage: Coverage<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<&'a Process>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<Excerpt>,
    frames: u64,
    #[serde(flatten)]
    faults: Faults<'a>,
    /// `None` if they were not recorded.
    holders: Option<Summary<'a>>,
    /// The first of the `maps`.
    map: Option<&'a Map>,
    maps: Vec<&'a Map>,
    regions: Vec<Figures<'a>>,
    #[serde(skip)]
    table: String,
    #[serde(rename = "elf", skip_serializing_if = "Option::is_none")]
    linked: Option<Linked>,
    #[serde(skip)]
    verdict: Option<String>,
    slots: Slots<'a>,
    moments: &'a [Moment],
    moment_count: u64,
    sites: Vec<RegionSite<'a>>,
    /// What heaps and pools held at the end, whether or not they were meant to.
    leaks: Vec<RegionSite<'a>>,
    #[serde(skip)]
    gaps: Vec<String>,
    /// How many call sites or statics the text lists.
    #[serde(skip)]
    sites_shown: usize,
}

/// A region without its history and its blocks.
#[derive(Serialize)]
struct Figures<'a> {
    name: &'a str,
    kind: &'a str,
    budget: Option<u64>,
    soft_budget: Option<u64>,
    used: u64,
    peak: u64,
    peak_frame: Option<u64>,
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
    /// Whether the text lists it. It does not if the holders say the same better.
    #[serde(skip)]
    is_shown: bool,
}

impl<'a> Report<'a> {
    fn of(
        capture: &'a Capture,
        holders: Option<Summary<'a>>,
        question: &Question,
        length: Length,
    ) -> Self {
        let scopes: HashMap<_, _> = (capture.holders.iter().flat_map(Scope::all))
            .map(|scope| (scope.id(), scope))
            .collect();
        let is_overview = question.is_about_the_peak() && !question.names_a_region();
        let lacks_peak = |region: &Region| is_overview && !scopes.contains_key(&region.id());
        // The holders of a region that is one of several are given only for its peak.
        let lacks_end = |region: &Region| {
            let scope = scopes.get(&region.id());
            is_overview && scope.is_none_or(|it| !it.region.global && scopes.len() > 1)
        };
        let heaps_and_pools = capture.regions.iter().filter(|it| it.frees_one_by_one());
        Self {
            program: &capture.program,
            checked: capture.checked,
            ending: &capture.ending,
            unfinished: capture.unfinished.as_ref(),
            summary: outcome::summary(capture),
            coverage: Coverage::of(capture),
            process: capture.process.as_ref(),
            frames: capture.frames,
            faults: Faults::of(capture),
            map: capture.maps().next(),
            maps: capture.maps().collect(),
            log: capture.log,
            regions: capture.regions.iter().map(Figures::of).collect(),
            table: table::render(capture),
            linked: None,
            verdict: process::verdict(capture),
            slots: Slots::of(capture),
            moments: &capture.moments,
            moment_count: (capture.moments_omitted).saturating_add(capture.moments.len() as u64),
            sites: largest_sites(capture.regions.iter(), |site| site.peak, lacks_peak),
            leaks: largest_sites(heaps_and_pools, |site| site.bytes, lacks_end),
            gaps: gaps(capture),
            sites_shown: match length {
                Length::Top(top) => top,
                Length::Screen | Length::Script => SHOWN,
            },
            holders: holders.filter(|it| !it.regions.is_empty()),
        }
    }

    fn write_moments(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{HEADING}Moments{HEADING:#}")?;
        let shown = self.moments.iter().take(SHOWN);
        let rows = (shown.clone()).map(|moment| [number(moment.frame), plain(&moment.name)]);
        write_columns(f, "  ", [">frame", "name"], rows)?;
        write_rest(f, "  ", self.moment_count, shown.len())
    }

    fn write_sites(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, headings) = ("Largest call sites", [">peak", ">allocations"]);
        self.write_site_list(f, title, headings, &self.sites, |it| {
            [it.peak, it.allocations]
        })?;
        let title = held_title(self.ending);
        self.write_site_list(f, title, [">bytes", ">blocks"], &self.leaks, |it| {
            [it.bytes, it.blocks]
        })
    }

    fn write_site_list(
        &self,
        f: &mut fmt::Formatter<'_>,
        title: &str,
        [first, second]: [&str; 2],
        sites: &[RegionSite<'_>],
        figures: fn(&Site) -> [u64; 2],
    ) -> fmt::Result {
        let sites: Vec<_> = sites.iter().filter(|it| it.is_shown).collect();
        if sites.is_empty() {
            return Ok(());
        }
        writeln!(f, "\n{HEADING}{title}{HEADING:#}")?;
        let rows = sites.iter().take(self.sites_shown).map(|it| {
            let [first, second] = figures(it.site).map(number);
            [
                first,
                second,
                plain(it.region),
                text::site(it.site.site.as_deref()),
            ]
        });
        write_columns(f, "  ", [first, second, "region", "site"], rows)?;
        write_rest(f, "  ", sites.len() as u64, self.sites_shown)
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults.fmt(f)?;
        writeln!(
            f,
            "{HEADING}{}{HEADING:#}: {}",
            plain(self.program),
            self.summary
        )?;
        if let Some(holders) = &self.holders {
            holders.fmt(f)?;
        }
        if self.holders.is_none() || !self.regions.is_empty() {
            write!(f, "\n{}", self.table)?;
        }
        if let Some(linked) = &self.linked {
            linked.write(f, self.sites_shown)?;
        }
        self.slots.fmt(f)?;
        if !self.moments.is_empty() {
            self.write_moments(f)?;
        }
        self.write_sites(f)?;
        self.coverage.fmt(f)?;
        if let Some(verdict) = &self.verdict {
            writeln!(f, "\n{verdict}")?;
        }
        self.coverage.write_warnings(f)?;
        if !self.gaps.is_empty() {
            writeln!(f, "\n{}", self.gaps.join("\n"))?;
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
            soft_budget: region.soft_budget,
            used: region.used,
            peak: region.peak,
            peak_frame: region.peak_frame,
            peak_is_lower_bound: region.is_sampled(),
            failures: region.failures,
            slot_size: region.slot_size,
            high_water: region.high_water,
            frame_allocations: region.frame_allocations,
            placement: region.placement,
        }
    }
}

/// The title of the call sites that held anything when the capture was written.
pub fn held_title(ending: &str) -> &'static str {
    match ending {
        "finished" => "What heaps and pools still held at the end",
        _ => "What heaps and pools held when the capture was written",
    }
}

/// What the capture does not know, and how to record it.
pub fn gaps(capture: &Capture) -> Vec<String> {
    if (capture.holders.as_ref()).is_some_and(|it| !it.regions.is_empty()) {
        return Vec::new();
    }
    let mut gaps = Vec::new();
    if !capture.checked {
        let build = checked_build(capture);
        gaps.push(format!(
            "The call sites of arenas, stacks and pools need {build}."
        ));
    } else if capture.process.is_some() && capture.regions.iter().all(|it| it.sites.is_none()) {
        gaps.push("Call sites and leaks were not recorded.".to_owned());
    }
    let remedy = how_to_record(capture);
    gaps.push(format!(
        "The holders of the peak were not recorded; {remedy}."
    ));
    gaps
}

/// The sites of `regions` whose `size` is not zero, largest first.
fn largest_sites<'a>(
    regions: impl Iterator<Item = &'a Region>,
    size: fn(&Site) -> u64,
    is_shown: impl Fn(&Region) -> bool,
) -> Vec<RegionSite<'a>> {
    let mut sites: Vec<_> = regions
        .flat_map(|region| {
            let is_shown = is_shown(region);
            (region.sites().iter()).map(move |site| RegionSite {
                region: &region.name,
                site,
                is_shown,
            })
        })
        .filter(|it| size(it.site) > 0)
        .collect();
    sites.sort_by_key(|it| Reverse(size(it.site)));
    sites
}
