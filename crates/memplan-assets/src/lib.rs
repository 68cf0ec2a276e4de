//! Asset memory: a large slow store holds compressed packs, each device has a smaller store of
//! decoded tiles that is divided into slots, and RAM holds only small caches.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(any(feature = "std", test))]
extern crate std;

pub mod pack;
pub mod slots;
