//! Runs the `memplan` binary on captures that the tests build.

mod bad_input;
mod check;
mod device;
mod diff;
mod exports;
mod fit;
mod fixtures;
mod gate;
mod gpu;
mod holders;
mod packs;
mod report;
mod slots;
mod support;
mod watch;
