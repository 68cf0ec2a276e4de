//! Where whole lists wait between the thread that freed their blocks and one that needs some.
//! Lengths are in granules.

use super::list::{List, Node};
use crate::heap::{MAX_LISTED, RawHeap, Span, Words};

/// For each small length, a stack of batches. It is used under the heap's lock.
pub(super) struct Depot {
    /// The granule of each top batch's first block, or 0.
    tops: [u32; MAX_LISTED],
    /// A bit for each length that has a batch, from 1 up.
    pub(super) stocked: u64,
    pub(super) held: usize,
    /// The length that was last merged.
    hand: u32,
}

impl Depot {
    pub(super) const EMPTY: Self = Self {
        tops: [0; MAX_LISTED],
        stocked: 0,
        held: 0,
        hand: 0,
    };

    /// Keeps `batch`, whose blocks are of `len`.
    pub(super) fn put(&mut self, words: Words, len: usize, batch: List) {
        let Some(head) = batch.head else { return };
        // SAFETY: the block is the list's own. A heap has fewer than 2^32 granules.
        unsafe {
            (&raw mut (*head.as_ptr()).batch).write([self.tops[len - 1], batch.count as u32])
        };
        self.tops[len - 1] = words.granule_of(head.cast()) as u32;
        self.stocked |= 1 << (len - 1);
        self.held += batch.count * len;
    }

    /// The newest batch of blocks of `len`, which is empty if there is none.
    pub(super) fn take(&mut self, words: Words, len: usize) -> List {
        let (batch, below) = read(words, self.tops[len - 1]);
        self.tops[len - 1] = below;
        self.stocked &= !(u64::from(below == 0) << (len - 1));
        self.held -= batch.count * len;
        batch
    }

    /// Coalesces blocks until that makes `amount`, or none is left.
    pub(super) fn merge(&mut self, heap: &mut RawHeap, amount: usize) {
        let (words, goal) = (heap.words(), self.held.saturating_sub(amount));
        while self.held > goal {
            // The lengths take turns, so that a long list cannot keep the others from coalescing.
            let step = self.stocked.rotate_right(self.hand + 1).trailing_zeros();
            self.hand = (self.hand + 1 + step) % u64::BITS;
            let len = self.hand as usize + 1;
            let mut batch = self.take(words, len);
            while self.held + batch.count * len > goal
                && let Some(block) = batch.pop()
            {
                let start = words.granule_of(block);
                heap.give_span(Span { start, len });
            }
            self.put(words, len, batch);
        }
    }

    /// As for [`List::verify`].
    pub(super) fn verify(&self, heap: &RawHeap) -> Result<(), usize> {
        let mut missing = self.held;
        for (mut top, len) in self.tops.into_iter().zip(1..) {
            let mut holder = 0;
            while top != 0 {
                let start = top as usize;
                (heap.could_be_live(Span { start, len }).then_some(())).ok_or(holder)?;
                holder = heap.offset_of(start);
                let batch;
                (batch, top) = read(heap.words(), top);
                // The total also ends a cycle.
                missing = missing
                    .checked_sub(batch.count.max(1).saturating_mul(len))
                    .ok_or(holder)?;
                batch.verify(heap, len)?;
            }
        }
        (missing == 0).then_some(()).ok_or(0)
    }
}

/// The batch whose first block is at the granule `top`, and the granule of the one below.
fn read(words: Words, top: u32) -> (List, u32) {
    if top == 0 {
        return (List::EMPTY, 0);
    }
    let head = words.pointer_to(top as usize).cast::<Node>();
    // SAFETY: callers pass a block of the heap that heads a batch, so `put` wrote this field.
    let [below, count] = unsafe { (*head.as_ptr()).batch };
    let (head, count) = (Some(head), count as usize);
    (List { head, count }, below)
}
