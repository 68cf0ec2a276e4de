//! The slots, free list, bitmap and generations of a [`Pool`](crate::Pool), without its type.

mod rebuild;

use core::cell::Cell;
use core::ptr::NonNull;

pub(super) use self::rebuild::Rebuild;
use super::handle::Handle;
use super::iter::Occupied;
use super::shape::{Shape, WORD_BITS};
use super::{budget, free_list};
use crate::base::CHECKED;
use crate::base::fault::NotChecked;
use crate::base::fault::Trouble;
use crate::base::fault::{Corruption, Damage, Shortage};
use crate::base::region::{Block, Region, Usage};
use crate::base::site::Call;
use crate::base::sync::AtomicUsize;
use crate::base::sync::Ordering::Relaxed;
use crate::checks::grant::{Grant, slice_of};
use crate::checks::meter::Meter;
use crate::checks::meter::Metered;
use crate::checks::{self, RecordsLock, SlotRecords};

const NO_SLOT: u32 = u32::MAX;

const GOLDEN_RATIO: u32 = 0x9E37_79B9;

/// An even number far from those of recent pools, so that their handles do not match by chance.
fn next_first_generation() -> u32 {
    static POOLS: AtomicUsize = AtomicUsize::new(0);
    (POOLS.fetch_add(1, Relaxed) as u32).wrapping_mul(GOLDEN_RATIO) & !1
}

/// An even number far from those of nearby seeds, and of a program's first pools. Replays rely on
/// it, so it must never change.
pub(super) fn first_generation_from(seed: u32) -> u32 {
    (seed ^ 0x2B7E_1516).wrapping_mul(GOLDEN_RATIO) << 1
}

/// The three arrays. Each method needs an `index` that has been touched, and the table's `shape`.
#[derive(Clone, Copy)]
pub(super) struct Arrays {
    slots: NonNull<u8>,
    /// One bit a slot, set while it is occupied.
    pub(super) bits: NonNull<usize>,
    /// Odd while the slot is occupied.
    generations: NonNull<u32>,
}

impl Arrays {
    #[inline(always)]
    pub(super) unsafe fn object(self, shape: Shape, index: usize) -> NonNull<u8> {
        // SAFETY: the slot is inside the array.
        unsafe { self.slots.add(index * shape.stride + shape.object_offset) }
    }

    /// The slot must be occupied.
    #[inline(always)]
    pub(super) unsafe fn handle<T>(self, index: usize) -> Handle<T> {
        // SAFETY: a touched slot's generation is initialised.
        Handle::new(index, unsafe { self.generations.add(index).read() })
    }

    /// Turns a vacant slot into an occupied one or the reverse, and returns its new generation.
    #[inline(always)]
    unsafe fn flip(self, index: usize) -> u32 {
        // SAFETY: a touched slot's word and generation are initialised.
        unsafe {
            let generation = self.generations.add(index).read().wrapping_add(1);
            self.generations.add(index).write(generation);
            *self.bits.add(index / WORD_BITS).as_ptr() ^= 1 << (index % WORD_BITS);
            generation
        }
    }
}

/// The cells change only while the pool is borrowed exclusively. They are cells so that the checks
/// can see the region during a request.
pub(super) struct Table<'m> {
    pub(super) arrays: Arrays,
    /// Slots below this have been used. Those above are uninitialised, so a large pool costs only
    /// the pages it touches.
    touched: Cell<usize>,
    /// The first touched slot that is vacant and not retired. Each holds the link to the next.
    free: Cell<u32>,
    len: Cell<usize>,
    /// The most that `len` has been since it was last published. Below it a slot is known to be
    /// free, so one comparison serves both the peak and the free list.
    ceiling: AtomicUsize,
    /// Even. A slot that comes round to it again is retired.
    first_generation: u32,
    retired: Cell<usize>,
    /// The slots of the budget, and those that the bytes hold. They differ only under the checks.
    declared: usize,
    present: usize,
    shape: Shape,
    records: SlotRecords,
    /// Reading a record opens it to the sanitizers and closes it again, so threads that share the
    /// pool take turns.
    readers: RecordsLock,
    meter: Meter<'m>,
}

