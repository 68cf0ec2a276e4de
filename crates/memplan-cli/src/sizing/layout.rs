//! Lays the map out again with the recommended budgets.

use super::Advice;
use crate::capture::{Map, Placement};
use crate::text::number;

/// The map after the advice has been taken.
pub struct Refitted {
    /// What its regions take of the total, before and after.
    pub assigned: [u64; 2],
    /// Why it would not compile.
    pub problems: Vec<String>,
}

/// Places `regions`, which are in address order, as `memory_map!` would.
pub fn refit(map: &Map, regions: &[(&Advice<'_>, Placement)]) -> Refitted {
    let (mut before, mut after, mut problems) = (0u64, 0u64, Vec::new());
    let (mut end, mut previous) = (map.origin, "");
    for (advice, placement) in regions {
        let start = if placement.pinned {
            placement.start
        } else {
            (end.checked_next_multiple_of(placement.align)).unwrap_or(u64::MAX)
        };
        if end > start {
            let (name, excess) = (advice.name, number(end - start));
            problems.push(format!(
                "`{previous}` would run {excess} B into `{name}`, which is pinned at {start:#x}"
            ));
        }
        let size = size_of(advice, placement);
        before = before.saturating_add(placement.size);
        after = after.saturating_add(size);
        (end, previous) = (start.saturating_add(size), advice.name);
    }
    if end > map.end() {
        let [excess, total] = [end - map.end(), map.total].map(number);
        problems.push(format!(
            "these budgets do not fit: they end {excess} B past the total of {total} B"
        ));
    }
    Refitted {
        assigned: [before, after],
        problems,
    }
}

/// What a region would take of the map.
fn size_of(advice: &Advice<'_>, placement: &Placement) -> u64 {
    let has_handles = advice.budget.is_some_and(|budget| placement.size > budget);
    match advice.slots {
        _ if advice.budget == Some(advice.recommended) => placement.size,
        // After its slots come a bit and a 32-bit generation for each, in words of up to 8 bytes.
        Some(slots) if has_handles => (advice.recommended.div_ceil(8))
            .saturating_add(slots.div_ceil(64))
            .saturating_mul(8)
            .saturating_add(slots.saturating_mul(4)),
        _ => advice.recommended,
    }
}
