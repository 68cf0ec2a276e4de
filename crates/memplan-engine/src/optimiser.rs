//! Steps that change no value, but keep the optimiser or the processor from a wrong or slow choice.

/// Whether this is built for size and with no operating system. Short cuts that change no outcome are
/// then left out.
pub const FOR_FLASH: bool = cfg!(for_flash);

/// Whether this is a library for a firmware in C. The optimiser then sees every call that a program could
/// make, and only the linker knows which it does.
pub const FOR_C_FIRMWARE: bool = cfg!(all(feature = "c-firmware", not(hosted)));

/// The same pointer, after a step that the optimiser must assume has read and written its block.
///
/// A global allocator takes a block back while the `Box` that held it may still be an argument of a
/// caller, which the optimiser takes to be the only way to those bytes. Without this step it could
/// move the caller's last write past the allocator's own, or decide that the block ends with its
/// payload.
#[inline(always)]
pub fn conceal(block: *mut u8) -> *mut u8 {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    {
        let mut block = block;
        // SAFETY: it is only a comment.
        unsafe {
            core::arch::asm!("/* {0} */", inout(reg) block, options(nostack, preserves_flags))
        };
        block
    }
    #[cfg(any(not(any(target_arch = "x86_64", target_arch = "aarch64")), miri))]
    // SAFETY: it reads a local variable.
    unsafe {
        (&raw const *core::hint::black_box(&block)).read_volatile()
    }
}

/// The same number, which has just been loaded, kept apart from the arithmetic that uses it.
///
/// It is for a counter that the last call has just stored. AMD's processors pass such a store
/// straight to a plain load, but not to one that is part of an `add` or an `or`, and a series of
/// calls then takes up to three times as long.
#[inline(always)]
pub fn apart(loaded: usize) -> usize {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    {
        let mut loaded = loaded;
        // SAFETY: it is only a comment.
        unsafe {
            core::arch::asm!("/* {0} */", inout(reg) loaded, options(pure, nomem, nostack, preserves_flags));
        }
        loaded
    }
    #[cfg(not(all(target_arch = "x86_64", not(miri))))]
    loaded
}

/// Starts to fetch the cache line at `address`, which may be any.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the processor has the instruction, which accesses nothing.
    unsafe {
        core::arch::x86_64::_mm_prefetch(address.cast(), core::arch::x86_64::_MM_HINT_T0);
    }
    let _ = address;
}
