//! From a TOML file to rules, or to an error that names the line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Bounds, ElfRule, Figure, ProcessRule, Rule, Rules, suggestion};
use crate::margin::Margin;

const LIMIT_MIB: u64 = 1;

struct Source<'a> {
    path: &'a Path,
    /// The offset of each line after the first.
    line_starts: Vec<usize>,
}

/// A key and its value.
#[derive(Clone, Copy)]
struct Entry<'a> {
    source: &'a Source<'a>,
    key: &'a str,
    offset: usize,
    value: &'a DeValue<'a>,
}

impl Rules {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = bytes_of(path).with_context(|| path.display().to_string())?;
        // This follows a byte-order mark to UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let source = &Source {
            path,
            line_starts: text.match_indices('\n').map(|it| it.0 + 1).collect(),
        };
        let table = DeTable::parse(&text).map_err(|error| {
            let offset = error.span().map_or(0, |it| it.start);
            let line = text
                .lines()
                .nth(source.line(offset) - 1)
                .unwrap_or_default();
            anyhow!(
                "{}: {}, in `{}`",
                source.place(offset),
                error.message(),
                line.trim()
            )
        })?;
        let mut rules = Self::default();
        for section in source.entries(table.get_ref()) {
            match section.key {
                "region" => rules.regions = section.each_named(Entry::rule)?,
                "tag" => rules.tags = section.each_named(Entry::rule)?,
                "process" => rules.process = section.process_rule()?,
                "elf" => rules.elf = section.elf_rule()?,
                "bank" => {
                    rules.banks =
                        section.each_named(|it| Ok((it.bounds()?, source.place(it.offset))))?;
                }
                _ => return Err(section.unknown(&["region", "tag", "process", "elf", "bank"])),
            }
        }
        Ok(rules)
    }
}

fn bytes_of(path: &Path) -> Result<Vec<u8>> {
    let (limit, mut bytes) = (LIMIT_MIB << 20, Vec::new());
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= limit,
        "larger than {LIMIT_MIB} MiB, the limit for rules"
    );
    Ok(bytes)
}

