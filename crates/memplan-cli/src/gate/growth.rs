//! Steady growth that the baselines did not have.
//!
//! A climb is looked for in each call site's history, and in the region's timeline. What it gained
//! in its second half is set against what the baselines gained in the same part of their runs,
//! whether or not they look steady there: a shape that is found in only some runs would be noise.

use std::collections::BTreeMap;
use std::ptr;

use foldhash::HashMap;

use super::Gate;
use super::figures::{END, shown};
use super::noise::{Noise, Slack, highest};
use super::rules::{Bounds, Figure};
use super::verdict::{Check, Finding, Verdict};
use crate::capture::Capture;
use crate::compare::{Run, Subject};
use crate::holders::Frame;
use crate::holders::trend::{self, Point, Trend};

/// As many as a history has, which is what trends are made to be found in.
const MOST_POINTS: usize = 32;
const FEWEST_FRAMES: u64 = 16;
/// In a shorter run, the scheduler decides what each sample sees.
const FEWEST_MILLISECONDS: u64 = 64;

/// What a region, or each of its sites, held over time.
struct Curves<'a> {
    has_frames: bool,
    /// By function and file, since lines move from one build to the next, and then in their order.
    by_function: BTreeMap<Function<'a>, Vec<Curve<'a>>>,
}

type Function<'a> = [Option<&'a str>; 3];
type Source<'a> = fn(&Run<'a>, &Subject<'a>) -> Option<Curves<'a>>;

struct Curve<'a> {
    site: Option<Frame<'a>>,
    points: Vec<Point>,
}

/// The second half of a climb, in shares of the run.
#[derive(Clone, Copy)]
struct Stretch {
    from: f64,
    to: f64,
}

/// What a history or a timeline could tell, from least to most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    None,
    TooShort,
    NotInBaselines,
    Judged,
}

impl<'a> Gate<'a> {
    pub(super) fn judge_growth(
        &self,
        subject: &Subject<'a>,
        noise: &Noise,
        verdict: &mut Verdict<'a>,
    ) {
        let applies = subject.kind != "reserved";
        let Some(bounds) = self.bounds(subject, Figure::Growth, applies) else {
            return;
        };
        let olds = self.counterparts(subject);
        let mut best = Evidence::None;
        for source in [history as Source<'a>, timeline as Source<'a>] {
            let Some(curves) = source(&self.run, subject) else {
                continue;
            };
            if !is_long_enough(self.run.capture, &curves) {
                best = best.max(Evidence::TooShort);
                continue;
            }
            let before = olds
                .iter()
                .map(|(run, it)| source(run, it).filter(|it| it.has_frames == curves.has_frames));
            let Some(before) = before.collect::<Option<Vec<_>>>() else {
                best = best.max(Evidence::NotInBaselines);
                continue;
            };
            best = Evidence::Judged;
            if let Some(finding) = steepest(&curves, &before, bounds, noise) {
                return verdict.add(finding.about(subject.id()).fails_if(bounds.is_named));
            }
        }
        let (figure, had) = match best {
            Evidence::Judged => return,
            Evidence::NotInBaselines => ("the baselines' growth", 0),
            Evidence::TooShort => ("growth in so short a run", 0),
            Evidence::None => {
                let had = olds.iter().filter(|(run, it)| timeline(run, it).is_some());
                ("growth", had.count())
            }
        };
        self.lacks(figure, Some(subject), had, bounds.is_named, verdict);
    }
}

fn is_long_enough(capture: &Capture, curves: &Curves<'_>) -> bool {
    if capture.process.is_some() {
        capture.frames >= FEWEST_MILLISECONDS
    } else if curves.has_frames {
        capture.frames >= FEWEST_FRAMES
    } else {
        let mut all = curves.by_function.values().flatten();
        all.all(|it| it.length() >= 1000.0 * FEWEST_MILLISECONDS as f64)
    }
}

