//! What the capture does not cover: memory, children, budgets, and what the baselines had.

use super::verdict::{Check, Finding, Verdict};
use super::{Gate, is_erratic, is_slight};
use crate::compare::{Run, Subject};
use crate::text::number;

impl<'a> Gate<'a> {
    pub(super) fn judge_coverage(&self, verdict: &mut Verdict<'a>) {
        self.judge_unaccounted(verdict);
        self.judge_children(verdict);
        for it in &self.run.capture.unenforced_budgets {
            let message = format!(
                "has a budget of {} B that nothing enforced",
                number(it.budget)
            );
            verdict.add(Finding::new(Check::Unmeasured, message).about((&it.tag, "tag")));
        }
        for subject in self
            .baselines
            .first()
            .into_iter()
            .flat_map(|it| &it.subjects)
        {
            let is_named = self.rules.names(subject);
            let is_expected = !is_erratic(subject)
                && !is_slight(subject)
                && self.counterparts(subject).len() == self.baselines.len();
            if self.run.find(subject).is_none() && (is_expected || is_named) {
                let finding = Finding::new(
                    Check::Unmeasured,
                    "is in the baseline, but not in this run".into(),
                );
                verdict.add(finding.about(subject.id()).fails_if(is_named));
            }
        }
    }

    /// The run lacks a figure that `had` of the baselines recorded. That fails if all of them did,
    /// or if a rule names it.
    pub(super) fn lacks(
        &self,
        figure: &'static str,
        subject: Option<&Subject<'a>>,
        had: usize,
        is_named: bool,
        verdict: &mut Verdict<'a>,
    ) {
        let cause = match had {
            _ if is_named => "which a rule names",
            1.. if had == self.baselines.len() => "which the baseline has",
            _ => return verdict.add_not_recorded(figure, subject),
        };
        let run = if subject.is_some() { "" } else { "the run " };
        let finding = Finding::new(
            Check::Unmeasured,
            format!("{run}has no record of {figure}, {cause}"),
        );
        verdict.add(Finding {
            region: subject.map(|it| it.name),
            kind: subject.map(|it| it.kind),
            ..finding.fails_if(is_named)
        });
    }

    fn how_many(&self, has: impl Fn(&Run<'_>) -> bool) -> usize {
        self.baselines.iter().filter(|it| has(it)).count()
    }

    fn judge_unaccounted(&self, verdict: &mut Verdict<'a>) {
        let (capture, limit) = (self.run.capture, self.rules.process.unaccounted);
        let Some(unaccounted) = capture.unaccounted() else {
            // Without resident memory at all, that has been said.
            if capture.resident.is_some() || limit.is_some() {
                let had = self.how_many(|it| it.capture.unaccounted().is_some());
                self.lacks(
                    "memory outside the regions",
                    None,
                    had,
                    limit.is_some(),
                    verdict,
                );
            }
            return;
        };
        if limit.map_or(unaccounted.is_most(), |it| unaccounted.bytes > it) {
            let [bytes, of] = [unaccounted.bytes, unaccounted.of].map(number);
            let message =
                format!("no region accounts for {bytes} B of the {of} B that were resident");
            verdict.add(beyond(message, unaccounted.bytes, limit));
        }
    }

    fn judge_children(&self, verdict: &mut Verdict<'a>) {
        let limit = self.rules.process.unmeasured_children;
        let children_of = |run: &Run<'_>| run.capture.process.as_ref()?.unmeasured_children;
        match children_of(&self.run) {
            Some(children) if children > limit.unwrap_or(0) => {
                let noun = if children == 1 {
                    "process"
                } else {
                    "processes"
                };
                let message = format!(
                    "{} child {noun} went unmeasured, for want of `memplan run --children` or an `exec`",
                    number(children)
                );
                verdict.add(beyond(message, children, limit));
            }
            None if self.run.capture.process.is_some() || limit.is_some() => {
                let had = self.how_many(|it| children_of(it).is_some());
                self.lacks("child processes", None, had, limit.is_some(), verdict);
            }
            _ => {}
        }
    }
}

fn beyond(mut message: String, value: u64, limit: Option<u64>) -> Finding<'static> {
    message.extend(limit.map(|it| format!(" (the limit is {})", number(it))));
    Finding {
        value: Some(value as f64),
        allowed: limit.map(|it| it as f64),
        ..Finding::new(Check::Unmeasured, message).fails_if(limit.is_some())
    }
}