impl<'a> Source<'a> {
    fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) + 1
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), self.line(offset))
    }

    /// In the order of the file.
    fn entries(&'a self, table: &'a DeTable<'a>) -> Vec<Entry<'a>> {
        let entries = table.iter().map(|(key, value)| Entry {
            source: self,
            key: key.get_ref(),
            offset: key.span().start,
            value: Spanned::get_ref(value),
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|it| it.offset);
        entries
    }
}

impl<'a> Entry<'a> {
    /// Reads each table under this one.
    fn each_named<T>(self, read: impl Fn(Self) -> Result<T>) -> Result<BTreeMap<String, T>> {
        let named = |entry: Self| match entry.value.is_table() {
            true => Ok((entry.key.to_owned(), read(entry)?)),
            false => Err(entry.error(format!("this belongs under [{}.NAME]", self.key))),
        };
        self.entries()?.into_iter().map(named).collect()
    }

    fn rule(self) -> Result<Rule> {
        let mut rule = Rule {
            place: self.source.place(self.offset),
            ..Rule::default()
        };
        for entry in self.entries()? {
            let peak = &mut rule.figures[Figure::Peak as usize];
            match entry.key {
                "limit" => (peak.limit, peak.is_named) = (Some(entry.amount()? as f64), true),
                "tolerance" => (rule.tolerance, peak.is_named) = (Some(entry.margin()?), true),
                "exact" => rule.is_exact = entry.flag()?,
                "end" => rule.figures[Figure::End as usize] = entry.bounds()?,
                "growth" => rule.figures[Figure::Growth as usize] = entry.bounds()?,
                "allocations" => rule.figures[Figure::Allocations as usize] = entry.bounds()?,
                _ => {
                    let known = [
                        "limit",
                        "tolerance",
                        "exact",
                        "end",
                        "growth",
                        "allocations",
                    ];
                    return Err(entry.unknown(&known));
                }
            }
        }
        Ok(rule)
    }

    fn bounds(self) -> Result<Bounds> {
        if !self.value.is_table() {
            let key = self.key;
            return Err(self.error(format!("write `{key}.limit` or `{key}.tolerance`")));
        }
        let mut bounds = Bounds::default();
        for entry in self.entries()? {
            match entry.key {
                "limit" => bounds.limit = Some(entry.amount()? as f64),
                "tolerance" => bounds.tolerance = Some(entry.margin()?),
                _ => return Err(entry.unknown(&["limit", "tolerance"])),
            }
            bounds.is_named = true;
        }
        Ok(bounds)
    }

    fn process_rule(self) -> Result<ProcessRule> {
        let mut rule = ProcessRule::default();
        for entry in self.entries()? {
            match entry.key {
                "limit" => rule.resident.limit = Some(entry.amount()? as f64),
                "tolerance" => rule.resident.tolerance = Some(entry.margin()?),
                "unaccounted" => rule.unaccounted = Some(entry.amount()?),
                "unmeasured_children" => rule.unmeasured_children = Some(entry.amount()?),
                "shorter_by" => rule.shorter_by = Some(entry.share()?),
                "may_exit" => rule.may_exit = entry.flag()?,
                _ => {
                    let known = [
                        "limit",
                        "tolerance",
                        "unaccounted",
                        "unmeasured_children",
                        "shorter_by",
                        "may_exit",
                    ];
                    return Err(entry.unknown(&known));
                }
            }
        }
        rule.resident.is_named = rule.resident != Bounds::default();
        Ok(rule)
    }

    fn elf_rule(self) -> Result<ElfRule> {
        let mut rule = ElfRule::default();
        for entry in self.entries()? {
            match entry.key {
                "flash" => rule.flash = entry.bounds()?,
                "data" => rule.data = entry.bounds()?,
                "bss" => rule.bss = entry.bounds()?,
                "static" => rule.each_static.limit = Some(entry.only("limit")?.amount()? as f64),
                "stack" => rule.least_stack = Some(entry.only("least")?.amount()?),
                _ => return Err(entry.unknown(&["flash", "data", "bss", "static", "stack"])),
            }
        }
        Ok(rule)
    }

    /// The one entry under this one.
    fn only(self, key: &str) -> Result<Self> {
        match self.entries().as_deref() {
            Ok(&[entry]) if entry.key == key => Ok(entry),
            _ => Err(self.error(format!("write `{}.{key}`, and nothing else", self.key))),
        }
    }

    fn entries(self) -> Result<Vec<Self>> {
        let table = self.value.as_table();
        let table = table.ok_or_else(|| self.error("expected a table, in single brackets"))?;
        Ok(self.source.entries(table))
    }

    fn margin(self) -> Result<Margin> {
        match self.value {
            DeValue::String(text) => text.parse().map_err(|cause| self.error(cause)),
            DeValue::Integer(it) => (u64::from_str_radix(it.as_str(), it.radix()))
                .map(Margin::Bytes)
                .map_err(|_| self.error("expected a number from 0 up")),
            _ => Err(self.error("expected a whole number, or text such as \"64k\" or \"5%\"")),
        }
    }

    /// A size or a count.
    fn amount(self) -> Result<u64> {
        match self.margin()? {
            Margin::Bytes(amount) => Ok(amount),
            Margin::Percent(_) => Err(self.error("a limit cannot be a percentage")),
        }
    }

    fn share(self) -> Result<f64> {
        match self.margin() {
            Ok(Margin::Percent(percent @ ..=100.0)) => Ok(percent / 100.0),
            _ => Err(self.error("expected a percentage up to 100, such as \"10%\"")),
        }
    }

    fn flag(self) -> Result<bool> {
        (self.value.as_bool()).ok_or_else(|| self.error("expected true or false"))
    }

    fn unknown(self, known: &[&str]) -> Error {
        self.error(format!(
            "there is no such key; {}",
            suggestion(self.key, known)
        ))
    }

    fn error(self, cause: impl Display) -> Error {
        anyhow!(
            "{}: `{}`: {cause}",
            self.source.place(self.offset),
            self.key
        )
    }
}
