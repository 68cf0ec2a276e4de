//! From `--region`, `--at`, `--since` and `--until` to the blocks that they mean.

use std::ops::RangeInclusive;

use anyhow::{Result, anyhow, ensure};
use foldhash::HashMap;
use serde::Serialize;

use super::scope::Scope;
use crate::capture::holders::{Census, Held, Holders, Owner};
use crate::text::count;

/// How many names an error offers.
const OFFERED: usize = 24;

#[derive(Default, clap::Args)]
pub struct Question {
    /// Show who held the memory at `peak`, `end`, `fault` or a moment, or who `lost` it; NAME#2 is the second of a name
    #[arg(long, value_name = "WHEN")]
    at: Option<String>,
    /// Show only blocks made after this moment; --at is then `end` by default
    #[arg(long, value_name = "MOMENT")]
    since: Option<String>,
    /// Show only blocks made before this moment; --at is then `end` by default
    #[arg(long, value_name = "MOMENT")]
    until: Option<String>,
    /// A region or a tag, in place of the whole global allocator
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
}

/// When a census was taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Instant {
    Peak,
    End,
    Fault,
    /// The end, but only the blocks to which no pointer led.
    Lost,
    /// The end, without those.
    Reachable,
    Moment(usize),
}

/// Some owners of a scope, and what they held at one instant.
#[derive(Serialize)]
pub struct Selection<'a> {
    #[serde(skip)]
    pub scope: Scope<'a>,
    #[serde(skip)]
    pub instant: Instant,
    /// What `--at` calls the instant.
    pub at: String,
    pub frame: u64,
    pub since: Option<String>,
    pub until: Option<String>,
    /// The region's own figure, or if only some of its owners are selected, their sum.
    pub total: u64,
    #[serde(skip)]
    pub held: Vec<Held>,
    /// How many moments came before a selected block was made.
    #[serde(skip)]
    stretches: RangeInclusive<u32>,
}

/// A thing that can be asked for by name.
struct Choice<'a, T> {
    name: &'a str,
    /// The name, and its number if others have the same.
    label: String,
    value: T,
}

impl Question {
    /// The first option that was given.
    pub fn first_option(&self) -> Option<&'static str> {
        let options = [
            ("--at", &self.at),
            ("--since", &self.since),
            ("--until", &self.until),
            ("--region", &self.region),
        ];
        (options.into_iter()).find_map(|(option, value)| value.as_ref().map(|_| option))
    }

    pub fn names_a_region(&self) -> bool {
        self.region.is_some()
    }

    /// Whether it asks for nothing but a peak.
    pub fn is_about_the_peak(&self) -> bool {
        self.at() == "peak" && self.since.is_none() && self.until.is_none()
    }

    fn at(&self) -> &str {
        let is_of_a_stretch = self.since.is_some() || self.until.is_some();
        (self.at.as_deref()).unwrap_or(if is_of_a_stretch { "end" } else { "peak" })
    }

    /// One selection, or if no region is named and none is global, one for each that has an answer.
    pub fn select<'a>(&self, holders: &'a Holders) -> Result<Vec<Selection<'a>>> {
        let scopes = match (&self.region, Scope::global(holders)) {
            (Some(name), _) => {
                let scopes = choices(Scope::all(holders).into_iter().map(|it| (it.id().0, it)));
                let lack = "no holders were recorded for a region or tag called";
                vec![choose(name, scopes.iter(), lack)?.value]
            }
            (None, Some(global)) => vec![global],
            (None, None) => Scope::regions(holders).collect(),
        };
        let (answers, errors): (Vec<_>, Vec<_>) = (scopes.into_iter())
            .map(|scope| self.select_in(scope, holders))
            .partition(Result::is_ok);
        let outcomes = if answers.is_empty() { errors } else { answers };
        outcomes.into_iter().collect()
    }

    fn select_in<'a>(&self, scope: Scope<'a>, holders: &'a Holders) -> Result<Selection<'a>> {
        let instants = instants(scope, holders);
        let omitted = match holders.moments_omitted {
            0 => String::new(),
            omitted => format!("{} had no census, and ", count(omitted, "later moment")),
        };
        let lack = format!("{omitted}no census of `{}` was recorded at", scope.id().0);
        let at = choose(self.at(), instants.iter(), &lack)?;
        let (instant, census) = at.value;

        let moment = |name: &Option<String>| {
            let moments = instants.iter().filter(|it| it.value.0.moment().is_some());
            let lack = format!("{omitted}no moment was recorded as");
            (name.as_ref().map(|name| choose(name, moments, &lack))).transpose()
        };
        let (since, until) = (moment(&self.since)?, moment(&self.until)?);
        for (option, later) in [("--at", Some(at)), ("--until", until)] {
            if let Some((since, later)) = since.zip(later) {
                ensure!(
                    !is_after(since.value, later.value),
                    "--since `{}` comes after {option} `{}`",
                    since.label,
                    later.label
                );
            }
        }
        let index = |it: Option<&Choice<'_, (Instant, _)>>| Some(it?.value.0.moment()? as u32);
        let stretches = index(since).map_or(0, |it| it + 1)..=index(until).unwrap_or(u32::MAX);
        Ok(Selection {
            since: since.map(|it| it.label.clone()),
            until: until.map(|it| it.label.clone()),
            ..Selection::of_stretches(scope, instant, &at.label, census, stretches)
        })
    }
}

