//! Gives each thread a slot: a small number that is its own while it runs.
//!
//! Whatever is kept for each thread, a heap's cache or a tag's count, is an array indexed by slot.
//! A thread has none if all were taken when it first asked, once it has begun to exit, and without
//! an operating system. It then takes a lock or a read-modify-write, which is slower and just as
//! right.

#[cfg_attr(hosted, path = "hosted.rs")]
#[cfg_attr(not(hosted), path = "bare.rs")]
mod slots;

pub use self::slots::*;
use crate::sync::Link;

/// Hears of each slot that is given up, on the thread that had it or in the child of a `fork`.
pub static ON_VACATE: Link<fn(usize)> = Link::empty();
