//! The exported malloc family.

use core::arch::naked_asm;
use core::ffi::{c_int, c_void};
use core::ptr::NonNull;

use memplan_engine::heap::GRANULE;
use memplan_engine::malloc::glibc::{self, Mallinfo};
use memplan_engine::malloc::{Malloc, Pointer};

use crate::allocator::{self, Foreign};
use crate::callers::Caller;

/// From this size on, `calloc` looks for pages that are zero already: writing would make them resident.
const LARGE: usize = 64 << 10;

// SAFETY: the payloads are the heap's or glibc's.
unsafe impl Malloc for Caller {
    #[inline(never)]
    fn allocate(self, size: usize, align: usize) -> Pointer {
        (allocator::get().alloc(size, align, self)).or_else(glibc::out_of_memory)
    }

    #[inline(always)]
    fn malloc(self, size: usize) -> Pointer {
        allocator::try_malloc(size, self).or_else(|| malloc_uncached(size, self))
    }

    fn allocate_zeroed(self, size: usize) -> Pointer {
        let (block, zero_from) = match size {
            ..LARGE => (self.malloc(size), usize::MAX),
            _ => (allocator::get().heap).with_untouched(|| self.allocate(size, GRANULE)),
        };
        let dirty = zero_from.saturating_sub(block?.addr().get()).min(size);
        // SAFETY: the block is new, and has at least `dirty` bytes.
        block.inspect(|block| unsafe { block.write_bytes(0, dirty) })
    }

    unsafe fn resize(self, payload: NonNull<u8>, size: usize) -> Pointer {
        match allocator::get().resize(payload, size, self) {
            Ok(resized) => resized.or_else(glibc::out_of_memory),
            // SAFETY: a block that is not from this heap can only be glibc's.
            Err(Foreign) => unsafe { glibc::__libc_realloc(payload, size) },
        }
    }

    #[inline(always)]
    unsafe fn free(self, block: Pointer) {
        if let Some(payload) = block.filter(|&payload| !allocator::try_free(payload)) {
            // SAFETY: the caller's promise.
            unsafe { free_uncached(payload, self) };
        }
    }

    #[inline(never)]
    unsafe fn release(self, payload: NonNull<u8>) {
        if let Err(Foreign) = allocator::get().free(payload, self) {
            // SAFETY: a block that is not from this heap can only be glibc's.
            unsafe { glibc::__libc_free(payload) };
        }
    }
}

#[inline(never)]
fn malloc_uncached(size: usize, caller: Caller) -> Pointer {
    allocator::try_malloc_unthreaded(size, caller).or_else(|| caller.allocate(size, GRANULE))
}

/// # Safety
///
/// `payload` must be a live block's.
#[inline(never)]
unsafe fn free_uncached(payload: NonNull<u8>, caller: Caller) {
    if !allocator::try_free_unthreaded(payload) {
        // SAFETY: the caller's promise.
        unsafe { caller.release(payload) };
    }
}

/// Exports each name as a jump to its body, which gets a `Caller` in the two registers that follow
/// the C arguments.
macro_rules! export {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty,
        $caller:ident in $sp:ident $bp:ident => $body:expr;)*) => {
        $(#[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            #[allow(unused_unsafe, reason = "only some take a block")]
            unsafe extern "C" fn body($($parameter: $type,)* $caller: Caller) -> $result {
                // SAFETY: the program keeps the contract of the function of this name.
                unsafe { $body }
            }
            naked_asm!(
                ".cfi_startproc",
                concat!("mov ", stringify!($sp), ", rsp"),
                concat!("mov ", stringify!($bp), ", rbp"),
                "jmp {}",
                ".cfi_endproc",
                sym body,
            )
        })*

        /// Makes a library that looks in glibc first find these too.
        pub fn redirect() {
            let names = [
                $((const { c_name(concat!(stringify!($name), "\0")) }, $name as *const ()),)*
                (c"malloc_usable_size", malloc_usable_size as _),
                (c"mallinfo", mallinfo as _),
                (c"mallinfo2", mallinfo2 as _),
                (c"malloc_stats", malloc_stats as _),
                (c"malloc_info", malloc_info as _),
            ];
            // SAFETY: each has the contract of its name, and this library is never unloaded.
            unsafe { glibc::redirect(&names) };
        }
    };
}

const fn c_name(name: &str) -> &core::ffi::CStr {
    match core::ffi::CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name ends in one terminator"),
    }
}

export! {
    malloc(size: usize) -> Pointer, call in rsi rdx => call.malloc(size);
    calloc(count: usize, size: usize) -> Pointer, call in rdx rcx => call.calloc(count, size);
    realloc(block: Pointer, size: usize) -> Pointer, call in rdx rcx => call.realloc(block, size);
    reallocarray(block: Pointer, count: usize, size: usize) -> Pointer,
        call in rcx r8 => glibc::reallocarray(call, block, count, size);
    free(block: Pointer) -> (), call in rsi rdx => call.free(block);
    cfree(block: Pointer) -> (), call in rsi rdx => call.free(block);
    aligned_alloc(align: usize, size: usize) -> Pointer,
        call in rdx rcx => glibc::aligned_alloc(call, align, size);
    memalign(align: usize, size: usize) -> Pointer,
        call in rdx rcx => glibc::memalign(call, align, size);
    posix_memalign(out: *mut Pointer, align: usize, size: usize) -> c_int,
        call in rcx r8 => glibc::posix_memalign(call, out, align, size);
    valloc(size: usize) -> Pointer, call in rsi rdx => glibc::valloc(call, size);
    pvalloc(size: usize) -> Pointer, call in rsi rdx => glibc::pvalloc(call, size);
}

/// Exactly what was asked for, so that no byte that the program may use goes uncounted.
#[unsafe(no_mangle)]
extern "C" fn malloc_usable_size(block: Pointer) -> usize {
    (block.and_then(|block| allocator::get().size_of(block))).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn mallinfo() -> Mallinfo<c_int> {
    allocator::get().heap.statistics().mallinfo()
}

#[unsafe(no_mangle)]
extern "C" fn mallinfo2() -> Mallinfo<usize> {
    allocator::get().heap.statistics().mallinfo2()
}

#[unsafe(no_mangle)]
extern "C" fn malloc_stats() {
    allocator::get().heap.statistics().print();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn malloc_info(options: c_int, stream: *mut c_void) -> c_int {
    // SAFETY: the program passes an open stream.
    unsafe {
        allocator::get()
            .heap
            .statistics()
            .write_xml(options, stream)
    }
}
