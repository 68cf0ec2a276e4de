//! The one lock, which costs nothing until the program starts a thread.

use core::cell::UnsafeCell;
use core::hint;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8};

use crate::system;

/// A waiter pauses for twice as long each time, up to this many steps, and then sleeps. Backing
/// off lets the holder make many calls while the heap is in its core's cache.
const LONGEST_PAUSE: u32 = 512;

unsafe extern "C" {
    safe static __libc_single_threaded: AtomicU8;
}

pub struct Lock<T> {
    held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` gives the value to one thread at a time, and the only value, the allocator, is
// tied to no thread.
unsafe impl<T> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self {
            held: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    /// `act` must not come back here, or start a thread.
    #[inline(always)]
    pub fn with<R>(&self, act: impl FnOnce(&mut T) -> R) -> R {
        let threaded = __libc_single_threaded.load(Relaxed) == 0;
        if threaded {
            self.acquire();
        }
        // SAFETY: this thread holds the lock or is the only one, and `act` does not re-enter.
        let result = act(unsafe { &mut *self.value.get() });
        if threaded {
            self.held.store(false, Release);
        }
        result
    }

    #[inline]
    pub fn acquire(&self) {
        if self.held.swap(true, Acquire) {
            self.wait();
        }
    }

    /// # Safety
    ///
    /// This thread must have called [`acquire`](Self::acquire).
    pub unsafe fn release(&self) {
        self.held.store(false, Release);
    }

    #[cold]
    fn wait(&self) {
        let mut pause = 16;
        while self.held.load(Relaxed) || self.held.swap(true, Acquire) {
            if pause <= LONGEST_PAUSE {
                (0..pause).for_each(|_| hint::spin_loop());
                pause *= 2;
            } else {
                system::nap();
            }
        }
    }
}
