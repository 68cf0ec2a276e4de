//! The process's own memory, as its operating system counts it.

use memplan::MIB;
use serde::{Deserialize, Serialize};

use super::Capture;

/// Every process has a few MiB in its runtime and its threads, which no budget is meant to cover.
const LEAST_WORTH_A_WARNING: u64 = 8 * MIB as u64;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Resident {
    pub peak: u64,
    /// At the highest sample, so they may add up to less than the peak.
    pub parts: Option<Parts>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Parts {
    pub code: u64,
    pub statics: u64,
    pub stacks: u64,
    pub heap: u64,
    pub mappings: u64,
    /// Inside the map, or the heap of `memplan run`.
    pub regions: u64,
    /// What memplan took to make the capture.
    pub recording: u64,
}

/// The part of the peak that is neither code, nor the recording, nor in any region or tag.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Unaccounted {
    pub bytes: u64,
    /// The peak, less code and the recording.
    pub of: u64,
}

impl Unaccounted {
    /// Whether the capture misses most of the program's memory.
    pub fn is_most(self) -> bool {
        self.bytes > self.of / 2 && self.bytes >= LEAST_WORTH_A_WARNING
    }
}

impl Resident {
    /// What lies outside the regions that have addresses. `None` if its parts were not recorded.
    pub fn unaccounted(self) -> Option<Unaccounted> {
        let parts = self.parts?;
        let of = (self.peak.saturating_sub(parts.code)).saturating_sub(parts.recording);
        let bytes = of.saturating_sub(parts.regions);
        Some(Unaccounted { bytes, of })
    }
}

impl Capture {
    /// `None` if the parts of its resident memory were not recorded.
    pub fn unaccounted(&self) -> Option<Unaccounted> {
        let Unaccounted { bytes, of } = self.resident?.unaccounted()?;
        // These have no addresses, so their peaks stand in for their pages.
        let elsewhere = (self.regions.iter())
            .filter(|it| self.process.is_none() && it.placement.is_none())
            .filter(|it| {
                let kind = it.kind.as_str();
                matches!(
                    kind,
                    "tag" | "system" | "calls" | "arena" | "stack" | "pool" | "heap"
                )
            })
            .fold(0, |sum: u64, it| sum.saturating_add(it.peak));
        let bytes = bytes.saturating_sub(elsewhere);
        Some(Unaccounted { bytes, of })
    }
}
