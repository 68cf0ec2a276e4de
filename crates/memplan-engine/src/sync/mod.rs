//! Atomics and the lock.

mod link;
mod mutex;
pub(crate) mod steps;

#[cfg(preload)]
pub use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering};

// These are the core library's own, except on chips that cannot compare and swap.
#[cfg(not(preload))]
pub use portable_atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering};

pub use self::link::Link;
pub(crate) use self::mutex::Patience;
pub use self::mutex::{Mutex, MutexGuard};
pub use self::steps::{advance, catch_up, claim_once, raise_alone, raise_to, take_peak};

/// Runs `body`, and aborts if it panics: with or without std, no panic leaves such a function.
#[inline]
pub extern "C" fn abort_on_unwind<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// The same pointer, after a step that the optimiser must assume has read and written its block.
///
/// A global allocator takes a block back while the `Box` that held it may still be an argument of a
/// caller, which the optimiser takes to be the only way to those bytes. Without this step it could
/// move the caller's last write past the allocator's own, or decide that the block ends with its
/// payload.
#[inline(always)]
pub fn conceal(block: *mut u8) -> *mut u8 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let mut block = block;
        // SAFETY: it is only a comment.
        unsafe {
            core::arch::asm!("/* {0} */", inout(reg) block, options(nostack, preserves_flags))
        };
        block
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    // SAFETY: it reads a local variable.
    unsafe {
        (&raw const *core::hint::black_box(&block)).read_volatile()
    }
}