/// The fastest climb that neither the baselines nor the rules allow.
fn steepest(
    curves: &Curves<'_>,
    baselines: &[Curves<'_>],
    bounds: Bounds,
    noise: &Noise,
) -> Option<Finding<'static>> {
    let all =
        (curves.by_function.iter()).flat_map(|(key, all)| all.iter().map(move |it| (key, it)));
    let climbs = all.filter_map(|(function, curve)| {
        let trend = trend::find(&curve.points)?;
        // Several baselines tell how far it wanders by itself.
        if baselines.len() < 2 && !is_beyond_chance(&curve.points, &trend) {
            return None;
        }
        let stretch = curve.second_half(&trend);
        let rate = curve.rate(stretch, curves.has_frames);
        let rates: Vec<_> = (baselines.iter())
            .map(|old| old.rate_of(function, curve, curves, stretch))
            .collect();
        let slack = Slack {
            // By the clock, a busy machine shifts the work from one stretch to another.
            share: if curves.has_frames { 0.25 } else { 1.0 },
            least: match (curves.has_frames, noise.varies) {
                (true, false) => 0.0,
                (true, true) => END.least / ((stretch.to - stretch.from) * curve.length()),
                (false, _) => 2.0 * END.least,
            },
        };
        let then = highest(&rates);
        let allowed = bounds.allowed(then, noise.ceiling_of_varying(&rates, slack));
        let allowed = match bounds.limit {
            Some(limit) if baselines.is_empty() => limit,
            limit => allowed.min(limit.unwrap_or(f64::MAX)),
        };
        (rate > allowed).then_some((rate, then, allowed, trend.is_exact, curve))
    });
    let (rate, then, allowed, is_exact, curve) = climbs.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let span = if curves.has_frames {
        "a frame"
    } else {
        "in all"
    };
    let about = if is_exact && curves.has_frames {
        ""
    } else {
        "about "
    };
    let mut message = format!("gains {about}{} B {span}", shown(rate));
    if then > 0.0 {
        message += &format!(", up from about {} B", shown(then));
    }
    if bounds.limit == Some(allowed) {
        message += &format!(", over its limit of {}", shown(allowed));
    }
    let site = curve.site.as_ref().map(Frame::location);
    Some(
        Finding::new(Check::Growth, message)
            .at(site)
            .figures(rate, allowed),
    )
}

/// Whether a trend is too orderly for a random walk, such as a crowd that comes and goes.
fn is_beyond_chance(points: &[Point], trend: &Trend) -> bool {
    let climb = &points[trend.first..=trend.last];
    let steps = |is_one: fn(&u64, &u64) -> bool| {
        let pairs = climb.windows(2);
        pairs
            .filter(|it| is_one(&it[0].bytes, &it[1].bytes))
            .count() as f64
    };
    let (rises, falls) = (steps(u64::lt), steps(u64::gt));
    (trend.is_exact && climb.len() >= 6)
        || (falls == 0.0 && climb.len() * 2 > points.len())
        || rises - falls >= 3.3 * (rises + falls).sqrt()
}

/// The lowest sample of each part of the run, which leaves out what comes and goes.
fn timeline<'a>(run: &Run<'a>, subject: &Subject<'a>) -> Option<Curves<'a>> {
    // The last may be unfinished.
    let (_, samples) = subject.row?.timeline.as_ref()?.split_last().unzip();
    let samples = samples.unwrap_or_default();
    let width = samples.len().div_ceil(MOST_POINTS).max(1);
    let frames = run
        .capture
        .frames_per_sample
        .checked_mul(samples.len() as u64 + 1);
    let step = frames.map(|_| run.capture.frames_per_sample * width as u64)?;
    let points = (1..)
        .zip(samples.chunks_exact(width))
        .map(|(index, part)| Point {
            at: index * step,
            bytes: part.iter().copied().min().unwrap_or(0),
        });
    let curve = Curve {
        site: None,
        points: points.collect(),
    };
    Some(Curves {
        has_frames: run.capture.process.is_none(),
        by_function: [(Function::default(), vec![curve])].into(),
    })
}

