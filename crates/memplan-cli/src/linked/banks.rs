//! Sorts what was placed into banks, which an ELF file does not record.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::{Kind, Part, Static, overlap};
use crate::margin::Margin;

/// Outside the declared banks, a gap as large as this starts another.
const LEAST_GAP: u64 = memplan::MIB as u64;

/// What `--bank` says.
#[derive(Clone)]
pub struct Declared {
    name: String,
    range: Range<u64>,
}

#[derive(Serialize)]
pub struct Bank {
    /// As declared, or else that of its first map, or else its start.
    pub name: String,
    pub start: u64,
    /// `None` unless it was declared.
    pub size: Option<u64>,
    /// Its sections and maps. A stack that no section holds is not counted.
    pub placed: u64,
    pub parts: Vec<Part>,
    /// Largest first. `None` if the file has no symbols.
    pub statics: Option<Vec<Static>>,
}

impl Bank {
    pub fn shares_addresses_with(&self, other: &Self) -> bool {
        overlap(&self.range(), &other.range()) > 0
    }

    fn range(&self) -> Range<u64> {
        let last = self.parts.iter().map(|it| it.range.end).max();
        let declared = self.size.map(|size| self.start + size);
        self.start..declared.or(last).unwrap_or(self.start)
    }
}

impl FromStr for Declared {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = |text: &str| match text.parse() {
            Ok(Margin::Bytes(bytes)) => Some(bytes),
            _ => None,
        };
        let declared = || {
            let (name, range) = text.rsplit_once('=').filter(|it| !it.0.is_empty())?;
            let (start, size) = range.split_once(':')?;
            let (name, start) = (name.to_owned(), bytes(start)?);
            let range = start..start.checked_add(bytes(size)?)?;
            Some(Self { name, range })
        };
        declared().ok_or("expected NAME=START:SIZE, such as DTCM=0x20000000:128k")
    }
}

/// Each part and static goes to the bank of its first byte. The banks are in address order.
pub(super) fn sort(
    mut parts: Vec<Part>,
    statics: Option<Vec<Static>>,
    declared: &[Declared],
) -> Result<Vec<Bank>> {
    ensure_apart(declared)?;
    let new = |name, start, size| Bank {
        name,
        start,
        size,
        placed: 0,
        parts: Vec::new(),
        statics: statics.as_ref().map(|_| Vec::new()),
    };
    let size_of = |it: &Declared| Some(it.range.end - it.range.start);
    let mut banks: Vec<_> = (declared.iter())
        .map(|it| new(it.name.clone(), it.range.start, size_of(it)))
        .collect();
    let mut end_of_run = None::<u64>;
    parts.sort_by_key(|it| it.range.start);
    for part in parts {
        let Range { start, end } = part.range;
        let within = declared.iter().position(|it| it.range.contains(&start));
        let run = end_of_run.filter(|&it| start.saturating_sub(it) < LEAST_GAP);
        if within.is_none() && run.is_none() {
            banks.push(new(format!("{start:#x}"), start, None));
        }
        end_of_run = within.is_none().then(|| end.max(run.unwrap_or(0)));
        let index = within.unwrap_or(banks.len() - 1);
        let bank = &mut banks[index];
        bank.placed = bank.placed.saturating_add(part.placed);
        bank.parts.push(part);
    }
    for bank in banks.iter_mut().filter(|it| it.size.is_none()) {
        let map = bank.parts.iter().find(|it| it.kind == Kind::Map);
        bank.name = map.map_or(&bank.name, |it| &it.name).clone();
    }
    banks.sort_by_key(|it| it.start);
    for found in statics.into_iter().flatten() {
        let below = banks.partition_point(|it| it.start <= found.address);
        if let Some(listed) = banks[..below].last_mut().and_then(|it| it.statics.as_mut()) {
            listed.push(found);
        }
    }
    Ok(banks)
}

fn ensure_apart(declared: &[Declared]) -> Result<()> {
    for (index, one) in declared.iter().enumerate() {
        for other in &declared[..index] {
            ensure!(
                one.name != other.name,
                "two banks are called `{}`",
                one.name
            );
            if overlap(&one.range, &other.range) > 0 {
                bail!("banks `{}` and `{}` overlap", other.name, one.name);
            }
        }
    }
    Ok(())
}
