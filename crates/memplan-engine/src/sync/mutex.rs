//! The one lock.

use super::AtomicU8;
use super::Ordering::Relaxed;
use super::steps::{self, FREE};

/// Held by a thread that is in `fork`.
#[cfg(hosted)]
const HELD_FOR_FORK: u8 = 2;

/// A lock that allocates nothing and works before `main`.
///
/// A waiter spins briefly, then yields, then sleeps, so that a holder of lower priority gets to
/// run. Waiting is no cancellation point and leaves `errno` alone. Without an operating system, and
/// in WebAssembly, where a browser's main thread may not sleep, it only spins.
#[derive(Debug, Default)]
pub struct Mutex(AtomicU8);

/// Holds a [`Mutex`] until it is dropped.
#[must_use]
pub struct MutexGuard<'a> {
    mutex: &'a Mutex,
    /// The state that it was in, and goes back to.
    before: u8,
}

impl Mutex {
    /// A lock that nobody holds.
    pub const fn new() -> Self {
        Self(AtomicU8::new(FREE))
    }

    /// Runs `section`, which must not take this lock again, while holding it.
    #[inline(always)]
    pub fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        let _guard = self.lock();
        section()
    }

    /// Waits for the lock.
    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_> {
        #[cfg(preload)]
        if crate::os::is_single_threaded() {
            return self.guard(FREE);
        }
        self.try_lock()
            .unwrap_or_else(|| self.guard(self.lock_contended()))
    }

    /// `None` if it is held.
    #[inline(always)]
    pub fn try_lock(&self) -> Option<MutexGuard<'_>> {
        steps::try_lock(&self.0).then(|| self.guard(FREE))
    }

    #[inline(always)]
    fn guard(&self, before: u8) -> MutexGuard<'_> {
        MutexGuard {
            mutex: self,
            before,
        }
    }

    /// Returns the state that it took the lock from.
    #[cold]
    #[inline(never)]
    fn lock_contended(&self) -> u8 {
        let mut patience = Patience::default();
        loop {
            match self.0.load(Relaxed) {
                FREE if steps::try_lock(&self.0) => return FREE,
                // Other libraries' fork handlers run on that thread meanwhile, and may allocate.
                #[cfg(hosted)]
                HELD_FOR_FORK if crate::fork::is_under_way_here() => {
                    self.0.store(steps::HELD, Relaxed);
                    return HELD_FOR_FORK;
                }
                _ => patience.wait(),
            }
        }
    }

    /// Takes the lock until [`release_after_fork`](Self::release_after_fork).
    #[cfg(forks)]
    pub(crate) fn hold_for_fork(&self) {
        self.lock().before = HELD_FOR_FORK;
    }

    /// # Safety
    ///
    /// This thread must hold it for a fork, or be the only one and not hold it.
    #[cfg(forks)]
    pub(crate) unsafe fn release_after_fork(&self) {
        steps::unlock(&self.0, FREE);
    }
}

impl Drop for MutexGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        steps::unlock(&self.mutex.0, self.before);
    }
}

/// Waits longer each time. Backing off lets a holder make many calls while the heap is in its
/// core's cache.
#[derive(Default)]
pub(crate) struct Patience {
    waits: u32,
}

impl Patience {
    pub(crate) fn wait(&mut self) {
        #[cfg(all(hosted, not(target_family = "wasm")))]
        match self.waits {
            0..6 => (0..8 << self.waits).for_each(|_| core::hint::spin_loop()),
            6..32 => crate::os::yield_now(),
            _ => crate::os::nap(),
        }
        core::hint::spin_loop();
        self.waits = self.waits.saturating_add(1);
    }
}
