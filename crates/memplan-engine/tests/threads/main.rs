//! The parts of the engine that threads share, on real threads.

mod caches;
mod census;
mod counting;
mod rig;
#[cfg(target_os = "linux")]
mod soak;
