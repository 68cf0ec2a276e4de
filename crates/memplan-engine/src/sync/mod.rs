//! Atomics and the lock.

#[cfg(emulates_cas)]
mod emulated;
mod guarded;
mod link;
mod mutex;
pub(crate) mod steps;

pub use core::sync::atomic::Ordering;
#[cfg(preload)]
pub use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};

// These are the core library's own, except on chips that cannot compare and swap.
#[cfg(not(any(preload, emulates_cas)))]
pub use portable_atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};

#[cfg(emulates_cas)]
pub use self::emulated::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};
pub use self::guarded::{Guarded, Held};
pub use self::link::Link;
pub(crate) use self::mutex::Patience;
pub use self::mutex::{Mutex, MutexGuard};
pub use self::steps::{advance, catch_up, claim_once, raise_alone, raise_to, take_peak};

/// Runs `body`, and aborts if it panics: with or without std, no panic leaves such a function.
#[inline]
pub extern "C" fn abort_on_unwind<R>(body: impl FnOnce() -> R) -> R {
    body()
}
