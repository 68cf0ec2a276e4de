//! Asset memory: a large slow store holds compressed packs, each device has a smaller store of
//! decoded tiles that is divided into slots, and RAM holds only small caches.

#![cfg_attr(not(any(feature = "std", test)), no_std)]
#![forbid(unsafe_code)]
#![warn(missing_debug_implementations)]

#[cfg(feature = "build")]
pub mod build;
pub mod pack;
pub mod report;
pub mod slots;
