//! What the gate found. The JSON is its serialisation.

use std::cmp::Reverse;

use serde::{Serialize, Serializer};

use super::{Gate, crates};
use crate::commands::faults::Faults;
use crate::compare::{GrownBacktraces, RegionChange, Subject};
use crate::margin::Margin;
use crate::text::{plain, round_rate};

#[derive(Serialize)]
pub struct Verdict<'a> {
    pub passed: bool,
    pub strict: bool,
    pub baselines: usize,
    ending: &'a str,
    #[serde(flatten)]
    pub faults: Faults<'a>,
    /// `None` without a baseline.
    pub tolerance: Option<Margin>,
    /// The rows that are new, or whose peaks grew too much.
    pub grown: Vec<Grown<'a>>,
    /// Those of the regions that held more. `None` unless the capture and a baseline have them.
    pub backtraces: Option<Vec<GrownBacktraces<'a>>>,
    /// The other rows whose call sites hold more at the end.
    pub held_more: Vec<RegionChange<'a>>,
    pub findings: Vec<Finding<'a>>,
    pub not_recorded: Vec<NotRecorded<'a>>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub has_rules: bool,
}

#[derive(Serialize)]
pub struct Grown<'a> {
    #[serde(flatten)]
    pub region: RegionChange<'a>,
    /// That of its finding.
    #[serde(skip)]
    pub message: String,
}

/// Something that fails the check, or would with `--strict`.
#[derive(Serialize)]
pub struct Finding<'a> {
    pub check: Check,
    pub fails: bool,
    pub region: Option<&'a str>,
    pub kind: Option<&'a str>,
    /// It follows the region's name, and has no text of the program's.
    pub message: String,
    /// The call site or the file to look at.
    pub at: Option<String>,
    #[serde(serialize_with = "figure")]
    pub value: Option<f64>,
    #[serde(serialize_with = "figure")]
    pub allowed: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Faults,
    Ending,
    Child,
    Length,
    Baseline,
    Limit,
    Peak,
    Growth,
    End,
    Allocations,
    Linked,
    Stack,
    Unmeasured,
}

/// A figure that could not be judged.
#[derive(Serialize)]
pub struct NotRecorded<'a> {
    pub figure: &'static str,
    /// None for a figure of the whole run.
    pub regions: Vec<&'a str>,
}

impl<'a> Verdict<'a> {
    pub(super) fn new(gate: &Gate<'a>) -> Self {
        let (capture, baselines) = (gate.run.capture, &gate.baselines);
        let old_backtraces = baselines.iter().find_map(|it| it.capture.backtraces());
        Self {
            passed: false,
            strict: gate.is_strict,
            baselines: baselines.len(),
            ending: &capture.ending,
            faults: Faults::of(capture),
            tolerance: baselines.first().map(|_| gate.tolerance),
            grown: Vec::new(),
            backtraces: capture.backtraces().and(old_backtraces).map(|_| Vec::new()),
            held_more: Vec::new(),
            findings: Vec::new(),
            not_recorded: Vec::new(),
            notes: Vec::new(),
            has_rules: !gate.rules.is_empty(),
        }
    }

    pub(super) fn add(&mut self, finding: Finding<'a>) {
        let fails = finding.fails || self.strict;
        self.findings.push(Finding { fails, ..finding });
    }

    pub(super) fn has_bad_ending(&self) -> bool {
        (self.findings.iter()).any(|it| it.fails && it.check == Check::Ending)
    }

    pub(super) fn add_not_recorded(&mut self, figure: &'static str, subject: Option<&Subject<'a>>) {
        let name = subject.map(|it| it.name);
        match self.not_recorded.iter_mut().find(|it| it.figure == figure) {
            Some(listed) => listed.regions.extend(name),
            None => self.not_recorded.push(NotRecorded {
                figure,
                regions: Vec::from_iter(name),
            }),
        }
    }

