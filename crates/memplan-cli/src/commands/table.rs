//! A capture as the table that a running program prints.

use memplan::report::{Placement, Row, Table};
use memplan::{Kind, Usage};

use super::process;
use crate::capture::{Capture, Region};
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

pub fn render(capture: &Capture) -> String {
    let mut regions: Vec<_> = (process::rows_shown(capture).into_iter())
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
    let rest = match capture.regions.len() - rows.len() {
        0 => String::new(),
        rest => format!("and {} more, which --json lists\n", number(rest as u64)),
    };
    format!(
        "{}\n{rest}",
        Table::new(&name, origin, total, rows.iter().copied())
    )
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
