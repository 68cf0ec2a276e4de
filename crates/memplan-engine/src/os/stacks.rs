//! What a walk of the stack needs to know. Only on x86-64 Linux is any word known to be readable.

pub(crate) use self::system::{is_readable, thread, top};

#[cfg(all(
    target_os = "linux",
    target_arch = "x86_64",
    target_pointer_width = "64"
))]
mod system {
    use core::arch::asm;
    use core::ffi::{c_int, c_long, c_ulong};

    unsafe extern "C" {
        safe fn getauxval(key: c_ulong) -> c_ulong;
        safe fn getpid() -> c_int;
        fn syscall(number: c_long, ...) -> c_long;
    }

    /// The address of this thread's control block.
    #[inline(always)]
    pub(crate) fn thread() -> usize {
        let block;
        // SAFETY: the block starts with its own address.
        unsafe {
            asm!("mov {}, qword ptr fs:[0]", out(reg) block, options(nostack, preserves_flags, pure, readonly));
        }
        block
    }

    /// An address in this thread's stack, above all of its frames. The kernel puts some random bytes at
    /// the top of the first thread's, and the C library puts the control block at the top of any other's.
    pub(crate) fn top() -> usize {
        const AT_RANDOM: c_ulong = 25;
        const GETTID: c_long = 186;
        // SAFETY: the call takes no arguments and touches no memory.
        match unsafe { syscall(GETTID) } == getpid().into() {
            true => getauxval(AT_RANDOM) as usize & !7,
            false => thread(),
        }
    }

    /// Whether the word at `address` can be read.
    pub(crate) fn is_readable(address: usize) -> bool {
        const RT_SIGPROCMASK: isize = 14;
        const EINVAL: isize = 22;
        let result: isize;
        // SAFETY: the kernel reads a mask from the address, and only then finds that the operation
        // is not a valid one. So the call changes nothing.
        unsafe {
            asm!(
                "syscall",
                inlateout("rax") RT_SIGPROCMASK => result,
                in("rdi") -1_isize, in("rsi") address, in("rdx") 0_usize, in("r10") 8_usize,
                lateout("rcx") _, lateout("r11") _,
                options(nostack, readonly),
            );
        }
        address != 0 && result == -EINVAL
    }
}

#[cfg(not(all(
    target_os = "linux",
    target_arch = "x86_64",
    target_pointer_width = "64"
)))]
mod system {
    pub(crate) use self::thread as top;

    pub(crate) fn thread() -> usize {
        0
    }

    pub(crate) fn is_readable(_address: usize) -> bool {
        false
    }
}