impl<'m> Table<'m> {
    pub(super) fn new(shape: Shape, mut grant: Grant<'m>) -> Self {
        let (meter, declared, present, bytes) = budget::lay_out(shape, &mut grant);
        let sections = shape.sections(present);
        checks::expose(slice_of(bytes, sections.bits, bytes.len() - sections.bits));
        Self {
            arrays: Arrays {
                slots: bytes.cast(),
                bits: slice_of(bytes, sections.bits, 0).cast(),
                generations: slice_of(bytes, sections.generations, 0).cast(),
            },
            touched: Cell::new(0),
            free: Cell::new(NO_SLOT),
            len: Cell::new(0),
            ceiling: AtomicUsize::new(0),
            first_generation: next_first_generation(),
            retired: Cell::new(0),
            declared,
            present,
            shape,
            records: SlotRecords::new(meter.name, shape.size, shape.slot_size),
            readers: RecordsLock::new(),
            meter,
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len.get()
    }

    pub(super) fn capacity(&self) -> usize {
        self.declared.saturating_sub(self.retired.get())
    }

    #[inline(always)]
    pub(super) fn generation(&self, index: usize) -> Option<u32> {
        // SAFETY: a touched slot's generation is initialised.
        (index < self.touched.get()).then(|| unsafe { self.arrays.generations.add(index).read() })
    }

    #[inline]
    pub(super) fn handle_at<T>(&self, index: usize) -> Option<Handle<T>> {
        let generation = self.generation(index)?;
        (generation % 2 == 1).then(|| Handle::new(index, generation))
    }

    /// The handle of the object at the address of `object`.
    pub(super) fn handle_of(&self, object: NonNull<u8>) -> Option<Handle<u8>> {
        let first = self.arrays.slots.addr().get() + self.shape.object_offset;
        let offset = object.addr().get().checked_sub(first)?;
        self.handle_at(offset / self.shape.stride)
            .filter(|_| offset.is_multiple_of(self.shape.stride))
    }

    /// The occupied slots. Meanwhile, only slots that it has passed may change.
    #[inline(always)]
    pub(super) fn occupied(&self) -> Occupied {
        // SAFETY: exactly `len` bits are set, all in initialised words.
        unsafe { Occupied::new(self.arrays.bits, self.len()) }
    }

    pub(super) fn first_generation(&self) -> u32 {
        self.first_generation
    }

    /// The generation of each slot that has been used.
    pub(super) fn generations(&self) -> impl ExactSizeIterator<Item = u32> {
        // SAFETY: a touched slot's generation is initialised.
        (0..self.touched.get()).map(|index| unsafe { self.arrays.generations.add(index).read() })
    }

    /// The slots of the free list, from the next to be used. After a damaged link, it gives a
    /// number that is no slot's.
    pub(super) fn reuse_order(&self) -> impl ExactSizeIterator<Item = u32> {
        let mut next = self.free.get();
        (0..self.free_slots()).map(move |_| {
            let index = next;
            next = self.link(index as usize).unwrap_or(NO_SLOT);
            index
        })
    }

    /// Whether the first `slots` slots may be used.
    pub(super) fn admit(&self, slots: usize) -> Result<(), Shortage> {
        slots.checked_sub(1).map_or(Ok(()), |last| {
            budget::admit(last, self.declared, self.present, &self.meter)
        })
    }

    /// Makes an empty table as good as new. `first_generation` must be even.
    pub(super) fn restart(&mut self, first_generation: u32) {
        assert!(self.len() == 0 && first_generation.is_multiple_of(2));
        self.first_generation = first_generation;
        self.touched.set(0);
        self.retired.set(0);
        self.free.set(NO_SLOT);
        self.publish();
    }

    /// Takes a vacant slot, whose object the caller must then initialise.
    ///
    /// # Safety
    ///
    /// The pool must be borrowed exclusively. `shape` must be the table's own; it is passed so
    /// that it is a constant.
    #[inline(always)]
    pub(super) unsafe fn occupy<T>(
        &self,
        shape: Shape,
        call: Call,
    ) -> Result<(Handle<T>, NonNull<T>), Trouble> {
        // SAFETY: the borrow is exclusive, so nothing races with a plain read. An atomic one would
        // stop the compiler from moving the caller's value straight into its slot.
        if self.len() == unsafe { self.ceiling.as_ptr().read() } {
            self.raise_ceiling().map_err(Trouble::Short)?;
        }
        // Read once: for all the compiler knows, a write to a slot could change them.
        let (arrays, index) = (self.arrays, self.free.get() as usize);
        // SAFETY: below the ceiling the free list is not empty, and it holds touched, vacant slots.
        unsafe {
            let object = arrays.object(shape, index);
            self.free.set(self.records.occupy(object, index, call)?);
            self.len.set(self.len() + 1);
            Ok((Handle::new(index, arrays.flip(index)), object.cast()))
        }
    }

    /// The handle that the next call of `occupy` will give, which then finds a slot.
    #[inline]
    pub(super) fn next_handle<T>(&self) -> Result<Handle<T>, Trouble> {
        if self.len() == self.ceiling.load(Relaxed) {
            self.raise_ceiling().map_err(Trouble::Short)?;
        }
        let index = self.free.get() as usize;
        let vacant = self.generation(index).ok_or_else(|| self.damage_at(0))?;
        Ok(Handle::new(index, vacant.wrapping_add(1)))
    }

    /// Makes the slot vacant, even if it reports damage.
    ///
    /// # Safety
    ///
    /// As for `occupy`. Slot `index` must be occupied, and its value must have been moved out.
    #[inline(always)]
    pub(super) unsafe fn vacate(&self, shape: Shape, index: usize) -> Result<(), Corruption> {
        // SAFETY: the slot is touched, and nothing else uses its bytes now.
        let (generation, outcome) = unsafe {
            let object = self.arrays.object(shape, index);
            (
                self.arrays.flip(index),
                self.records.vacate(object, index, self.free.get()),
            )
        };
        self.len.set(self.len() - 1);
        if generation == self.first_generation || outcome.is_err() {
            self.retire();
        } else {
            self.free.set(index as u32);
        }
        outcome.and_then(|()| checks::before_free(self))
    }

    /// Leaves the slot that was just vacated off the free list.
    #[cold]
    fn retire(&self) {
        self.retired.set(self.retired.get() + 1);
        self.ceiling.store(self.len(), Relaxed);
    }

    /// Makes sure that the free list has a slot, and takes note of the new peak.
    #[cold]
    #[inline(never)]
    fn raise_ceiling(&self) -> Result<(), Shortage> {
        if self.free.get() == NO_SLOT {
            self.touch_next_slot()?;
        }
        self.ceiling.store(self.len() + 1, Relaxed);
        let used = self.bytes_used() + self.shape.slot_size;
        self.meter.record(used, used);
        Ok(())
    }

    #[inline]
    fn touch_next_slot(&self) -> Result<(), Shortage> {
        let index = self.touched.get();
        budget::admit(index, self.declared, self.present, &self.meter)?;
        // SAFETY: the arrays hold `present` slots, and this one has never been used.
        unsafe {
            if index.is_multiple_of(WORD_BITS) {
                self.arrays.bits.add(index / WORD_BITS).write(0);
            }
            self.arrays
                .generations
                .add(index)
                .write(self.first_generation);
            self.records
                .prepare(self.arrays.object(self.shape, index), index, NO_SLOT);
        }
        self.touched.set(index + 1);
        self.free.set(index as u32);
        Ok(())
    }

    fn bytes_used(&self) -> usize {
        self.len() * self.shape.slot_size
    }

    fn is_occupied(&self, index: usize) -> bool {
        self.handle_at::<()>(index).is_some()
    }

    fn is_vacant(&self, index: usize) -> bool {
        index < self.touched.get() && !self.is_occupied(index)
    }

    fn free_slots(&self) -> usize {
        self.touched.get() - self.len() - self.retired.get()
    }

    /// The link in slot `index`, if that is vacant and not known to be damaged.
    fn link(&self, index: usize) -> Option<u32> {
        // SAFETY: the slot is touched and vacant, so it holds a link.
        let read = || unsafe { self.records.link(self.arrays.object(self.shape, index)) };
        self.is_vacant(index).then(|| self.readers.with(read))?
    }

    pub(super) fn damage_at(&self, index: usize) -> Corruption {
        Corruption::new(
            self.meter.name,
            Damage::Bookkeeping,
            index * self.shape.slot_size,
        )
    }

    /// The bitmap must agree with the generations, and the free list must hold the other slots.
    fn verify_bookkeeping(&self) -> Result<(), Corruption> {
        let touched = self.touched.get();
        let is_wrong = |&index: &usize| {
            // SAFETY: the index is in a word that has a touched slot, which is initialised.
            let word = unsafe { self.arrays.bits.add(index / WORD_BITS).read() };
            (word >> (index % WORD_BITS) & 1 == 1) != self.is_occupied(index)
        };
        if let Some(index) = (0..touched.next_multiple_of(WORD_BITS)).find(is_wrong) {
            return Err(self.damage_at(index));
        }
        free_list::verify(
            (self.free.get(), NO_SLOT),
            self.free_slots(),
            |link| Some(link as usize).filter(|&index| self.is_vacant(index)),
            // SAFETY: the slot is touched and vacant, so it holds a link.
            |index| unsafe { self.records.link(self.arrays.object(self.shape, index)) },
        )
        .map_err(|index| self.damage_at(index))
    }

    fn verify_records(&self) -> Result<(), Corruption> {
        // SAFETY: the slots are touched.
        (0..self.touched.get()).try_for_each(|index| unsafe {
            self.records
                .verify(self.arrays.object(self.shape, index), index)
        })
    }
}

impl Metered for Table<'_> {
    #[inline(always)]
    fn meter(&self) -> &Meter<'_> {
        &self.meter
    }
}

