//! Lets a heap's owner hear of every call, at no cost to the small blocks of other heaps.
//!
//! The fast paths begin by asking whether a length has a list. While the lists are hidden none has,
//! so only the other paths need to look for a watcher.

use core::alloc::Layout;
use core::ptr::NonNull;

use super::{GRANULE, RawHeap, granules_for};
use crate::optimiser::apart;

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

    /// Like [`alloc`](Self::alloc). With a watcher and the lists hidden, it does nothing and gives `None`.
    #[inline(always)]
    pub fn alloc_unwatched(&mut self, layout: Layout) -> Option<Option<NonNull<u8>>> {
        let len = granules_for(layout.size());
        if layout.align() > GRANULE {
            return (self.watcher == 0).then(|| self.alloc_aligned(len, layout.align()));
        }
        if !self.lists.has_list(len) {
            return (self.watcher == 0).then(|| self.alloc_large(len));
        }
        Some(self.alloc_listed(len))
    }

    /// Like [`free`](Self::free), but with a watcher and the lists hidden it gives the block and
    /// its size back. They are worked out afresh, so that the fast path need not keep them in registers.
    ///
    /// # Safety
    ///
    /// As for `free`.
    #[inline(always)]
    pub unsafe fn free_unwatched(
        &mut self,
        block: NonNull<u8>,
        size: usize,
    ) -> Option<(NonNull<u8>, usize)> {
        let block = self.words.span_of(block, size);
        self.used -= block.len;
        if self.may_list(block) {
            self.lists.push(self.words, block);
        } else if self.watcher == 0 {
            self.release_freed(block);
        } else {
            self.used = apart(self.used) + block.len;
            return Some((self.words.pointer_to(block.start), block.len * GRANULE));
        }
        None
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
