//! A pool that hands out owning boxes.

use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::shape::Shape;
use super::slots::Slots;
use crate::grant::Grant;
use crate::owned::Owned;
use crate::region::{region_by_field, region_methods};
use crate::verbs::verbs;

/// An object in a [`BoxPool`] or a [`GrowingPool`](crate::GrowingPool). Dropping it frees its slot.
pub type PoolBox<'a, T> = Owned<'a, T, Slots<'a>>;

/// A fixed number of slots for one type, handed out as owning boxes through `&self`.
///
/// It keeps no data for an object, not even a bit. A slot is at least one word.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::BoxPool;
///
/// let mut buffer = [MaybeUninit::uninit(); BoxPool::<[f32; 4]>::bytes_for(100)];
/// let sparks = BoxPool::<[f32; 4]>::new("sparks", &mut buffer);
/// let (first, mut second) = (sparks.boxed([0.0; 4]), sparks.boxed([1.0; 4]));
/// second[0] += first[0];
/// drop(first);
/// assert_eq!(sparks.len(), 1);
/// ```
pub struct BoxPool<'m, T> {
    slots: Slots<'m>,
    holds: PhantomData<Cell<T>>,
}

// SAFETY: it has its bytes to itself, and it cannot move while a box borrows it.
unsafe impl<T: Send> Send for BoxPool<'_, T> {}

impl<'m, T> BoxPool<'m, T> {
    pub(crate) const SHAPE: Shape = Shape::with_boxes::<T>();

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
            slots: Slots::over(Self::SHAPE, grant),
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

    /// How many objects it can hold.
    pub fn capacity(&self) -> usize {
        self.slots.declared
    }

    verbs! {
        /// Moves `value` into a free slot.
        fn boxed / try_boxed [] (value: T) -> PoolBox<'_, T> = value as crate::verbs::owned;
    }

    #[inline(always)]
    fn source(&self) -> &Slots<'_> {
        &self.slots
    }
}

impl<T> Drop for BoxPool<'_, T> {
    fn drop(&mut self) {
        self.publish();
    }
}

region_by_field!([T] BoxPool<'_, T>, slots);
region_methods!([T] BoxPool<'_, T>);
