//! What memplan's three front doors share: Rust's global allocator, the C API and `memplan run`.
//!
//! **Use the crate `memplan`.** Anything here can change in any release.
//!
//! The library that `memplan run` preloads has neither std nor Cargo. It compiles this source with
//! the conditions `preload`, `hosted`, `desktop` and `forks`, so nothing here may need another crate then.

#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

pub mod caches;
pub mod fork;
pub mod heap;
#[cfg(all(hosted, not(preload)))]
pub mod journal;
pub mod level;
pub mod malloc;
pub mod optimiser;
pub mod os;
pub mod owners;
pub mod poison;
pub mod swing;
pub mod sync;
pub mod threads;

/// The folder of this crate's source, for the build script that compiles it without Cargo.
#[cfg(not(preload))]
pub const SOURCE_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
