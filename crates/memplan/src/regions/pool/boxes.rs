//! A pool that hands out owning boxes.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::shape::Shape;
use super::slots::Slots;
use crate::base::region::{region_by_field, region_methods};
use crate::checks::grant::Grant;
use crate::regions::owned::Owned;
use crate::regions::verbs::verbs;

/// An object in a [`BoxPool`] or a [`GrowingPool`](crate::GrowingPool). Dropping it frees its slot.
///
/// An object may own other boxes of its own pool, as in a list or a tree.
///
/// ```
/// use memplan::{GrowingPool, PoolBox};
///
/// struct Step<'a> {
///     square: u8,
///     before: Option<PoolBox<'a, Step<'a>>>,
/// }
///
/// let steps = GrowingPool::new("steps", std::alloc::System, 100);
/// let path = (0..10).fold(None, |before, square| Some(steps.boxed(Step { square, before })));
/// assert_eq!(steps.len(), 10);
/// drop(path);
/// assert!(steps.is_empty());
/// ```
pub type PoolBox<'a, T> = Owned<'a, T, Slots<'a>>;

/// Ties a pool to one type, of which it owns no value: the boxes do. Such a pool must not implement
/// `Drop` either, or its objects could not borrow it.
pub(super) type Serves<T> = PhantomData<fn(T) -> T>;

/// A fixed number of slots for one type, handed out as owning boxes through `&self`.
///
/// It keeps no data for an object, not even a bit. A slot is at least one word. A zero-sized object
/// takes none, and is not counted.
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
    serves: Serves<T>,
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
            serves: PhantomData,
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
        /// Moves `value` into a free slot. If there is none, `value` is dropped.
        fn boxed / try_boxed [] (value: T) -> PoolBox<'_, T> = value as crate::regions::verbs::owned;
    }

    #[inline(always)]
    fn source(&self) -> &Slots<'_> {
        &self.slots
    }
}

region_by_field!([T] BoxPool<'_, T>, slots);
region_methods!([T] BoxPool<'_, T>);
