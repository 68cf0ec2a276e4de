//! The few figures to read before any picture.

use serde::Serialize;

use super::findings::key;
use super::run::went_wrong;
use crate::capture::{Capture, Region};
use crate::holders::wording::{Clock, estimates};
use crate::holders::{RegionSummary, Summary};
use crate::text::{self, count, number};

#[derive(Serialize)]
pub struct Tile {
    label: &'static str,
    value: Value,
    detail: String,
    /// `good`, `warn`, `bad` or nothing.
    tone: &'static str,
    /// What choosing it selects.
    link: Option<Link>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Value {
    Bytes(u64),
    Text(String),
}

#[derive(Serialize)]
pub struct Link {
    region: String,
    kind: String,
    at: &'static str,
    site: Option<String>,
}

const NOT_RECORDED: &str = "Not recorded";

pub fn of(capture: &Capture, summary: Option<&Summary<'_>>) -> Vec<Tile> {
    let regions = summary.map_or(&[][..], |it| &it.regions);
    let global = (regions.first()).filter(|it| it.census.selection.scope.region.global);
    let tiles = [
        Some(faults(capture)),
        map(capture),
        global.map(|it| peak(capture, it)),
        tightest(capture),
        Some(growth(regions)),
        left(capture, regions),
    ];
    tiles.into_iter().flatten().collect()
}

fn faults(capture: &Capture) -> Tile {
    let run = match Clock::of(capture) {
        Clock::Frames if capture.frames == 0 => "while recording".to_owned(),
        Clock::Frames => format!("in {}", count(capture.frames, "frame")),
        Clock::Milliseconds => format!("in {} ms", number(capture.frames)),
    };
    match capture.fault_count() {
        0 if went_wrong(capture) => Tile::text("Faults", "None", run),
        0 => Tile::text("Faults", "None", run).toned("good"),
        faults => Tile::text("Faults", &number(faults), run).toned("bad"),
    }
}

fn map(capture: &Capture) -> Option<Tile> {
    let total = (capture.maps().map(|it| it.total)).reduce(u64::saturating_add)?;
    let peaks = (capture.placed()).fold(0, |sum: u64, (it, _)| sum.saturating_add(it.peak));
    let regions = count(capture.placed().count() as u64, "region");
    let (label, its) = match capture.maps().count() {
        1 => ("Map", "its"),
        _ => ("Maps", "their"),
    };
    let detail = format!("{its} {regions} peak at {} in all", share(peaks, total));
    Some(Tile::bytes(label, total, detail))
}

fn peak(capture: &Capture, region: &RegionSummary<'_>) -> Tile {
    let selection = &region.census.selection;
    let mut detail = format!("of {}", region.name);
    if capture.frames > 0 {
        detail += &format!(", {}", Clock::of(capture).when(selection.frame));
    }
    Tile::bytes("Peak", selection.total, detail).linked((region.name, region.kind), "peak", None)
}

fn tightest(capture: &Capture) -> Option<Tile> {
    let is_blown = |it: &Region, budget| it.failures > 0 || it.peak > budget;
    let tightness =
        |(it, budget): &(&Region, u64)| (is_blown(it, *budget), it.peak as f64 / *budget as f64);
    let (region, budget) = (capture.regions.iter().rev())
        .filter(|it| !matches!(it.kind.as_str(), "reserved" | "slots" | "staging"))
        .filter_map(|it| Some((it, it.budget.filter(|&budget| budget > 0)?)))
        .max_by(|a, b| (tightness(a).partial_cmp(&tightness(b))).expect("a budget is not 0"))?;
    let at_least = if region.is_sampled() { "at least " } else { "" };
    let detail = match region.failures {
        0 => format!("peaked at {at_least}{}", share(region.peak, budget)),
        failures => format!("refused {}", count(failures, "request")),
    };
    let tone = if is_blown(region, budget) { "bad" } else { "" };
    let tile = Tile::text("Tightest budget", &region.name, detail);
    Some(tile.toned(tone).linked(region.id(), "peak", None))
}

fn growth(regions: &[RegionSummary<'_>]) -> Tile {
    const LABEL: &str = "Steady growth";
    let mut histories =
        (regions.iter()).filter_map(|it| Some((it, it.run.as_ref()?.growth.as_ref()?)));
    let fastest = (histories.clone())
        .filter_map(|(region, growth)| Some((region, growth.per, growth.sites.first()?)))
        .max_by(|a, b| a.2.rate.total_cmp(&b.2.rate));
    if let Some((region, per, it)) = fastest {
        let (about, site) = (if it.exact { "" } else { "about " }, &it.site.site);
        let rate = format!("{about}{} B", text::rate(it.rate));
        let location = site.location();
        let line = location.rsplit('/').next().unwrap_or_default();
        let tile = Tile::text(LABEL, &rate, format!("a {per}, at {line}"));
        return (tile.toned("warn")).linked((region.name, region.kind), "end", Some(key(site)));
    }
    let Some((region, growth)) = histories.next() else {
        return Tile::text(LABEL, NOT_RECORDED, "it needs the holders".to_owned());
    };
    let value = if growth.has_enough_samples {
        "None seen"
    } else {
        "Not known"
    };
    let detail = if growth.has_enough_samples && !region.census.selection.scope.region.global {
        let regions = count(1 + histories.count() as u64, "region");
        format!("in the {regions} whose holders were recorded")
    } else {
        growth.why_none().unwrap_or_default()
    };
    Tile::text(LABEL, value, detail)
}

/// What was lost, if that was looked for, or else what was still held, which may be meant to be.
fn left(capture: &Capture, regions: &[RegionSummary<'_>]) -> Option<Tile> {
    let main = (regions.first()).and_then(|it| Some((it, it.run.as_ref()?)));
    if capture.process.is_some() {
        let Some((region, lost)) = main.and_then(|(it, run)| Some((it, run.lost.as_ref()?))) else {
            let detail = "lost blocks were not looked for".to_owned();
            return Some(Tile::text("Leaks", NOT_RECORDED, detail));
        };
        let caveat = estimates(region.estimated);
        let (blocks, name) = (count(lost.blocks, "block"), region.name);
        let detail = format!("in {blocks} of {name} that no pointer led to{caveat}");
        let tone = if lost.selection.total > 0 { "warn" } else { "" };
        let tile = Tile::bytes("Leaks", lost.selection.total, detail).toned(tone);
        return Some(tile.linked((region.name, region.kind), "lost", None));
    }
    if let Some((region, run)) = main.filter(|(it, _)| it.census.selection.scope.region.global) {
        let bytes = run.still_held.selection.total;
        let tile = Tile::bytes("Still held", bytes, format!("in {}", region.name));
        return Some(tile.linked((region.name, region.kind), "end", None));
    }
    // A tag's bytes may be a heap's too, so tags count only where there is no heap or pool.
    let used = |is_counted: fn(&Region) -> bool| {
        let counted = capture.regions.iter().filter(|it| is_counted(it));
        counted.map(|it| it.used).reduce(u64::saturating_add)
    };
    let (bytes, place) = (used(Region::frees_one_by_one).map(|it| (it, "in heaps and pools")))
        .or_else(|| used(|it| it.kind == "tag").map(|it| (it, "under tags")))?;
    Some(Tile::bytes("Still held", bytes, place.to_owned()))
}

/// It rounds up, as the table does.
fn share(bytes: u64, budget: u64) -> String {
    format!("{}%", bytes.saturating_mul(100).div_ceil(budget.max(1)))
}

impl Tile {
    fn new(label: &'static str, value: Value, detail: String) -> Self {
        Self {
            label,
            value,
            detail,
            tone: "",
            link: None,
        }
    }

    fn text(label: &'static str, value: &str, detail: String) -> Self {
        Self::new(label, Value::Text(value.to_owned()), detail)
    }

    fn bytes(label: &'static str, bytes: u64, detail: String) -> Self {
        Self::new(label, Value::Bytes(bytes), detail)
    }

    fn toned(self, tone: &'static str) -> Self {
        Self { tone, ..self }
    }

    fn linked(self, region: (&str, &str), at: &'static str, site: Option<String>) -> Self {
        let link = Some(Link::new(region, at, site));
        Self { link, ..self }
    }
}

impl Link {
    pub fn new((name, kind): (&str, &str), at: &'static str, site: Option<String>) -> Self {
        let (region, kind) = (name.to_owned(), kind.to_owned());
        Self {
            region,
            kind,
            at,
            site,
        }
    }
}
