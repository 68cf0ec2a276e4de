//! Says which system of a [Bevy](https://bevy.org) game holds the memory, and keeps each within a budget.
//!
//! ```standalone_crate
//! use std::alloc::System;
//!
//! use bevy_app::{App, Update};
//! use memplan_bevy::{MemplanPlugin, Tagged};
//!
//! #[global_allocator]
//! static ALLOCATOR: Tagged<System> = Tagged::new(System);
//!
//! fn think() {}
//!
//! fn main() {
//!     let plugin = MemplanPlugin::default();
//! #   let plugin = plugin.without_capture();
//!     App::new().add_plugins(plugin).add_systems(Update, think).run();
//! }
//! ```
//!
//! `memplan report memplan.json` then shows the run.

mod arena;
mod budgets;
mod diagnostics;
mod frame;
mod plugin;
mod schedules;
mod spans;
mod states;
mod system;
mod task;

pub use memplan::{self, KIB, Kept, MIB, Tagged};

pub use self::arena::FrameArena;
pub use self::plugin::MemplanPlugin;
pub use self::task::charged;
