//! How a call says that it failed.

use core::cell::{Cell, RefCell};
use core::ffi::{c_char, c_void};
use core::fmt;
use core::ptr::{self, NonNull};

use memplan::{Full, Site};

use crate::fault;
use crate::origin::Origin;
use crate::text::Buffer;

/// The outcome of a call. Later versions may add kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    /// The call did what was asked.
    Ok = 0,
    /// A region could not meet a request. It is unchanged.
    Full = 1,
    /// An argument is null, or has a value that it cannot have.
    BadArgument = 2,
    /// The call is not for this kind of region.
    WrongKind = 3,
    /// A plan cannot be laid out, or its buffer is too small.
    BadPlan = 4,
    /// The map has no region of that name.
    NotFound = 5,
    /// A bookmark or handle is out of date, or is of another region.
    Stale = 6,
    /// The block to pop is not on top.
    OutOfOrder = 7,
    /// Something still depends on what the call would end or replace.
    InUse = 8,
    /// A region has been damaged.
    Corrupt = 9,
    /// A file or a write callback failed.
    WriteFailed = 10,
    /// This build, platform or program cannot do it.
    Unsupported = 11,
}

/// An error has been recorded as the thread's last.
pub(crate) type Outcome<T = ()> = Result<T, Status>;

thread_local! {
    // Neither has a destructor, so they allocate nothing and last as long as the thread.
    static STATUS: Cell<Status> = const { Cell::new(Status::Ok) };
    static MESSAGE: RefCell<Buffer<1024>> = const { RefCell::new(Buffer::new()) };
}

impl Status {
    /// Records it as this thread's last failure.
    #[cold]
    #[inline(never)]
    pub(crate) fn because(self, cause: impl fmt::Display) -> Self {
        // The cause may quote the last message, so it is written elsewhere first.
        let message = Buffer::of(cause);
        STATUS.set(self);
        MESSAGE.set(message);
        self
    }
}

/// `refuse` counts a request from this site as failed, and tells the fault handler.
#[cold]
pub(crate) fn full(origin: Origin, refuse: impl FnOnce(Option<Site>) -> Full) -> Status {
    let site = origin.site();
    let full = fault::during_call_at(site, || refuse(site));
    errno::set_errno(errno::Errno(libc::ENOMEM));
    Status::Full.because(full)
}

/// The argument called `name`, which must not be null.
#[inline(always)]
pub(crate) fn required<T>(argument: Option<T>, name: &'static str) -> Outcome<T> {
    #[cold]
    #[inline(never)]
    fn missing(name: &str) -> Status {
        Status::BadArgument.because(format_args!("the argument `{name}` is null"))
    }

    argument.ok_or_else(|| missing(name))
}

#[inline(always)]
pub(crate) fn status_of(call: impl FnOnce() -> Outcome) -> Status {
    call().err().unwrap_or(Status::Ok)
}

#[inline(always)]
pub(crate) fn or_null(call: impl FnOnce() -> Outcome<NonNull<u8>>) -> *mut c_void {
    call().map_or(ptr::null_mut(), |block| block.as_ptr().cast())
}

/// Why this thread's last failed call failed. A call that succeeds leaves it alone.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_last_status() -> Status {
    STATUS.get()
}

/// The same in words, never null. The thread's next failure writes over it.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_last_error() -> *const c_char {
    MESSAGE.with_borrow(Buffer::as_ptr)
}
