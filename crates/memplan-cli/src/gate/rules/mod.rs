//! The limits and tolerances of `--rules`.

mod read;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::figures::shown;
use super::verdict::{Check, Finding};
use crate::compare::{Run, Subject};
use crate::linked::Linked;
use crate::margin::Margin;

#[derive(Default)]
pub struct Rules {
    regions: BTreeMap<String, Rule>,
    tags: BTreeMap<String, Rule>,
    pub(super) process: ProcessRule,
    pub(super) elf: ElfRule,
    /// Each with its file and line.
    banks: BTreeMap<String, (Bounds, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Peak,
    End,
    Growth,
    Allocations,
}

#[derive(Default)]
struct Rule {
    /// Its file and line.
    place: String,
    /// For each figure that has none of its own.
    tolerance: Option<Margin>,
    is_exact: bool,
    /// By [`Figure`].
    figures: [Bounds; 4],
}

#[derive(Default, PartialEq)]
pub struct ProcessRule {
    pub resident: Bounds,
    pub unaccounted: Option<u64>,
    pub unmeasured_children: Option<u64>,
    /// A share of the baselines' length.
    pub shorter_by: Option<f64>,
    pub may_exit: bool,
}

#[derive(Default, PartialEq)]
pub struct ElfRule {
    pub flash: Bounds,
    pub data: Bounds,
    pub bss: Bounds,
    pub each_static: Bounds,
    pub least_stack: Option<u64>,
}

/// What one figure is held to.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    pub limit: Option<f64>,
    pub tolerance: Option<Margin>,
    /// Whether nothing is allowed for noise.
    is_exact: bool,
    /// Whether a rule speaks of this very figure, which is then judged without `--strict` too.
    pub is_named: bool,
}

impl Rules {
    pub(super) fn is_empty(&self) -> bool {
        self.regions.is_empty()
            && self.tags.is_empty()
            && self.process == ProcessRule::default()
            && !self.need_elf()
    }

    pub(super) fn need_elf(&self) -> bool {
        self.elf != ElfRule::default() || !self.banks.is_empty()
    }

    pub(super) fn bank(&self, name: &str) -> Bounds {
        self.banks.get(name).map(|it| it.0).unwrap_or_default()
    }

    pub(super) fn ensure_known_banks(&self, linked: &Linked) -> Result<()> {
        let names: Vec<_> = linked.banks.iter().map(|it| it.name.as_str()).collect();
        match self.banks.iter().find(|it| !names.contains(&it.0.as_str())) {
            Some((name, (_, place))) => bail!(
                "{place}: there is no bank called `{name}`; {}",
                suggestion(name, &names)
            ),
            None => Ok(()),
        }
    }

    fn rule(&self, subject: &Subject<'_>) -> Option<&Rule> {
        let rules = if subject.kind == "tag" {
            &self.tags
        } else {
            &self.regions
        };
        rules.get(subject.name)
    }

    pub(super) fn names(&self, subject: &Subject<'_>) -> bool {
        self.rule(subject).is_some()
    }

    /// `tolerance` is that of the command line.
    pub(super) fn bounds(
        &self,
        subject: &Subject<'_>,
        figure: Figure,
        tolerance: Margin,
    ) -> Bounds {
        let rule = self.rule(subject);
        let own = rule.map_or_else(Bounds::default, |it| it.figures[figure as usize]);
        let shared = rule.and_then(|it| it.tolerance).unwrap_or(tolerance);
        // A size says nothing of a rate or a count.
        let fits =
            matches!(figure, Figure::Peak | Figure::End) || matches!(shared, Margin::Percent(_));
        Bounds {
            tolerance: own.tolerance.or(fits.then_some(shared)),
            is_exact: rule.is_some_and(|it| it.is_exact),
            ..own
        }
    }

    /// Refuses a rule for a region or tag that none of `runs` has.
    pub(super) fn ensure_known<'r, 'a: 'r>(
        &self,
        runs: impl Iterator<Item = &'r Run<'a>>,
    ) -> Result<()> {
        let (mut regions, mut tags) = (BTreeSet::new(), BTreeSet::new());
        for run in runs {
            for subject in &run.subjects {
                let names = if subject.kind == "tag" {
                    &mut tags
                } else {
                    &mut regions
                };
                names.insert(subject.name);
            }
        }
        for (noun, rules, names, other, others) in [
            ("region", &self.regions, &regions, "tag", &tags),
            ("tag", &self.tags, &tags, "region", &regions),
        ] {
            if let Some((name, rule)) = rules.iter().find(|it| !names.contains(it.0.as_str())) {
                let hint = if others.contains(name.as_str()) {
                    format!("it is a {other}, so write [{other}.{name:?}]")
                } else {
                    suggestion(name, &Vec::from_iter(names.iter().copied()))
                };
                bail!("{}: there is no {noun} called `{name}`; {hint}", rule.place);
            }
        }
        Ok(())
    }
}

impl Bounds {
    /// The most that passes, given the highest baseline and the ceiling of their noise.
    pub(super) fn allowed(self, highest: f64, ceiling: f64) -> f64 {
        let tolerated = match self.tolerance {
            Some(Margin::Percent(percent)) if highest.fract() > 0.0 => highest * percent / 100.0,
            Some(margin) => margin.above(highest as u64) as f64,
            None => 0.0,
        };
        (highest + tolerated).max(if self.is_exact { 0.0 } else { ceiling })
    }

    /// The finding for a `value` over the limit.
    pub(super) fn excess(
        self,
        value: f64,
        describe: impl Fn() -> String,
    ) -> Option<Finding<'static>> {
        let limit = self.limit.filter(|&it| value > it)?;
        let message = format!("{}, over its limit of {}", describe(), shown(limit));
        Some(
            Finding::new(Check::Limit, message)
                .figures(value, limit)
                .fails_if(true),
        )
    }
}

/// What to write in place of `word`.
fn suggestion(word: &str, known: &[&str]) -> String {
    const LISTED: usize = 10;
    let likeness = |it: &str| strsim::jaro(&word.to_lowercase(), &it.to_lowercase());
    match known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        None => "the capture has none".to_owned(),
        Some(nearest) if likeness(nearest) > 0.7 => format!("did you mean `{nearest}`?"),
        Some(_) if known.len() > LISTED => "`memplan report` lists them".to_owned(),
        Some(_) => format!("expected one of `{}`", known.join("`, `")),
    }
}
