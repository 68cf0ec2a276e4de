//! A value behind a lock that others may share.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

use super::{Mutex, MutexGuard};

/// A value that only the holder of a static [`Mutex`] can reach. Behind a lock that `fork` waits
/// for, a child finds it whole.
pub struct Guarded<T> {
    mutex: &'static Mutex,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value.
unsafe impl<T: Send> Sync for Guarded<T> {}

/// Lends the value of a [`Guarded`], and holds its lock.
pub struct Held<'a, T> {
    value: &'a UnsafeCell<T>,
    _held: MutexGuard<'static>,
    _stays_on_its_thread: PhantomData<*mut T>,
}

impl<T> Guarded<T> {
    /// Puts `value` behind `mutex`.
    pub const fn new(mutex: &'static Mutex, value: T) -> Self {
        let value = UnsafeCell::new(value);
        Self { mutex, value }
    }

    /// Waits for the lock.
    #[cfg(all(hosted, not(preload)))]
    pub fn lock(&self) -> Held<'_, T> {
        crate::fork::prepare();
        self.lend(self.mutex.lock())
    }

    /// `None` if the lock is held.
    pub fn try_lock(&self) -> Option<Held<'_, T>> {
        self.mutex.try_lock().map(|held| self.lend(held))
    }

    fn lend(&self, held: MutexGuard<'static>) -> Held<'_, T> {
        Held {
            value: &self.value,
            _held: held,
            _stays_on_its_thread: PhantomData,
        }
    }
}

impl<T> Deref for Held<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this holds the value's lock.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for Held<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this holds the value's lock.
        unsafe { &mut *self.value.get() }
    }
}
