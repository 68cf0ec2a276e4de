//! Peaks, what is held at the end, and allocations: each against its limit and its baselines.

use memplan::{KIB, MIB};

use super::noise::{Noise, Slack, highest};
use super::rules::{Bounds, Figure};
use super::verdict::{Check, Finding, Grown, Verdict};
use super::{Gate, is_erratic, is_slight};
use crate::capture::Region;
use crate::compare::{Counted, GrownBacktraces, RegionChange, Run, SiteChange, Subject};
use crate::text::{count, number, rate, round_rate};

const PEAK: Slack = Slack {
    share: 0.1,
    least: 0.0,
};

/// A heap's or a tag's peak can be 32 KiB too low for each thread, and a capture does not count them.
const THREADED_PEAK: Slack = Slack {
    least: (4 * 32 * KIB) as f64,
    ..PEAK
};

/// A run-time tag's peak is exact, but takes in what its threads set up when they first need it.
pub const RUNTIME_PEAK: Slack = Slack {
    least: (16 * KIB) as f64,
    ..PEAK
};

pub const END: Slack = Slack {
    share: 0.01,
    least: (16 * KIB) as f64,
};

const ALLOCATIONS_A_FRAME: Slack = Slack {
    share: 0.05,
    least: 2.0,
};

const ALLOCATIONS_IN_ALL: Slack = Slack {
    share: 0.02,
    least: 100.0,
};

/// A mean moves by this much when a few allocations of start-up move to another frame or backtrace.
const LEAST_RISE_A_FRAME: f64 = 0.1;

const RESIDENT: Slack = Slack {
    share: 0.05,
    least: MIB as f64,
};

/// A figure that is higher than its baselines allow.
struct Rise {
    value: f64,
    /// The highest baseline's figure, and its index among those that were compared.
    from: (f64, usize),
    allowed: f64,
}

impl<'a> Gate<'a> {
    pub(super) fn judge_figures(
        &self,
        subject: &Subject<'a>,
        noise: &Noise,
        verdict: &mut Verdict<'a>,
    ) {
        let by_peak = self.judge_peak(subject, noise, verdict);
        let by_end = self.judge_end(subject, noise, verdict);
        let by_refusals = self.note_refusals(subject, verdict);
        self.judge_allocations(subject, noise, verdict);
        if let (None, Some(old)) = (by_peak, by_end) {
            let change = self.change_since(old, subject);
            (verdict.held_more).extend(change.filter(|it| !it.sites.is_empty()));
        }
        if let Some((old, scope)) = by_peak.or(by_end).or(by_refusals).zip(subject.scope)
            && let Some(listed) = &mut verdict.backtraces
            // The tags and the heap under the global allocator have the same blocks, and come first.
            && (subject.row.is_some() || listed.is_empty())
        {
            listed.extend(GrownBacktraces::of(old, &self.run, scope));
        }
    }

    /// The rule for one figure of `subject`. `None` if the figure is not to be judged.
    pub(super) fn bounds(
        &self,
        subject: &Subject<'a>,
        figure: Figure,
        applies: bool,
    ) -> Option<Bounds> {
        let bounds = self.rules.bounds(subject, figure, self.tolerance);
        (bounds.is_named || (applies && !is_erratic(subject))).then_some(bounds)
    }

