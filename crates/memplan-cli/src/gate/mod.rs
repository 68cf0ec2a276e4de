//! Judges a run against its baselines and rules.
//!
//! `figures`, `growth`, `ending`, `length`, `linked` and `coverage` each add findings to the
//! `verdict`. All of them always run, and `--strict` only decides which findings fail. `noise` says
//! how far a figure may stray by chance, and `prose` and `markdown` lay the verdict out.

mod coverage;
mod crates;
mod ending;
mod figures;
mod growth;
mod length;
mod linked;
mod markdown;
mod noise;
mod prose;
mod rules;
mod verdict;

use std::path::PathBuf;

use anyhow::Result;

pub use self::linked::Builds;
pub use self::markdown::Markdown;
use self::noise::Noise;
pub use self::rules::Rules;
use self::verdict::Verdict;
use crate::compare::{self, Run, Subject};
use crate::margin::Margin;

pub struct Gate<'a> {
    pub run: Run<'a>,
    pub baselines: Vec<Run<'a>>,
    pub baseline_paths: &'a [PathBuf],
    pub builds: Builds<'a>,
    pub rules: Rules,
    pub tolerance: Margin,
    pub is_strict: bool,
}

impl<'a> Gate<'a> {
    /// The error is a rule for something that no capture has.
    pub fn judge(&self, notes: Vec<String>) -> Result<Verdict<'a>> {
        let mut verdict = Verdict::new(self);
        self.judge_ending(&mut verdict);
        // A run that died early may not have come to every tag.
        if !verdict.has_bad_ending() {
            (self.rules).ensure_known([&self.run].into_iter().chain(&self.baselines))?;
        }
        if let Some(linked) = self.builds.current {
            self.rules.ensure_known_banks(linked)?;
        }
        self.judge_childrens_endings(&mut verdict);
        self.judge_length(&mut verdict);
        let noise = Noise::among(&self.baselines);
        // A scheduler decides where the work of run-time tags is done, and so what is left untagged.
        let (varying, has_runtime_tags) = (
            noise.varying(),
            self.run.subjects.iter().any(Subject::is_runtime),
        );
        for subject in &self.run.subjects {
            let is_rest = matches!(subject.id(), ("untagged", "tag") | (_, "global"));
            let is_scheduled = subject.is_runtime() || (has_runtime_tags && is_rest);
            let noise = if is_scheduled { &varying } else { &noise };
            self.judge_figures(subject, noise, &mut verdict);
            self.judge_growth(subject, noise, &mut verdict);
        }
        self.judge_resident(&noise, &mut verdict);
        self.judge_linked(&mut verdict);
        self.judge_coverage(&mut verdict);
        verdict.notes.extend(noise.caveat());
        verdict.notes.extend(self.caveats());
        verdict.notes.extend(notes);
        verdict.conclude();
        Ok(verdict)
    }

    /// Each baseline that has `subject`, and its counterpart there.
    fn counterparts(&self, subject: &Subject<'a>) -> Vec<(&Run<'a>, &Subject<'a>)> {
        (self.baselines.iter())
            .filter_map(|run| Some((run, run.find(subject)?)))
            .collect()
    }

    fn caveats(&self) -> Vec<String> {
        let capture = self.run.capture;
        // With several, the one nearest in length speaks for all.
        let baselines = self.baselines.iter().map(|it| it.capture);
        match baselines.min_by_key(|it| it.frames.abs_diff(capture.frames)) {
            Some(baseline) => compare::caveats(baseline, capture),
            None if capture.fault_count() == 0 || capture.checked => Vec::new(),
            None if capture.backtraces().is_some() => Vec::new(),
            None => vec!["a release build does not know which call sites filled a region".into()],
        }
    }
}

/// Whether it is a run-time tag so small that its coming or going says nothing, like most systems'.
fn is_slight(subject: &Subject<'_>) -> bool {
    subject.is_runtime() && subject.peak as f64 <= figures::RUNTIME_PEAK.least
}

/// Whether its figures differ from one run or machine to the next, so that only a rule judges them.
/// Slots keep what earlier runs and other games left in them, and staging memory fills whatever
/// budget it has.
fn is_erratic(subject: &Subject<'_>) -> bool {
    matches!(subject.kind, "system" | "calls" | "slots" | "staging")
}
