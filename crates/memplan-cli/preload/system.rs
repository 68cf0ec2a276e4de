//! System calls, made directly: they leave `errno` alone, are no cancellation points, and cannot
//! be led back into `malloc` by another preloaded library.

use core::arch::asm;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicU32;

pub const PAGE: usize = 4096;

const WRITE: usize = 1;
const OPEN: usize = 2;
const CLOSE: usize = 3;
const MMAP: usize = 9;
const MUNMAP: usize = 11;
const SIGPROCMASK: usize = 14;
const ACCESS: usize = 21;
const MADVISE: usize = 28;
const NANOSLEEP: usize = 35;
const GETPID: usize = 39;
const GETRLIMIT: usize = 97;
const GETPPID: usize = 110;
const GETTID: usize = 186;
const FUTEX: usize = 202;

const PROT_READ_WRITE: usize = 3;
const MAP_SHARED: usize = 1;
const MAP_FIXED: usize = 0x10;
const MAP_PRIVATE_ANONYMOUS: usize = 0x22;
const MAP_FIXED_NOREPLACE: usize = 0x10_0000;
const MADV_WIPEONFORK: usize = 18;
const O_RDWR_CLOEXEC: usize = 0x8_0002;
const X_OK: usize = 1;
const R_W_OK: usize = 6;
const RLIMIT_AS: usize = 9;
const SIG_SETMASK: usize = 2;
const FUTEX_WAIT: usize = 0;
const FUTEX_WAKE: usize = 1;
const AT_EXECFN: usize = 31;
const RTLD_NEXT: *mut c_void = ptr::without_provenance_mut(usize::MAX);

#[link(name = "c")]
unsafe extern "C" {
    #[link_name = "pthread_self"]
    pub safe fn thread() -> usize;
    pub safe fn abort() -> !;
    fn dladdr(address: *const c_void, info: *mut [*const c_char; 4]) -> c_int;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlvsym(handle: *mut c_void, name: *const c_char, version: *const c_char) -> *mut c_void;
    safe fn getauxval(key: usize) -> *const c_char;
}

/// # Safety
///
/// `arguments` must be right for the call, which must disturb no memory that is in use.
unsafe fn call<const N: usize>(number: usize, arguments: [usize; N]) -> Option<usize> {
    let argument = |index| arguments.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the call.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result.try_into().ok()
}

fn address<T: ?Sized>(value: *const T) -> usize {
    value.expose_provenance()
}

fn map_with(at: usize, len: usize, flags: usize, file: [usize; 2]) -> Option<NonNull<u8>> {
    // SAFETY: no mapping is replaced, but by `replace_shared`, whose caller vouches for that.
    let start = unsafe { call(MMAP, [at, len, PROT_READ_WRITE, flags, file[0], file[1]]) }?;
    NonNull::new(ptr::with_exposed_provenance_mut(start))
}

/// Fresh, zeroed pages.
pub fn map(len: usize) -> Option<NonNull<u8>> {
    map_with(0, len, MAP_PRIVATE_ANONYMOUS, [usize::MAX, 0])
}

/// Fresh, zeroed pages at `at`, if nothing is there.
pub fn map_at(at: usize, len: usize) -> Option<NonNull<u8>> {
    let flags = MAP_PRIVATE_ANONYMOUS | MAP_FIXED_NOREPLACE;
    map_with(at, len, flags, [usize::MAX, 0]).filter(|start| start.addr().get() == at)
}

/// A fresh page that is zero again in any child, even one made without `fork`'s handlers.
pub fn map_wiped_on_fork() -> Option<NonNull<u8>> {
    let page = map(PAGE)?;
    // SAFETY: the page is new, and the advice does not change it in this process.
    unsafe { call(MADVISE, [page.addr().get(), PAGE, MADV_WIPEONFORK]) };
    Some(page)
}

/// Maps part of a file, and keeps no descriptor that the program could see or close.
pub fn map_shared(path: &CStr, offset: usize, len: usize) -> Option<NonNull<u8>> {
    map_file(0, len, MAP_SHARED, path, offset)
}

/// Like [`map_shared`], in place of what is at `start`. After a failure the pages may be gone.
///
/// # Safety
///
/// The part of the file must be valid for whatever refers to those pages.
pub unsafe fn replace_shared(start: usize, path: &CStr, offset: usize, len: usize) -> Option<()> {
    map_file(start, len, MAP_SHARED | MAP_FIXED, path, offset).map(drop)
}

