//! What the engine needs of the operating system.
//!
//! No call here allocates, changes `errno` or is a cancellation point, since each is made from
//! inside `malloc`.

#[cfg(all(hosted, windows, not(miri)))]
pub(crate) mod exiting;
#[cfg(hosted)]
pub(crate) mod stacks;
#[cfg_attr(all(hosted, target_os = "linux"), path = "linux.rs")]
#[cfg_attr(not(all(hosted, target_os = "linux")), path = "portable.rs")]
mod system;

pub use self::system::*;

/// Has `handler` called when the program exits, where there is a C library. Unlike the rest here, it
/// may call `malloc`.
pub fn at_exit(handler: extern "C" fn()) {
    #[cfg(all(hosted, any(unix, windows), not(miri)))]
    {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> core::ffi::c_int;
        }
        unnoticed(|| atexit(handler));
    }
    let _ = handler;
}
