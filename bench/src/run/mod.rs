//! The run section: what `memplan run` costs a whole program, in time and in memory.

pub mod churn;
pub mod python;
