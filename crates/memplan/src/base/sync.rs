//! The engine's atomics, and the locks that a shared heap can use.

use core::cell::Cell;
use core::marker::PhantomData;

pub(crate) use memplan_engine::sync::*;

/// Guards a [`SharedHeap`](crate::SharedHeap).
///
/// Every `RawMutex` of lock_api 0.4 is one, such as that of parking_lot 0.12. One of lock_api 0.5,
/// such as that of parking_lot 0.13, goes in a `RawMutex05`, with the feature `lock_api-05`.
///
/// The lock of a global heap must not allocate, which parking_lot's does when threads contend. A
/// `RawMutex` that panics aborts the program.
///
/// # Safety
///
/// If the type is `Sync`, no two threads or interrupt handlers may be inside `with` at once, and
/// each must see what the one before it wrote. `with` must not unwind. It is never entered again
/// from inside, and `section` never unwinds.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{DefaultLock, Lock, SharedHeap};
///
/// fn is_roomy<L: Lock>(heap: &SharedHeap<'_, L>) -> bool {
///     heap.largest_free() >= 1024
/// }
///
/// assert!(is_roomy(&SharedHeap::<DefaultLock>::with_lock("jobs", &mut buffer)));
/// ```
#[diagnostic::on_unimplemented(
    note = "a `RawMutex` of lock_api 0.4 is a lock as it is; for one of lock_api 0.5 or parking_lot 0.13, turn on memplan's feature `lock_api-05` and write `RawMutex05<{Self}>`"
)]
pub unsafe trait Lock {
    /// A lock that nobody holds.
    const UNLOCKED: Self;

    #[doc(hidden)]
    const IS_SHARED: bool = true;

    /// Whether the engine may use a lock of its own in this one's place.
    #[doc(hidden)]
    const IS_DEFAULT: bool = false;

    /// Runs `section` while holding the lock.
    fn with<R>(&self, section: impl FnOnce() -> R) -> R;
}

// SAFETY: a `RawMutex` is exclusive, and orders memory as a lock does. It is free to panic, as one
// that detects deadlocks does, so that is turned into an abort.
unsafe impl<M: lock_api::RawMutex> Lock for M {
    const UNLOCKED: Self = M::INIT;

    #[inline]
    fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        abort_on_unwind(|| self.lock());
        let result = section();
        // SAFETY: this context has just locked it.
        abort_on_unwind(|| unsafe { self.unlock() });
        result
    }
}

/// Makes a [`Lock`] of a `RawMutex` of lock_api 0.5, which needs Rust 1.95.
///
/// A type could implement the traits of both versions, so only one of them can do without a wrapper.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{RawMutex05, SharedHeap};
///
/// let jobs = SharedHeap::<RawMutex05<parking_lot::RawMutex>>::with_lock("jobs", &mut buffer);
/// assert_eq!(*jobs.boxed(7), 7);
/// ```
#[cfg(feature = "lock_api-05")]
#[derive(Debug)]
pub struct RawMutex05<M>(M);

#[cfg(feature = "lock_api-05")]
// SAFETY: as for a `RawMutex` of lock_api 0.4.
unsafe impl<M: lock_api_05::RawMutex> Lock for RawMutex05<M> {
    const UNLOCKED: Self = Self(M::INIT);

    #[inline]
    fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        let guard = abort_on_unwind(|| self.0.lock());
        let result = section();
        // SAFETY: this context has just locked it, and got this guard.
        abort_on_unwind(|| unsafe { self.0.unlock(guard) });
        result
    }
}

/// A lock that allocates nothing and works before `main`.
///
/// Under std it spins briefly, then yields, then sleeps, so that a holder of lower priority gets
/// to run. Without std it is a critical section if the feature `critical-section` is on, and
/// otherwise spins, which an interrupt handler must not do.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{DefaultLock, SharedHeap};
///
/// let jobs: SharedHeap<DefaultLock> = SharedHeap::new("jobs", &mut buffer);
/// std::thread::scope(|threads| {
///     threads.spawn(|| drop(jobs.boxed(1)));
///     threads.spawn(|| drop(jobs.boxed(2)));
/// });
/// assert_eq!(jobs.used(), 0);
/// ```
#[derive(Debug)]
pub struct DefaultLock(Mutex);

// SAFETY: it is a critical section or the engine's lock.
unsafe impl Lock for DefaultLock {
    const UNLOCKED: Self = Self(Mutex::new());
    const IS_DEFAULT: bool = true;

    #[inline(always)]
    fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        #[cfg(feature = "critical-section")]
        if !cfg!(feature = "std") {
            return CriticalSectionLock.with(section);
        }
        self.0.with(section)
    }
}

/// Holds a critical section, as the `critical-section` crate defines it for the chip.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{CriticalSectionLock, SharedHeap};
///
/// // Interrupt handlers may use this heap too.
/// let events = SharedHeap::<CriticalSectionLock>::with_lock("events", &mut buffer);
/// assert_eq!(*events.boxed('A'), 'A');
/// ```
#[cfg(feature = "critical-section")]
#[derive(Debug)]
pub struct CriticalSectionLock;

#[cfg(feature = "critical-section")]
// SAFETY: a critical section is exclusive across threads, cores and interrupts, and orders memory.
// A panic in the chip's implementation aborts.
unsafe impl Lock for CriticalSectionLock {
    const UNLOCKED: Self = Self;

    #[inline(always)]
    fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        struct Leave(critical_section::RestoreState);

        impl Drop for Leave {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: this is the state that entering gave, and guards are dropped innermost first.
                abort_on_unwind(|| unsafe { critical_section::release(self.0) });
            }
        }

        // `critical_section::with` is not always inlined. The optimiser then cannot see that
        // `section` finds no damage, and links all that reports some.
        // SAFETY: the guard leaves the section again.
        let _leave = Leave(abort_on_unwind(|| unsafe { critical_section::acquire() }));
        section()
    }
}

/// The lock of a heap that stays on one thread at a time.
pub struct Unshared(PhantomData<Cell<()>>);

// SAFETY: it is not `Sync`.
unsafe impl Lock for Unshared {
    const UNLOCKED: Self = Self(PhantomData);
    const IS_SHARED: bool = false;

    #[inline(always)]
    fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        section()
    }
}
