//! The free list and chunks under the two pools that hand out boxes.

use core::alloc::Layout;
use core::cell::Cell;
use core::iter;
use core::ptr::{self, NonNull};

use super::shape::Shape;
use super::{budget, free_list};
use crate::base::CHECKED;
use crate::base::fault::NotChecked;
use crate::base::fault::Trouble;
use crate::base::fault::{Corruption, Damage, Shortage};
use crate::base::region::{Block, Region, Usage};
use crate::base::site::Call;
use crate::checks::SlotRecords;
use crate::checks::grant::Grant;
use crate::checks::meter::Meter;
use crate::checks::meter::Metered;
use crate::regions::source::Source;

/// Slots that lie side by side.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub(super) first_slot: NonNull<u8>,
    /// The numbers of its slots, counted across all chunks.
    pub(super) first_index: usize,
    pub(super) end_index: usize,
    /// A copy of the chunk before it, which lives in this chunk's own block.
    pub(super) older: Option<NonNull<Chunk>>,
}

pub struct Slots<'m> {
    /// The object of the first vacant slot, or null. Each holds the link to the next.
    free: Cell<*mut u8>,
    /// How far `len` is below `ceiling`. While it is not zero, the free list is not empty.
    headroom: Cell<usize>,
    /// The most objects there have been since the figures were last published.
    ceiling: Cell<usize>,
    /// Slots below this number have been used. Only the newest chunk has others.
    touched: Cell<usize>,
    pub(super) newest: Cell<Chunk>,
    pub(super) declared: usize,
    pub(super) shape: Shape,
    records: SlotRecords,
    meter: Meter<'m>,
}

impl<'m> Slots<'m> {
    pub(super) fn over(shape: Shape, mut grant: Grant<'m>) -> Self {
        let (meter, declared, present, bytes) = budget::lay_out(shape, &mut grant);
        Self {
            free: Cell::new(ptr::null_mut()),
            headroom: Cell::new(0),
            ceiling: Cell::new(0),
            touched: Cell::new(0),
            newest: Cell::new(Chunk {
                first_slot: bytes.cast(),
                first_index: 0,
                end_index: present,
                older: None,
            }),
            declared,
            shape,
            records: SlotRecords::new(meter.name, shape.size, shape.slot_size),
            meter,
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.ceiling.get() - self.headroom.get()
    }

    /// The next object's slot. `grow` is called first if the chunks have none left.
    #[inline(always)]
    pub(super) fn occupy(
        &self,
        call: Call,
        grow: impl FnOnce() -> Result<(), Shortage>,
    ) -> Result<NonNull<u8>, Trouble> {
        if self.headroom.get() == 0 {
            self.raise_ceiling(grow).map_err(Trouble::Short)?;
        }
        // SAFETY: with headroom the free list is not empty, and it holds vacant slots.
        let object = unsafe { NonNull::new_unchecked(self.free.get()) };
        let index = self.records.index_if_needed(|| self.index_of(object));
        // SAFETY: as above.
        self.free
            .set(unsafe { self.records.occupy(object, index, call) }?);
        self.headroom.set(self.headroom.get() - 1);
        Ok(object)
    }

    /// Makes sure that the free list has a slot, and takes note of the new peak.
    #[cold]
    #[inline(never)]
    fn raise_ceiling(&self, grow: impl FnOnce() -> Result<(), Shortage>) -> Result<(), Shortage> {
        if self.free.get().is_null() {
            if self.touched.get() == self.newest.get().end_index {
                grow()?;
            }
            self.touch_next_slot()?;
        }
        self.ceiling.set(self.ceiling.get() + 1);
        self.headroom.set(self.headroom.get() + 1);
        let used = self.ceiling.get() * self.shape.slot_size;
        self.meter.record(used, used);
        Ok(())
    }

    fn touch_next_slot(&self) -> Result<(), Shortage> {
        let (index, chunk) = (self.touched.get(), self.newest.get());
        budget::admit(index, self.declared, chunk.end_index, &self.meter)?;
        let object = self.object_in(chunk, index);
        // SAFETY: the slot is in the chunk, and has never been used.
        unsafe { self.records.prepare(object, index, self.free.get()) };
        self.free.set(object.as_ptr());
        self.touched.set(index + 1);
        Ok(())
    }

    /// Frees every object, and then puts the pool back as it was before its first chunk.
    ///
    /// # Safety
    ///
    /// No object may be used again. The caller must see to the chunks, which the pool forgets.
    pub(super) unsafe fn forget_chunks(&self) -> Result<(), Corruption> {
        let recorded = if CHECKED { self.touched.get() } else { 0 };
        for (index, object) in (0..recorded).filter_map(|index| Some((index, self.object(index)?)))
        {
            // SAFETY: the slot is touched, and is given back only if it is occupied.
            unsafe {
                self.records.verify(object, index)?;
                if self.records.describe(object, index).is_some() {
                    self.give_back(object, self.shape.size)?;
                }
            }
        }
        self.free.set(ptr::null_mut());
        for count in [&self.headroom, &self.ceiling, &self.touched] {
            count.set(0);
        }
        self.newest
            .set(self.chunks().last().unwrap_or(self.newest.get()));
        Ok(())
    }

    /// Newest first.
    pub(super) fn chunks(&self) -> impl Iterator<Item = Chunk> + use<> {
        // SAFETY: each link leads to a copy in a block that the pool still holds.
        let older = |chunk: &Chunk| Some(unsafe { chunk.older?.read() });
        iter::successors(Some(self.newest.get()), older)
    }

    fn object_in(&self, chunk: Chunk, index: usize) -> NonNull<u8> {
        let offset = (index - chunk.first_index) * self.shape.stride + self.shape.object_offset;
        chunk
            .first_slot
            .map_addr(|first| first.saturating_add(offset))
    }

    /// The object of a touched slot.
    fn object(&self, index: usize) -> Option<NonNull<u8>> {
        let chunk = self.chunks().find(|chunk| chunk.first_index <= index)?;
        (index < self.touched.get()).then(|| self.object_in(chunk, index))
    }

    /// The number of the touched slot whose object is at the address of `object`.
    pub(super) fn index_of(&self, object: NonNull<u8>) -> Option<usize> {
        self.chunks().find_map(|chunk| {
            let offset = object
                .addr()
                .get()
                .checked_sub(self.object_in(chunk, chunk.first_index).addr().get())?;
            let index = chunk.first_index.saturating_add(offset / self.shape.stride);
            let is_touched = index < chunk.end_index.min(self.touched.get());
            (is_touched && offset.is_multiple_of(self.shape.stride)).then_some(index)
        })
    }

    fn verify_free_list(&self) -> Result<(), Corruption> {
        free_list::verify(
            (self.free.get(), ptr::null_mut()),
            self.touched.get() - self.len(),
            |link| self.index_of(NonNull::new(link)?),
            // SAFETY: the slot is touched and on the free list, so it holds a link.
            |index| unsafe { self.records.link(self.object(index)?) },
        )
        .map_err(|index| {
            let offset = index * self.shape.slot_size;
            Corruption::new(self.meter.name, Damage::Bookkeeping, offset)
        })
    }
}

impl Drop for Slots<'_> {
    fn drop(&mut self) {
        self.publish();
    }
}

