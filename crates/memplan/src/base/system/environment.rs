//! The environment, for code that runs inside the allocator.

use core::ffi::CStr;

/// Lends `body` the value of a variable, if it is set. std's way would allocate, and take a lock.
#[cfg(any(unix, target_os = "wasi"))]
pub(crate) fn variable<R>(name: &CStr, body: impl FnOnce(&CStr) -> R) -> Option<R> {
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

/// There `getenv` has only a copy, which std does not change. A value that is longer than any of
/// memplan's reads as `...`.
#[cfg(windows)]
pub(crate) fn variable<R>(name: &CStr, body: impl FnOnce(&CStr) -> R) -> Option<R> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetEnvironmentVariableA(
            name: *const core::ffi::c_char,
            value: *mut u8,
            room: u32,
        ) -> u32;
    }
    let mut value = [0; 64];
    // SAFETY: the name is a C string, and the call writes within the room that it is given.
    let len =
        unsafe { GetEnvironmentVariableA(name.as_ptr(), value.as_mut_ptr(), value.len() as u32) };
    let whole = value.get(..=len as usize);
    let whole = whole.and_then(|it| CStr::from_bytes_with_nul(it).ok());
    (len > 0).then(|| body(whole.unwrap_or(c"...")))
}

#[cfg(not(any(unix, windows, target_os = "wasi")))]
pub(crate) fn variable<R>(_name: &CStr, _body: impl FnOnce(&CStr) -> R) -> Option<R> {
    None
}
