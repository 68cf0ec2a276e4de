//! A capture, as `docs/capture-format.md` defines it.
//!
//! The library writes captures. `Serialize` only passes on what has been read, to the inspector.

mod block;
pub mod holders;
mod log;
mod maps;
mod process;
mod read;
mod resident;
mod slots;
mod validate;

use serde::{Deserialize, Serialize};

pub use self::block::Block;
use self::holders::Holders;
pub use self::log::Excerpt;
pub use self::maps::{Map, Placement};
pub use self::process::{Child, Process};
#[cfg(can_preload)]
pub use self::read::parse;
pub use self::read::{read, read_quietly};
pub use self::resident::{Resident, Unaccounted};
pub use self::slots::Slot;

/// One run of a program.
#[derive(Debug, Deserialize, Serialize)]
pub struct Capture {
    pub format: String,
    pub version: u64,
    pub program: String,
    pub checked: bool,
    pub ending: String,
    pub unfinished: Option<Unfinished>,
    /// `rust` or `c`, by the API that recorded it.
    pub language: Option<String>,
    pub process: Option<Process>,
    pub resident: Option<Resident>,
    /// The first of its [`maps`](Self::maps).
    map: Option<Map>,
    #[serde(default)]
    other_maps: Vec<Map>,
    pub frames: u64,
    pub frames_per_sample: u64,
    pub regions: Vec<Region>,
    #[serde(default)]
    pub unenforced_budgets: Vec<UnenforcedBudget>,
    pub moments: Vec<Moment>,
    pub moments_omitted: u64,
    pub faults: Vec<Fault>,
    pub faults_omitted: u64,
    /// The inspector gets these in a form of its own.
    #[serde(skip_serializing)]
    pub holders: Option<Holders>,
    /// Where it was found, if the file has other text.
    #[serde(skip)]
    pub log: Option<Excerpt>,
}

/// How far a run got that never ended its recording.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Unfinished {
    /// It may be more than the capture's `frames`, which its figures cover.
    pub frames: u64,
    /// `exit`, `signal`, or `unknown` if it was killed or is still running.
    pub cause: String,
    pub signal: Option<i32>,
}

/// A tag's budget that no allocator held it to.
#[derive(Debug, Deserialize, Serialize)]
pub struct UnenforcedBudget {
    pub tag: String,
    pub budget: u64,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Region {
    pub name: String,
    /// Text, since a later recorder may know kinds that this program does not.
    pub kind: String,
    pub budget: Option<u64>,
    pub soft_budget: Option<u64>,
    pub used: u64,
    pub peak: u64,
    pub failures: u64,
    /// Whether it is a tag or a group that was made at run time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub runtime: bool,
    pub peak_frame: Option<u64>,
    pub peak_is_lower_bound: Option<bool>,
    pub slot_size: Option<u64>,
    pub high_water: Option<u64>,
    pub frame_allocations: Option<FrameAllocations>,
    pub placement: Option<Placement>,
    #[serde(skip_serializing)]
    other_placement: Option<Placement>,
    pub declaration: Option<String>,
    pub timeline: Option<Vec<u64>>,
    pub histogram: Option<Histogram>,
    pub sites: Option<Vec<Site>>,
    pub layout: Option<Layout>,
    pub slots: Option<Vec<Slot>>,
    /// The inspector does not show it, and it may be most of the file.
    #[serde(skip_serializing)]
    pub journal: Option<Journal>,
}

/// A heap's calls, as `docs/fit.md` defines them.
#[derive(Debug, Deserialize)]
pub struct Journal {
    pub complete: bool,
    pub skewed: bool,
    pub on_page: bool,
    pub threads: u64,
    pub swings: u64,
    pub reach: u64,
    pub calls: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct FrameAllocations {
    pub last: u64,
    pub most: u64,
    /// In all the frames that ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Histogram {
    pub bin_size: u64,
    pub frames: Vec<u64>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Site {
    pub site: Option<String>,
    pub peak: u64,
    pub allocations: u64,
    pub bytes: u64,
    pub blocks: u64,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Layout {
    pub blocks: Vec<Block>,
    #[serde(default)]
    pub owners: Vec<Owner>,
    pub omitted: u64,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Owner {
    pub site: Option<String>,
    pub tag: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Moment {
    pub frame: u64,
    pub name: String,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Fault {
    pub kind: String,
    pub frame: u64,
    pub region: String,
    pub fatal: bool,
    pub message: String,
    pub site: Option<String>,
    pub requested: Option<u64>,
    pub offset: Option<i64>,
    pub layout: Option<Layout>,
}

impl Capture {
    /// How many faults there were, recorded or not.
    pub fn fault_count(&self) -> u64 {
        self.faults_omitted.saturating_add(self.faults.len() as u64)
    }

    /// Its holders, if they have more than plain sites.
    pub fn backtraces(&self) -> Option<&Holders> {
        self.holders.as_ref().filter(|it| it.has_backtraces())
    }

    /// How many frames the run is known to have reached.
    pub fn frames_reached(&self) -> u64 {
        (self.unfinished.as_ref()).map_or(self.frames, |it| it.frames.max(self.frames))
    }

    /// Whether the program died or never ended its recording, and so may not have reached its peaks.
    pub fn was_cut_short(&self) -> bool {
        self.unfinished.is_some() || matches!(self.ending.as_str(), "fault" | "panic" | "signal")
    }
}

impl Region {
    /// What makes it the same region in another capture.
    pub fn id(&self) -> (&str, &str) {
        (&self.name, &self.kind)
    }

    /// Its call sites; none in a release build.
    pub fn sites(&self) -> &[Site] {
        self.sites.as_deref().unwrap_or_default()
    }

    /// Whether its peak came from samples.
    pub fn is_sampled(&self) -> bool {
        self.peak_is_lower_bound == Some(true)
    }

    /// Whether blocks are freed one by one, so that it matters what is left at the end.
    pub fn frees_one_by_one(&self) -> bool {
        matches!(self.kind.as_str(), "heap" | "pool" | "gpu-heap")
    }
}
