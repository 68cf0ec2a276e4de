//! The sites that allocate most often.

use std::cmp::Reverse;

use serde::Serialize;

use super::backtraces::Backtraces;
use super::frame::Frame;
use super::scope::Scope;
use super::wording::Clock;
use crate::capture::Capture;
use crate::capture::holders::Owner;
use crate::text::{self, count, number, round_rate};

#[derive(Serialize)]
pub struct Churn<'a> {
    /// Of all sites.
    pub allocations: u64,
    /// `None` if the program marked no frames.
    pub mean_per_frame: Option<f64>,
    pub sites: Vec<BusySite<'a>>,
    pub more: usize,
    #[serde(skip)]
    pub clock: Clock,
}

#[derive(Serialize)]
pub struct BusySite<'a> {
    pub site: Frame<'a>,
    /// The dependency that made all of its allocations, if there is one.
    pub through: Option<&'a str>,
    pub allocations: u64,
    pub mean_per_frame: Option<f64>,
    /// `None` for estimates, in which one sample stands for the allocations of many frames.
    pub most_in_a_frame: Option<u64>,
    /// Whether that is the sum of several owners, whose busiest frames may differ.
    pub most_is_upper_bound: bool,
}

impl<'a> Churn<'a> {
    pub fn of(
        scope: Scope<'a>,
        backtraces: &Backtraces<'a>,
        capture: &Capture,
        limit: usize,
    ) -> Self {
        let frames = capture.frames;
        let mean =
            |allocations| (frames > 0).then(|| round_rate(allocations as f64 / frames as f64));
        let mut owners: Vec<_> = (scope.region.owners.iter())
            .filter(|it| it.allocations > 0 && scope.includes(it))
            .map(|it| (backtraces.blame(it).site, it))
            .collect();
        owners.sort_by_key(|(site, owner)| (*site, owner.moments_before));
        let mut sites: Vec<_> = (owners.chunk_by(|a, b| a.0 == b.0))
            .map(|owners| (sum(owners, |it| it.allocations), owners))
            .collect();
        sites.sort_by_key(|(allocations, _)| Reverse(*allocations));

        let busy = sites.iter().take(limit).map(|&(allocations, owners)| {
            // Owners of different stretches allocate at different times, so they do not add.
            let stretches = owners.chunk_by(|a, b| a.1.moments_before == b.1.moments_before);
            let (most, is_one_owner) = stretches
                .map(|owners| (sum(owners, |it| it.most_in_a_frame), owners.len() == 1))
                .max()
                .unwrap_or_default();
            let is_known = frames > 0 && most > 0 && !scope.region.estimated;
            let most_in_a_frame = is_known.then_some(most);
            let mut ways = (owners.iter()).map(|it| backtraces.through(backtraces.blame(it.1)));
            let through = ways.next().flatten();
            BusySite {
                site: backtraces.frame(owners[0].0),
                through: through.filter(|_| ways.all(|it| it == through)),
                allocations,
                mean_per_frame: mean(allocations),
                most_in_a_frame,
                most_is_upper_bound: most_in_a_frame.is_some() && !is_one_owner,
            }
        });
        let allocations = sum(&owners, |it| it.allocations);
        Self {
            allocations,
            mean_per_frame: mean(allocations),
            sites: busy.collect(),
            more: sites.len().saturating_sub(limit),
            clock: Clock::of(capture),
        }
    }

    /// `1,150 allocations, 11.5 a frame`.
    pub fn in_all(&self) -> String {
        let all = count(self.allocations, "allocation");
        match self.mean_per_frame {
            Some(mean) => format!("{all}, {} {}", text::rate(mean), self.clock.each()),
            None => all,
        }
    }
}

impl BusySite<'_> {
    /// Its allocations, their mean in a frame and the most in one. The last two need frames.
    pub fn figures(&self) -> [String; 3] {
        let bound = if self.most_is_upper_bound { "<=" } else { "" };
        [
            number(self.allocations),
            self.mean_per_frame.map(text::rate).unwrap_or_default(),
            format!("{bound}{}", text::optional(self.most_in_a_frame)),
        ]
    }
}

fn sum<S>(owners: &[(S, &Owner)], figure: fn(&Owner) -> u64) -> u64 {
    owners.iter().map(|(_, owner)| figure(owner)).sum()
}
