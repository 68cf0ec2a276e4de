//! Soft discs that bounce around a square, on any number of threads.
//!
//! A [frame](World::step) has two parallel phases. In each, every worker has an arena to itself.
//!
//! | phase | a worker takes | and leaves in its arena |
//! |---|---|---|
//! | move | a share of the bodies | their new places, sorted by row |
//! | collide | a strip of rows | the strip's cells, and the contacts in them |
//!
//! The same code runs on each kind of [`memory`].

#![forbid(unsafe_code)]

mod body;
mod buckets;
mod contact;
mod grid;
pub mod memory;
mod scene;
mod workers;
mod world;

pub use body::Body;
pub use contact::Contact;
pub use scene::Scene;
pub use workers::{MAX_THREADS, start_threads};
pub use world::World;
