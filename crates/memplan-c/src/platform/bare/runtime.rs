//! What Rust needs of a firmware: a critical section, a way to stop, and `malloc`.
//!
//! The first two are weak symbols where the core is known, so that a program can define its own.

use core::alloc::{GlobalAlloc, Layout};
use core::panic::PanicInfo;

unsafe extern "C" {
    fn memplan_enter_section() -> usize;
    fn memplan_leave_section(state: usize);
    safe fn memplan_abort() -> !;
}

/// Defines functions in assembly, each in a section of its own.
#[cfg(any(cortex_m, target_arch = "riscv32", target_arch = "riscv64"))]
macro_rules! weak_functions {
    ($($name:literal: $($instruction:literal),+;)*) => {$(
        core::arch::global_asm!(
            concat!(".pushsection .text.", $name, ", \"ax\""),
            ".balign 2",
            concat!(".weak ", $name),
            concat!(".type ", $name, ", %function"),
            concat!($name, ":"),
            $($instruction,)+
            concat!(".size ", $name, ", . - ", $name),
            ".popsection",
        );
    )*};
}

#[cfg(cortex_m)]
weak_functions! {
    "memplan_enter_section": "mrs r0, PRIMASK", "cpsid i", "bx lr";
    "memplan_leave_section": "msr PRIMASK, r0", "bx lr";
    "memplan_abort": "udf #0";
}

// Bit 3 of `mstatus` lets interrupts in, in machine mode.
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
weak_functions! {
    "memplan_enter_section": "csrrci a0, mstatus, 8", "ret";
    "memplan_leave_section": "andi a0, a0, 8", "csrs mstatus, a0", "ret";
    "memplan_abort": "unimp";
}

struct Section;

critical_section::set_impl!(Section);

// SAFETY: the header asks of the two functions what this trait does.
unsafe impl critical_section::Impl for Section {
    #[inline(always)]
    unsafe fn acquire() -> usize {
        // SAFETY: the caller leaves again.
        unsafe { memplan_enter_section() }
    }

    #[inline(always)]
    unsafe fn release(state: usize) {
        // SAFETY: the caller's promise that this is what entering gave.
        unsafe { memplan_leave_section(state) }
    }
}

/// The fault handler has had the message, if there is one.
#[panic_handler]
fn panic(_: &PanicInfo<'_>) -> ! {
    memplan_abort()
}

/// For the offset allocators' records.
struct Malloc;

#[global_allocator]
static MALLOC: Malloc = Malloc;

// SAFETY: the blocks are `malloc`'s, which suit any standard type.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.align() <= align_of::<u64>() {
            // SAFETY: any size may be asked for.
            true => unsafe { super::malloc(layout.size()) }.cast(),
            false => core::ptr::null_mut(),
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller's promise.
        unsafe { super::free(block.cast()) }
    }
}
