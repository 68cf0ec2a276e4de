//! A build without backtraces. Each method says what its twin in `traced.rs` does.

use core::ptr::NonNull;

use crate::region::{Form, Region};

pub(crate) struct Owners;

impl Owners {
    pub(crate) fn none() -> Self {
        Self
    }

    /// Starts to record, unless backtraces are off. A growing pool's parent is among `earlier`.
    pub(crate) fn new(_: &'static str, _: Form, _earlier: &'static [Region]) -> Self {
        Self
    }
}

/// Each is called after the change that it tells of. None does anything for a heap.
#[allow(clippy::unused_self, reason = "the twin needs it")]
impl Region {
    /// An arena or a stack was asked to make a block, or to resize one, with `header` bytes and then
    /// the caller's `size`.
    #[inline(always)]
    pub(crate) fn count_block(&self, _header: usize, _size: usize) {}

    /// The cursor of an arena or a stack may have moved, but not for a block.
    #[inline(always)]
    pub(crate) fn count_cursor(&self) {}

    /// A pool has given an object to a caller who asked for `size` bytes.
    #[inline(always)]
    pub(crate) fn count_object(&self, _object: NonNull<u8>, _size: usize) {}

    /// A block or an object has been freed.
    #[inline(always)]
    pub(crate) fn count_freed(&self, _block: NonNull<u8>) {}

    /// All of the region has been freed.
    #[inline(always)]
    pub(crate) fn count_reset(&self) {}
}
