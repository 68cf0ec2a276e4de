//! Memory that C has lent the recording, and may take back without a word.
//!
//! The header forbids that. But a program that frees its map and then exits, or keeps it on the stack
//! of `main`, does no harm unless a snapshot reads the map afterwards.

use core::hash::{Hash, Hasher};
use core::ops::Range;
use core::{array, ptr};
use std::hash::DefaultHasher;

use super::system::is_mapped;
use crate::base::MIB;
use crate::outputs::capture::maps::{MOST_MAPS, Maps};
use crate::outputs::capture::sampler::Sampler;

const LARGEST_STACK: usize = 64 * MIB;

pub(super) struct Lent {
    maps: Maps,
    /// Of the recording's buffer, and of each map's figures.
    addresses: [Option<Range<usize>>; 1 + MOST_MAPS],
    /// Of what never changes in the maps.
    fingerprint: u64,
    pub(super) is_on_the_stack: bool,
}

impl Lent {
    /// Call it on the thread that started the recording.
    pub(super) fn to(sampler: &Sampler) -> Self {
        let entries = sampler.maps.iter().map(|it| addresses_of(it.entries()));
        let mut all = [addresses_of(&sampler.tracks)].into_iter().chain(entries);
        let addresses = array::from_fn(|_| all.next());
        let here = ptr::from_ref(&all).addr();
        Self {
            maps: sampler.maps,
            fingerprint: fingerprint(&sampler.maps),
            is_on_the_stack: (addresses.iter().flatten())
                .any(|it| it.start.wrapping_sub(here) < LARGEST_STACK),
            addresses,
        }
    }

    pub(super) fn seems_intact(&self) -> bool {
        let is_there =
            |it: &Range<usize>| it.is_empty() || (is_mapped(it.start) && is_mapped(it.end - 1));
        self.addresses.iter().flatten().all(is_there) && fingerprint(&self.maps) == self.fingerprint
    }
}

fn addresses_of<T>(items: &[T]) -> Range<usize> {
    let Range { start, end } = items.as_ptr_range();
    start.addr()..end.addr()
}

/// It follows no pointer that it finds.
fn fingerprint(maps: &Maps) -> u64 {
    let mut hasher = DefaultHasher::new();
    for map in maps.iter() {
        let summary = &map.published.summary;
        (summary.name.as_ptr(), summary.total, summary.regions).hash(&mut hasher);
        for entry in map.published.entries.iter().take(summary.regions) {
            (
                entry.name.as_ptr(),
                entry.name.len(),
                entry.budget,
                entry.offset,
            )
                .hash(&mut hasher);
        }
    }
    hasher.finish()
}
