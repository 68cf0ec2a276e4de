//! A thread that the program cannot tell is there.
//!
//! One of std's would allocate before its closure ran, and one on the C library's stacks would trade
//! them with the program's threads. Either changes the program's figures.

use core::ffi::c_void;
use core::panic::AssertUnwindSafe;
use core::{mem, ptr};
use std::boxed::Box;

use memmap2::{MmapMut, MmapOptions};
use memplan_engine::os::unnoticed;

use crate::base::system::uncounted;
use crate::base::{KIB, MIB};

const STACK_BYTES: usize = 8 * MIB;
const GUARD_BYTES: usize = 64 * KIB;

type Work<'a> = Box<dyn FnOnce() + Send + 'a>;

pub struct Thread {
    id: libc::pthread_t,
    /// Unmapped only once the thread has been joined.
    stack: mem::ManuallyDrop<MmapMut>,
}

// SAFETY: any thread may join another. On some systems the ID is a pointer.
unsafe impl Send for Thread {}

impl Thread {
    pub fn spawn(work: Work<'static>) -> Option<Self> {
        // SAFETY: the work borrows nothing.
        unsafe { Self::spawn_borrowing(work) }
    }

    /// # Safety
    ///
    /// The thread must be joined before anything that `work` borrows ends.
    unsafe fn spawn_borrowing(work: Work<'_>) -> Option<Self> {
        extern "C" fn run(work: *mut c_void) -> *mut c_void {
            // SAFETY: the box was given to this thread alone.
            let work = move || unsafe { Box::from_raw(work.cast::<Work<'_>>()) }();
            // A panic has been printed, and is no reason to end the program.
            uncounted(|| drop(std::panic::catch_unwind(AssertUnwindSafe(work))));
            ptr::null_mut()
        }

        let mut stack = MmapOptions::new()
            .len(STACK_BYTES)
            .stack()
            .map_anon()
            .ok()?;
        let (guard, work) = (stack.as_mut_ptr(), Box::into_raw(Box::new(work)));
        // SAFETY: the calls fill the zeroed values, and the stack is the thread's alone. The thread
        // inherits the mask, and so is never given one of the program's signals.
        unsafe {
            let (mut all, mut mask, mut id, mut attributes) = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_attr_init(&mut attributes);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
            let (bottom, len) = (guard.add(GUARD_BYTES).cast(), STACK_BYTES - GUARD_BYTES);
            let is_running = libc::mprotect(guard.cast(), GUARD_BYTES, libc::PROT_NONE) == 0
                && pthread_attr_setstack(&mut attributes, bottom, len) == 0
                && libc::pthread_create(&mut id, &attributes, run, work.cast()) == 0;
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            libc::pthread_attr_destroy(&mut attributes);
            if !is_running {
                drop(Box::from_raw(work));
            }
            is_running.then(|| Self {
                id,
                stack: mem::ManuallyDrop::new(stack),
            })
        }
    }

    /// Without this, the thread's stack is kept for good.
    pub fn join(mut self) {
        // SAFETY: the thread is this process's, and is joined once. The last thread to end runs the
        // exit handlers, and may be this one.
        unnoticed(|| unsafe {
            if self.id != libc::pthread_self() && libc::pthread_join(self.id, ptr::null_mut()) == 0
            {
                mem::ManuallyDrop::drop(&mut self.stack);
            }
        });
    }
}

// The `libc` crate lacks it for some systems.
unsafe extern "C" {
    fn pthread_attr_setstack(
        attributes: *mut libc::pthread_attr_t,
        bottom: *mut c_void,
        len: usize,
    ) -> i32;
}

/// On Linux, runs `work` on a second thread with a table of descriptors of its own. A program may close
/// descriptors that it did not open, or count on which one it gets next.
///
/// The caller keeps the program's table alive. If it outlives the program's threads, it is the one that
/// flushes their streams.
pub fn with_own_descriptors(work: &mut (dyn FnMut() + Send)) {
    #[cfg(target_os = "linux")]
    {
        let apart = || {
            // SAFETY: it closes only this thread's copies, and `work` uses none that it did not open.
            unsafe {
                libc::syscall(
                    libc::SYS_close_range,
                    0,
                    u32::MAX,
                    libc::CLOSE_RANGE_UNSHARE,
                )
            };
            work();
        };
        // SAFETY: it is joined at once.
        if let Some(thread) = unsafe { Thread::spawn_borrowing(Box::new(apart)) } {
            thread.join();
        }
    }
    #[cfg(not(target_os = "linux"))]
    work();
}
