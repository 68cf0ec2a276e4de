//! A capture's maps, and which of them each region is in.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Capture, Region};

#[derive(Debug, Deserialize, Serialize)]
pub struct Map {
    pub name: String,
    pub origin: u64,
    pub total: u64,
    /// Only where addresses are the same in every run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
}

/// The memory behind a map.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Storage {
    pub address: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Placement {
    /// An index into [`Capture::maps`].
    #[serde(default)]
    pub map: usize,
    pub start: u64,
    pub size: u64,
    pub allowance: u64,
    pub align: u64,
    pub pinned: bool,
}

impl Capture {
    pub fn maps(&self) -> impl Iterator<Item = &Map> + Clone {
        self.map.iter().chain(&self.other_maps)
    }

    /// The map that `region` is in.
    pub fn map_of(&self, region: &Region) -> Option<&Map> {
        self.maps().nth(region.placement?.map)
    }

    /// The regions of all maps.
    pub fn placed(&self) -> impl Iterator<Item = (&Region, Placement)> + Clone {
        self.regions
            .iter()
            .filter_map(|region| Some((region, region.placement?)))
    }

    /// The regions of one map, in address order.
    pub fn placed_in(&self, map: usize) -> impl Iterator<Item = (&Region, Placement)> + Clone {
        self.placed().filter(move |(_, it)| it.map == map)
    }

    /// The first release takes every `placement` to be in the first map, so the others have a field
    /// of their own. From here on there is only one.
    pub(super) fn join_placements(&mut self) -> Result<()> {
        for region in &mut self.regions {
            let other = region.other_placement.take();
            ensure!(
                other.is_none() || region.placement.is_none(),
                "region `{}` is placed twice",
                region.name
            );
            region.placement = region.placement.or(other);
        }
        Ok(())
    }
}

impl Map {
    /// The offset of the first byte past it.
    pub fn end(&self) -> u64 {
        self.origin.saturating_add(self.total)
    }
}

impl Placement {
    /// The offset of the first byte past it.
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }
}
