//! The calls that start a child without `fork`, and those that learn how one ended.

use core::ffi::{c_char, c_int};
use core::ptr;

use crate::environment::{Preloading, Strings};
use crate::exec::Program;
use crate::inbox::Notice;
use crate::next::{self, Opaque};
use crate::notices;

const CLONE_THREAD: c_int = 0x1_0000;
const WNOWAIT: c_int = 0x100_0000;
const CLD_EXITED: c_int = 1;
const CLD_KILLED: c_int = 2;
const CLD_DUMPED: c_int = 3;

fn announce(child: c_int, name: &[u8]) {
    let child = child as u64;
    notices::post(Notice::Spawned { child }, name);
}

fn announce_end(child: c_int, status: c_int) {
    let (child, status) = (child as u64, status as u64);
    notices::post(Notice::Reaped { child, status }, b"");
}

macro_rules! export_spawn {
    ($($name:ident searches: $searches:literal;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            child: *mut c_int,
            name: *const c_char,
            actions: Opaque,
            attributes: Opaque,
            arguments: Strings,
            variables: Strings,
        ) -> c_int {
            let mut unwanted = 0;
            let child = if child.is_null() { &raw mut unwanted } else { child };
            // SAFETY: the arguments are those of the function of the same name, and the copy outlives the call.
            unsafe {
                let program = Program::new(name, $searches);
                let copy = notices::follows_children().then(|| program.preloading(variables, true)).flatten();
                let variables = copy.as_ref().map_or(variables, Preloading::variables);
                let error = next::$name(child, name, actions, attributes, arguments, variables);
                if error == 0 {
                    announce(child.read(), program.name);
                }
                error
            }
        }
    )*};
}

export_spawn! {
    posix_spawn searches: false;
    posix_spawnp searches: true;
}

/// The last three arguments are optional, and are passed on whether or not they were given.
#[unsafe(no_mangle)]
unsafe extern "C" fn clone(
    body: Opaque,
    stack: Opaque,
    flags: c_int,
    argument: Opaque,
    parent_id: Opaque,
    tls: Opaque,
    child_id: Opaque,
) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    let child = unsafe { next::clone(body, stack, flags, argument, parent_id, tls, child_id) };
    if child > 0 && flags & CLONE_THREAD == 0 {
        announce(child, b"");
    }
    child
}

/// # Safety
///
/// As for `wait4`.
unsafe fn reap(which: c_int, status: *mut c_int, options: c_int, usage: Opaque) -> c_int {
    let mut unwanted = 0;
    let status = if status.is_null() {
        &raw mut unwanted
    } else {
        status
    };
    // SAFETY: the caller's promise. A call that gives a child has written its status.
    unsafe {
        let child = next::wait4(which, status, options, usage);
        // With all seven bits set, it has only stopped or continued.
        if child > 0 && status.read() & 0x7f != 0x7f {
            announce_end(child, status.read());
        }
        child
    }
}

macro_rules! export_wait {
    ($($name:ident($($parameter:ident: $type:ty),*) => $arguments:tt;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> c_int {
            // SAFETY: it is `wait4` with these arguments.
            unsafe { reap $arguments }
        }
    )*};
}

export_wait! {
    wait(status: *mut c_int) => (-1, status, 0, ptr::null_mut());
    waitpid(which: c_int, status: *mut c_int, options: c_int) => (which, status, options, ptr::null_mut());
    wait3(status: *mut c_int, options: c_int, usage: Opaque) => (-1, status, options, usage);
    wait4(which: c_int, status: *mut c_int, options: c_int, usage: Opaque) => (which, status, options, usage);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn waitid(kind: c_int, id: c_int, info: Opaque, options: c_int) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    let result = unsafe { next::waitid(kind, id, info, options) };
    if result == 0 && !info.is_null() && options & WNOWAIT == 0 {
        // SAFETY: these are the first fields of the `siginfo_t` that the call has filled.
        match unsafe { info.cast::<[c_int; 7]>().read() } {
            [_, _, CLD_EXITED, _, child, _, code] => announce_end(child, code << 8),
            [_, _, CLD_KILLED | CLD_DUMPED, _, child, _, signal] => announce_end(child, signal),
            _ => {}
        }
    }
    result
}