fn history<'a>(run: &Run<'a>, subject: &Subject<'a>) -> Option<Curves<'a>> {
    let scope = subject.scope.filter(|it| !it.region.estimated)?;
    let (history, backtraces) = (
        scope.region.history.as_ref()?,
        &run.build.as_ref()?.backtraces,
    );
    let stride = history.samples.len().div_ceil(MOST_POINTS).max(1);
    let mut samples: Vec<_> = history.samples.iter().step_by(stride).collect();
    samples.dedup_by_key(|it| it.frame);
    let nothing: Vec<_> = (samples.iter().map(|it| it.frame))
        .map(|at| Point { at, bytes: 0 })
        .collect();
    // A tag answers for its own blocks, so that its rule is the only one that they need.
    let is_left_to_a_tag = |tag| {
        let tag = backtraces
            .holders
            .name(tag)
            .filter(|_| subject.row.is_none());
        tag.is_some_and(|it| run.named((it, "tag")).is_some())
    };
    let mut by_site = BTreeMap::new();
    for (index, sample) in samples.iter().enumerate() {
        for held in &sample.held {
            let owner = scope.owner(held.owner);
            if scope.includes(owner) && !is_left_to_a_tag(owner.tag) {
                let points = by_site.entry(backtraces.blame(owner).site);
                points.or_insert_with(|| nothing.clone())[index].bytes += held.bytes;
            }
        }
    }
    let sites = by_site
        .into_iter()
        .map(|(site, points)| (backtraces.frame(site), points));
    let mut sites: Vec<_> = sites.collect();
    sites.sort_by_key(|(site, _)| (site.line, site.address.map(|it| it.offset)));
    let mut by_function = BTreeMap::<_, Vec<_>>::new();
    for (site, points) in sites {
        let module = site.address.and_then(|it| it.module);
        let curves = by_function.entry([site.function, site.file_name(), module]);
        let site = Some(site);
        curves.or_default().push(Curve { site, points });
    }
    Some(Curves {
        has_frames: history.clock == "frames",
        by_function,
    })
}

impl Curves<'_> {
    /// The rate of what `curve`, in a `function` of the `new` run, was in this one. Where an edit
    /// leaves that in doubt, it is the highest that it may have been.
    fn rate_of(
        &self,
        function: &Function<'_>,
        curve: &Curve<'_>,
        new: &Curves<'_>,
        stretch: Stretch,
    ) -> f64 {
        let rate = |it: &Curve<'_>| it.rate(stretch, self.has_frames);
        let now = &new.by_function[function];
        let Some(then) = self.by_function.get(function) else {
            let gone = (self.by_function.iter()).filter(|it| !new.by_function.contains_key(it.0));
            return gone.flat_map(|it| it.1).map(rate).fold(0.0, f64::max);
        };
        let same_place = then.iter().zip(now).find(|it| ptr::eq(it.1, curve));
        if let Some((old, _)) = same_place.filter(|_| then.len() == now.len()) {
            return rate(old);
        }
        // A rate that one of the function's other lines has now was that line's.
        let mut unclaimed = HashMap::<_, i64>::default();
        let others = now.iter().filter(|it| !ptr::eq(*it, curve));
        for (it, step) in (then.iter().map(|it| (it, 1))).chain(others.map(|it| (it, -1))) {
            *unclaimed.entry(rate(it).to_bits()).or_default() += step;
        }
        let rates = unclaimed.into_iter().filter(|it| it.1 > 0);
        rates.map(|it| f64::from_bits(it.0)).fold(0.0, f64::max)
    }
}

impl Curve<'_> {
    fn length(&self) -> f64 {
        self.points.last().map_or(0.0, |it| it.at as f64)
    }

    fn second_half(&self, trend: &Trend) -> Stretch {
        let share = |index: usize| self.points[index].at as f64 / self.length();
        // A collection that doubles may have taken its last step before the middle.
        let is_below = |&index: &usize| self.points[index].bytes < self.points[trend.last].bytes;
        let last_below = (trend.first..trend.last).rfind(is_below);
        let middle = trend.first.midpoint(trend.last);
        Stretch {
            from: share(middle.min(last_below.unwrap_or(middle))),
            to: share(trend.last),
        }
    }

    /// Bytes a frame, below 0 for a fall; or by the clock, what the whole climb gains at that pace.
    /// The clock may have shifted the top to a later stretch.
    fn rate(&self, stretch: Stretch, has_frames: bool) -> f64 {
        let [from, to] = [stretch.from, stretch.to].map(|it| (it * self.length()).round());
        let within = (self.points.iter())
            .filter(|it| it.at as f64 > from && (it.at as f64 <= to || !has_frames));
        let top = within.fold(self.held_at(to), |top, it| top.max(it.bytes as f64));
        let gain = top - self.held_at(from);
        if has_frames {
            gain / (to - from).max(1.0)
        } else {
            2.0 * gain.max(0.0)
        }
    }

    fn held_at(&self, time: f64) -> f64 {
        let next = self.points.partition_point(|it| (it.at as f64) < time);
        match self.points[next.saturating_sub(1)..self.points.len().min(next + 1)] {
            [before, after] => {
                let share = (time - before.at as f64) / (after.at - before.at) as f64;
                before.bytes as f64 + share * (after.bytes as f64 - before.bytes as f64)
            }
            [only] => only.bytes as f64,
            _ => 0.0,
        }
    }
}
