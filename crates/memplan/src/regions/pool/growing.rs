//! A pool that takes its slots from a parent as it needs them.

use core::marker::PhantomData;
use core::ptr::NonNull;

use super::boxes::{BoxPool, PoolBox, Serves};
use super::chunks::Chunks;
use crate::base::fault::Full;
use crate::base::fault::Unmet;
use crate::base::region::{region_by_field, region_methods};
use crate::base::site::Call;
use crate::checks::raise;
use crate::regions::owned::Owned;
use crate::regions::parent::Parent;

/// A [`BoxPool`] that starts empty, and takes chunks from a [`Parent`] up to its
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
/// assert_eq!((*all[19], nodes.grown_to(), nodes.capacity()), (19, 32, 1000));
/// ```
pub struct GrowingPool<T, P: Parent> {
    chunks: Chunks<P>,
    serves: Serves<T>,
}

// SAFETY: it has its chunks to itself, and it cannot move while a box borrows it.
unsafe impl<T: Send, P: Parent + Send> Send for GrowingPool<T, P> {}

impl<T, P: Parent> GrowingPool<T, P> {
    /// A pool that may grow to `slots` objects. It takes nothing from `parent` yet.
    pub fn new(name: &'static str, parent: P, slots: usize) -> Self {
        Self {
            chunks: Chunks::new(name, parent, BoxPool::<T>::SHAPE, slots),
            serves: PhantomData,
        }
    }

    /// How many objects it holds.
    pub fn len(&self) -> usize {
        self.chunks.slots.len()
    }

    /// Whether it holds no object.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many objects its budget allows.
    pub fn capacity(&self) -> usize {
        self.chunks.slots.declared
    }

    /// How many slots it has taken from its parent so far.
    pub fn grown_to(&self) -> usize {
        self.chunks.slots.newest.get().end_index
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
            Err(unmet) => raise::full(&self.chunks.slots, unmet),
        }
    }

    /// Like [`boxed`](Self::boxed), but returns an error if the region is full. It then drops
    /// `value`.
    #[inline(always)]
    #[track_caller]
    pub fn try_boxed(&self, value: T) -> Result<PoolBox<'_, T>, Full> {
        let call = Call::direct();
        self.put(value, call)
            .map_err(|unmet| raise::refuse(&self.chunks.slots, unmet, call))
    }

    #[inline(always)]
    fn put(&self, value: T, call: Call) -> Result<PoolBox<'_, T>, Unmet> {
        let object = match size_of::<T>() {
            0 => NonNull::dangling(),
            size => self.chunks.occupy(size, call)?.cast(),
        };
        // SAFETY: the slot is newly occupied, and fits a `T`.
        unsafe {
            object.write(value);
            Ok(Owned::from_raw(object, &self.chunks.slots))
        }
    }
}

region_by_field!([T, P: Parent] GrowingPool<T, P>, chunks.slots);
region_methods!([T, P: Parent] GrowingPool<T, P>);
