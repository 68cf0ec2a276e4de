//! How a call says that it failed.

use core::alloc::Layout;
use core::cell::{RefCell, RefMut};
use core::ffi::{c_char, c_void};
use core::fmt;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use memplan::{Full, Site};

use crate::cause::Cause;
use crate::fault;
use crate::origin::Origin;
use crate::platform;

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
    /// A plan, a geometry or a list of groups cannot be laid out, or a buffer is too small.
    BadPlan = 4,
    /// The map, the pack or the device has no such thing.
    NotFound = 5,
    /// A bookmark, a handle, a span or a pack's header is out of date, or is of something else.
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
    /// The bytes are no pack, or a damaged one, or one that is too new.
    BadPack = 12,
    /// A store's callback failed, or it does not hold what was written.
    StoreFailed = 13,
    /// A device is away, or has not been checked since its store failed.
    Absent = 14,
}

/// An error has been recorded as the thread's last.
pub(crate) type Outcome<T = ()> = Result<T, Status>;

impl Status {
    /// Records it as this thread's last failure.
    #[cold]
    #[inline(never)]
    pub(crate) fn because(self, cause: impl fmt::Display) -> Self {
        self.because_of(Cause::Other(&cause))
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn because_of(self, cause: Cause<'_>) -> Self {
        platform::record_failure(self, &cause);
        self
    }
}

/// `refuse` counts a request from this site as failed, and tells the fault handler.
#[cold]
pub(crate) fn full(origin: Origin, refuse: impl FnOnce(Option<Site>) -> Full) -> Status {
    let site = origin.site();
    let full = fault::during_call_at(site, || refuse(site));
    platform::set_out_of_memory();
    Status::Full.because_of(Cause::Full(full))
}

/// The argument called `name`, which must not be null.
#[inline(always)]
pub(crate) fn required<T>(argument: Option<T>, name: &'static str) -> Outcome<T> {
    #[cold]
    #[inline(never)]
    fn missing(name: &'static str) -> Status {
        Status::BadArgument.because_of(Cause::Null(name))
    }

    argument.ok_or_else(|| missing(name))
}

/// The `count` items at the argument called `name`, which may be null if there are none.
///
/// # Safety
///
/// Unless it is null, `first` must lead to that many, which last and do not change for `'a`.
pub(crate) unsafe fn items<'a, T>(
    first: *const T,
    count: usize,
    name: &'static str,
) -> Outcome<&'a [T]> {
    // SAFETY: the caller's promise.
    Ok(unsafe { span_at(first.cast_mut(), count, name)?.as_ref() })
}

/// The buffer of `size` bytes at the argument called `name`, zeroed, since C's may be uninitialised.
///
/// # Safety
///
/// Unless it is null, `first` must lead to that many bytes, which nothing else uses for `'a`.
pub(crate) unsafe fn zeroed<'a>(
    first: *mut c_void,
    size: usize,
    name: &'static str,
) -> Outcome<&'a mut [u8]> {
    let mut bytes = span_at(first.cast::<u8>(), size, name)?;
    // SAFETY: the caller's promise.
    unsafe {
        bytes.cast::<u8>().write_bytes(0, size);
        Ok(bytes.as_mut())
    }
}

pub(crate) fn span_at<T>(first: *mut T, count: usize, name: &'static str) -> Outcome<NonNull<[T]>> {
    if Layout::array::<T>(count).is_err() {
        return Err(Status::BadArgument.because(format_args!("`{name}` cannot be that long")));
    }
    let first = NonNull::new(first).or((count == 0).then(NonNull::dangling));
    Ok(NonNull::slice_from_raw_parts(required(first, name)?, count))
}

/// Refuses a struct whose spare fields are not zero, so that later versions can give them a meaning.
pub(crate) fn expect_no_spare(spare: &[usize], name: &'static str) -> Outcome {
    if spare.iter().all(|&word| word == 0) {
        return Ok(());
    }
    Err(Status::BadArgument.because(format_args!(
        "the spare fields of `{name}` are not zero: initialise it by field name"
    )))
}

/// The object that the argument called `name` leads to, unless this is a callback of a call on it.
pub(crate) fn exclusive<'a, T>(
    object: &'a RefCell<T>,
    name: &'static str,
) -> Outcome<RefMut<'a, T>> {
    object.try_borrow_mut().map_err(|_| busy(name))
}

#[cold]
pub(crate) fn busy(name: &'static str) -> Status {
    Status::InUse.because(format_args!(
        "a callback cannot use `{name}`, since the call that it interrupts is using it"
    ))
}

/// Writes what `get` gives to the argument called `name`.
pub(crate) fn give<T>(
    out: Option<&mut MaybeUninit<T>>,
    name: &'static str,
    get: impl FnOnce() -> Outcome<T>,
) -> Status {
    status_of(|| {
        required(out, name)?.write(get()?);
        Ok(())
    })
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
    platform::last_status()
}

/// The same in words, never null. The thread's next failure writes over it.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_last_error() -> *const c_char {
    platform::last_message()
}
