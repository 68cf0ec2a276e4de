//! One module for each subcommand, with its `Args` and its `run`, and the parts that they share.

pub mod check;
pub mod diff;
pub mod faults;
pub mod fit;
pub mod moment;
pub mod outcome;
pub mod pack;
pub mod process;
pub mod report;
pub mod run;
mod slots;
mod table;
pub mod unpack;
pub mod watch;
