//! The environment, for code that runs inside the allocator.

use core::ffi::CStr;

/// Lends `body` the value of a variable, if it is set. std's way would allocate, and take a lock.
#[allow(dead_code, reason = "some builds read none")]
pub(crate) fn variable<R>(name: &CStr, body: impl FnOnce(&CStr) -> R) -> Option<R> {
    #[cfg(any(unix, windows))]
    {
        unsafe extern "C" {
            fn getenv(name: *const core::ffi::c_char) -> *const core::ffi::c_char;
        }
        // SAFETY: the name and any value are C strings. Code that changes the environment must keep
        // others out.
        unsafe {
            let value = getenv(name.as_ptr());
            (!value.is_null()).then(|| body(CStr::from_ptr(value)))
        }
    }
    #[cfg(not(any(unix, windows)))]
    {
        let _ = (name, body);
        None
    }
}
