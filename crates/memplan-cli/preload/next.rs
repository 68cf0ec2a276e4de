//! The functions that this library stands in front of.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use crate::environment::Strings;
use crate::system;

/// A pointer that is only passed on.
pub type Opaque = *mut c_void;

/// Defines, for each function, one of the same name that calls its next definition.
macro_rules! next {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $symbol:literal $(, $version:literal)?;)*) => {
        #[allow(non_camel_case_types, reason = "they are the functions' names")]
        enum Index { $($name,)* Count }

        /// Each name, and its version if the C library has several.
        const SYMBOLS: [&[&CStr]; Index::Count as usize] = [$(&[$symbol $(, $version)?]),*];

        $(
            /// # Safety
            ///
            /// As for the C library's function.
            #[inline(always)]
            pub unsafe fn $name($($parameter: $type),*) -> $result {
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                let address = definition(Index::$name as usize);
                // SAFETY: the C library defines the symbol with this type, and the caller vouches for
                // the arguments.
                unsafe { core::mem::transmute::<*mut c_void, Function>(address)($($parameter),*) }
            }
        )*
    };
}

next! {
    fn execve(path: *const c_char, arguments: Strings, variables: Strings) -> c_int = c"execve";
    fn execvpe(name: *const c_char, arguments: Strings, variables: Strings) -> c_int = c"execvpe";
    fn fexecve(file: c_int, arguments: Strings, variables: Strings) -> c_int = c"fexecve";
    fn posix_spawn(child: *mut c_int, path: *const c_char, actions: Opaque, attributes: Opaque,
        arguments: Strings, variables: Strings) -> c_int = c"posix_spawn", c"GLIBC_2.15";
    fn posix_spawnp(child: *mut c_int, name: *const c_char, actions: Opaque, attributes: Opaque,
        arguments: Strings, variables: Strings) -> c_int = c"posix_spawnp", c"GLIBC_2.15";
    fn clone(body: Opaque, stack: Opaque, flags: c_int, argument: Opaque, parent_id: Opaque,
        tls: Opaque, child_id: Opaque) -> c_int = c"clone";
    fn system(command: *const c_char) -> c_int = c"system";
    fn popen(command: *const c_char, mode: *const c_char) -> Opaque = c"popen";
    fn pclose(stream: Opaque) -> c_int = c"pclose";
    fn wait4(which: c_int, status: *mut c_int, options: c_int, usage: Opaque) -> c_int = c"wait4";
    fn waitid(kind: c_int, id: c_int, info: Opaque, options: c_int) -> c_int = c"waitid";
    fn exit_now(status: c_int) -> ! = c"_exit";
    fn dlclose(library: Opaque) -> c_int = c"dlclose";
}

static DEFINITIONS: [AtomicPtr<c_void>; SYMBOLS.len()] =
    [const { AtomicPtr::new(ptr::null_mut()) }; SYMBOLS.len()];

/// Looks them all up at the start, since neither a signal handler nor the child of a threaded program may.
pub fn prepare() {
    (0..SYMBOLS.len()).for_each(|index| _ = definition(index));
}

fn definition(index: usize) -> *mut c_void {
    if DEFINITIONS[index].load(Relaxed).is_null() {
        let symbol = SYMBOLS[index];
        let address = system::next_definition(symbol[0], symbol.get(1).copied());
        DEFINITIONS[index].store(address, Relaxed);
    }
    DEFINITIONS[index].load(Relaxed)
}
