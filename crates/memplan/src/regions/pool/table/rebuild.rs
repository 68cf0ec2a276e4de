//! Gives a pool the state of another, piece by piece, for a copy or a restored save.
//!
//! Meanwhile the free list is broken, and a slot that waits for its object has an odd generation
//! but no bit. The bitmap and `len` are right at every step, so the objects can always be dropped.

use super::{NO_SLOT, Table, WORD_BITS};
use crate::base::fault::{Shortage, Unmet};
use crate::base::region::Region;
use crate::base::site::Call;
use crate::base::sync::Ordering::Relaxed;
use crate::regions::pool::Pool;
use crate::regions::source;

/// An even step, from one first generation to the next.
const FAR: u32 = 0x6A09_E666;

/// Takes the slots' generations, then their order of reuse, then the objects. It trusts none of
/// them. Dropped before it has finished, it leaves the pool empty.
pub(crate) struct Rebuild<'a, 'm, T> {
    pool: &'a mut Pool<'m, T>,
    call: Call,
    /// How many slots have their new generation.
    slots: usize,
    /// The ends and length of the new free list. Of the vacant slots among `slots`, exactly those
    /// on it before `last_free` hold a link other than `NO_SLOT`.
    first_free: u32,
    last_free: u32,
    free_slots: usize,
    /// Each slot below this that has an odd generation has its new object.
    filled: usize,
    is_finished: bool,
}

impl<'a, 'm, T> Rebuild<'a, 'm, T> {
    /// The objects in the first `spared` slots stay for now, to be overwritten in place. The new
    /// state must have at least that many slots.
    pub(crate) fn begin(pool: &'a mut Pool<'m, T>, spared: usize, call: Call) -> Self {
        let this = Self {
            pool,
            call,
            slots: 0,
            first_free: NO_SLOT,
            last_free: NO_SLOT,
            free_slots: 0,
            filled: 0,
            is_finished: false,
        };
        if this.pool.table.touched.get() > spared {
            (this.pool).retain_as(call, |handle, _| handle.index() < spared);
            this.pool.table.touched.set(spared);
            this.pool.table.retired.set(0);
        }
        this
    }

    /// Gives the next slot its generation.
    #[inline]
    pub(crate) fn push_slot(&mut self, generation: u32) -> Result<(), Shortage> {
        let (index, is_vacant) = (self.slots, generation.is_multiple_of(2));
        if index == self.pool.table.touched.get() {
            self.pool.table.touch_next_slot()?;
        } else if is_vacant && self.pool.table.is_occupied(index) {
            // SAFETY: the slot is occupied, as its generation is still the old one.
            drop(unsafe { self.pool.take_out(index, self.call) });
        }
        // SAFETY: the slot is touched. If its generation is even, it has no object by now.
        unsafe {
            (self.pool.table.arrays.generations.add(index)).write(generation);
            if is_vacant {
                self.pool.table.set_link(index, NO_SLOT);
            }
        }
        self.slots += 1;
        Ok(())
    }

    /// Makes `slot` the last to be reused so far. False unless it is vacant and has not been given
    /// before. A vacant slot that is never given is retired.
    #[inline]
    pub(crate) fn push_free(&mut self, slot: u32) -> bool {
        let (table, index) = (&self.pool.table, slot as usize);
        if index >= self.slots || slot == self.last_free || table.link(index) != Some(NO_SLOT) {
            return false;
        }
        match self.last_free {
            NO_SLOT => self.first_free = slot,
            // SAFETY: that slot was found vacant when it was pushed.
            last => unsafe { table.set_link(last as usize, slot) },
        }
        self.last_free = slot;
        self.free_slots += 1;
        true
    }

    /// The slot that the next object is for, if any still waits for one.
    #[inline]
    pub(crate) fn waiting_slot(&mut self) -> Option<usize> {
        let waiting = (self.filled..self.slots).find(|&index| self.pool.table.is_occupied(index));
        self.filled = waiting.unwrap_or(self.slots);
        waiting
    }

    /// Moves `value` into the waiting slot, which must have no spared object.
    #[inline]
    pub(crate) fn push_object(&mut self, value: T) -> Result<(), Unmet> {
        let index = self.waiting_slot().expect("a slot waits for an object");
        let (table, shape, call) = (&self.pool.table, Pool::<T>::SHAPE, self.call);
        assert!(!table.has_bit(index));
        // SAFETY: the pool is borrowed exclusively, and the slot is touched and has no object. It
        // is first made the head of the free list, with the generation before its own.
        source::request(table, shape.size, call, || unsafe {
            *table.arrays.generations.add(index).as_ptr() -= 1;
            table.free.set(index as u32);
            table.ceiling.store(table.len() + 1, Relaxed);
            let (_, object) = table.occupy(shape, call)?;
            object.write(value);
            Ok(())
        })?;
        self.filled += 1;
        Ok(())
    }

    /// Gives the waiting slot a clone. A spared object is overwritten, and so may keep its buffers.
    #[inline]
    pub(crate) fn push_clone(&mut self, value: &T) -> Result<(), Unmet>
    where
        T: Clone,
    {
        let index = self.waiting_slot().expect("a slot waits for an object");
        if !self.pool.table.has_bit(index) {
            return self.push_object(value.clone());
        }
        let arrays = self.pool.table.arrays;
        // SAFETY: a slot with a bit holds an object, and the pool is borrowed exclusively.
        let spared: &mut T = unsafe { arrays.object(Pool::<T>::SHAPE, index).cast().as_mut() };
        spared.clone_from(value);
        self.filled += 1;
        Ok(())
    }

    /// Panics if a slot still waits for its generation or object, or `first_generation` is odd.
    pub(crate) fn finish(mut self, first_generation: u32) {
        assert!(self.waiting_slot().is_none() && first_generation.is_multiple_of(2));
        let table = &mut self.pool.table;
        assert_eq!(table.touched.get(), self.slots);
        table.first_generation = first_generation;
        table.free.set(self.first_free);
        (table.retired).set(self.slots - table.len() - self.free_slots);
        table.publish();
        self.is_finished = true;
    }
}

impl<T> Drop for Rebuild<'_, '_, T> {
    fn drop(&mut self) {
        struct Wipe<'a, 'm, T>(&'a mut Pool<'m, T>, u32);

        impl<T> Drop for Wipe<'_, '_, T> {
            fn drop(&mut self) {
                self.0.retain_as(Call::Drop, |_, _| false);
                self.0.table.restart(self.1);
            }
        }

        if !self.is_finished {
            // The old generations are lost. New ones far from them keep the old handles stale.
            let first_generation = self.pool.table.first_generation.wrapping_add(FAR);
            let again_if_a_destructor_panics = Wipe(self.pool, first_generation);
            drop(Wipe(again_if_a_destructor_panics.0, first_generation));
        }
    }
}

impl Table<'_> {
    #[inline]
    fn has_bit(&self, index: usize) -> bool {
        // SAFETY: the word of a touched slot is initialised.
        let word = || unsafe { self.arrays.bits.add(index / WORD_BITS).read() };
        index < self.touched.get() && word() >> (index % WORD_BITS) & 1 == 1
    }

    /// # Safety
    ///
    /// The pool must be borrowed exclusively. Slot `index` must be touched, and have no object.
    #[inline]
    unsafe fn set_link(&self, index: usize, link: u32) {
        // SAFETY: the caller's promise.
        unsafe { (self.records).prepare(self.arrays.object(self.shape, index), index, link) }
    }
}
