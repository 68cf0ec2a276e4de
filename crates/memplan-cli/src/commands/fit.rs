//! `memplan fit`: what each budget should be.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::capture::{self, Capture};
use crate::console::{CAUTION, Format, HEADING};
use crate::margin::Margin;
use crate::sizing::{self, Advice, Basis, Doubt, layout, paste};
use crate::text::{change, count, number, optional, plain, write_columns};

const EXAMPLES: &str = "\
Examples:
  memplan fit run.json
  memplan fit level-*.json --headroom 25%
  memplan fit run.json --headroom 4k --json

To size a region that is too small, record a checked build with MEMPLAN_OVERFLOW=1.";

/// Recommend each budget from one or more runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Captures of one program; the last gives the current maps
    #[arg(required = true, value_name = "CAPTURE")]
    captures: Vec<PathBuf>,
    /// What to add to each need: a percentage (10%) or a size (512, 4k, 0x1000; k is 1,024)
    #[arg(long, default_value = "10%")]
    headroom: Margin,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Fit<'a> {
    runs: usize,
    headroom: Margin,
    regions: Vec<Advice<'a>>,
    /// Of all maps together, as the lines are.
    #[serde(flatten)]
    savings: Option<Savings>,
    lines: Vec<String>,
    maps: Vec<MapFit<'a>>,
    warnings: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct MapFit<'a> {
    name: &'a str,
    #[serde(flatten)]
    savings: Savings,
    /// For its `memory_map!`.
    lines: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
struct Savings {
    assigned_before: u64,
    assigned_after: u64,
    /// Negative if the regions grow.
    saved: i128,
    fits: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let captures = args.captures.iter().map(|path| capture::read(path));
    let captures = captures.collect::<Result<Vec<_>>>()?;
    args.format.print(&Fit::of(args, &captures))?;
    Ok(ExitCode::SUCCESS)
}

impl<'a> Fit<'a> {
    fn of(args: &Args, captures: &'a [Capture]) -> Self {
        let regions = sizing::advise(captures, args.headroom);
        let mut warnings = run_warnings(&args.captures, captures);
        warnings.extend(regions.iter().filter_map(warning));

        // The last capture's regions come first.
        let current = captures.last();
        let placed: Vec<_> = (regions.iter())
            .filter_map(|advice| Some((advice, advice.region.placement?)))
            .take(current.map_or(0, |capture| capture.placed().count()))
            .collect();
        let all: Vec<_> = current.iter().flat_map(|it| it.maps()).collect();
        let maps = all.iter().enumerate().map(|(index, map)| {
            let placed: Vec<_> = (placed.iter().copied())
                .filter(|(_, it)| it.map == index)
                .collect();
            let refitted = layout::refit(map, &placed);
            let savings = Savings::new(refitted.assigned, refitted.problems.is_empty());
            warnings.extend(refitted.problems.into_iter().map(|it| match all.len() {
                1 => it,
                _ => format!("in map `{}`, {it}", map.name),
            }));
            let lines = placed.iter().filter_map(|(it, _)| paste::line(it));
            MapFit {
                name: &map.name,
                savings,
                lines: lines.collect(),
            }
        });
        let maps: Vec<_> = maps.collect();
        Self {
            runs: captures.len(),
            headroom: args.headroom,
            savings: maps.iter().map(|it| it.savings).reduce(Savings::and),
            lines: maps.iter().flat_map(|it| it.lines.clone()).collect(),
            maps,
            warnings,
            notes: (regions.iter().flat_map(notes))
                .chain(current.into_iter().flat_map(joined_notes))
                .collect(),
            regions,
        }
    }
}

impl Savings {
    fn new([before, after]: [u64; 2], fits: bool) -> Self {
        Self {
            assigned_before: before,
            assigned_after: after,
            saved: i128::from(before) - i128::from(after),
            fits,
        }
    }

    fn and(self, other: Self) -> Self {
        let before = self.assigned_before.saturating_add(other.assigned_before);
        let after = self.assigned_after.saturating_add(other.assigned_after);
        Self::new([before, after], self.fits && other.fits)
    }
}

fn run_warnings(paths: &[PathBuf], captures: &[Capture]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (path, capture) in paths.iter().zip(captures) {
        let path = path.display();
        if captures
            .last()
            .is_some_and(|last| !is_same_map(capture, last))
        {
            warnings.push(format!(
                "{path} is of a different map from the last capture, whose map is the one shown"
            ));
        }
        if capture.unfinished.is_some() {
            let frames = count(capture.frames_reached(), "frame");
            warnings.push(format!(
                "{path} is of a run that did not finish, after {frames}, so any of its peaks may be low"
            ));
        } else if capture.was_cut_short() {
            let ending = &capture.ending;
            warnings.push(format!(
                "{path} ended in a {ending}, so any of its peaks may be low"
            ));
        }
    }
    warnings
}

/// Budgets may differ, since changing them is the point.
fn is_same_map(one: &Capture, other: &Capture) -> bool {
    let [one, other] = [one, other].map(|capture| {
        let regions = capture
            .placed()
            .map(|(it, at)| (it.id(), it.slot_size, at.map));
        let names = capture.maps().map(|map| &map.name);
        (names.collect::<Vec<_>>(), regions.collect::<Vec<_>>())
    });
    one == other
}

