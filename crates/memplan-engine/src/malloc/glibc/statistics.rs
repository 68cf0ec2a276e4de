//! `mallinfo` and its kin.

use core::ffi::{c_char, c_int, c_void};

unsafe extern "C" {
    fn fprintf(stream: *mut c_void, format: *const c_char, ...) -> c_int;
    static stderr: *mut c_void;
}

/// The heap that stands in for glibc's, in bytes.
#[derive(Clone, Copy)]
pub struct Statistics {
    /// How far its blocks have reached.
    pub reached: usize,
    /// What is in live blocks, with their headers.
    pub used: usize,
}

/// `struct mallinfo2`, or with `c_int`, `struct mallinfo`.
#[derive(Default)]
#[repr(C)]
pub struct Mallinfo<T> {
    arena: T,
    /// Counts of glibc's own structures, and its separate mappings. This heap has none of them.
    unused: [T; 6],
    uordblks: T,
    fordblks: T,
    keepcost: T,
}

impl Statistics {
    /// `mallinfo2`.
    pub fn mallinfo2(self) -> Mallinfo<usize> {
        self.info(|bytes| bytes)
    }

    /// `mallinfo`, whose figures wrap as glibc's do.
    pub fn mallinfo(self) -> Mallinfo<c_int> {
        self.info(|bytes| bytes as c_int)
    }

    /// `malloc_stats`, in glibc's layout.
    pub fn print(self) {
        let format = c"%s\nsystem bytes     = %10zu\nin use bytes     = %10zu\n";
        for title in [c"Arena 0:", c"Total (incl. mmap):"] {
            // SAFETY: the arguments are those of the format.
            unsafe {
                fprintf(
                    stderr,
                    format.as_ptr(),
                    title.as_ptr(),
                    self.size(),
                    self.used,
                )
            };
        }
    }

    /// `malloc_info`, with the totals of glibc's document.
    ///
    /// # Safety
    ///
    /// `stream` must be an open `FILE`.
    pub unsafe fn write_xml(self, options: c_int, stream: *mut c_void) -> c_int {
        if options != 0 {
            return super::EINVAL;
        }
        let format = c"<malloc version=\"1\">\n\
            <total type=\"rest\" count=\"0\" size=\"%zu\"/>\n\
            <system type=\"current\" size=\"%zu\"/>\n\
            <system type=\"max\" size=\"%zu\"/>\n\
            </malloc>\n";
        let size = self.size();
        // SAFETY: the caller's promise, and the arguments are those of the format.
        unsafe { fprintf(stream, format.as_ptr(), size - self.used, size, size) };
        0
    }

    fn size(self) -> usize {
        self.reached.max(self.used)
    }

    fn info<T: Default>(self, convert: fn(usize) -> T) -> Mallinfo<T> {
        Mallinfo {
            arena: convert(self.size()),
            uordblks: convert(self.used),
            fordblks: convert(self.size() - self.used),
            ..Mallinfo::default()
        }
    }
}
