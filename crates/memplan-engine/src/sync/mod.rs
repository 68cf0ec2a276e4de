//! Atomics and the lock.

mod guarded;
mod link;
mod mutex;
pub(crate) mod steps;

#[cfg(preload)]
pub use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering};

// These are the core library's own, except on chips that cannot compare and swap.
#[cfg(not(preload))]
pub use portable_atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering};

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
