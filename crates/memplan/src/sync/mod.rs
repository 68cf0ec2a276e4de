//! Atomics and locks.

mod lock;
mod steps;

// These are the core library's own, except on chips that cannot compare and swap.
pub(crate) use portable_atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

#[cfg(feature = "critical-section")]
pub use self::lock::CriticalSectionLock;
pub(crate) use self::lock::Unshared;
pub use self::lock::{DefaultLock, Lock};
pub(crate) use self::steps::{advance, claim_once, raise_alone, raise_to, take_peak};
