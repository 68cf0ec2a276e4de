//! What a report says of a capture from `memplan run`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::capture::{Capture, Child, Process, Region};
use crate::console::{BAD, CAUTION, GOOD};
use crate::text::{count, number, plain};

/// How many names a sentence has.
const NAMED: usize = 8;
const ROWS_SHOWN: usize = 20;
const UNKNOWN: &str = "(unknown program)";
/// Its number on Linux, where the capture was made.
const SIGPIPE: i32 = 13;

/// How long it ran, and how it ended.
pub fn summary(process: &Process, frames: u64) -> String {
    let checks = if process.canaries { ", checked" } else { "" };
    let ending = match (process.signal, process.status) {
        (Some(signal), _) => format!("ended by signal {signal}"),
        (None, Some(status)) => format!("exited with status {status}"),
        (None, None) => "ended".to_owned(),
    };
    format!("{} ms{checks}, {ending}", number(frames))
}

/// The rows that the table shows: of many processes, the first and the largest or faulty others.
pub fn rows_shown(capture: &Capture) -> Vec<&Region> {
    let mut rows: Vec<_> = capture.regions.iter().enumerate().collect();
    if capture.process.is_some() {
        rows.sort_by_key(|&(index, it)| Reverse((index == 0, it.failures > 0, it.peak)));
        rows.truncate(ROWS_SHOWN);
        rows.sort_by_key(|&(index, _)| index);
    }
    rows.into_iter().map(|(_, row)| row).collect()
}

/// Whether the budget held, and what it should be.
pub fn verdict(capture: &Capture) -> Option<String> {
    let (process, rows) = (capture.process.as_ref()?, &capture.regions);
    let Some(needs) = process.needs else {
        let refused = (rows.iter()).fold(0, |sum: u64, it| sum.saturating_add(it.failures));
        let (budget, refused) = (number(rows.first()?.budget?), count(refused, "request"));
        let names = rows
            .iter()
            .filter(|it| it.failures > 0)
            .map(|it| it.name.as_str());
        let place = match rows.len() {
            1 => String::new(),
            _ => format!(" in {}", list(names)),
        };
        return Some(format!(
            "{BAD}The budget of {budget} B was blown{BAD:#}{place}, and malloc refused {refused}. To learn what it needs, run it with no --budget."
        ));
    };
    let heap = rows.iter().min_by_key(|it| Reverse(it.high_water))?;
    let (peak, reached) = (number(heap.peak), number(heap.high_water?));
    let option = match needs % 1024 {
        0 => format!("{}k", needs / 1024),
        _ => needs.to_string(),
    };
    let (needs, has_gaps) = (number(needs), process.unmeasured_children > Some(0));
    let (subject, each) = match rows.len() as u64 {
        1 => ("It".to_owned(), ""),
        rows => (
            format!(
                "Of {} processes, `{}` went furthest. It",
                number(rows),
                plain(&heap.name)
            ),
            " for each process",
        ),
    };
    let advice = match () {
        () if capture.unfinished.is_some() => {
            format!(
                "{CAUTION}The run did not finish, so it may need more than {needs} B.{CAUTION:#}"
            )
        }
        () if has_gaps => format!(
            "{CAUTION}Leaving out its unmeasured children, it needs a budget of {needs} B{CAUTION:#}{each} (--budget {option}). What they need is not known."
        ),
        () if capture.unaccounted().is_some_and(|it| it.is_most()) => format!(
            "{CAUTION}For malloc alone, it needs a budget of {needs} B{CAUTION:#}{each} (--budget {option})."
        ),
        () => format!("{GOOD}It needs a budget of {needs} B{GOOD:#}{each} (--budget {option})."),
    };
    Some(format!(
        "{subject} held {peak} B at most, and reached {reached} B with headers, holes and tables.\n{advice}"
    ))
}

/// What the reader must know of the children. The sentences have no styles.
pub fn warnings(process: &Process) -> Vec<String> {
    let children = || process.children.iter();
    let mut warnings = Vec::from_iter(unmeasured(process));
    let mut by_signal = BTreeMap::<_, Vec<_>>::new();
    for child in children() {
        // That is how the writer of a pipe is told to stop.
        if let Some(signal) = child.signal.filter(|&it| it != SIGPIPE) {
            by_signal.entry(signal).or_default().push(child);
        }
    }
    warnings.extend(by_signal.into_iter().map(|(signal, children)| {
        let (how_many, names) = (
            processes(children.len() as u64),
            list(children.into_iter().map(name)),
        );
        format!("{how_many} ended by signal {signal}: {names}.")
    }));
    let running: Vec<_> = children().filter(|it| it.running && it.measured).collect();
    if !running.is_empty() && process.status.or(process.signal).is_some() {
        let (how_many, names) = (
            processes(running.len() as u64),
            list(running.into_iter().map(name)),
        );
        warnings.push(format!(
            "{how_many} had not ended when the run did: {names}."
        ));
    }
    let mostly_unseen = children().filter(|child| {
        let unaccounted = child.resident.and_then(|it| it.unaccounted());
        child.region != process.resident_of && unaccounted.is_some_and(|it| it.is_most())
    });
    if let names @ [_, ..] = &mostly_unseen.map(name).collect::<Vec<_>>()[..] {
        let names = list(names.iter().copied());
        warnings.push(format!(
            "Most of the memory of {names} was not measured, as it did not come from malloc."
        ));
    }
    warnings
}

fn unmeasured(process: &Process) -> Option<String> {
    let how_many = processes(process.unmeasured_children.filter(|&it| it > 0)?);
    let mut by_obstacle = BTreeMap::<_, Vec<_>>::new();
    for child in process.children.iter().filter(|it| !it.measured) {
        let program = child.program.as_deref().unwrap_or(UNKNOWN);
        by_obstacle
            .entry(&child.obstacle)
            .or_default()
            .push(program);
    }
    let groups = by_obstacle
        .into_iter()
        .map(|(obstacle, programs)| match obstacle {
            Some(obstacle) => format!("{} ({})", list(programs), plain(obstacle)),
            None => list(programs),
        });
    let names = Some(groups.collect::<Vec<_>>().join("; ")).filter(|it| !it.is_empty());
    let names = names.map_or(String::new(), |it| format!(": {it}"));
    let remedy = match process.follows_children {
        true => "",
        false => " To follow children, run it with --children.",
    };
    Some(format!(
        "{how_many} went unmeasured, outside the budget and all of these figures{names}.{remedy}"
    ))
}

fn processes(how_many: u64) -> String {
    match how_many {
        1 => "1 child process".to_owned(),
        _ => format!("{} child processes", number(how_many)),
    }
}

fn name(child: &Child) -> &str {
    let row = child.region.as_ref().filter(|_| child.measured);
    row.or(child.program.as_ref())
        .map_or(UNKNOWN, String::as_str)
}

/// The first few different names.
fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    let names: Vec<_> = names.into_iter().filter(|&it| seen.insert(it)).collect();
    let shown: Vec<_> = (names
        .iter()
        .take(NAMED)
        .map(|it| format!("`{}`", plain(it))))
    .collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {} more", shown.join(", "), number(rest as u64)),
    }
}
