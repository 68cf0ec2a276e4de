//! What `memplan run` knows besides.

use serde::{Deserialize, Serialize};

use super::Resident;

/// The program that was run. Its frames are milliseconds.
#[derive(Debug, Deserialize, Serialize)]
pub struct Process {
    pub status: Option<i32>,
    pub signal: Option<i32>,
    pub canaries: bool,
    pub needs: Option<u64>,
    /// How many of its descendants no row covers. `None` if that was not recorded.
    pub unmeasured_children: Option<u64>,
    #[serde(default)]
    pub follows_children: bool,
    #[serde(default)]
    pub children: Vec<Child>,
    #[serde(default)]
    pub children_omitted: u64,
    /// The row of the process that the capture's `resident` is of.
    pub resident_of: Option<String>,
}

/// A descendant. If it has no status and no signal, and is not running, its ending was not recorded.
#[derive(Debug, Deserialize, Serialize)]
pub struct Child {
    pub program: Option<String>,
    pub region: Option<String>,
    pub measured: bool,
    /// Why it could not be measured.
    pub obstacle: Option<String>,
    pub status: Option<i32>,
    pub signal: Option<i32>,
    pub running: bool,
    pub resident: Option<Resident>,
    pub needs: Option<u64>,
}
