//! The verdict, for a terminal.

use std::fmt;

use foldhash::HashMap;

use super::crates::{crate_of, shorten};
use super::verdict::{Check, Finding, Grown, Line, NotRecorded, Verdict, lines_of};
use crate::compare::write_site_changes;
use crate::console::{BAD, GOOD};
use crate::text::{count, plain};

const SITES_SHOWN: usize = 5;
const NAMES_SHOWN: usize = 8;

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults.fmt(f)?;
        self.write_holders(f)?;
        let unwritten = self.findings.iter().filter(|it| {
            it.fails && !it.is_a_grown_row() && !matches!(it.check, Check::Faults | Check::Ending)
        });
        for (check, Line::Finding(line) | Line::Rest(line)) in lines_of(unwritten) {
            writeln!(f, "{BAD}{}:{BAD:#} {line}", check.label())?;
        }
        for note in &self.notes {
            writeln!(f, "note: {}", plain(note))?;
        }
        (self.not_recorded.iter()).try_for_each(|it| writeln!(f, "{it}"))?;
        if self.passed {
            writeln!(f, "{GOOD}passed:{GOOD:#} {}", self.reasons())
        } else {
            writeln!(f, "{BAD}failed:{BAD:#} {}", self.reasons())
        }
    }
}

impl Verdict<'_> {
    /// The rows that grew, and the backtraces or sites that hold more.
    pub(super) fn write_holders(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backtraces = self.backtraces.as_deref().unwrap_or_default();
        let mut unwritten: HashMap<_, _> = backtraces
            .iter()
            .map(|it| ((it.region, it.kind), it))
            .collect();
        let (grown, rest) = shorten(&self.grown, |it| crate_of(it.region.id()));
        for Grown { region, message } in grown {
            let (name, kind) = (plain(region.name), plain(region.kind));
            writeln!(f, "{BAD}grew:{BAD:#} `{name}` ({kind}) {message}")?;
            match unwritten.remove(&region.id()) {
                Some(backtraces) => backtraces.write(f, SITES_SHOWN)?,
                None => write_site_changes(f, &region.sites, SITES_SHOWN)?,
            }
            writeln!(f)?;
        }
        if let Some(rest) = rest {
            writeln!(f, "{BAD}grew:{BAD:#} {rest}\n")?;
            unwritten.retain(|&id, _| crate_of(id).is_none());
        }
        for it in (self.held_more.iter()).filter(|it| !unwritten.contains_key(&it.id())) {
            writeln!(f, "Call sites that grew in `{}`:", plain(it.name))?;
            write_site_changes(f, &it.sites, SITES_SHOWN)?;
            writeln!(f)?;
        }
        let others = (backtraces.iter()).filter(|it| unwritten.contains_key(&(it.region, it.kind)));
        for it in shorten(others, |it| crate_of((it.region, it.kind))).0 {
            writeln!(f, "Backtraces that grew in `{}`:", plain(it.region))?;
            it.write(f, SITES_SHOWN)?;
            writeln!(f)?;
        }
        Ok(())
    }

    /// Why it passed or failed. It has no text of the program's.
    pub(super) fn reasons(&self) -> String {
        if self.passed {
            return self.what_passed();
        }
        let failed = self.findings.iter().filter(|it| it.fails);
        let reasons = failed.map(|it| match (it.check, self.tolerance) {
            (Check::Faults | Check::Ending, _) => it.message.clone(),
            (_, Some(tolerance)) if it.is_a_grown_row() => {
                let regions = count(self.grown.len() as u64, "region");
                format!("{regions} grew (tolerance {tolerance})")
            }
            (check, _) => check.label().to_owned(),
        });
        let mut reasons: Vec<_> = reasons.collect();
        reasons.dedup();
        reasons.join("; ")
    }

    fn what_passed(&self) -> String {
        let rules = if self.has_rules {
            ", no rule broken"
        } else {
            ""
        };
        let Some(tolerance) = self.tolerance else {
            return if self.strict {
                format!(
                    "no faults{rules}; peaks, the end, allocations and the run's length need a --baseline"
                )
            } else {
                format!("no faults{rules}; peaks need a --baseline")
            };
        };
        let figure = if self.strict {
            "recorded figure"
        } else {
            "peak"
        };
        let range = match self.baselines {
            1 => String::new(),
            several => format!(" past the range of {several} baselines"),
        };
        format!("no faults{rules}, and no {figure} grew{range} (tolerance {tolerance})")
    }
}

impl Finding<'_> {
    /// Whether the verdict's `grown` has it too.
    fn is_a_grown_row(&self) -> bool {
        self.check == Check::Peak && self.kind.is_some_and(|it| it != "global")
    }
}

impl fmt::Display for NotRecorded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not recorded: {}", self.figure)?;
        for (index, name) in self.regions.iter().take(NAMES_SHOWN).enumerate() {
            let before = if index == 0 { ", for" } else { "," };
            write!(f, "{before} `{}`", plain(name))?;
        }
        match self.regions.len().saturating_sub(NAMES_SHOWN) {
            0 => Ok(()),
            rest => write!(f, " and {rest} more"),
        }
    }
}