    pub(super) fn conclude(&mut self) {
        self.grown.sort_by_key(|it| Reverse(it.region.growth()));
        self.findings.sort_by_key(|it| {
            // Only the first few that are in a crate are printed.
            let excess = it.in_crate().and(it.value.zip(it.allowed));
            let excess = excess.map(|(value, allowed)| Reverse((value - allowed) as u64));
            (!it.fails, it.check, excess)
        });
        self.passed = self.findings.iter().all(|it| !it.fails);
        let lenient = self.findings.iter().filter(|it| !it.fails);
        let notes = lines_of(lenient)
            .into_iter()
            .map(|(check, line)| match line {
                Line::Finding(sentence) => format!("{WOULD_FAIL}{sentence}"),
                Line::Rest(summary) => format!("{WOULD_FAIL}{}: {summary}", check.label()),
            });
        self.notes.splice(0..0, notes);
    }
}

pub(super) enum Line {
    Finding(String),
    /// It stands for the findings of one check that are left out.
    Rest(String),
}

/// The lines for `findings`, which are in the order of their checks.
pub(super) fn lines_of<'f>(findings: impl Iterator<Item = &'f Finding<'f>>) -> Vec<(Check, Line)> {
    let findings = Vec::from_iter(findings);
    let by_check = findings.chunk_by(|a, b| a.check == b.check);
    let lines = by_check.flat_map(|all| {
        let (shown, rest) = crates::shorten(all, |it| it.in_crate());
        let lines = shown.into_iter().map(|it| Line::Finding(it.sentence()));
        lines
            .chain(rest.map(Line::Rest))
            .map(|line| (all[0].check, line))
    });
    lines.collect()
}

/// Starts the note that repeats a finding.
pub const WOULD_FAIL: &str = "--strict would fail: ";

impl<'a> Finding<'a> {
    /// One about the whole run, which fails only with `--strict`.
    pub(super) fn new(check: Check, message: String) -> Self {
        Self {
            check,
            fails: false,
            region: None,
            kind: None,
            message,
            at: None,
            value: None,
            allowed: None,
        }
    }

    pub(super) fn about(self, (name, kind): (&'a str, &'a str)) -> Self {
        Self {
            region: Some(name),
            kind: Some(kind),
            ..self
        }
    }

    /// Makes it fail without `--strict` too.
    pub(super) fn fails_if(self, fails: bool) -> Self {
        Self { fails, ..self }
    }

    pub(super) fn at(self, at: Option<String>) -> Self {
        Self { at, ..self }
    }

    pub(super) fn figures(self, value: f64, allowed: f64) -> Self {
        Self {
            value: Some(value),
            allowed: Some(allowed),
            ..self
        }
    }

    fn in_crate(&self) -> Option<&'a str> {
        crates::crate_of(self.region.zip(self.kind)?)
    }

    pub(super) fn sentence(&self) -> String {
        let name = self.region.map(|it| format!("`{}` ", plain(it)));
        let at = self.at.as_ref().map(|it| format!("; see {}", plain(it)));
        let [name, at] = [name, at].map(Option::unwrap_or_default);
        format!("{name}{}{at}", self.message)
    }
}

impl Check {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Faults => "faults",
            Self::Ending => "bad ending",
            Self::Child => "failed child",
            Self::Length => "short run",
            Self::Baseline => "bad baseline",
            Self::Limit => "over a limit",
            Self::Peak => "higher peak",
            Self::Growth => "steady growth",
            Self::End => "more held at the end",
            Self::Allocations => "more allocations",
            Self::Linked => "larger build",
            Self::Stack => "small stack",
            Self::Unmeasured => "unmeasured",
        }
    }
}

/// Rounded as in the text, and with no fraction if it is whole.
fn figure<S: Serializer>(figure: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match figure.map(round_rate) {
        Some(whole) if whole.fract() == 0.0 => serializer.serialize_u64(whole as u64),
        other => other.serialize(serializer),
    }
}
