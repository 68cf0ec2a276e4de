//! Where the call stack has got to.

/// Defines `stack_pointer` from the instruction that copies it on each architecture.
macro_rules! stack_pointer_by {
    ($($($architecture:literal)|+ => $instruction:literal,)+) => {
        /// The stack pointer, in the caller's frame.
        ///
        /// AddressSanitizer moves local variables to a heap of its own, so the address of one stands
        /// in for the register only on architectures that it does not run on.
        #[inline(always)]
        pub(super) fn stack_pointer() -> usize {
            let pointer: usize;
            $(
                #[cfg(any($(target_arch = $architecture),+))]
                // SAFETY: the instruction copies one register to another, and does nothing else.
                unsafe {
                    core::arch::asm!($instruction, out(reg) pointer, options(nomem, preserves_flags));
                }
            )+
            #[cfg(not(any($($(target_arch = $architecture),+),+)))]
            {
                let local = 0u8;
                pointer = core::hint::black_box(&raw const local).addr();
            }
            pointer
        }
    };
}

stack_pointer_by! {
    "x86_64" => "mov {:r}, rsp",
    "x86" => "mov {}, esp",
    "aarch64" | "arm" => "mov {}, sp",
    "riscv32" | "riscv64" => "mv {}, sp",
    "loongarch64" => "move {}, $sp",
    "s390x" => "lgr {}, %r15",
}
