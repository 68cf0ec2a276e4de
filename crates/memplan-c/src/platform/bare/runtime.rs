//! What Rust needs of a firmware: a critical section, a way to stop, and `malloc`.
//!
//! The first two are weak symbols where the core is known, so that a program can define its own.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::c_void;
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

// SAFETY: each block is aligned inside one of `malloc`'s, whose address is in the word before it.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let align = layout.align().max(size_of::<usize>());
        // SAFETY: a layout's size and alignment have a sum. `malloc` aligns to a word, so at least a
        // word is skipped, and at most `align`.
        unsafe {
            let start = super::malloc(layout.size() + align);
            if start.is_null() {
                return start.cast();
            }
            let block = start.byte_add(align - start.addr() % align);
            block.cast::<*mut c_void>().sub(1).write(start);
            block.cast()
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller's promise that `alloc` made it.
        unsafe { super::free(block.cast::<*mut c_void>().sub(1).read()) }
    }
}