    /// With the call sites that grew. `None` unless `subject` is a row.
    fn change_since(&self, old: &Run<'a>, subject: &Subject<'a>) -> Option<RegionChange<'a>> {
        let before = (old.capture, old.find(subject).and_then(|it| it.row));
        let mut change = RegionChange::of(before, (self.run.capture, subject.row))?;
        change.sites.retain(SiteChange::grew);
        Some(change)
    }

    /// Gives the baseline to explain a rise by.
    fn judge_peak(
        &self,
        subject: &Subject<'a>,
        noise: &Noise,
        verdict: &mut Verdict<'a>,
    ) -> Option<&Run<'a>> {
        let bounds = self.bounds(subject, Figure::Peak, true)?;
        let (peak, now) = (subject.peak as f64, number(subject.peak));
        let excess = bounds.excess(peak, || format!("peaked at {now} B"));
        verdict
            .findings
            .extend(excess.map(|it| it.about(subject.id())));

        let (first, olds) = (self.baselines.first()?, self.counterparts(subject));
        let (finding, old) = if olds.is_empty() {
            if subject.row.is_none() {
                verdict.add_not_recorded("the baselines' figures", Some(subject));
            }
            // A limit is how a new region is accepted.
            subject
                .row
                .filter(|_| bounds.limit.is_none() && !is_slight(subject))?;
            let message = format!("is new, with a peak of {now} B");
            (Finding::new(Check::Peak, message), first)
        } else {
            let slack = match subject.kind {
                "tag" if subject.is_runtime() => RUNTIME_PEAK,
                "heap" | "tag" | "group" | "global" => THREADED_PEAK,
                _ => PEAK,
            };
            let peaks: Vec<_> = olds.iter().map(|it| it.1.peak as f64).collect();
            let rise = Rise::of(peak, &peaks, noise.ceiling(&peaks, slack).floor(), bounds)?;
            (rise.of_peak(), olds[rise.from.1].0)
        };
        if let Some(region) = self.change_since(old, subject) {
            let message = finding.message.clone();
            verdict.grown.push(Grown { region, message });
        }
        let fails = subject.row.is_some() || bounds.is_named;
        verdict.add(finding.about(subject.id()).fails_if(fails));
        Some(old)
    }

    fn judge_end(
        &self,
        subject: &Subject<'a>,
        noise: &Noise,
        verdict: &mut Verdict<'a>,
    ) -> Option<&Run<'a>> {
        let applies = matches!(subject.kind, "tag" | "group")
            || subject.row.is_none_or(Region::frees_one_by_one);
        let bounds = self.bounds(subject, Figure::End, applies)?;
        let (end, now) = (subject.end as f64, number(subject.end));
        let excess = bounds.excess(end, || format!("held {now} B at the end"));
        verdict
            .findings
            .extend(excess.map(|it| it.about(subject.id())));

        let olds = self.counterparts(subject);
        let ends: Vec<_> = olds.iter().map(|it| it.1.end as f64).collect();
        let rise = Rise::of(end, &ends, noise.ceiling(&ends, END).floor(), bounds)?;
        let (more, then) = (shown(end - rise.from.0), shown(rise.from.0));
        let message = format!("held {more} B more at the end: {now} B, up from {then} B");
        let finding = rise.finding(Check::End, message, " B");
        verdict.add(finding.about(subject.id()).fails_if(bounds.is_named));
        Some(olds[rise.from.1].0)
    }

    /// A refusal that matters is a fault. The rest were asked for with `try_`.
    fn note_refusals(&self, subject: &Subject<'a>, verdict: &mut Verdict<'a>) -> Option<&Run<'a>> {
        let now = subject.row.filter(|_| !is_erratic(subject))?.failures;
        let olds = self.counterparts(subject).into_iter();
        let olds = olds.filter_map(|(run, it)| Some((run, it.row?.failures)));
        let (old, then) = olds.max_by_key(|it| it.1).filter(|it| now > it.1)?;
        let (name, requests, then) = (subject.name, count(now, "request"), number(then));
        (verdict.notes).push(format!("`{name}` refused {requests}, up from {then}"));
        Some(old)
    }

    fn judge_allocations(
        &self,
        subject: &Subject<'a>,
        noise: &Noise,
        verdict: &mut Verdict<'a>,
    ) -> Option<()> {
        let applies = matches!(
            subject.kind,
            "arena" | "stack" | "pool" | "heap" | "tag" | "global"
        );
        let bounds = self.bounds(subject, Figure::Allocations, applies)?;
        let olds = self.counterparts(subject);
        let Some(&(way, now)) = subject.allocations.first() else {
            let had = olds.iter().filter(|it| !it.1.allocations.is_empty());
            self.lacks(
                "allocations",
                Some(subject),
                had.count(),
                bounds.is_named,
                verdict,
            );
            return None;
        };
        let made = |now, way: Counted| format!("made {} allocations {}", shown(now), way.span());
        let excess = bounds.excess(now, || made(now, way));
        verdict
            .findings
            .extend(excess.map(|it| it.about(subject.id())));

        olds.first()?;
        let in_every_run = subject.allocations.iter().find_map(|&(way, now)| {
            let values = olds.iter().map(|it| it.1.allocations_by(way));
            Some((way, now, values.collect::<Option<Vec<_>>>()?))
        });
        let Some((way, now, values)) = in_every_run else {
            verdict.add_not_recorded("the baselines' allocations", Some(subject));
            return None;
        };
        let ceiling = match way {
            Counted::InAll => noise.ceiling(&values, ALLOCATIONS_IN_ALL).floor(),
            _ => (noise.ceiling(&values, ALLOCATIONS_A_FRAME))
                .max(highest(&values) + LEAST_RISE_A_FRAME),
        };
        let rise = Rise::of(now, &values, ceiling, bounds)?;
        let message = format!("{}, up from {}", made(now, way), shown(rise.from.0));
        let site = self.run.busiest(subject, olds[rise.from.1].0);
        let finding = rise
            .finding(Check::Allocations, message, "")
            .about(subject.id());
        verdict.add(
            finding
                .at(site.map(|it| it.location()))
                .fails_if(bounds.is_named),
        );
        Some(())
    }

    /// It differs between machines, so only a rule has it judged.
    pub(super) fn judge_resident(&self, noise: &Noise, verdict: &mut Verdict<'a>) -> Option<()> {
        let bounds = self.rules.process.resident;
        let peak_of = |run: &Run<'_>| Some(run.capture.resident?.peak as f64);
        let peaks: Vec<_> = self.baselines.iter().filter_map(peak_of).collect();
        let Some(peak) = peak_of(&self.run) else {
            self.lacks(
                "resident memory",
                None,
                peaks.len(),
                bounds.is_named,
                verdict,
            );
            return None;
        };
        let excess = bounds.excess(peak, || {
            format!("resident memory peaked at {} B", shown(peak))
        });
        verdict.findings.extend(excess);

        bounds.tolerance.and(self.baselines.first())?;
        if peaks.is_empty() {
            verdict.add_not_recorded("the baselines' resident memory", None);
        }
        let ceiling = noise.ceiling_of_varying(&peaks, RESIDENT).floor();
        let mut finding = Rise::of(peak, &peaks, ceiling, bounds)?.of_peak();
        finding.message.insert_str(0, "resident memory ");
        verdict.add(finding.fails_if(true));
        Some(())
    }
}

impl Rise {
    /// `ceiling` is what the noise of `baselines` allows.
    fn of(value: f64, baselines: &[f64], ceiling: f64, bounds: Bounds) -> Option<Self> {
        let from = (baselines.iter().copied().zip(0..)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let allowed = bounds.allowed(from.0, ceiling);
        (value > allowed).then_some(Self {
            value,
            from,
            allowed,
        })
    }

    fn of_peak(&self) -> Finding<'static> {
        let [now, by, then] = [self.value, self.value - self.from.0, self.from.0].map(shown);
        let message = format!("peaked at {now} B, up {by} B from {then} B");
        self.finding(Check::Peak, message, " B")
    }

    fn finding(&self, check: Check, mut message: String, unit: &str) -> Finding<'static> {
        if self.allowed >= self.from.0 + 1.0 {
            message += &format!(" (up to {}{unit} is allowed)", shown(self.allowed));
        }
        Finding::new(check, message).figures(self.value, self.allowed)
    }
}

pub fn shown(figure: f64) -> String {
    rate(round_rate(figure))
}
