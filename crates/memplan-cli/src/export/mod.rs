//! A capture in the formats of other tools.

pub mod chrome;
pub mod ld;
pub mod svg;