fn map_file(
    at: usize,
    len: usize,
    flags: usize,
    path: &CStr,
    offset: usize,
) -> Option<NonNull<u8>> {
    // SAFETY: the path is a C string.
    let file = unsafe { call(OPEN, [address(path), O_RDWR_CLOEXEC]) }?;
    let start = map_with(at, len, flags, [file, offset]);
    // SAFETY: the descriptor is this function's own.
    unsafe { call(CLOSE, [file]) };
    start
}

/// # Safety
///
/// The pages must not be used again.
pub unsafe fn unmap(start: NonNull<u8>, len: usize) {
    // SAFETY: the caller has finished with the pages.
    unsafe { call(MUNMAP, [start.addr().get(), len]) };
}

pub fn can_open(path: &CStr) -> bool {
    // SAFETY: the path is a C string.
    unsafe { call(ACCESS, [address(path), R_W_OK]) }.is_some()
}

pub fn can_execute(path: &CStr) -> bool {
    // SAFETY: the path is a C string.
    unsafe { call(ACCESS, [address(path), X_OK]) }.is_some()
}

/// What `ulimit -v` allows, in bytes.
pub fn address_space_limit() -> u64 {
    let mut limits = [u64::MAX; 2];
    // SAFETY: `limits` has the layout of a `struct rlimit`.
    unsafe { call(GETRLIMIT, [RLIMIT_AS, address(&raw mut limits)]) };
    limits[0]
}

pub enum Id {
    Process = GETPID as isize,
    Parent = GETPPID as isize,
    Thread = GETTID as isize,
}

pub fn id(which: Id) -> u64 {
    // SAFETY: these calls take no arguments and touch no memory.
    unsafe { call(which as usize, []) }.unwrap_or(0) as u64
}

/// Sleeps while `word` holds `value`, for at most a second. `None` unless it was woken.
pub fn wait(word: &AtomicU32, value: u32) -> Option<()> {
    let second = address(&[1_i64, 0]);
    // SAFETY: the word is aligned, and the array has the layout of a `struct timespec`.
    unsafe { call(FUTEX, [address(word), FUTEX_WAIT, value as usize, second]) }.map(drop)
}

pub fn sleep_briefly() {
    // SAFETY: the array has the layout of a `struct timespec`.
    unsafe { call(NANOSLEEP, [address(&[0_i64, 1_000_000])]) };
}

pub fn wake(word: &AtomicU32) {
    // SAFETY: waking touches no memory.
    unsafe { call(FUTEX, [address(word), FUTEX_WAKE, 1]) };
}

/// Keeps signals from this thread until it is dropped. It holds the mask from before.
pub struct Blocked(u64);

impl Blocked {
    pub fn signals() -> Self {
        Self(set_signal_mask(u64::MAX))
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        set_signal_mask(self.0);
    }
}

fn set_signal_mask(mask: u64) -> u64 {
    let mut old = 0;
    // SAFETY: both are masks of the size that is given.
    unsafe {
        call(
            SIGPROCMASK,
            [SIG_SETMASK, address(&mask), address(&raw mut old), 8],
        )
    };
    old
}

pub fn die(message: &str) -> ! {
    // SAFETY: the call reads only the message.
    unsafe { call(WRITE, [2, address(message), message.len()]) };
    abort()
}

/// The path that this library was loaded by.
pub fn own_path() -> Option<&'static CStr> {
    let mut info = [ptr::null(); 4];
    // SAFETY: `info` has the layout of a `Dl_info`. On success its first field is the path, which
    // the loader keeps while the library is loaded.
    unsafe { (dladdr(own_path as *const c_void, &mut info) != 0).then(|| CStr::from_ptr(info[0])) }
}

pub fn addresses(start: NonNull<u8>, len: usize) -> Range<usize> {
    start.addr().get()..start.addr().get() + len
}

/// Those of this library's code and statics.
pub fn own_addresses() -> Range<usize> {
    // The linker defines these in each file, and this library exports neither.
    unsafe extern "C" {
        static __ehdr_start: u8;
        static _end: u8;
    }
    (&raw const __ehdr_start).addr()..(&raw const _end).addr()
}

/// The path that was given to `exec` for this program or script.
pub fn program_path() -> &'static CStr {
    // SAFETY: the kernel gives every program this string, which lies above its first stack frame.
    unsafe { CStr::from_ptr(getauxval(AT_EXECFN)) }
}

/// The function that `name` would mean without this library.
pub fn next_definition(name: &CStr, version: Option<&CStr>) -> *mut c_void {
    // SAFETY: both are C strings.
    unsafe {
        match version {
            Some(version) => dlvsym(RTLD_NEXT, name.as_ptr(), version.as_ptr()),
            None => dlsym(RTLD_NEXT, name.as_ptr()),
        }
    }
}
