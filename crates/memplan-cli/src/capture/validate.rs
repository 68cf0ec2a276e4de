//! What a capture must satisfy beyond its shape.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::{Block, Capture, Layout, Region};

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
    validate_map(capture)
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

fn validate_map(capture: &Capture) -> Result<()> {
    let Some(map) = &capture.map else {
        return match capture.placed().next() {
            Some((region, _)) => bail!("region `{}` is placed, but there is no map", region.name),
            None => Ok(()),
        };
    };
    let map_end =
        (map.origin.checked_add(map.total)).context("the map ends past the last 64-bit address")?;
    let mut free_from = map.origin;
    for (region, placement) in capture.placed() {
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
