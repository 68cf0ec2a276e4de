//! Memory for many objects of one type, freed in any order.

mod boxes;
mod budget;
mod chunks;
mod free_list;
mod growing;
mod handle;
mod iter;
mod rollback;
#[cfg(feature = "serde")]
mod save;
mod shape;
mod slots;
mod table;
pub(crate) mod untyped;

use core::marker::PhantomData;
use core::mem::{MaybeUninit, needs_drop};
use core::ops::{Index, IndexMut};
use core::ptr::NonNull;

pub use self::boxes::{BoxPool, PoolBox};
pub use self::growing::GrowingPool;
pub use self::handle::Handle;
pub use self::iter::{Iter, IterMut};
#[cfg(feature = "serde")]
pub use self::save::BadSave;
pub(crate) use self::shape::{MAX_SLOTS, Shape, ShapeKey};
use self::table::Table;
use crate::base::fault::Unmet;
use crate::base::fault::{self, Full};
use crate::base::region::{region_by_field, region_methods};
use crate::base::site::Call;
use crate::checks::grant::Grant;
use crate::checks::raise;
use crate::regions::source;

/// A fixed number of slots for one type, reached through checked [`Handle`]s.
///
/// Inserting and removing take constant time in any order, no object ever moves, and iteration
/// skips a word of empty slots at a time. A slot is at least four bytes, and has a four-byte
/// generation and one bit beside it.
///
/// For rollback, lockstep and saved games, see [`copy_from`](Self::copy_from),
/// [`restart`](Self::restart) and, with the feature `serde`, `restore`.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::Pool;
///
/// let mut buffer = [MaybeUninit::uninit(); Pool::<u32>::bytes_for(8)];
/// let mut health = Pool::<u32>::new("health", &mut buffer);
/// let (hero, rat) = (health.insert(20), health.insert(3));
/// if let Some((hero, rat)) = health.get_pair_mut(hero, rat) {
///     (*hero, *rat) = (*hero - 1, 0);
/// }
/// health.retain(|_, points| *points > 0);
/// assert_eq!((health.get(hero), health.get(rat)), (Some(&19), None));
/// ```
pub struct Pool<'m, T> {
    /// Made with `SHAPE`. Each occupied slot holds an initialised `T`.
    table: Table<'m>,
    owns: PhantomData<T>,
}

// SAFETY: the pool owns its bytes and its values.
unsafe impl<T: Send> Send for Pool<'_, T> {}
// SAFETY: through `&self` the pool only reads, apart from its atomics and lock, and lends shared values.
unsafe impl<T: Sync> Sync for Pool<'_, T> {}

impl<'m, T> Pool<'m, T> {
    pub(crate) const SHAPE: Shape = Shape::with_handles::<T>();

    /// The length of a buffer, at any address, that holds at least `slots` objects in this build.
    pub const fn bytes_for(slots: usize) -> usize {
        Self::SHAPE.buffer_for(slots)
    }

    /// A pool with as many slots as `buffer` holds.
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    pub(crate) fn from_grant(grant: Grant<'m>) -> Self {
        Self {
            table: Table::new(Self::SHAPE, grant),
            owns: PhantomData,
        }
    }

