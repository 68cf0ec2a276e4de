//! Linux, through the C library. The declarations are here because the preloaded library can use
//! no other crate.

use core::ffi::{c_int, c_uint, c_void};
use core::ptr;

use crate::sync::AtomicUsize;
use crate::sync::Ordering::{AcqRel, Acquire};

unsafe extern "C" {
    safe fn __errno_location() -> *mut c_int;
    safe fn sched_yield() -> c_int;
    safe fn usleep(microseconds: c_uint) -> c_int;
    safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    safe fn pthread_key_create(key: &mut c_uint, on_exit: extern "C" fn(*mut c_void)) -> c_int;
    fn pthread_key_delete(key: c_uint) -> c_int;
    fn pthread_setspecific(key: c_uint, value: *const c_void) -> c_int;
}

/// Runs `body` so that the C code which called `malloc` cannot tell: `errno` is as it was, and a
/// pending `pthread_cancel` stays pending.
pub fn unnoticed<R>(body: impl FnOnce() -> R) -> R {
    const CANCEL_DISABLE: c_int = 1;

    struct Restore {
        errno: c_int,
        cancel_state: c_int,
    }

    impl Drop for Restore {
        fn drop(&mut self) {
            pthread_setcancelstate(self.cancel_state, &mut 0);
            set_errno(self.errno);
        }
    }

    let mut restore = Restore {
        // SAFETY: each thread has an `errno` that lives as long as it does.
        errno: unsafe { __errno_location().read() },
        cancel_state: 0,
    };
    pthread_setcancelstate(CANCEL_DISABLE, &mut restore.cancel_state);
    body()
}

/// Sets this thread's `errno`.
pub fn set_errno(code: c_int) {
    // SAFETY: each thread has an `errno` that lives as long as it does.
    unsafe { __errno_location().write(code) };
}

pub(crate) fn yield_now() {
    sched_yield();
}

pub(crate) fn nap() {
    unnoticed(|| usleep(50));
}

/// Whether the program has never started a thread.
#[cfg(preload)]
#[inline(always)]
pub fn is_single_threaded() -> bool {
    use crate::sync::{AtomicU8, Ordering::Relaxed};
    unsafe extern "C" {
        safe static __libc_single_threaded: AtomicU8;
    }
    __libc_single_threaded.load(Relaxed) != 0
}

const NO_KEY: usize = usize::MAX;
/// Its destructor tells of a thread's exit. That of a `thread_local!` would call `malloc`.
static EXIT_KEY: AtomicUsize = AtomicUsize::new(NO_KEY);

/// Arranges for [`threads::exit`](crate::threads::exit) to be called when this thread ends, and
/// returns whether that worked.
pub(crate) fn watch_for_exit() -> bool {
    extern "C" fn on_exit(_: *mut c_void) {
        crate::threads::exit();
    }

    unnoticed(|| {
        let mut new = 0;
        if EXIT_KEY.load(Acquire) == NO_KEY
            && pthread_key_create(&mut new, on_exit) == 0
            && (EXIT_KEY.compare_exchange(NO_KEY, new as usize, AcqRel, Acquire)).is_err()
        {
            // SAFETY: no other thread has seen this key.
            unsafe { pthread_key_delete(new) };
        }
        let key = EXIT_KEY.load(Acquire);
        // SAFETY: the key has been made, and its value is never followed.
        key != NO_KEY && unsafe { pthread_setspecific(key as c_uint, ptr::dangling()) } == 0
    })
}

/// A library that is unloaded must not leave its destructor behind for threads to call.
#[used]
#[unsafe(link_section = ".fini_array")]
static ON_UNLOAD: extern "C" fn() = {
    extern "C" fn delete_key() {
        match EXIT_KEY.swap(NO_KEY, AcqRel) {
            NO_KEY => {}
            // SAFETY: the key has been made, and the swap gave it to this call alone.
            key => _ = unsafe { pthread_key_delete(key as c_uint) },
        }
    }
    delete_key
};

/// A pair of fences, of which one is free: see `caches::gate`.
pub(crate) mod fences {
    use core::ffi::c_long;
    use core::sync::atomic::{Ordering::SeqCst, compiler_fence, fence};

    const MEMBARRIER: Option<c_long> =
        if cfg!(all(target_arch = "x86_64", target_pointer_width = "64")) {
            Some(324)
        } else if cfg!(any(target_arch = "aarch64", target_arch = "riscv64")) {
            Some(283)
        } else if cfg!(target_arch = "x86") {
            Some(375)
        } else if cfg!(target_arch = "arm") {
            Some(389)
        } else if cfg!(any(target_arch = "powerpc", target_arch = "powerpc64")) {
            Some(365)
        } else {
            None
        };
    const PRIVATE_EXPEDITED: c_long = 8;
    const REGISTER_PRIVATE_EXPEDITED: c_long = 16;

    fn membarrier(command: c_long) -> bool {
        unsafe extern "C" {
            fn syscall(number: c_long, ...) -> c_long;
        }
        // SAFETY: this system call touches no memory.
        let call = |number| unsafe { syscall(number, command, 0 as c_long, 0 as c_long) };
        MEMBARRIER.is_some_and(|number| super::unnoticed(|| call(number)) == 0)
    }

    /// Whether [`heavy`] can be expected to work.
    pub(crate) fn prepare() -> bool {
        membarrier(REGISTER_PRIVATE_EXPEDITED)
    }

    #[inline(always)]
    pub(crate) fn light() {
        compiler_fence(SeqCst);
    }

    /// Makes every thread of the process run a full fence.
    ///
    /// A sandbox that began after [`prepare`] may forbid that. It then waits 20 ms, by when every core
    /// has had a timer interrupt or is idle, and either has the same effect.
    pub(crate) fn heavy() {
        if !(membarrier(PRIVATE_EXPEDITED) || (prepare() && membarrier(PRIVATE_EXPEDITED))) {
            fence(SeqCst);
            (0..400).for_each(|_| super::nap());
            fence(SeqCst);
        }
    }
}
