//! A capture as the table that a running program prints.

use memplan::report::{Placement, Row, Table};
use memplan::{Kind, Usage};

use crate::capture::{Capture, Region};
use crate::text::plain;

/// The library has no row for a kind that it does not know. Such a region is laid out as this
/// kind, whose word is the widest, and the word is then replaced.
const STAND_IN: Kind = Kind::Reserved;

const KINDS: [Kind; 7] = [
    Kind::Arena,
    Kind::Stack,
    Kind::Pool,
    Kind::Heap,
    Kind::System,
    Kind::CallStack,
    Kind::Tag,
];

pub fn render(capture: &Capture) -> String {
    let mut regions: Vec<_> = (capture.regions.iter())
        .map(|region| (plain(&region.name), region))
        .collect();
    regions.sort_by_key(|(_, region)| region.placement.is_none());
    let rows: Vec<_> = (regions.iter())
        .map(|(name, region)| row(name, region))
        .collect();
    let (name, origin, total) = match &capture.map {
        Some(map) => (plain(&map.name), map.origin, map.total),
        None => ("Unmapped memory".to_owned(), 0, 0),
    };
    let table = Table::new(&name, origin, total, rows.iter().copied()).to_string();
    let kinds = (regions.iter().zip(&rows))
        .filter(|(_, row)| row.usage.kind == STAND_IN)
        .map(|((_, region), _)| plain(&region.kind));
    replace_stand_ins(&table, kinds)
}

fn row<'a>(name: &'a str, region: &Region) -> Row<'a> {
    let kind = KINDS.into_iter().find(|kind| kind.as_str() == region.kind);
    let budget = region.budget.unwrap_or(Usage::NO_BUDGET);
    let mut usage = Usage::new(name, kind.unwrap_or(STAND_IN), budget);
    usage.used = region.used;
    usage.peak = region.peak;
    usage.peak_is_lower_bound = region.is_sampled();
    usage.failures = region.failures;
    usage.slot_size = region.slot_size;
    usage.high_water = region.high_water;
    usage.last_frame_allocations = region.frame_allocations.map(|it| it.last);
    usage.peak_frame_allocations = region.frame_allocations.map(|it| it.most);
    let placement = (region.placement).map(|it| Placement::new(it.start, it.size, it.allowance));
    Row::new(usage, placement)
}

fn replace_stand_ins(table: &str, mut kinds: impl Iterator<Item = String>) -> String {
    let word = STAND_IN.as_str();
    let headings = table.lines().nth(1).unwrap_or_default();
    let column = headings.find("kind").unwrap_or_default();
    let mut replaced = String::new();
    for (index, line) in table.lines().enumerate() {
        let start = line.char_indices().nth(column).map_or(0, |(at, _)| at);
        if index > 1
            && let Some(rest) = line[start..].strip_prefix(word)
            && let Some(kind) = kinds.next()
        {
            replaced += &format!("{}{kind:1$}{rest}\n", &line[..start], word.len());
        } else {
            replaced += &format!("{line}\n");
        }
    }
    replaced
}
