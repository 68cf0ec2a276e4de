//! Any other system, through std.

/// Runs `body`. Only on Linux does memplan replace `malloc`, whose callers must not notice it.
pub fn unnoticed<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[cfg(not(target_family = "wasm"))]
pub(crate) use std::thread::yield_now;

#[cfg(not(target_family = "wasm"))]
pub(crate) fn nap() {
    std::thread::sleep(core::time::Duration::from_micros(50));
}

/// Arranges for [`threads::exit`](crate::threads::exit) to be called when this thread ends, and
/// returns whether that worked.
pub(crate) fn watch_for_exit() -> bool {
    struct OnExit;

    impl Drop for OnExit {
        fn drop(&mut self) {
            crate::threads::exit();
        }
    }

    std::thread_local! {
        static ON_EXIT: OnExit = const { OnExit };
    }
    ON_EXIT.try_with(|_| ()).is_ok()
}
