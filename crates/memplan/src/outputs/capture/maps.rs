//! The maps that one recording covers.

use super::RecorderError;
use crate::base::report::{Entry, Monitor};

/// The most maps that one capture holds.
pub const MOST_MAPS: usize = 8;

/// In the order of the capture. They are kept by value, since C may take the recording's buffer back.
#[derive(Clone, Copy, Default)]
pub struct Maps {
    monitors: [Option<Monitor<'static>>; MOST_MAPS],
    regions: usize,
}

impl Maps {
    /// Faults, call sites and the command all know regions and maps by name, so no two may share one.
    pub(super) fn of(monitors: &[Monitor<'static>]) -> Result<Self, RecorderError> {
        let mut maps = Self::default();
        for (index, &map) in monitors.iter().enumerate() {
            let mut regions = map.entries().iter().map(|it| it.name);
            let region = regions.find(|&name| maps.entries().any(|it| it.name == name));
            let namesake = || maps.iter().map(Monitor::name).find(|&it| it == map.name());
            if let Some(name) = region.or_else(namesake) {
                return Err(RecorderError::DuplicateName { name });
            }
            *(maps.monitors.get_mut(index)).ok_or(RecorderError::TooManyMaps)? = Some(map);
            maps.regions += map.entries().len();
        }
        Ok(maps)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Monitor<'static>> + Clone {
        self.monitors.iter().map_while(|&map| map)
    }

    /// How many regions they have in all.
    pub(super) fn regions(&self) -> usize {
        self.regions
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &'static Entry> + Clone {
        self.iter().flat_map(Monitor::entries)
    }

    /// The entry at `index` among all of them, with the index of its map.
    pub(super) fn entry(&self, mut index: usize) -> Option<(usize, &'static Entry)> {
        for (number, map) in self.iter().enumerate() {
            match map.entries().get(index) {
                Some(entry) => return Some((number, entry)),
                None => index -= map.entries().len(),
            }
        }
        None
    }
}
