//! Which addresses are a map's and which are memplan's own, for telling resident memory apart.
//!
//! The numbers are never followed, so a list that is read while it changes only skews a figure.

use core::ops::Range;
use core::ptr::{self, NonNull};

use super::report::Monitor;
use super::sync::{AtomicUsize, Ordering::Relaxed};

static MAPS: Recent<16> = Recent::new();
static OWN: Recent<256> = Recent::new();

/// The latest `N` ranges, each with a key.
struct Recent<const N: usize> {
    count: AtomicUsize,
    entries: [[AtomicUsize; 3]; N],
}

impl<const N: usize> Recent<N> {
    const fn new() -> Self {
        Self {
            count: AtomicUsize::new(0),
            entries: [const { [const { AtomicUsize::new(0) }; 3] }; N],
        }
    }

    fn set(&self, key: usize, bytes: NonNull<[u8]>) {
        let known = self.entries.iter().find(|[it, ..]| it.load(Relaxed) == key);
        let entry = known.unwrap_or_else(|| &self.entries[self.count.fetch_add(1, Relaxed) % N]);
        let start = bytes.addr().get();
        for (word, value) in entry.iter().zip([key, start, start + bytes.len()]) {
            word.store(value, Relaxed);
        }
    }

    fn iter(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone {
        let entries = self.entries.iter().take(self.count.load(Relaxed));
        entries.map(|[key, start, end]| (key.load(Relaxed), start.load(Relaxed)..end.load(Relaxed)))
    }
}

fn key_of(map: Monitor<'_>) -> usize {
    ptr::from_ref(map.published).addr()
}

pub(crate) fn note_map(map: Monitor<'_>, bytes: NonNull<[u8]>) {
    MAPS.set(key_of(map), bytes);
}

/// `bytes` are for recording, for the rest of the program.
pub(crate) fn note_own(bytes: NonNull<[u8]>) {
    OWN.set(bytes.addr().get(), bytes);
}

/// `None` until a region has been taken from it.
pub(crate) fn of_map(map: Monitor<'_>) -> Option<Range<usize>> {
    let found = MAPS.iter().find(|(key, _)| *key == key_of(map));
    found.map(|(_, range)| range)
}

pub(crate) fn own() -> impl Iterator<Item = Range<usize>> + Clone {
    OWN.iter().map(|(_, range)| range)
}
