//! Who held the memory, as `report`, `diff` and `check` tell it.

mod comparison;
mod damage;
mod over_time;
mod profiles;
mod questions;
pub mod recording;
mod sites;
#[cfg(target_os = "linux")]
mod symbols;
