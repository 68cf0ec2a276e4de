//! Follows call sites from one capture to the next, although edits shift their lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Pairing, Status, growth};
use crate::capture::Site;
use crate::text::{self, change, number, write_columns, write_rest};

/// A call site whose figures differ. Where it is missing from a capture, they are zero.
#[derive(Serialize)]
pub struct SiteChange<'a> {
    site: Option<&'a str>,
    /// Its name in the old capture, if that was another.
    moved_from: Option<&'a str>,
    status: Status,
    old_peak: u64,
    new_peak: u64,
    /// What it held at the end, if its region frees blocks one by one.
    old_leaked: u64,
    new_leaked: u64,
}

impl SiteChange<'_> {
    /// Whether it held more at its peak or at the end.
    pub fn grew(&self) -> bool {
        self.growth().into_iter().any(|bytes| bytes > 0)
    }

    /// Its peak and what it held at the end, each with its change, and then its name.
    pub fn cells(&self) -> [String; 5] {
        let remark = match (self.status, self.moved_from) {
            (Status::New, _) => " (new)".to_owned(),
            (Status::Gone, _) => " (gone)".to_owned(),
            (_, Some(old)) => format!(" (was {})", text::plain(old)),
            _ => String::new(),
        };
        [
            number(self.new_peak),
            change(self.old_peak, self.new_peak),
            number(self.new_leaked),
            change(self.old_leaked, self.new_leaked),
            text::site(self.site) + &remark,
        ]
    }

    fn growth(&self) -> [i128; 2] {
        [
            [self.old_peak, self.new_peak],
            [self.old_leaked, self.new_leaked],
        ]
        .map(growth)
    }
}

pub(super) fn changes<'a>(
    old: &'a [Site],
    new: &'a [Site],
    frees_one_by_one: bool,
) -> Vec<SiteChange<'a>> {
    let mut files: BTreeMap<_, [Vec<&Site>; 2]> = BTreeMap::new();
    for (side, sites) in [old, new].into_iter().enumerate() {
        for site in sites {
            files.entry(file_and_line(site).0).or_default()[side].push(site);
        }
    }
    let peak = |site: Option<&Site>| site.map(|it| it.peak);
    let leaked = |site: Option<&Site>| site.filter(|_| frees_one_by_one).map_or(0, |it| it.bytes);
    let name = |site: Option<&'a Site>| site?.site.as_deref();
    let mut changes: Vec<_> = (files.into_values())
        .flat_map(|sites| pair_within_file(sites).finish())
        .map(|(old, new)| SiteChange {
            site: name(new.or(old)),
            moved_from: name(old).filter(|_| name(old) != name(new.or(old))),
            status: Status::of(peak(old), peak(new)),
            old_peak: peak(old).unwrap_or(0),
            new_peak: peak(new).unwrap_or(0),
            old_leaked: leaked(old),
            new_leaked: leaked(new),
        })
        .filter(|change| change.growth() != [0, 0])
        .collect();
    changes.sort_by_key(|change| {
        let [peak, leaked] = change.growth();
        Reverse((peak.max(leaked), peak + leaked))
    });
    changes
}

fn pair_within_file(mut sites: [Vec<&Site>; 2]) -> Pairing<'_, Site> {
    let line = |site: &Site| file_and_line(site).1;
    for sites in &mut sites {
        sites.sort_by_key(|site| line(site));
    }
    let [old, new] = sites;
    let mut pairing = Pairing::new(old, new);
    pairing.pair_moved(line, |it| [it.peak, it.bytes, it.allocations]);
    pairing
}

/// A baseline from Windows has the other slash.
fn file_and_line(site: &Site) -> (Option<String>, Option<u64>) {
    let name = site.site.as_deref();
    let split = name
        .and_then(|name| name.rsplit_once(':'))
        .and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let (file, line) = split.unzip();
    (file.or(name).map(|file| file.replace('\\', "/")), line)
}

/// Writes the first `shown` of `changes` as an indented table.
pub fn write_site_changes(
    f: &mut fmt::Formatter<'_>,
    changes: &[SiteChange<'_>],
    shown: usize,
) -> fmt::Result {
    if changes.is_empty() {
        return Ok(());
    }
    let rows = changes.iter().take(shown).map(SiteChange::cells);
    write_columns(
        f,
        "  ",
        [">peak", ">change", ">at end", ">change", "site"],
        rows,
    )?;
    write_rest(f, "  ", changes.len() as u64, shown)
}
