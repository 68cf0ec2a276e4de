//! A reference that threads may read and set at once.

use core::ptr;

use super::Ordering::{Acquire, Release};
use super::{AtomicPtr, steps};

/// An atomic `Option<&'static T>`. With a function for `T` it is a hook, by which a lower layer
/// calls a higher one.
pub struct Link<T>(AtomicPtr<T>);

impl<T: Sync> Link<T> {
    /// A link to nothing.
    pub const fn empty() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// A link to `target`.
    pub const fn to(target: &'static T) -> Self {
        Self(AtomicPtr::new(ptr::from_ref(target).cast_mut()))
    }

    /// The target, with all that was written before it was set.
    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: it holds null or a `&'static T`, which was stored with release ordering.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// Replaces the target.
    #[inline]
    pub fn set(&self, target: Option<&'static T>) {
        let mut target = target.map_or(ptr::null(), ptr::from_ref);
        if crate::optimiser::FOR_C_FIRMWARE {
            // The optimiser would call a hook's only target directly, and the linker then keep it.
            target = core::hint::black_box(target);
        }
        self.0.store(target.cast_mut(), Release);
    }

    /// Sets it if it is empty, and returns whether it was.
    pub fn fill(&self, target: &'static T) -> bool {
        steps::fill(&self.0, ptr::from_ref(target).cast_mut())
    }

    /// Puts `item` at the end of the list that starts here, and goes on through each one's `next`.
    pub fn append(&'static self, item: &'static T, next: fn(&'static T) -> &'static Self) {
        let mut end = self;
        while !end.fill(item) {
            end = end.get().map_or(end, next);
        }
    }
}
