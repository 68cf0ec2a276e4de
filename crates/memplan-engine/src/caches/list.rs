//! A list of free blocks of one length, linked through the blocks themselves.

use core::ptr::{self, NonNull};

use crate::heap::{RawHeap, Span};
use crate::optimiser::prefetch;

/// What a listed block starts with.
#[repr(C)]
pub(super) struct Node {
    next: Option<NonNull<Node>>,
    /// In the first block of a batch in the depot: the granule of the next batch, and its own count.
    pub(super) batch: [u32; 2],
}

/// Its blocks are the list's own, and are reached from the heap's base.
#[derive(Default)]
pub(super) struct List {
    pub(super) head: Option<NonNull<Node>>,
    pub(super) count: usize,
}

impl List {
    pub(super) const EMPTY: Self = Self {
        head: None,
        count: 0,
    };

    /// # Safety
    ///
    /// `block` must be a free block of this list's length, which nothing else uses.
    #[inline(always)]
    pub(super) unsafe fn push(&mut self, block: NonNull<u8>) {
        let node = block.cast::<Node>();
        // SAFETY: the caller's promise, and a granule is large and aligned enough for a node.
        unsafe { (&raw mut (*node.as_ptr()).next).write(self.head) };
        self.head = Some(node);
        self.count += 1;
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<NonNull<u8>> {
        let node = self.head?;
        // SAFETY: the block is the list's own, and `push` wrote this field.
        self.head = unsafe { (*node.as_ptr()).next };
        // The next call reads that block, which may be long out of the cache or in another core's.
        prefetch(self.head.map_or(ptr::null(), |next| next.as_ptr().cast()));
        self.count -= 1;
        Some(node.cast())
    }

    /// Checks the links of a list of blocks of `len` granules, trusting nothing in them. The error
    /// is the offset of the block whose link is damaged.
    pub(super) fn verify(&self, heap: &RawHeap, len: usize) -> Result<(), usize> {
        let (mut link, mut holder) = (self.head, 0);
        for _ in 0..self.count {
            let start = heap.granule_at(link.ok_or(holder)?.addr().get());
            let block = start.map(|start| Span { start, len });
            let block = block
                .filter(|&block| heap.could_be_live(block))
                .ok_or(holder)?;
            holder = heap.offset_of(block.start);
            let node = heap.words().pointer_to(block.start).cast::<Node>();
            // SAFETY: the block lies in the heap, and any bits are a link.
            link = unsafe { (*node.as_ptr()).next };
        }
        link.map_or(Ok(()), |_| Err(holder))
    }
}
