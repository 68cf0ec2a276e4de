//! `LD_PRELOAD`. The program and its children see it as it was before the command added this
//! library, which goes back in only for a program that is to be measured.

use core::ffi::{CStr, c_char};
use core::ptr::{self, NonNull};
use core::slice;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::system;

/// An array of C strings that ends in a null.
pub type Strings = *mut *mut c_char;

const NAME: &[u8] = b"LD_PRELOAD=";

/// The process's environment.
pub fn own() -> Strings {
    unsafe extern "C" {
        safe static environ: AtomicPtr<*mut c_char>;
    }
    environ.load(Relaxed)
}

/// The strings before the null.
///
/// # Safety
///
/// `strings` must be null, or valid and left alone by others while the result is used.
pub unsafe fn as_slice<'a>(strings: Strings) -> &'a [*mut c_char] {
    if strings.is_null() {
        return &[];
    }
    // SAFETY: the array is valid up to and including its null.
    unsafe {
        let len = (0..usize::MAX).take_while(|&index| !strings.add(index).read().is_null());
        slice::from_raw_parts(strings, len.count())
    }
}

/// The index and the value of the variable. If there are several, the loader uses the last.
///
/// # Safety
///
/// Each of `variables` must be a C string that is left alone while the result is used.
unsafe fn find_preload<'a>(variables: &[*mut c_char]) -> Option<(usize, &'a [u8])> {
    variables.iter().enumerate().rev().find_map(|(index, &it)| {
        // SAFETY: the caller vouches for the string.
        let text = unsafe { CStr::from_ptr(it) }.to_bytes();
        Some((index, text.strip_prefix(NAME)?))
    })
}

/// Takes `library` off the front of the variable, and drops the variable if nothing follows it.
///
/// # Safety
///
/// The array and its strings must be valid, writable and not in use.
pub unsafe fn remove_preload(variables: Strings, library: &CStr) {
    // SAFETY: the caller vouches for the array and its strings.
    let (len, found) = unsafe { (as_slice(variables).len(), find_preload(as_slice(variables))) };
    let Some((index, value)) = found else { return };
    let slot = variables.wrapping_add(index);
    match value.strip_prefix(library.to_bytes()) {
        // SAFETY: the later entries and the null move down by one, within the array.
        Some([]) => unsafe { slot.copy_from(slot.add(1), len - index) },
        // SAFETY: the name is written again within the string, so that it ends on the colon.
        Some([b':', ..]) => unsafe {
            let shortened = slot.read().add(library.count_bytes() + 1);
            shortened.copy_from(NAME.as_ptr().cast(), NAME.len());
            slot.write(shortened);
        },
        _ => {}
    }
}

/// The value of `PATH`, as the C library searches it for a program.
///
/// # Safety
///
/// The process's environment must be left alone while the result is used.
pub unsafe fn search_path<'a>() -> &'a [u8] {
    // SAFETY: the caller's promise.
    let found = unsafe { as_slice(own()) }.iter().find_map(|&it| {
        // SAFETY: the environment is made of C strings.
        unsafe { CStr::from_ptr(it) }
            .to_bytes()
            .strip_prefix(b"PATH=")
    });
    found.unwrap_or(b"/bin:/usr/bin")
}

/// A copy of an environment with a library put first in the variable. It is not on the heap, which
/// may be full.
pub struct Preloading {
    start: NonNull<u8>,
    len: usize,
}

/// Whether a value starts as the command names its library: `/proc/12/fd/3`.
fn is_another_runs(preload: &[u8]) -> bool {
    preload.strip_prefix(b"/proc/").is_some_and(|rest| {
        let digits = rest.iter().take_while(|it| it.is_ascii_digit()).count();
        rest[digits..].starts_with(b"/fd/")
    })
}

impl Preloading {
    /// `None` for a program that another `memplan run` starts, as only the first library would serve it.
    ///
    /// # Safety
    ///
    /// `variables` must be null, or valid along with its strings while the result is used.
    pub unsafe fn new(variables: Strings, library: &CStr) -> Option<Self> {
        // SAFETY: the caller vouches for the array and its strings.
        let (old, found) = unsafe { (as_slice(variables), find_preload(as_slice(variables))) };
        let (index, colon, rest) = match found {
            Some((_, rest)) if is_another_runs(rest) => return None,
            Some((index, rest)) => (index, &b":"[..], rest),
            None => (old.len(), &b""[..], &b""[..]),
        };
        let parts = [NAME, library.to_bytes(), colon, rest, b"\0"];
        let array_bytes = (old.len() + 2) * size_of::<*mut c_char>();
        let len = array_bytes + parts.iter().map(|part| part.len()).sum::<usize>();
        let start = system::map(len)?;
        // SAFETY: the mapping is new and zeroed. It has room for the old entries, one more and a
        // null, and then for the parts.
        unsafe {
            let (array, mut text): (Strings, _) = (start.cast().as_ptr(), start.add(array_bytes));
            ptr::copy_nonoverlapping(old.as_ptr(), array, old.len());
            array.add(index).write(text.cast().as_ptr());
            for part in parts {
                ptr::copy_nonoverlapping(part.as_ptr(), text.as_ptr(), part.len());
                text = text.add(part.len());
            }
        }
        Some(Self { start, len })
    }

    pub fn variables(&self) -> Strings {
        self.start.cast().as_ptr()
    }

    /// For a child of `vfork`, whose `exec` leaves the copy behind in its parent. The next child of the
    /// same thread removes it, if that thread was the first to come here; only that one needs no lock.
    pub fn exec_in_parents_memory<R>(&self, exec: impl FnOnce() -> R) -> R {
        static THREAD: AtomicUsize = AtomicUsize::new(0);
        static START: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
        static LEN: AtomicUsize = AtomicUsize::new(0);
        let _ = THREAD.compare_exchange(0, system::thread(), Relaxed, Relaxed);
        if THREAD.load(Relaxed) != system::thread() {
            return exec();
        }
        if let Some(start) = NonNull::new(START.swap(ptr::null_mut(), Relaxed)) {
            // SAFETY: the thread did not go on from `vfork` until the child that made it had left.
            unsafe { system::unmap(start, LEN.load(Relaxed)) };
        }
        LEN.store(self.len, Relaxed);
        START.store(self.start.as_ptr(), Release);
        let failure = exec();
        START.store(ptr::null_mut(), Release);
        failure
    }
}

impl Drop for Preloading {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { system::unmap(self.start, self.len) };
    }
}
