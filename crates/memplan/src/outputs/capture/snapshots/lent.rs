//! Memory that C has lent the recording, and may take back without a word.
//!
//! The header forbids that. But a program that frees its map and then exits, or keeps it on the stack
//! of `main`, does no harm unless a snapshot reads the map afterwards.

use core::hash::{Hash, Hasher};
use core::ops::Range;
use core::ptr;
use std::hash::DefaultHasher;

use super::system::is_mapped;
use crate::base::MIB;
use crate::base::report::Monitor;
use crate::outputs::capture::sampler::{Sampler, entries_of};

const LARGEST_STACK: usize = 64 * MIB;

pub(super) struct Lent {
    map: Option<Monitor<'static>>,
    /// Of the map's figures, and of the recording's buffer.
    addresses: [Range<usize>; 2],
    /// Of what never changes in the map.
    fingerprint: u64,
    pub(super) is_on_the_stack: bool,
}

impl Lent {
    /// Call it on the thread that started the recording.
    pub(super) fn to(sampler: &Sampler) -> Self {
        let (entries, tracks) = (
            entries_of(sampler.map).as_ptr_range(),
            sampler.tracks.as_ptr_range(),
        );
        let addresses = [
            entries.start.addr()..entries.end.addr(),
            tracks.start.addr()..tracks.end.addr(),
        ];
        let here = ptr::from_ref(&entries).addr();
        Self {
            map: sampler.map,
            fingerprint: fingerprint(sampler.map),
            is_on_the_stack: addresses
                .iter()
                .any(|it| it.start.wrapping_sub(here) < LARGEST_STACK),
            addresses,
        }
    }

    pub(super) fn seems_intact(&self) -> bool {
        let is_there =
            |it: &Range<usize>| it.is_empty() || (is_mapped(it.start) && is_mapped(it.end - 1));
        self.addresses.iter().all(is_there) && fingerprint(self.map) == self.fingerprint
    }
}

/// It follows no pointer that it finds.
fn fingerprint(map: Option<Monitor<'_>>) -> u64 {
    let mut hasher = DefaultHasher::new();
    if let Some(map) = map {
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
