//! What the benchmark shares with `global-heap`, the program that it starts for the threads section.

pub mod harness;
pub mod pattern;