fn warning(advice: &Advice<'_>) -> Option<String> {
    let name = advice.name;
    match advice.basis {
        Basis::Failed => {
            let remedy = match advice.kind {
                "tag" => "record a run with no budget on the tag",
                "heap" if name == "malloc" => "run it with no --budget",
                "gpu-stack" | "gpu-ring" | "gpu-heap" | "atlas" => {
                    "record a run with a larger budget"
                }
                _ => "record a checked build with MEMPLAN_OVERFLOW=1",
            };
            Some(format!(
                "`{name}` refused requests, so its peak is only a lower bound; to learn its need, {remedy}"
            ))
        }
        Basis::Unused => Some(format!("no run used `{name}`, so it is left as it is")),
        _ => None,
    }
}

fn joined_notes(capture: &Capture) -> impl Iterator<Item = String> {
    let joined = capture.regions.iter().filter(|it| it.kind == "joined");
    joined.map(|it| {
        format!(
            "each range of `{}` is sized for the blocks that it got, and another budget for one changes what the later ones get; confirm it with a run",
            it.name
        )
    })
}

fn notes(advice: &Advice<'_>) -> impl Iterator<Item = String> {
    let doubts = advice.estimated_because.iter().map(|doubt| {
        let why = match doubt {
            Doubt::Threads => {
                "threads shared it, and their timing differs from run to run; give `fit` several runs"
            }
            Doubt::Cut => "a capture has only some of its calls; a shorter run, played to its end, has them all",
            Doubt::Alignment => {
                "its over-aligned blocks were tried with it at only some addresses; `#[align]` on the region settles that"
            }
            Doubt::NoJournal => "a capture has none of its calls, so it is sized from the furthest byte it reached, with slack",
            Doubt::OnlyPeak => {
                "a capture has none of its calls, so it is given 1.25 times its peak plus its tables, which may be too little; set MEMPLAN_CAPTURE before the program starts, or record a release build"
            }
            Doubt::Damaged => "its journal in a capture is damaged, and was not used",
            Doubt::TooLarge => "there was not the memory to replay it",
        };
        format!("the size of `{}` is an estimate: {why}", advice.name)
    });
    note(advice).into_iter().chain(doubts)
}

fn note(advice: &Advice<'_>) -> Option<String> {
    let name = advice.name;
    match advice.basis {
        Basis::Estimate if advice.kind != "heap" => Some(format!(
            "`{name}` is estimated as 1.25 times its peak, for its holes; confirm it with a run"
        )),
        Basis::Sampled => Some(format!(
            "the peak of `{name}` was sampled, so it is a lower bound"
        )),
        _ => None,
    }
}

impl fmt::Display for Fit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (runs, headroom) = (count(self.runs as u64, "run"), self.headroom);
        writeln!(
            f,
            "{HEADING}Budgets for {runs}, with {headroom} of headroom{HEADING:#}"
        )?;
        let headings = [
            "region",
            "kind",
            ">budget",
            ">peak",
            ">recommended",
            ">change",
            "from",
        ];
        write_columns(f, "", headings, self.regions.iter().map(row))?;
        for map in &self.maps {
            writeln!(f)?;
            if self.maps.len() > 1 {
                writeln!(f, "{HEADING}Map `{}`{HEADING:#}", plain(map.name))?;
            }
            writeln!(f, "{}", map.savings)?;
            if !map.lines.is_empty() {
                writeln!(f, "\n{HEADING}Paste into memory_map!{HEADING:#}")?;
                (map.lines.iter()).try_for_each(|line| writeln!(f, "        {line}"))?;
            }
        }
        if !self.notes.is_empty() || !self.warnings.is_empty() {
            writeln!(f)?;
        }
        for note in &self.notes {
            writeln!(f, "note: {}", plain(note))?;
        }
        (self.warnings.iter())
            .try_for_each(|it| writeln!(f, "{CAUTION}warning:{CAUTION:#} {}", plain(it)))
    }
}

impl fmt::Display for Savings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = (self.assigned_before, self.assigned_after);
        let verb = if after > before { "costs" } else { "saves" };
        let [by, before, after] = [before.abs_diff(after), before, after].map(number);
        write!(
            f,
            "This {verb} {by} B: the map's regions go from {before} B to {after} B."
        )
    }
}

fn row(advice: &Advice<'_>) -> [String; 7] {
    let at_least = if advice.peak_is_lower_bound { ">=" } else { "" };
    let basis = match advice.basis {
        Basis::Peak => "peak",
        Basis::Overflow => "counted overflow",
        Basis::Replay => "replay",
        Basis::HighWater => "high water",
        Basis::Estimate => "estimate",
        Basis::Sampled => "samples",
        Basis::Failed => "lower bound",
        Basis::Unused | Basis::Reserved => "as declared",
    };
    [
        plain(advice.name),
        plain(advice.kind),
        optional(advice.budget),
        format!("{at_least}{}", number(advice.peak)),
        number(advice.recommended),
        (advice.budget).map_or("-".to_owned(), |budget| change(budget, advice.recommended)),
        (advice.slots).map_or(basis.to_owned(), |slots| {
            format!("{basis}: {}", count(slots, "slot"))
        }),
    ]
}
