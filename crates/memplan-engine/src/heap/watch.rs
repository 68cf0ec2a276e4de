//! Lets a heap's owner hear of every call, at no cost to the small blocks of other heaps.
//!
//! The fast paths begin by asking whether a length has a list. While the lists are hidden none has,
//! so an owner that asks the same question first, and only on a no looks for a watcher, adds no branch.

use core::ptr::NonNull;

use super::{GRANULE, RawHeap, granules_for};

impl RawHeap {
    /// A number that the owner keeps here. It is 0 at first.
    #[inline(always)]
    pub fn watcher(&self) -> u8 {
        self.watcher
    }

    /// Sets the [`watcher`](Self::watcher).
    pub fn set_watcher(&mut self, watcher: u8) {
        self.watcher = watcher;
    }

    /// Whether blocks of `size` bytes take the fast paths.
    #[inline(always)]
    pub fn lists_serve(&self, size: usize) -> bool {
        self.lists.has_list(granules_for(size))
    }

    /// A call that is made while they are hidden is sound, but places its block differently.
    #[inline]
    pub fn set_lists_hidden(&mut self, is_hidden: bool) {
        self.lists.set_hidden(is_hidden);
    }

    /// The granule in which `block` starts.
    #[inline]
    pub fn place_of(&self, block: NonNull<u8>) -> usize {
        self.words.granule_of(block)
    }

    /// As it was given to [`with_skew`](Self::with_skew), if the heap has any room.
    pub fn skew(&self) -> usize {
        self.words.pointer_to(0).addr().get() % GRANULE
    }

    /// The bytes below the highest block that are not live.
    #[inline]
    pub fn holes(&self) -> usize {
        self.extent_and_holes().1 * GRANULE
    }
}
