//! Takes a growing pool's chunks from its parent, and gives them back.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use super::shape::{MAX_SLOTS, Shape};
use super::slots::{Chunk, Slots};
use crate::base::fault::Shortage;
use crate::base::fault::Unmet;
use crate::base::site::Call;
use crate::checks;
use crate::checks::grant::Grant;
use crate::checks::meter::Metered;
use crate::regions::parent::{ChunkSize, Parent};
use crate::regions::source;

/// The slots of the first chunk. Each later one doubles the pool.
const FIRST_CHUNK: usize = 16;

/// A growing pool without the type of its objects.
pub(super) struct Chunks<P: Parent> {
    /// Every chunk was lent by `parent`.
    pub(super) slots: Slots<'static>,
    pub(super) parent: P,
    /// Whether the parent is being asked for a chunk.
    is_growing: Cell<bool>,
}

impl<P: Parent> Chunks<P> {
    /// Slots that may grow to `slots` objects, and have no chunk yet.
    pub(super) fn new(name: &'static str, parent: P, shape: Shape, slots: usize) -> Self {
        let slots = slots
            .min(MAX_SLOTS)
            .min(isize::MAX as usize / shape.slot_size);
        Self {
            slots: Slots::over(shape, Grant::without_bytes(name, slots)),
            parent,
            is_growing: Cell::new(false),
        }
    }

    /// An uninitialised object. Its `size` is passed so that it can be a constant.
    #[inline(always)]
    pub(super) fn occupy(&self, size: usize, call: Call) -> Result<NonNull<u8>, Unmet> {
        source::request(&self.slots, size, call, || {
            self.slots.occupy(call, || self.grow(call))
        })
    }

    /// Adds a chunk, settling for a smaller one if the parent is nearly full.
    ///
    /// The parent, or a fault handler that it calls, may use this pool meanwhile. It must not add a
    /// chunk, which would take the same slot numbers.
    fn grow(&self, call: Call) -> Result<(), Shortage> {
        struct Growing<'a>(&'a Cell<bool>);

        impl Drop for Growing<'_> {
            fn drop(&mut self) {
                self.0.set(false);
            }
        }

        if self.is_growing.replace(true) {
            return Err(Shortage::Parent);
        }
        let _even_if_the_parent_panics = Growing(&self.is_growing);
        let reserved = self.slots.newest.get().end_index;
        let allowed = match self.slots.declared.checked_sub(reserved) {
            Some(left @ 1..) => left,
            _ if self.slots.meter().checks.overdraft() > 0 => reserved.max(1),
            _ => return Err(Shortage::Budget),
        };
        let mut slots = reserved.max(FIRST_CHUNK).min(allowed);
        let block = loop {
            if let Some(block) = self
                .chunk_size(slots)
                .and_then(|size| self.parent.lend(size, call))
            {
                break block;
            }
            slots /= 2;
            if slots == 0 {
                return Err(Shortage::Parent);
            }
        };
        // SAFETY: the block is new, and holds the head and then the slots.
        let first_slot = unsafe {
            block.cast().write(self.slots.newest.get());
            block.add(self.head())
        };
        let len = self.slots.shape.bytes(slots);
        checks::withhold(NonNull::slice_from_raw_parts(first_slot, len));
        self.slots.newest.set(Chunk {
            first_slot,
            first_index: reserved,
            end_index: reserved + slots,
            older: Some(block.cast()),
        });
        Ok(())
    }

    /// # Safety
    ///
    /// `chunks` must come from `self.slots.chunks()`, and none may be used again.
    pub(super) unsafe fn give_back(&self, chunks: impl Iterator<Item = Chunk>) {
        // `chunks` reads each link before it yields the chunk that holds it.
        for chunk in chunks {
            if let (Some(block), Some(size)) = (
                chunk.older,
                self.chunk_size(chunk.end_index - chunk.first_index),
            ) {
                checks::expose(NonNull::slice_from_raw_parts(
                    block.cast(),
                    size.layout.size(),
                ));
                // SAFETY: the caller's promise, and the parent lent this block with this size.
                unsafe { self.parent.take_back(block.cast(), size) };
            }
        }
    }

    /// A chunk's block is a copy of the chunk before it, in this many bytes, and then its slots.
    fn head(&self) -> usize {
        size_of::<Chunk>().next_multiple_of(self.slots.shape.align)
    }

    fn chunk_size(&self, slots: usize) -> Option<ChunkSize> {
        let with_head = |bytes: usize| {
            Layout::from_size_align(bytes.checked_add(self.head())?, self.slots.shape.align).ok()
        };
        Some(ChunkSize {
            layout: with_head(self.slots.shape.bytes(slots))?,
            charged: with_head(self.slots.shape.release_bytes(slots))?,
        })
    }
}

impl<P: Parent> Drop for Chunks<P> {
    fn drop(&mut self) {
        // SAFETY: no object is used after its pool has gone.
        unsafe { self.give_back(self.slots.chunks()) };
    }
}