    /// How many objects it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether it holds no object.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many objects it can hold. A slot is retired after its 2³¹st object.
    pub fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// Moves `value` into a free slot.
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault) if the pool is full.
    #[inline]
    #[track_caller]
    pub fn insert(&mut self, value: T) -> Handle<T> {
        match self.put(value, Call::direct()) {
            Ok(handle) => handle,
            Err(unmet) => raise::full(&self.table, unmet),
        }
    }

    /// Like [`insert`](Self::insert), but returns an error if the region is full. It then drops
    /// `value`; [`try_insert_with`](Self::try_insert_with) does not ask for one.
    #[inline]
    #[track_caller]
    pub fn try_insert(&mut self, value: T) -> Result<Handle<T>, Full> {
        let call = Call::direct();
        self.put(value, call)
            .map_err(|unmet| raise::refuse(&self.table, unmet, call))
    }

    /// Finds a free slot, and only then calls `make` for its object, with the handle that the object
    /// will have. If `make` panics, the slot and the handle go to the next object.
    ///
    /// ```
    /// # use memplan::{Handle, Pool};
    /// struct Unit {
    ///     leader: Handle<Unit>,
    /// }
    ///
    /// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
    /// let mut units = Pool::new("units", &mut buffer);
    /// let captain = units.insert_with(|itself| Unit { leader: itself });
    /// assert_eq!(units[captain].leader, captain);
    /// ```
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault) if the pool is full.
    #[inline]
    #[track_caller]
    pub fn insert_with(&mut self, make: impl FnOnce(Handle<T>) -> T) -> Handle<T> {
        match self.put_with(make, Call::direct()) {
            Ok(handle) => handle,
            Err(unmet) => raise::full(&self.table, unmet),
        }
    }

    /// Like [`insert_with`](Self::insert_with), but returns an error if the region is full.
    #[inline]
    #[track_caller]
    pub fn try_insert_with(
        &mut self,
        make: impl FnOnce(Handle<T>) -> T,
    ) -> Result<Handle<T>, Full> {
        let call = Call::direct();
        self.put_with(make, call)
            .map_err(|unmet| raise::refuse(&self.table, unmet, call))
    }

    /// Takes the object out, unless the handle is stale.
    #[inline]
    #[track_caller]
    pub fn remove(&mut self, handle: Handle<T>) -> Option<T> {
        self.find(handle)?;
        // SAFETY: the slot was just found occupied.
        Some(unsafe { self.take_out(handle.index(), Call::direct()) })
    }

    /// Whether the handle's object is still there.
    #[inline]
    pub fn contains(&self, handle: Handle<T>) -> bool {
        self.find(handle).is_some()
    }

    /// The handle of the object that is now in slot `index`: the reverse of [`Handle::index`].
    #[inline]
    pub fn handle_at(&self, index: usize) -> Option<Handle<T>> {
        self.table.handle_at(index)
    }

    /// The object, unless the handle is stale.
    #[inline]
    pub fn get(&self, handle: Handle<T>) -> Option<&T> {
        // SAFETY: an occupied slot holds a value, which is lent as the pool is.
        Some(unsafe { self.find(handle)?.as_ref() })
    }

    /// The object, unless the handle is stale.
    #[inline]
    pub fn get_mut(&mut self, handle: Handle<T>) -> Option<&mut T> {
        // SAFETY: an occupied slot holds a value, which is lent as the pool is.
        Some(unsafe { self.find(handle)?.as_mut() })
    }

    /// Two objects at once, unless a handle is stale or they are the same.
    #[inline]
    pub fn get_pair_mut(&mut self, a: Handle<T>, b: Handle<T>) -> Option<(&mut T, &mut T)> {
        let (mut first, mut second) = (self.find(a)?, self.find(b)?);
        if a.index() == b.index() {
            return None;
        }
        // SAFETY: these are two different occupied slots, and the pool is borrowed exclusively.
        Some(unsafe { (first.as_mut(), second.as_mut()) })
    }

    /// Removes the objects for which `keep` returns `false`, in slot order.
    #[track_caller]
    pub fn retain(&mut self, keep: impl FnMut(Handle<T>, &mut T) -> bool) {
        self.retain_as(Call::direct(), keep);
    }

    /// Removes every object. Their handles stay stale.
    #[track_caller]
    pub fn clear(&mut self) {
        self.retain(|_, _| false);
    }

    /// The handles and objects, in slot order.
    #[inline]
    pub fn iter(&self) -> Iter<'_, T> {
        Iter::new(self)
    }

    /// The handles and objects, in slot order.
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        IterMut::new(self)
    }

    /// The handles, in slot order.
    #[inline]
    pub fn handles(&self) -> impl ExactSizeIterator<Item = Handle<T>> + Clone {
        self.iter().map(|(handle, _)| handle)
    }

    /// The objects, in slot order.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.iter().map(|(_, value)| value)
    }

    /// The objects, in slot order.
    #[inline]
    pub fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut T> {
        self.iter_mut().map(|(_, value)| value)
    }

    #[inline(always)]
    fn find(&self, handle: Handle<T>) -> Option<NonNull<T>> {
        let is_live = self.table.generation(handle.index()) == Some(handle.generation.get());
        // SAFETY: a handle's generation is odd, so the slot that has it is occupied.
        is_live.then(|| unsafe { self.table.arrays.object(Self::SHAPE, handle.index()) }.cast())
    }

    #[inline(always)]
    fn put(&mut self, value: T, call: Call) -> Result<Handle<T>, Unmet> {
        let table = &self.table;
        // SAFETY: the pool is borrowed exclusively, and this is the table's shape.
        let (handle, object) = source::request(table, Self::SHAPE.size, call, || unsafe {
            table.occupy(Self::SHAPE, call)
        })?;
        // SAFETY: the slot has just been occupied, and fits a `T`.
        unsafe { object.write(value) };
        Ok(handle)
    }

    /// The slot stays vacant while `make` runs, so a panic leaves nothing to undo.
    #[inline(always)]
    fn put_with(
        &mut self,
        make: impl FnOnce(Handle<T>) -> T,
        call: Call,
    ) -> Result<Handle<T>, Unmet> {
        let table = &self.table;
        source::request(table, Self::SHAPE.size, call, || {
            let value = make(table.next_handle()?);
            // SAFETY: the pool is borrowed exclusively, and this is the table's shape. The slot
            // that it occupies fits a `T`.
            unsafe {
                let (handle, object) = table.occupy(Self::SHAPE, call)?;
                object.write(value);
                Ok(handle)
            }
        })
    }

    /// # Safety
    ///
    /// Slot `index` must be occupied.
    #[inline(always)]
    unsafe fn take_out(&mut self, index: usize, call: Call) -> T {
        // SAFETY: the slot holds a value. It counts as moved only once the slot is vacant.
        let (value, outcome) = unsafe {
            let value = self
                .table
                .arrays
                .object(Self::SHAPE, index)
                .cast::<MaybeUninit<T>>()
                .read();
            (value, self.table.vacate(Self::SHAPE, index))
        };
        raise::expect_intact(&self.table, outcome, call);
        // SAFETY: the slot is vacant, whatever the outcome, so this is the value's only copy.
        unsafe { value.assume_init() }
    }

    fn retain_as(&mut self, call: Call, mut keep: impl FnMut(Handle<T>, &mut T) -> bool) {
        for index in self.table.occupied() {
            let arrays = self.table.arrays;
            // SAFETY: the slot is occupied, as only slots already passed have been vacated.
            unsafe {
                if !keep(
                    arrays.handle(index),
                    arrays.object(Self::SHAPE, index).cast().as_mut(),
                ) {
                    drop(self.take_out(index, call));
                }
            }
        }
    }
}

