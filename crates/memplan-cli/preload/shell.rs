//! `system` and `popen`. They take no environment, and other threads may be reading the process's own.
//! So to follow their shell, it is told to start itself again with this library.

use core::ffi::{CStr, c_char, c_int};
use core::ptr::NonNull;

use crate::inbox::Notice;
use crate::next::{self, Opaque};
use crate::{notices, system};

/// The most that the kernel takes in one argument, with its terminator.
const LONGEST_ARGUMENT: usize = 128 << 10;

/// A command that runs another in a shell that has this library. It is not on the heap, which may be full.
struct Wrapped(NonNull<u8>);

impl Wrapped {
    fn new(command: &[u8]) -> Option<Self> {
        let library = notices::shared_file()?.to_bytes();
        let after = b"${LD_PRELOAD+:}\"${LD_PRELOAD-}\" exec /bin/sh -c '";
        let quoted = command.iter().map(|byte| match byte {
            b'\'' => &b"'\\''"[..],
            _ => core::slice::from_ref(byte),
        });
        let parts = [b"LD_PRELOAD=", library, after].into_iter().chain(quoted);
        let bytes = parts.chain([&b"' sh\0"[..]]).flatten();
        let wrapped = Self(system::map(LONGEST_ARGUMENT)?);
        for (index, &byte) in bytes.enumerate() {
            // SAFETY: the index is within the mapping.
            (index < LONGEST_ARGUMENT).then(|| unsafe { wrapped.0.add(index).write(byte) })?;
        }
        Some(wrapped)
    }

    fn command(&self) -> *const c_char {
        self.0.cast().as_ptr()
    }
}

impl Drop for Wrapped {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { system::unmap(self.0, LONGEST_ARGUMENT) };
    }
}

/// Tells the command of a shell, and gives what to run in place of `command` if it is to be followed.
///
/// # Safety
///
/// `command` must be a C string.
unsafe fn announce(command: *const c_char) -> Option<Wrapped> {
    // SAFETY: the caller's promise.
    let command = unsafe { CStr::from_ptr(command) }.to_bytes();
    let [is_wanted, _] = notices::post(Notice::ShellStarting, command)?;
    // The shell takes this for an option, and would then run the next argument of the wrapped one.
    let is_option = matches!(command, [b'-' | b'+', ..]);
    (is_wanted != 0 && !is_option).then(|| Wrapped::new(command))?
}

fn announce_end(status: c_int) -> c_int {
    if let Ok(status) = status.try_into() {
        notices::post(Notice::ShellEnded { status }, b"");
    }
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn system(command: *const c_char) -> c_int {
    // SAFETY: the argument is that of the function of the same name, and `wrapped` outlives the call.
    unsafe {
        if command.is_null() {
            return next::system(command);
        }
        let wrapped = announce(command);
        announce_end(next::system(
            wrapped.as_ref().map_or(command, Wrapped::command),
        ))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> Opaque {
    // SAFETY: the arguments are those of the function of the same name, and `wrapped` outlives the call.
    unsafe {
        match announce(command) {
            Some(wrapped) => next::popen(wrapped.command(), mode),
            None => next::popen(command, mode),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pclose(stream: Opaque) -> c_int {
    // SAFETY: the argument is that of the function of the same name.
    announce_end(unsafe { next::pclose(stream) })
}
