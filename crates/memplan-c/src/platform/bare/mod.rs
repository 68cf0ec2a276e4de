//! A firmware's stand-ins for an operating system. `hosted` describes the interface.

pub(crate) mod kinds;
mod notes;
mod runtime;

use core::ffi::c_void;

pub(crate) use self::kinds::by_kind;
pub(crate) use self::notes::{MESSAGE_BYTES, last_message, last_status, record_failure, site_of};
use crate::status::Outcome;

// The C library's. Each is linked only if the program makes a call that needs it.
unsafe extern "C" {
    pub(crate) fn malloc(size: usize) -> *mut c_void;
    pub(crate) fn free(block: *mut c_void);
    pub(crate) fn fwrite(
        items: *const c_void,
        size: usize,
        count: usize,
        stream: *mut c_void,
    ) -> usize;
}

/// Defines `$table` as the addresses of some symbols. One that nothing defines is null, and keeps
/// nothing from being dropped. Stable Rust has no other way to say so.
macro_rules! weak_addresses {
    ($table:expr $(, $symbol:expr)*) => {
        core::arch::global_asm!(
            concat!(".pushsection .rodata.", $table, ", \"a\""),
            ".balign {word}",
            concat!(".globl ", $table),
            concat!($table, ":"),
            $(concat!(".weak ", $symbol), concat!(".dc.a ", $symbol),)*
            ".popsection",
            word = const align_of::<usize>(),
        );
    };
}

use weak_addresses;

pub(crate) struct Shared<T>(T);

// SAFETY: the value is reached only in a critical section, and none here belongs to a thread.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(value)
    }

    pub(crate) fn with<R>(&self, section: impl FnOnce(&T) -> R) -> R {
        critical_section::with(|_| section(&self.0))
    }
}

/// Every task and interrupt shares the one value.
macro_rules! per_thread {
    ($(static $name:ident: $type:ty = $value:expr;)*) => {
        $(static $name: crate::platform::Shared<$type> = crate::platform::Shared::new($value);)*
    };
}

pub(crate) use per_thread;

/// There is no RAM to spare for a copy. `name` is all of a C string.
pub(crate) fn keep_name(name: &str) -> Outcome<&'static str> {
    // SAFETY: by the crate's contract it lasts for the rest of the program.
    Ok(unsafe { &*core::ptr::from_ref(name) })
}

pub(crate) fn keep_file(file: &[u8]) -> Option<&'static str> {
    keep_name(str::from_utf8(file).ok()?).ok()
}

pub(crate) fn process_id() -> u32 {
    1
}

/// newlib's `errno` would link its whole state into a program that has no other use for it.
pub(crate) fn set_out_of_memory() {}
