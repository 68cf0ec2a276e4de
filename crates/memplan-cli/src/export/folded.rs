//! A census as folded stacks, which flame-graph tools read.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io::{self, Write};

use foldhash::quality::FixedState;

use super::UNATTRIBUTED;
use crate::capture::holders::{NodeId, Paths};
use crate::holders::{Backtraces, Frame, Selection};
use crate::text::plain;

/// With several selections, each one's region is its outermost frame.
pub fn write(
    out: &mut dyn Write,
    backtraces: &Backtraces<'_>,
    selections: &[Selection<'_>],
) -> io::Result<()> {
    let paths = &backtraces.holders.paths;
    let labels: Vec<_> = (backtraces.frames().iter())
        .map(|frame| label(&frame.in_full()))
        .collect();
    let unknown = label(&Frame::UNKNOWN.name());
    // Two calls on one line have different return addresses, but are one stack here.
    let stacks = paths.fold(0, |&outer, _, place| {
        let hash = |outer, &frame| FixedState::default().hash_one((outer, &labels[frame as usize]));
        backtraces.at_place(place).iter().fold(outer, hash)
    });
    for selection in selections {
        let root = match selections.len() {
            1 => String::new(),
            _ => label(selection.scope.id().0) + ";",
        };
        let mut sums: BTreeMap<u64, (NodeId, u64)> = BTreeMap::new();
        for held in selection.held.iter().filter(|it| it.bytes > 0) {
            let node = backtraces.node(selection.scope.owner(held.owner));
            sums.entry(stacks[node as usize]).or_insert((node, 0)).1 += held.bytes;
        }
        let mut lines: Vec<_> = sums.into_values().collect();
        lines.sort_unstable();
        for (node, bytes) in lines {
            let mut frames: Vec<_> = (paths.places(node))
                .flat_map(|place| backtraces.at_place(place).iter().rev())
                .map(|&frame| labels[frame as usize].as_str())
                .chain((node == Paths::ROOT).then_some(unknown.as_str()))
                .collect();
            frames.reverse();
            writeln!(out, "{root}{} {bytes}", frames.join(";"))?;
        }
        if let bytes @ 1.. = selection.unattributed() {
            writeln!(out, "{root}{UNATTRIBUTED} {bytes}")?;
        }
    }
    Ok(())
}

/// `text` with nothing that a reader would take for the end of a frame, a comment or a figure.
fn label(text: &str) -> String {
    let label = plain(text.trim()).replace(';', ",");
    let ends_in_a_figure = (label.rsplit_once(char::is_whitespace))
        .is_some_and(|(_, word)| word.parse::<f64>().is_ok());
    match label.chars().next() {
        None => "(unnamed)".to_owned(),
        Some('#') => format!("({label})"),
        _ if ends_in_a_figure => label + "_",
        _ => label,
    }
}
