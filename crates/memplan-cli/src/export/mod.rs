//! A capture in the formats of other tools.

pub mod chrome;
pub mod folded;
pub mod ld;
pub mod pprof;
pub mod svg;

/// In a profile, the frame for what the owners leave of a census's total.
const UNATTRIBUTED: &str = "(unattributed)";
