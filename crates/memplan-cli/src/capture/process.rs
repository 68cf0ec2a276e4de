//! What `memplan run` knows besides.

use serde::{Deserialize, Serialize};

/// The program that was run. Its frames are milliseconds.
#[derive(Debug, Deserialize, Serialize)]
pub struct Process {
    pub status: Option<i32>,
    pub signal: Option<i32>,
    pub canaries: bool,
    pub needs: Option<u64>,
    /// How many of its descendants no row covers. `None` if that was not recorded.
    pub unmeasured_children: Option<u64>,
}
