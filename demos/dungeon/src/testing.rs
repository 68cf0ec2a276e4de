//! What the unit tests share.

use std::mem::MaybeUninit;

use memplan::KIB;

/// Bytes for one region, with room to spare for the checks of a debug build.
pub fn bytes() -> &'static mut [MaybeUninit<u8>] {
    Box::leak(Box::new_uninit_slice(256 * KIB))
}