impl<T> Drop for Pool<'_, T> {
    fn drop(&mut self) {
        struct DropAll<'a, 'm, T>(&'a mut Pool<'m, T>);

        impl<T> Drop for DropAll<'_, '_, T> {
            fn drop(&mut self) {
                self.0.retain_as(Call::Drop, |_, _| false);
            }
        }

        self.publish();
        if needs_drop::<T>() {
            let again_if_a_destructor_panics = DropAll(self);
            drop(DropAll(again_if_a_destructor_panics.0));
        }
    }
}

impl<T> Index<Handle<T>> for Pool<'_, T> {
    type Output = T;

    /// Panics if the handle is stale.
    #[inline]
    #[track_caller]
    fn index(&self, handle: Handle<T>) -> &T {
        match self.get(handle) {
            Some(value) => value,
            None => fault::stale_handle(self.name()),
        }
    }
}

impl<T> IndexMut<Handle<T>> for Pool<'_, T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, handle: Handle<T>) -> &mut T {
        match self.find(handle) {
            // SAFETY: an occupied slot holds a value, which is lent as the pool is.
            Some(mut value) => unsafe { value.as_mut() },
            None => fault::stale_handle(self.name()),
        }
    }
}

region_by_field!([T] Pool<'_, T>, table);
region_methods!([T] Pool<'_, T>);
