//! Keeps the allocations of winit and wgpu out of the game's heap.

use std::ops::{Deref, DerefMut};

use memplan::with_system_allocator;

use super::Result;

/// A value that is made, used and dropped on the system allocator, and so counts as `system`.
///
/// Calls that cannot allocate may go through `Deref`.
pub struct Apart<T>(Option<T>);

impl<T> Apart<T> {
    pub fn new(make: impl FnOnce() -> Result<T>) -> Result<Self> {
        Ok(Self(Some(with_system_allocator(make)?)))
    }

    pub fn with<R>(&mut self, body: impl FnOnce(&mut T) -> R) -> R {
        with_system_allocator(|| body(self))
    }
}

impl<T> Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only `drop` takes it")
    }
}

impl<T> DerefMut for Apart<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("only `drop` takes it")
    }
}

impl<T> Drop for Apart<T> {
    fn drop(&mut self) {
        with_system_allocator(|| self.0 = None);
    }
}
