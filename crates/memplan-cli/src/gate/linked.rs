//! What the linker placed: flash, data, bss, each bank, the largest static and the stack.
//!
//! A build has no noise, so each comparison is exact but for its tolerance.

use foldhash::HashMap;

use super::Gate;
use super::figures::shown;
use super::rules::Bounds;
use super::verdict::{Check, Finding, Verdict};
use crate::linked::{Kind, Linked};
use crate::text::number;

const ELF_FILE: &str = "what the linker placed (--elf)";

pub struct Builds<'a> {
    pub current: Option<&'a Linked>,
    /// The baseline's and the current one, counted alike.
    pub compared: Option<&'a [Linked; 2]>,
}

impl<'a> Gate<'a> {
    pub(super) fn judge_linked(&self, verdict: &mut Verdict<'a>) {
        let Some(linked) = self.builds.current else {
            if self.rules.need_elf() {
                self.lacks(ELF_FILE, None, 0, true, verdict);
            }
            return;
        };
        verdict.notes.extend(linked.unlocated_note());
        if self.builds.compared.is_none() && !self.baselines.is_empty() {
            verdict.add_not_recorded(
                "what the linker placed in the baseline (--baseline-elf)",
                None,
            );
        }
        self.judge_totals(linked, verdict);
        self.judge_banks(linked, verdict);
        self.judge_statics(linked, verdict);
        self.judge_stack(linked, verdict);
    }

    fn judge_totals(&self, linked: &Linked, verdict: &mut Verdict<'a>) {
        let rule = &self.rules.elf;
        let totals = [
            ("flash", rule.flash, None),
            ("data", rule.data, Some(Kind::Data)),
            ("bss", rule.bss, Some(Kind::Bss)),
        ];
        for (index, (noun, mut bounds, kind)) in totals.into_iter().enumerate() {
            let of = |it: &Linked| [it.flash, it.data, it.bss][index];
            let describe = |bytes| format!("{noun} takes {} B", number(bytes));
            let excess = bounds.excess(of(linked) as f64, || describe(of(linked)));
            verdict.findings.extend(excess);

            bounds.tolerance = bounds.tolerance.or(Some(self.tolerance));
            if let Some(builds) = self.builds.compared
                && let Some(finding) = rise(builds.each_ref().map(of), bounds, describe)
            {
                verdict.add(finding.at(kind.and_then(|it| grew_most(builds, it))));
            }
        }
    }

    /// The totals cover every bank, so one is compared only if a rule gives it a tolerance.
    fn judge_banks(&self, linked: &'a Linked, verdict: &mut Verdict<'a>) {
        for bank in &linked.banks {
            let (bounds, id) = (self.rules.bank(&bank.name), (bank.name.as_str(), "bank"));
            let describe = |bytes| format!("has {} B placed in it", number(bytes));
            let excess = bounds.excess(bank.placed as f64, || describe(bank.placed));
            verdict.findings.extend(excess.map(|it| it.about(id)));

            // By address, since a bank is named for a map only where that is located.
            let placed = |linked: &Linked| {
                let same = linked
                    .banks
                    .iter()
                    .find(|it| it.shares_addresses_with(bank));
                same.map_or(0, |it| it.placed)
            };
            let compared = self.builds.compared.filter(|_| bounds.tolerance.is_some());
            let finding = compared.and_then(|it| rise(it.each_ref().map(placed), bounds, describe));
            verdict.findings.extend(finding.map(|it| it.about(id)));
        }
    }

    fn judge_statics(&self, linked: &'a Linked, verdict: &mut Verdict<'a>) {
        let bounds = self.rules.elf.each_static;
        let Some(statics) = linked.statics() else {
            if bounds.limit.is_some() {
                self.lacks("its statics", None, 0, true, verdict);
            }
            return;
        };
        verdict.findings.extend(statics.filter_map(|it| {
            let describe = || format!("is a static of {} B", number(it.size));
            Some(
                bounds
                    .excess(it.size as f64, describe)?
                    .about((&it.name, "static")),
            )
        }));
    }

    fn judge_stack(&self, linked: &Linked, verdict: &mut Verdict<'a>) {
        let least = self.rules.elf.least_stack;
        let Some(stack) = &linked.stack else {
            return self.lacks("the stack's size", None, 0, least.is_some(), verdict);
        };
        let gives = if stack.is_minimum {
            "only promises"
        } else {
            "gives"
        };
        let has = format!("the linker {gives} the stack {} B", number(stack.size));
        if let Some(least) = least.filter(|&it| stack.size < it) {
            let message = format!("{has}, under its least of {} B", number(least));
            let finding =
                Finding::new(Check::Stack, message).figures(stack.size as f64, least as f64);
            verdict.add(finding.fails_if(true));
        }
        // Only under `--strict`, since the capture's may be the stack of a task.
        let calls = self.run.subjects.iter().find(|it| it.kind == "calls");
        if let Some(calls) = calls.filter(|it| it.peak > stack.size) {
            let message = format!("peaked at {} B, and {has}", number(calls.peak));
            let finding =
                Finding::new(Check::Stack, message).figures(calls.peak as f64, stack.size as f64);
            verdict.add(finding.about(calls.id()));
        }
    }
}

fn rise(
    [old, new]: [u64; 2],
    bounds: Bounds,
    describe: impl Fn(u64) -> String,
) -> Option<Finding<'static>> {
    let allowed = bounds.allowed(old as f64, 0.0);
    (new as f64 > allowed).then_some(())?;
    let [by, from] = [new - old, old].map(number);
    let mut message = format!("{}, up {by} B from {from} B", describe(new));
    if allowed > old as f64 {
        message += &format!(" (up to {} B is allowed)", shown(allowed));
    }
    let finding = Finding::new(Check::Linked, message).figures(new as f64, allowed);
    Some(finding.fails_if(true))
}

/// The name of the static of that kind which gained the most bytes.
fn grew_most([old, new]: &[Linked; 2], kind: Kind) -> Option<String> {
    let mut gains = HashMap::<&str, i128>::default();
    for (linked, sign) in [(old, -1), (new, 1)] {
        for it in linked.statics()?.filter(|it| it.kind == kind) {
            *gains.entry(&it.name).or_default() += sign * i128::from(it.size);
        }
    }
    let (name, gain) = gains.into_iter().max_by_key(|&(name, gain)| (gain, name))?;
    (gain > 0).then(|| name.to_owned())
}
