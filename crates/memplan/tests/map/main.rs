//! The memory map: its layout, its backing and its monitor.

mod allocation_free;
mod backing;
mod declared;
mod errors;
mod layout;
mod monitor;

use std::ops::Range;

use memplan::Monitor;

/// The offsets of the regions, as the report gives them.
fn offsets(monitor: Monitor<'_>) -> Vec<Range<u64>> {
    let placements = monitor.rows().filter_map(|row| row.placement);
    placements
        .map(|placement| placement.start..placement.end())
        .collect()
}
