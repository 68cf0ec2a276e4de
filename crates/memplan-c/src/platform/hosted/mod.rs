//! What the C API takes from an operating system. `bare` has the same interface for a firmware.

mod keep;

use core::cell::{Cell, RefCell};
use core::ffi::c_char;
pub(crate) use std::process::id as process_id;
pub(crate) use std::thread_local as per_thread;

pub(crate) use libc::fwrite;
#[cfg(binds_malloc)]
pub(crate) use libc::{free, malloc};
use memplan::foreign::ForeignLine;
use memplan::{CHECKED, Site};
use memplan_engine::fork::TABLES;
use memplan_engine::owners::Table;
use memplan_engine::sync::Guarded;

pub(crate) use self::keep::{keep_file, keep_name};
use crate::cause::Cause;
use crate::origin::Origin;
use crate::status::Status;
use crate::text::Buffer;

/// The room for a message. A fault's has twice as much, a path half, and a name a quarter.
pub(crate) const MESSAGE_BYTES: usize = 1024;

/// A release build keeps only the lines that have failed. Lines past these go unnamed.
const MOST_LINES: usize = if CHECKED { 1 << 14 } else { 1 << 9 };

thread_local! {
    // Neither has a destructor, so they allocate nothing and last as long as the thread.
    static STATUS: Cell<Status> = const { Cell::new(Status::Ok) };
    static MESSAGE: RefCell<Buffer<MESSAGE_BYTES>> = const { RefCell::new(Buffer::new()) };
}

/// A value that one thread at a time may reach.
pub(crate) struct Shared<T>(Guarded<T>);

impl<T> Shared<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Guarded::new(&TABLES, value))
    }

    /// `section` must not reach another, or keep a name.
    pub(crate) fn with<R>(&self, section: impl FnOnce(&T) -> R) -> R {
        section(&self.0.lock())
    }
}

/// Makes a call that takes any kind of region, on one of this kind.
macro_rules! by_kind {
    ($kind:expr, $call:expr) => {
        $call
    };
}

pub(crate) use by_kind;

pub(crate) fn site_of(origin: Origin) -> Option<Site> {
    static LINES: Table<ForeignLine, MOST_LINES> = Table::new();
    origin.site_among(&LINES)
}

pub(crate) fn record_failure(status: Status, cause: &Cause<'_>) {
    // The cause may quote the last message, so it is written elsewhere first.
    let message = Buffer::of(cause);
    STATUS.set(status);
    MESSAGE.set(message);
}

pub(crate) fn last_status() -> Status {
    STATUS.get()
}

pub(crate) fn last_message() -> *const c_char {
    MESSAGE.with_borrow(Buffer::as_ptr)
}

pub(crate) fn set_out_of_memory() {
    errno::set_errno(errno::Errno(libc::ENOMEM));
}