// SAFETY: a slot is on the free list or in a box, never both, and chunks outlive the pool. Every
// request is for the one type of the pool, as nothing else can reach this implementation.
unsafe impl Source for Slots<'_> {
    #[inline(always)]
    fn take(&self, _layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        self.occupy(call, || Ok(()))
    }

    #[inline(always)]
    unsafe fn give_back(&self, block: NonNull<u8>, _size: usize) -> Result<(), Corruption> {
        let index = self.records.index_if_needed(|| self.index_of(block));
        // SAFETY: the caller's promise. A box keeps the pointer that it was given, so `block`
        // covers its slot.
        unsafe { self.records.vacate(block, index, self.free.get()) }?;
        self.free.set(block.as_ptr());
        self.headroom.set(self.headroom.get() + 1);
        Ok(())
    }

    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        _owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        Ok((new_size <= size).then_some(block))
    }
}

impl Metered for Slots<'_> {
    #[inline(always)]
    fn meter(&self) -> &Meter<'_> {
        &self.meter
    }
}

impl Region for Slots<'_> {
    fn usage(&self) -> Usage<'static> {
        budget::usage(&self.meter, self.shape, self.len())
    }

    fn publish(&self) {
        self.ceiling.set(self.len());
        self.headroom.set(0);
        let used = self.len() * self.shape.slot_size;
        self.meter.record(used, used);
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.meter.checks.fail_allocation(nth)
    }

    fn verify(&self) -> Result<(), Corruption> {
        for (index, object) in (0..).map_while(|index| Some((index, self.object(index)?))) {
            // SAFETY: the slot is touched.
            unsafe { self.records.verify(object, index) }?;
        }
        self.verify_free_list()?;
        self.meter.checks.verify()
    }

    /// Without records, which slots are occupied is unknown, so all touched ones form one block.
    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        let size = self.shape.slot_size;
        let from =
            usize::try_from(after.map_or(0, |block| block.end().div_ceil(size as u64))).ok()?;
        let touched = from..self.touched.get();
        if !CHECKED {
            return (self.len() > 0 && !touched.is_empty())
                .then(|| Block::spanning(from * size..touched.end * size));
        }
        // SAFETY: `object` gives only touched slots.
        touched
            .into_iter()
            .find_map(|index| unsafe { self.records.describe(self.object(index)?, index) })
    }
}
