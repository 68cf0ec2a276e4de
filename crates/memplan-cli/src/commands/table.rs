//! A capture as the table that a running program prints.

use memplan::report::{Placement, Row, Table};
use memplan::{Kind, Usage};

use super::process;
use crate::capture::{Capture, Map, Region};
use crate::text::{number, plain};

const KINDS: [Kind; 9] = [
    Kind::Arena,
    Kind::Stack,
    Kind::Pool,
    Kind::Heap,
    Kind::Reserved,
    Kind::System,
    Kind::CallStack,
    Kind::Tag,
    Kind::Slots,
];

/// A table for each map. The last also has the rows that are in none.
pub fn render(capture: &Capture) -> String {
    let mut regions: Vec<_> = (process::rows_shown(capture).into_iter())
        .map(|region| (plain(&region.name), region))
        .collect();
    regions.sort_by_key(|(_, region)| region.placement.is_none());
    let last = capture.maps().count().saturating_sub(1);
    let table = |index, name: &str, origin, total| {
        let rows: Vec<_> = (regions.iter())
            .filter(|(_, region)| region.placement.map_or(last, |it| it.map) == index)
            .map(|(name, region)| row(name, region))
            .collect();
        format!(
            "{}\n",
            Table::new(name, origin, total, rows.iter().copied())
        )
    };
    let mut tables: Vec<_> = (capture.maps().enumerate())
        .map(|(index, map)| {
            table(index, &plain(&map.name), map.origin, map.total) + &whereabouts(map)
        })
        .collect();
    if tables.is_empty() {
        tables.push(table(0, "Unmapped memory", 0, 0));
    }
    let rest = match capture.regions.len() - regions.len() {
        0 => String::new(),
        rest => format!("and {} more, which --json lists\n", number(rest as u64)),
    };
    tables.join("\n") + &rest
}

/// An origin moves no bytes, so the table's offsets need not be addresses.
fn whereabouts(map: &Map) -> String {
    match map.storage.filter(|it| it.address != map.origin) {
        Some(storage) => format!("On the device it starts at {:#x}.\n", storage.address),
        None => String::new(),
    }
}

fn row<'a>(name: &'a str, region: &Region) -> Row<'a> {
    let kind = KINDS.into_iter().find(|kind| kind.as_str() == region.kind);
    let budget = region.budget.unwrap_or(Usage::NO_BUDGET);
    let mut usage = Usage::new(
        name,
        kind.unwrap_or_else(|| Kind::Other(plain(&region.kind).leak())),
        budget,
    );
    usage.used = region.used;
    usage.peak = region.peak;
    usage.peak_is_lower_bound = region.is_sampled();
    usage.failures = region.failures;
    usage.soft_budget = region.soft_budget;
    usage.slot_size = region.slot_size;
    usage.high_water = region.high_water;
    usage.last_frame_allocations = region.frame_allocations.map(|it| it.last);
    usage.peak_frame_allocations = region.frame_allocations.map(|it| it.most);
    let placement = (region.placement).map(|it| Placement::new(it.start, it.size, it.allowance));
    Row::new(usage, placement)
}
