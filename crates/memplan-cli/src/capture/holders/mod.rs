//! A capture's `holders`: who held the memory. Once validated, every index in it is in range.

mod census;
mod module;
mod paths;
mod validate;

use serde::{Deserialize, Serialize};

pub use self::census::{Census, Held, Owner, Owners};
pub use self::module::Module;
pub use self::paths::{NodeId, Paths};
use super::Moment;

#[derive(Debug, Deserialize)]
pub struct Holders {
    /// `all`, `sampled` or `off`.
    pub backtraces: String,
    pub sample_bytes: Option<u64>,
    pub own_memory: u64,
    pub own_memory_limit: u64,
    pub modules: Vec<Module>,
    pub names: Vec<String>,
    pub places: Vec<Place>,
    pub paths: Paths,
    pub moments: Vec<Moment>,
    pub moments_omitted: u64,
    pub regions: Vec<OwnedRegion>,
}

/// A return address, a plain site or a mark.
#[derive(Debug, Deserialize)]
pub struct Place {
    pub module: Option<usize>,
    pub offset: Option<u64>,
    /// From the innermost out.
    #[serde(default)]
    pub frames: Vec<StoredFrame>,
    pub mark: Option<String>,
}

/// A frame whose texts are indices into `names`.
#[derive(Debug, Deserialize)]
#[serde(expecting = "a frame, as [function, file, line, package, role]")]
pub struct StoredFrame {
    pub function: Option<u32>,
    pub file: Option<u32>,
    pub line: Option<u32>,
    pub package: Option<u32>,
    pub role: Role,
}

/// Whose code a frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Wrapper,
    System,
    /// Also any role that only a later recorder knows.
    #[serde(other)]
    Dependency,
}

/// A region that has owners.
#[derive(Debug, Deserialize)]
pub struct OwnedRegion {
    pub name: String,
    pub kind: String,
    pub global: bool,
    pub estimated: bool,
    pub owners: Owners,
    pub peak: Census,
    pub end: Census,
    #[serde(default)]
    pub moments: Vec<Census>,
    #[serde(default)]
    pub faults: Vec<Census>,
    pub lost: Option<Census>,
    pub tags: Option<Vec<TagPeak>>,
    pub history: Option<History>,
}

#[derive(Debug, Deserialize)]
pub struct TagPeak {
    pub name: String,
    pub peak: Census,
}

#[derive(Debug, Deserialize)]
pub struct History {
    /// `frames` or `microseconds`.
    pub clock: String,
    pub samples: Vec<Census>,
}

impl Holders {
    /// The text that an optional index stands for.
    pub fn name(&self, index: Option<u32>) -> Option<&str> {
        index.map(|index| self.names[index as usize].as_str())
    }

    /// Whether there are more than plain sites.
    pub fn has_backtraces(&self) -> bool {
        self.backtraces != "off"
    }
}

impl OwnedRegion {
    /// Each tag that had a census at its own peak.
    pub fn tags(&self) -> &[TagPeak] {
        self.tags.as_deref().unwrap_or_default()
    }
}
