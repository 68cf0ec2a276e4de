//! Any other system, through std if there is one.

/// Runs `body`. Only on Linux does memplan replace `malloc`, whose callers must not notice it.
pub fn unnoticed<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[cfg(all(hosted, not(target_family = "wasm")))]
pub(crate) use std::thread::yield_now;

#[cfg(all(hosted, not(target_family = "wasm")))]
pub(crate) fn nap() {
    #[cfg(all(windows, not(miri)))]
    super::exiting::end_if_waiting_in_vain();
    std::thread::sleep(core::time::Duration::from_micros(50));
}

/// Arranges for [`threads::exit`](crate::threads::exit) to be called when this thread ends, and
/// returns whether that worked.
#[cfg(hosted)]
pub(crate) fn watch_for_exit() -> bool {
    struct OnExit;

    impl Drop for OnExit {
        fn drop(&mut self) {
            // No thread will want the slot, and giving it up takes a lock.
            #[cfg(all(windows, not(miri)))]
            if super::exiting::are_other_threads_killed() {
                return;
            }
            crate::threads::exit();
        }
    }

    std::thread_local! {
        static ON_EXIT: OnExit = const { OnExit };
    }
    // An older std may be in the middle of registering another destructor, and would abort.
    cfg!(reentrant_thread_locals) && ON_EXIT.try_with(|_| ()).is_ok()
}

/// A pair of fences: see `caches::gate`. Where the system cannot fence other threads, each thread
/// fences itself.
pub(crate) mod fences {
    use core::sync::atomic::{Ordering::SeqCst, compiler_fence, fence};

    pub(crate) fn prepare() -> bool {
        true
    }

    #[inline(always)]
    pub(crate) fn light() {
        match cfg!(windows) {
            true => compiler_fence(SeqCst),
            false => fence(SeqCst),
        }
    }

    pub(crate) fn heavy() {
        #[cfg(windows)]
        {
            #[link(name = "kernel32")]
            unsafe extern "system" {
                safe fn FlushProcessWriteBuffers();
            }
            FlushProcessWriteBuffers();
        }
        fence(SeqCst);
    }
}
