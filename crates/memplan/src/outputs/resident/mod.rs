//! The process's own memory, as its operating system counts it. Nothing here allocates.

#![allow(missing_docs, reason = "`docs/capture-format.md` describes each field")]

#[cfg(target_os = "linux")]
mod mappings;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

use core::fmt;
use core::ops::Range;
use std::time::Instant;

use crate::base::pages;
use crate::base::report::json::Members;
use crate::outputs::capture::maps::Maps;

/// After a sample, the next waits this many times as long as that one took.
const REST: u32 = 10;

#[derive(Clone, Copy, Debug)]
pub struct Resident {
    pub peak: u64,
    /// Bytes by [`Part`], at the highest sample.
    pub parts: Option<[u64; Part::NAMES.len()]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Code,
    Statics,
    Stacks,
    Heap,
    Mappings,
    Regions,
    Recording,
}

impl Part {
    const NAMES: [&str; 7] = [
        "code",
        "statics",
        "stacks",
        "heap",
        "mappings",
        "regions",
        "recording",
    ];
}

/// Addresses whose part the caller knows better than the system. No two may overlap.
pub type Known = (Range<usize>, Part);

/// Follows one process's resident memory. The system keeps its peak, but the parts have to be sampled.
#[derive(Clone, Copy, Default)]
pub struct ResidentProbe {
    highest: Option<Resident>,
    next_sample: Option<Instant>,
    is_abandoned: bool,
}

/// What the system says of a process at little cost.
struct Status {
    resident: u64,
    peak: u64,
    /// Its first thread has ended, and only the recorder's are left.
    is_abandoned: bool,
}

impl ResidentProbe {
    /// Takes a sample if the process has grown by a sixteenth. `None` is this process.
    pub fn poll(&mut self, process: Option<u32>, known: impl Iterator<Item = Known> + Clone) {
        let sampled = self.highest.map_or(0, Resident::sampled);
        if self
            .look(process)
            .is_some_and(|now| now > sampled + sampled / 16)
            && self.next_sample.is_none_or(|next| Instant::now() >= next)
        {
            self.sample(process, known);
        }
    }

    /// Takes a sample, which costs about 10 ms for each GiB that is resident.
    pub fn sample(&mut self, process: Option<u32>, known: impl Iterator<Item = Known> + Clone) {
        if self.look(process).is_some() {
            let started = Instant::now();
            let parts = system::parts(process, known);
            self.add(Resident { peak: 0, parts });
            self.next_sample = Some(Instant::now() + started.elapsed() * REST);
        }
    }

    /// `None` if the system does not say.
    pub fn resident(&self) -> Option<Resident> {
        self.highest
    }

    /// Whether the recorder's threads are the only ones left in this process.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.is_abandoned
    }

    pub(crate) fn add(&mut self, other: Resident) {
        let old = self.highest.unwrap_or(other);
        let higher = if other.sampled() >= old.sampled() {
            other
        } else {
            old
        };
        // The system's peak is from counters that may lag behind the pages.
        let peak = old.peak.max(other.peak).max(higher.sampled());
        self.highest = Some(Resident { peak, ..higher });
    }

    fn look(&mut self, process: Option<u32>) -> Option<u64> {
        let Status {
            resident,
            peak,
            is_abandoned,
        } = system::status(process)?;
        self.is_abandoned = is_abandoned;
        self.add(Resident { peak, parts: None });
        Some(resident)
    }
}

impl Resident {
    fn sampled(self) -> u64 {
        self.parts.map_or(0, |parts| parts.iter().sum())
    }

    pub(super) fn write(fields: &mut Members<'_>, Self { peak, parts }: Self) -> fmt::Result {
        fields.field("peak", peak)?;
        fields.optional_object("parts", parts, |fields, parts| {
            (Part::NAMES.iter().zip(parts)).try_for_each(|(name, bytes)| fields.field(name, bytes))
        })
    }
}

/// What this process knows of its own addresses.
pub(super) fn known_here(maps: &Maps) -> impl Iterator<Item = Known> + Clone {
    let regions = maps
        .iter()
        .filter_map(pages::of_map)
        .map(|it| (it, Part::Regions));
    (pages::own().map(|it| (it, Part::Recording))).chain(regions)
}