impl Instant {
    fn moment(self) -> Option<usize> {
        match self {
            Self::Moment(index) => Some(index),
            _ => None,
        }
    }
}

impl<'a> Selection<'a> {
    const EVERY_STRETCH: RangeInclusive<u32> = 0..=u32::MAX;

    /// All that `scope` has of `census`.
    pub fn new(scope: Scope<'a>, instant: Instant, at: &str, census: &Census) -> Self {
        Self::of_stretches(scope, instant, at, census, Self::EVERY_STRETCH)
    }

    fn of_stretches(
        scope: Scope<'a>,
        instant: Instant,
        at: &str,
        census: &Census,
        stretches: RangeInclusive<u32>,
    ) -> Self {
        let is_own_peak = (scope.own_peak()).is_some_and(|it| std::ptr::eq(it, census));
        let is_whole = stretches == Self::EVERY_STRETCH && (scope.tag.is_none() || is_own_peak);
        let mut selection = Self {
            scope,
            instant,
            at: at.to_owned(),
            frame: census.frame,
            since: None,
            until: None,
            total: census.total,
            held: Vec::new(),
            stretches,
        };
        selection.held = (census.held.iter().copied())
            .filter(|it| selection.includes(scope.owner(it.owner)))
            .collect();
        if !is_whole {
            selection.total = selection.owned();
        }
        selection
    }

    /// Every census of a scope, each under the name that `--at` has for it.
    pub fn every(scope: Scope<'a>, holders: &'a Holders) -> impl Iterator<Item = Self> {
        (instants(scope, holders).into_iter())
            .map(move |it| Self::new(scope, it.value.0, &it.label, it.value.1))
    }

    /// What was held at the end and is not in `lost`.
    pub fn reachable(scope: Scope<'a>, lost: &Census) -> Self {
        let mut selection = Self::new(scope, Instant::Reachable, "end", &scope.region.end);
        selection.held.retain_mut(|held| {
            let (bytes, blocks) = lost.of(held.owner);
            held.bytes = held.bytes.saturating_sub(bytes);
            held.blocks = held.blocks.saturating_sub(blocks);
            held.bytes > 0 || held.blocks > 0
        });
        selection.total = selection.owned();
        selection
    }

    pub fn includes(&self, owner: &Owner) -> bool {
        self.stretches.contains(&owner.moments_before) && self.scope.includes(owner)
    }

    /// What the owners leave of the total. Estimates may pass it, which makes this negative.
    pub fn unattributed(&self) -> i128 {
        i128::from(self.total) - i128::from(self.owned())
    }

    fn owned(&self) -> u64 {
        self.held.iter().map(|it| it.bytes).sum()
    }
}

/// Every census of a scope. The fixed words come first, so a moment called `end` is `end#2`.
fn instants<'a>(scope: Scope<'a>, holders: &'a Holders) -> Vec<Choice<'a, (Instant, &'a Census)>> {
    let region = scope.region;
    let peak = scope.own_peak().unwrap_or(&region.peak);
    let faults = region.faults.iter();
    let moments = holders.moments.iter().zip(&region.moments).enumerate();
    choices(
        [("peak", (Instant::Peak, peak))]
            .into_iter()
            .chain([("end", (Instant::End, &region.end))])
            .chain(faults.map(|census| ("fault", (Instant::Fault, census))))
            .chain(region.lost.iter().map(|it| ("lost", (Instant::Lost, it))))
            .chain(moments.map(|(index, (moment, census))| {
                (moment.name.as_str(), (Instant::Moment(index), census))
            })),
    )
}

/// Within a frame, only the order of moments is known.
fn is_after(first: (Instant, &Census), second: (Instant, &Census)) -> bool {
    match (first.0, second.0) {
        (Instant::Moment(first), Instant::Moment(second)) => first > second,
        (_, Instant::End | Instant::Lost) => false,
        _ => first.1.frame > second.1.frame,
    }
}

fn choices<'a, T>(named: impl Iterator<Item = (&'a str, T)>) -> Vec<Choice<'a, T>> {
    let mut seen: HashMap<&str, usize> = HashMap::default();
    let choices = named.map(|(name, value)| {
        let label = match *seen.entry(name).and_modify(|it| *it += 1).or_insert(1) {
            1 => name.to_owned(),
            number => format!("{name}#{number}"),
        };
        Choice { name, label, value }
    });
    choices.collect()
}

/// The choice with that label, or else the first with that name. An error starts with `lack`.
fn choose<'c, 'a, T>(
    wanted: &str,
    choices: impl Iterator<Item = &'c Choice<'a, T>> + Clone,
    lack: &str,
) -> Result<&'c Choice<'a, T>> {
    let name = wanted.strip_suffix("#1").unwrap_or(wanted);
    let found = (choices.clone().find(|it| it.label == wanted))
        .or_else(|| choices.clone().find(|it| it.name == name));
    found.ok_or_else(|| {
        let labels = choices.clone().map(|it| format!("`{}`", it.label));
        let known = labels.take(OFFERED).collect::<Vec<_>>().join(", ");
        match choices.count() {
            0 => anyhow!("{lack} `{wanted}`, nor any other"),
            1..=OFFERED => anyhow!("{lack} `{wanted}`; choose from {known}"),
            all => anyhow!(
                "{lack} `{wanted}`; choose from {known} and {} more",
                all - OFFERED
            ),
        }
    })
}