impl Region for Table<'_> {
    fn usage(&self) -> Usage<'static> {
        budget::usage(&self.meter, self.shape, self.len())
    }

    fn publish(&self) {
        self.ceiling.store(self.len(), Relaxed);
        self.meter.record(self.bytes_used(), self.bytes_used());
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.meter.checks.fail_allocation(nth)
    }

    fn verify(&self) -> Result<(), Corruption> {
        self.readers.with(|| {
            self.verify_records()
                .and_then(|()| self.verify_bookkeeping())
        })?;
        self.meter.checks.verify()
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        let (size, touched) = (self.shape.slot_size, self.touched.get());
        let from = usize::try_from(after.map_or(0, Block::end)).ok()?;
        let mut rest = from.div_ceil(size)..touched;
        if CHECKED {
            // SAFETY: the slots are touched.
            let describe = |index| unsafe {
                self.records
                    .describe(self.arrays.object(self.shape, index), index)
            };
            return self.readers.with(|| rest.find_map(describe));
        }
        let first = rest.find(|&index| self.is_occupied(index))?;
        let end = rest.find(|&index| !self.is_occupied(index));
        Some(Block::spanning(first * size..end.unwrap_or(touched) * size))
    }
}

#[cfg(test)]
mod tests {
    use core::mem::MaybeUninit;

    use crate::regions::pool::Pool;

    #[test]
    fn a_slot_whose_generation_would_wrap_is_retired() {
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut pool = Pool::<u32>::new("worn", &mut buffer);
        let (capacity, first) = (pool.capacity(), pool.insert(1));
        pool.remove(first);
        let worn_out = pool.table.first_generation.wrapping_sub(2);
        // SAFETY: slot 0 is touched and vacant, and this generation is even.
        unsafe { pool.table.arrays.generations.write(worn_out) };

        let last = pool.insert(2);
        assert_eq!((last.index(), pool.remove(last)), (0, Some(2)));
        assert_eq!(pool.capacity(), capacity - 1);
        while let Ok(handle) = pool.try_insert(3) {
            assert_ne!(handle.index(), 0);
        }
        assert_eq!(
            (pool.len(), pool.get(first), pool.get(last)),
            (capacity - 1, None, None)
        );
        assert_eq!(pool.verify(), Ok(()));

        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut copy = Pool::new("copy", &mut buffer);
        copy.copy_from(&pool);
        assert_eq!((copy.capacity(), copy.verify()), (capacity - 1, Ok(())));
        assert!(copy.try_insert(4).is_err());
    }
}
