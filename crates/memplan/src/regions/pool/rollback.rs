//! Copying a pool, and starting its handles again, for rollback and lockstep. No `unsafe`.

use super::Pool;
use super::table::{Rebuild, first_generation_from};
use crate::base::fault::{Full, Unmet};
use crate::base::site::Call;
use crate::checks::raise;

impl<T> Pool<'_, T> {
    /// Empties the pool, and starts its handles again from `seed`.
    ///
    /// From then on the same calls give the same handles, in every process, build and target.
    /// Give each pool a seed of its own, so that a handle of one gives `None` in another. After a
    /// second restart with the same seed, handles from before it name the new objects.
    ///
    /// ```
    /// # let [mut here, mut there] = [[core::mem::MaybeUninit::uninit(); 1024]; 2];
    /// let [mut ours, mut theirs] = [&mut here, &mut there].map(|bytes| memplan::Pool::new("units", bytes));
    /// ours.restart(1);
    /// theirs.restart(1);
    /// assert_eq!(ours.insert("scout"), theirs.insert("scout"));
    /// ```
    #[track_caller]
    pub fn restart(&mut self, seed: u32) {
        self.clear();
        self.table.restart(first_generation_from(seed));
    }
}

impl<T: Clone> Pool<'_, T> {
    /// Makes this pool a copy of `original`: its objects, its handles, and the handles that it
    /// will give next. The pool keeps its own name, budget and bytes.
    ///
    /// Nothing is allocated but what the objects' `clone` allocates. A slot that is occupied in
    /// both pools gets `clone_from`. If either panics, or a destructor does, this pool is left empty.
    ///
    /// After a rollback, a handle that was issued since the snapshot gives `None` until the pool
    /// issues it again, perhaps for another object. So roll back whatever holds handles too.
    ///
    /// ```
    /// # let [mut now, mut then] = [[core::mem::MaybeUninit::uninit(); 1024]; 2];
    /// let mut units = memplan::Pool::new("units", &mut now);
    /// let mut snapshot = memplan::Pool::new("snapshot", &mut then);
    /// let scout = units.insert("scout");
    /// snapshot.copy_from(&units);
    ///
    /// units.remove(scout);
    /// units.copy_from(&snapshot);
    /// assert_eq!(units[scout], "scout");
    /// ```
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault), and changes nothing, if this pool has fewer slots than
    /// `original` has used. That is the most objects that it has held at once.
    #[track_caller]
    pub fn copy_from(&mut self, original: &Pool<'_, T>) {
        if let Err(unmet) = self.copy(original, Call::direct()) {
            raise::full(&self.table, unmet);
        }
    }

    /// Like [`copy_from`](Self::copy_from), but returns an error if this pool has too few slots.
    #[track_caller]
    pub fn try_copy_from(&mut self, original: &Pool<'_, T>) -> Result<(), Full> {
        let call = Call::direct();
        self.copy(original, call)
            .map_err(|unmet| raise::refuse(&self.table, unmet, call))
    }

    fn copy(&mut self, original: &Pool<'_, T>, call: Call) -> Result<(), Unmet> {
        let table = &original.table;
        let slots = table.generations().len();
        let size = slots.saturating_sub(self.len()) * Self::SHAPE.slot_size;
        let unmet = |shortage| Unmet { size, shortage };
        self.table.admit(slots).map_err(unmet)?;

        let mut rebuild = Rebuild::begin(self, slots, call);
        for generation in table.generations() {
            rebuild.push_slot(generation).map_err(unmet)?;
        }
        let mut holder = 0;
        for slot in table.reuse_order() {
            if !rebuild.push_free(slot) {
                raise::corruption(table, table.damage_at(holder), call);
            }
            holder = slot as usize;
        }
        for value in original.values() {
            rebuild.push_clone(value)?;
        }
        rebuild.finish(table.first_generation());
        Ok(())
    }
}
