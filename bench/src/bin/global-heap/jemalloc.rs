//! The system's jemalloc, opened at run time so that the benchmark builds without it.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_int;

/// What `malloc` aligns every block to, whatever its size.
const LEAST_ALIGN: usize = 8;

type Malloc = unsafe extern "C" fn(usize) -> *mut u8;
type SizedFree = unsafe extern "C" fn(*mut u8, usize, c_int);

/// Its quickest pair of calls: plain `malloc`, and a free that is told the size.
pub struct Jemalloc {
    malloc: Malloc,
    sized_free: SizedFree,
}

impl Jemalloc {
    #[cfg(target_os = "linux")]
    pub fn open() -> Option<Self> {
        use std::ffi::{CStr, c_void};
        use std::mem::transmute;

        // SAFETY: the name is a C string, and a local library replaces nothing in this program.
        let library = unsafe {
            libc::dlopen(
                c"libjemalloc.so.2".as_ptr(),
                libc::RTLD_NOW | libc::RTLD_LOCAL,
            )
        };
        if library.is_null() {
            return None;
        }
        // SAFETY: the library is open, and the name is a C string.
        let symbol = |name: &CStr| unsafe { libc::dlsym(library, name.as_ptr()) };
        // SAFETY: the functions have these signatures, null is `None`, and the library stays open.
        unsafe {
            Some(Self {
                malloc: transmute::<*mut c_void, Option<Malloc>>(symbol(c"malloc"))?,
                sized_free: transmute::<*mut c_void, Option<SizedFree>>(symbol(c"sdallocx"))?,
            })
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn open() -> Option<Self> {
        None
    }
}

// SAFETY: jemalloc is thread-safe, and a layout that its `malloc` might not meet is refused.
unsafe impl GlobalAlloc for Jemalloc {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() > LEAST_ALIGN {
            return std::ptr::null_mut();
        }
        // SAFETY: `malloc` takes any size.
        unsafe { (self.malloc)(layout.size()) }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is live, and `malloc` made it with this size.
        unsafe { (self.sized_free)(block, layout.size(), 0) }
    }
}
