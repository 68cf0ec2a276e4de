//! The sites that gain memory steadily, from a region's history.

use std::collections::BTreeMap;

use serde::Serialize;

use super::backtraces::{Backtraces, FrameId};
use super::breakdown::{Limits, Site};
use super::scope::Scope;
use super::trend::{self, Point, Trend};
use crate::capture::holders::{Census, Held};
use crate::text::{self, count, number, round_rate};

/// The most samples that a recorder writes, and the most owners in each.
const MOST_SAMPLES: usize = 32;
const MOST_OWNERS: usize = 4096;

#[derive(Serialize)]
pub struct Growth<'a> {
    /// `frames` or `microseconds`.
    pub clock: &'a str,
    /// `frame` or `second`.
    pub per: &'static str,
    pub samples: usize,
    pub has_enough_samples: bool,
    /// Whether the samples were full, so that the smallest owners may be missing.
    pub is_of_largest_owners: bool,
    /// The fastest first.
    pub sites: Vec<GrowingSite<'a>>,
    pub more: usize,
}

#[derive(Serialize)]
pub struct GrowingSite<'a> {
    pub summary: String,
    /// Its routes are those of what it gained.
    #[serde(flatten)]
    pub site: Site<'a>,
    /// Bytes for each frame or second.
    pub rate: f64,
    pub exact: bool,
    pub from: Sample,
    pub to: Sample,
}

#[derive(Serialize)]
pub struct Sample {
    /// By the clock.
    pub at: u64,
    pub bytes: u64,
}

impl<'a> Growth<'a> {
    /// `None` if there is no history by a known clock.
    pub fn of(scope: Scope<'a>, backtraces: &Backtraces<'a>, limits: Limits) -> Option<Self> {
        let history = scope.region.history.as_ref()?;
        let (per, ticks) = match history.clock.as_str() {
            "frames" => ("frame", 1.0),
            "microseconds" => ("second", 1e6),
            _ => return None,
        };
        // Finding a trend takes time quadratic in the samples.
        let stride = history.samples.len().div_ceil(2 * MOST_SAMPLES).max(1);
        let mut samples: Vec<_> = history.samples.iter().step_by(stride).collect();
        samples.dedup_by_key(|it| it.frame);

        let mut trends: Vec<_> = (series_by_site(&samples, scope, backtraces).into_iter())
            .filter_map(|(site, points)| Some((site, trend::find(&points)?, points)))
            .collect();
        trends.sort_by(|a, b| b.1.rate.total_cmp(&a.1.rate));
        let describe = |(site, trend, points): &(FrameId, Trend, Vec<Point>)| {
            let (first, last) = (samples[trend.first], samples[trend.last]);
            let gained: Vec<_> = (last.held.iter())
                .filter(|it| site_of(it, scope, backtraces) == Some(*site))
                .map(|it| gain_since(it, first))
                .collect();
            let site = Site::of(&gained, scope, backtraces, limits.routes);
            let rate = round_rate(trend.rate * ticks);
            let exact = trend.is_exact && rate == trend.rate * ticks && !scope.region.estimated;
            let rate = if exact { rate } else { roughly(rate) };
            let about = if exact { "" } else { "about " };
            let (location, bytes) = (site.site.location(), text::rate(rate));
            let [from, to] = [trend.first, trend.last].map(|index| {
                let Point { at, bytes } = points[index];
                Sample { at, bytes }
            });
            GrowingSite {
                summary: format!("`{location}` gains {about}{bytes} B a {per}"),
                site,
                rate,
                exact,
                from,
                to,
            }
        };
        Some(Self {
            clock: &history.clock,
            per,
            samples: samples.len(),
            has_enough_samples: samples.len() >= trend::FEWEST_SAMPLES,
            is_of_largest_owners: samples.iter().any(|it| it.held.len() >= MOST_OWNERS),
            sites: trends.iter().take(limits.rows).map(describe).collect(),
            more: trends.len().saturating_sub(limits.rows),
        })
    }

    /// Why no site is listed, if none is.
    pub fn why_none(&self) -> Option<String> {
        let samples = count(self.samples as u64, "sample");
        if !self.has_enough_samples {
            return Some(format!("the run is too short to tell, with {samples}"));
        }
        let owners = if self.is_of_largest_owners {
            " of the largest owners"
        } else {
            ""
        };
        (self.sites.is_empty()).then(|| format!("none seen in {samples}{owners}"))
    }

    /// What one of its sites held when it began to grow, and in the end.
    pub fn span(&self, site: &GrowingSite<'_>) -> String {
        let [from, to] = [&site.from, &site.to].map(|&Sample { at, bytes }| match self.clock {
            "frames" => format!("{} B in frame {}", number(bytes), number(at)),
            _ => format!("{} B at {:.3} s", number(bytes), at as f64 / 1e6),
        });
        format!("it held {from}, and {to}")
    }
}

impl GrowingSite<'_> {
    /// What follows its `summary`: the function, and the dependency that it called.
    pub fn whereabouts(&self) -> String {
        let function = self.site.site.function_at_location();
        function.map_or(String::new(), |name| format!(" in {name}")) + &self.site.remarks()
    }
}

/// A fitted rate is not known to more than four digits.
fn roughly(rate: f64) -> f64 {
    let unit = 10f64.powi(rate.log10() as i32 - 3);
    if unit > 1.0 {
        (rate / unit).round() * unit
    } else {
        rate
    }
}

fn site_of(held: &Held, scope: Scope<'_>, backtraces: &Backtraces<'_>) -> Option<FrameId> {
    let owner = scope.owner(held.owner);
    scope.includes(owner).then(|| backtraces.blame(owner).site)
}

fn series_by_site(
    samples: &[&Census],
    scope: Scope<'_>,
    backtraces: &Backtraces<'_>,
) -> BTreeMap<FrameId, Vec<Point>> {
    let nothing: Vec<_> = (samples.iter().map(|it| it.frame))
        .map(|at| Point { at, bytes: 0 })
        .collect();
    let mut series = BTreeMap::new();
    for (index, sample) in samples.iter().enumerate() {
        for held in &sample.held {
            if let Some(site) = site_of(held, scope, backtraces) {
                series.entry(site).or_insert_with(|| nothing.clone())[index].bytes += held.bytes;
            }
        }
    }
    series
}

fn gain_since(held: &Held, earlier: &Census) -> Held {
    let (bytes, blocks) = earlier.of(held.owner);
    Held {
        owner: held.owner,
        bytes: held.bytes.saturating_sub(bytes),
        blocks: held.blocks.saturating_sub(blocks),
    }
}
