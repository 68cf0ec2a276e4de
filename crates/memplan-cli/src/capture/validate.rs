//! What a capture must satisfy beyond its shape.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::{Block, Capture, Layout, Map, Region};

/// Far more than a recorder takes. It bounds the work that is done for each.
const MOST_MAPS: usize = 64;

pub(super) fn validate(capture: &Capture) -> Result<()> {
    ensure!(
        capture.frames_per_sample.is_power_of_two(),
        "`frames_per_sample` is not a power of two"
    );
    let mut placed_names = HashSet::new();
    for region in &capture.regions {
        let name = &region.name;
        ensure!(
            region.placement.is_none() || placed_names.insert(name),
            "the map has two regions called `{name}`"
        );
        validate_region(region).with_context(|| format!("region `{name}`"))?;
    }
    for fault in &capture.faults {
        validate_layout(fault.layout.as_ref())
            .with_context(|| format!("the fault in `{}`", fault.region))?;
    }
    if let Some(holders) = &capture.holders {
        holders.validate().context("`holders`")?;
    }
    ensure!(
        capture.map.is_some() || capture.other_maps.is_empty(),
        "it has `other_maps`, but no `map`"
    );
    let maps = capture.maps().count();
    ensure!(maps <= MOST_MAPS, "it has more than {MOST_MAPS} maps");
    if let Some((region, _)) = capture.placed().find(|(_, it)| it.map >= maps) {
        bail!(
            "region `{}` is placed, but there is no map for it",
            region.name
        );
    }
    (capture.maps().enumerate()).try_for_each(|(index, map)| validate_map(capture, index, map))
}

fn validate_region(region: &Region) -> Result<()> {
    ensure!(region.slot_size != Some(0), "its `slot_size` is 0");
    ensure!(
        region.placement.is_none_or(|it| it.align.is_power_of_two()),
        "its `align` is not a power of two"
    );
    ensure!(
        (region.histogram.as_ref()).is_none_or(|it| it.bin_size > 0),
        "its `bin_size` is 0"
    );
    for (index, slot) in region.slots.iter().flatten().enumerate() {
        slot.validate().with_context(|| format!("slot {index}"))?;
    }
    validate_layout(region.layout.as_ref())
}

fn validate_layout(layout: Option<&Layout>) -> Result<()> {
    if let Some(layout) = layout
        && let Some(owner) = layout.blocks.iter().filter_map(Block::owner).max()
        && owner >= layout.owners.len()
    {
        bail!("a block has owner {owner}, which is not listed");
    }
    Ok(())
}

fn validate_map(capture: &Capture, index: usize, map: &Map) -> Result<()> {
    let map_end =
        (map.origin.checked_add(map.total)).context("the map ends past the last 64-bit address")?;
    let mut free_from = map.origin;
    for (region, placement) in capture.placed_in(index) {
        let name = &region.name;
        free_from = match placement.start.checked_add(placement.size) {
            Some(end) if placement.start >= map.origin && end <= map_end => {
                ensure!(
                    placement.start >= free_from,
                    "region `{name}` starts before the one before it ends"
                );
                end
            }
            _ => bail!("region `{name}` lies outside the map"),
        };
    }
    Ok(())
}
