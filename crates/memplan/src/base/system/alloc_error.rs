//! Tells whether a thread is in std's `handle_alloc_error`, on its way to an abort.
//!
//! That function allocates to read `RUST_BACKTRACE` and to print a backtrace. Stable Rust has no
//! hook for it, so the evidence is its frame on the call stack.

pub(super) use self::unwinder::{is_on_this_stack, may_allocate};

#[cfg(all(any(target_os = "linux", target_os = "macos"), not(miri)))]
mod unwinder {
    use core::ffi::{c_int, c_void};

    use crate::base::sync::AtomicU8;
    use crate::base::sync::Ordering::Relaxed;
    use crate::base::system::environment::variable;

    /// Its first allocation is about 10 frames down, or 20 in a debug build.
    const MOST_FRAMES: usize = 48;

    type Visit = unsafe extern "C" fn(frame: *mut c_void, search: &mut Search) -> c_int;

    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, search: &mut Search) -> c_int;
        fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    }

    #[repr(C)]
    struct Search {
        frames: usize,
        is_found: bool,
    }

    /// Whether the variable is set.
    pub(crate) fn may_allocate() -> bool {
        const UNREAD: u8 = 2;
        static IS_SET: AtomicU8 = AtomicU8::new(UNREAD);
        if IS_SET.load(Relaxed) == UNREAD {
            IS_SET.store(
                variable(c"RUST_BACKTRACE", |_| ()).is_some().into(),
                Relaxed,
            );
        }
        IS_SET.load(Relaxed) == 1
    }

    pub(crate) fn is_on_this_stack() -> bool {
        /// Any result but 0 ends the walk.
        unsafe extern "C" fn visit(frame: *mut c_void, search: &mut Search) -> c_int {
            // SAFETY: the unwinder passes a frame that it is at.
            let function = unsafe { _Unwind_GetRegionStart(frame) };
            search.is_found = function == (std::alloc::handle_alloc_error as *const ()).addr();
            search.frames += 1;
            (search.is_found || search.frames == MOST_FRAMES).into()
        }

        let mut search = Search {
            frames: 0,
            is_found: false,
        };
        // SAFETY: the unwinder passes `search` on to `visit`, and keeps neither.
        unsafe { _Unwind_Backtrace(visit, &mut search) };
        search.is_found
    }
}

#[cfg(not(all(any(target_os = "linux", target_os = "macos"), not(miri))))]
mod unwinder {
    pub(crate) use self::may_allocate as is_on_this_stack;

    pub(crate) fn may_allocate() -> bool {
        false
    }
}
