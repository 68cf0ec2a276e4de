//! A pool that takes its slots from a parent as it needs them.

use core::alloc::Layout;
use core::cell::Cell;
use core::marker::PhantomData;
use core::ptr::NonNull;

use super::boxes::PoolBox;
use super::shape::{MAX_SLOTS, Shape};
use super::slots::{Chunk, Slots};
use crate::checks;
use crate::fault::{self, Full, Shortage};
use crate::grant::Grant;
use crate::owned::Owned;
use crate::parent::{ChunkSize, Parent};
use crate::region::{region_by_field, region_methods};
use crate::site::Call;
use crate::source::{self, Metered, Unmet};

/// The slots of the first chunk. Each later one doubles the pool.
const FIRST_CHUNK: usize = 16;

/// A [`BoxPool`](crate::BoxPool) that starts empty, and takes chunks from a [`Parent`] up to its
/// budget. No object ever moves, and the chunks go back when the pool is dropped.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::{Arena, GrowingPool};
///
/// let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
/// let level = Arena::new("level", &mut buffer);
/// let nodes = GrowingPool::new("nodes", &level, 1000);
/// assert_eq!(level.used(), 0);
/// let all: Vec<_> = (0..20u64).map(|number| nodes.boxed(number)).collect();
/// assert_eq!((*all[19], nodes.reserved(), nodes.capacity()), (19, 32, 1000));
/// ```
pub struct GrowingPool<T, P: Parent> {
    slots: Slots<'static>,
    parent: P,
    holds: PhantomData<Cell<T>>,
}

// SAFETY: it has its chunks to itself, and it cannot move while a box borrows it.
unsafe impl<T: Send, P: Parent + Send> Send for GrowingPool<T, P> {}

impl<T, P: Parent> GrowingPool<T, P> {
    const SHAPE: Shape = Shape::with_boxes::<T>();

    /// A pool that may grow to `slots` objects. It takes nothing from `parent` yet.
    pub fn new(name: &'static str, parent: P, slots: usize) -> Self {
        Self {
            slots: Slots::growing(name, Self::SHAPE, slots),
            parent,
            holds: PhantomData,
        }
    }

    /// How many objects it holds.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether it holds no object.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many objects its budget allows.
    pub fn capacity(&self) -> usize {
        self.slots.declared
    }

    /// How many slots it has taken from its parent so far.
    pub fn reserved(&self) -> usize {
        self.slots.newest.get().end_index
    }

    /// Moves `value` into a free slot.
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault) if the pool is full, or its parent is.
    #[inline(always)]
    #[track_caller]
    pub fn boxed(&self, value: T) -> PoolBox<'_, T> {
        match self.put(value, Call::direct()) {
            Ok(boxed) => boxed,
            Err(unmet) => fault::raise_full(&self.slots, unmet),
        }
    }

    /// Like [`boxed`](Self::boxed), but returns an error if the region is full.
    #[inline(always)]
    #[track_caller]
    pub fn try_boxed(&self, value: T) -> Result<PoolBox<'_, T>, Full> {
        let call = Call::direct();
        self.put(value, call)
            .map_err(|unmet| fault::refuse(&self.slots, unmet, call))
    }

    #[inline(always)]
    fn put(&self, value: T, call: Call) -> Result<PoolBox<'_, T>, Unmet> {
        let object = match size_of::<T>() {
            0 => NonNull::dangling(),
            size => source::request(&self.slots, size, call, || {
                self.slots
                    .occupy(call, || self.slots.grow(&self.parent, call))
            })?
            .cast(),
        };
        // SAFETY: the slot is newly occupied, and fits a `T`.
        unsafe {
            object.write(value);
            Ok(Owned::from_raw(object, &self.slots))
        }
    }
}

impl<T, P: Parent> Drop for GrowingPool<T, P> {
    fn drop(&mut self) {
        // SAFETY: the parent lent the chunks, and no box outlives the pool.
        unsafe { self.slots.return_chunks(self.slots.chunks(), &self.parent) };
    }
}

impl Slots<'_> {
    /// Slots that may grow to `slots` objects, and have no chunk yet.
    pub(super) fn growing(name: &'static str, shape: Shape, slots: usize) -> Self {
        let slots = slots
            .min(MAX_SLOTS)
            .min(isize::MAX as usize / shape.slot_size);
        Self::over(shape, Grant::without_bytes(name, slots))
    }

    /// Adds a chunk, settling for a smaller one if the parent is nearly full.
    ///
    /// The parent, or a fault handler that it calls, may use this pool meanwhile. It must not add a
    /// chunk, which would take the same slot numbers.
    pub(super) fn grow(&self, parent: &impl Parent, call: Call) -> Result<(), Shortage> {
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
        let reserved = self.newest.get().end_index;
        let allowed = match self.declared.checked_sub(reserved) {
            Some(left @ 1..) => left,
            _ if self.meter().watch.overdraft() > 0 => reserved.max(1),
            _ => return Err(Shortage::Budget),
        };
        let mut slots = reserved.max(FIRST_CHUNK).min(allowed);
        let block = loop {
            if let Some(block) = self
                .chunk_size(slots)
                .and_then(|size| parent.lend(size, call))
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
            block.cast().write(self.newest.get());
            block.add(self.head())
        };
        let len = self.shape.bytes(slots);
        checks::withhold(NonNull::slice_from_raw_parts(first_slot, len));
        self.newest.set(Chunk {
            first_slot,
            first_index: reserved,
            end_index: reserved + slots,
            older: Some(block.cast()),
        });
        Ok(())
    }

    /// # Safety
    ///
    /// `chunks` must come from `Self::chunks` and have been lent by `parent`. None may be used again.
    pub(super) unsafe fn return_chunks(
        &self,
        chunks: impl Iterator<Item = Chunk>,
        parent: &impl Parent,
    ) {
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
                unsafe { parent.take_back(block.cast(), size) };
            }
        }
    }

    /// A chunk's block is a copy of the chunk before it, in this many bytes, and then its slots.
    fn head(&self) -> usize {
        size_of::<Chunk>().next_multiple_of(self.shape.align)
    }

    fn chunk_size(&self, slots: usize) -> Option<ChunkSize> {
        let with_head = |bytes: usize| {
            Layout::from_size_align(bytes.checked_add(self.head())?, self.shape.align).ok()
        };
        Some(ChunkSize {
            layout: with_head(self.shape.bytes(slots))?,
            charged: with_head(self.shape.release_bytes(slots))?,
        })
    }
}

region_by_field!([T, P: Parent] GrowingPool<T, P>, slots);
region_methods!([T, P: Parent] GrowingPool<T, P>);
