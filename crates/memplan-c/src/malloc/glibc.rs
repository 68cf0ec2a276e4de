//! What the real `malloc` and its family become, under glibc's contract for them.
//!
//! The library defines none of their names, so linking it changes nothing. A program opts in with
//! `memplan_malloc.h` or `replace_malloc!`, which forward each name to its function here. A block
//! goes back to whichever of the heap and glibc holds its address.

use core::ffi::{CStr, c_int, c_void};
use core::mem;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use memplan::foreign;
use memplan_engine::heap::GRANULE;
pub use memplan_engine::malloc::glibc::Mallinfo;
use memplan_engine::malloc::glibc::{self, Statistics};
use memplan_engine::malloc::{Block, Malloc, Pointer, State};

use super::backing::{find, may_own};
use super::binding::{BindError, HeapRequest, bound, heap_in_charge, reached_and_used, request};
use super::counted::ACCOUNTS;
use super::{from_c, to_c};

/// Replaces `malloc` and its family in this executable. They stay the C library's in effect until
/// [`bind_malloc`](crate::bind_malloc) gives them a heap.
///
/// ```standalone_crate
/// use memplan::{MIB, SharedHeap, memory_map};
///
/// memplan_c::replace_malloc!();
///
/// memory_map! {
///     struct Memory: 8 * MIB {
///         libraries: SharedHeap = 4 * MIB,
///     }
/// }
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let memory = Box::leak(Box::new(Memory::take()?));
///     memplan_c::bind_malloc(&memory.libraries)?;
///
///     let name = unsafe { libc::strdup(c"made in C".as_ptr()) };
///     assert!(!std::hint::black_box(name).is_null() && memory.libraries.used() > 0);
///     Ok(())
/// }
/// ```
///
/// The family is replaced whole or not at all.
///
/// ```compile_fail
/// memplan_c::replace_malloc! { @forward
///     malloc = memplan_libc_malloc(size: usize) -> *mut core::ffi::c_void;
/// }
/// ```
#[macro_export]
macro_rules! replace_malloc {
    () => {
        const _: () = {
            use ::core::ffi::{c_int, c_void};

            // It is local, since safe code must not choose the names or their targets.
            macro_rules! forward {
                ($name:ident $parameters:tt -> $result:ty = $target:ident $arguments:tt) => {
                    #[unsafe(no_mangle)]
                    unsafe extern "C" fn $name $parameters -> $result {
                        // SAFETY: the two functions have the same contract.
                        unsafe { $crate::ffi::$target $arguments }
                    }
                };
            }

            forward!(malloc(size: usize) -> *mut c_void = memplan_libc_malloc(size));
            forward!(calloc(count: usize, size: usize) -> *mut c_void = memplan_libc_calloc(count, size));
            forward!(realloc(block: *mut c_void, size: usize) -> *mut c_void = memplan_libc_realloc(block, size));
            forward!(reallocarray(block: *mut c_void, count: usize, size: usize) -> *mut c_void = memplan_libc_reallocarray(block, count, size));
            forward!(free(block: *mut c_void) -> () = memplan_libc_free(block));
            forward!(memalign(align: usize, size: usize) -> *mut c_void = memplan_libc_memalign(align, size));
            forward!(aligned_alloc(align: usize, size: usize) -> *mut c_void = memplan_libc_aligned_alloc(align, size));
            forward!(posix_memalign(block: *mut *mut c_void, align: usize, size: usize) -> c_int = memplan_libc_posix_memalign(block, align, size));
            forward!(valloc(size: usize) -> *mut c_void = memplan_libc_valloc(size));
            forward!(pvalloc(size: usize) -> *mut c_void = memplan_libc_pvalloc(size));
            forward!(malloc_usable_size(block: *mut c_void) -> usize = memplan_libc_malloc_usable_size(block));
            forward!(mallinfo() -> $crate::ffi::Mallinfo<c_int> = memplan_libc_mallinfo());
            forward!(mallinfo2() -> $crate::ffi::Mallinfo<usize> = memplan_libc_mallinfo2());
            forward!(malloc_stats() -> () = memplan_libc_malloc_stats());
            forward!(malloc_info(options: c_int, stream: *mut c_void) -> c_int = memplan_libc_malloc_info(options, stream));
        };
    };
}

/// The bound heap, and glibc for what is not the heap's.
#[derive(Clone, Copy)]
struct Bound;

/// A request on the heap, if that holds `payload`.
#[inline(always)]
fn holder_of(payload: NonNull<u8>) -> Option<HeapRequest> {
    bound()
        .filter(|&(heap, _)| may_own(heap, payload))
        .map(request)
}

// SAFETY: the payloads are the bound heap's or glibc's.
unsafe impl Malloc for Bound {
    #[inline(never)]
    fn allocate(self, size: usize, align: usize) -> Pointer {
        match heap_in_charge() {
            Some(heap) => Some(request(heap).new_counted(size, align).ok()?.payload),
            None if align == GRANULE => glibc::__libc_malloc(size),
            None => glibc::__libc_memalign(align, size),
        }
    }

    #[inline(always)]
    fn malloc(self, size: usize) -> Pointer {
        let cached = bound().and_then(|(heap, format)| {
            let is_routine = ACCOUNTS.get().is_none() && !foreign::is_system_in_charge();
            let caches = foreign::caches(heap).filter(|_| is_routine)?;
            let block = Block::allocate_cached(caches, format, size, 0)?;
            // SAFETY: it has just been made, in this format.
            let (start, layout) = unsafe { block.extent(format) };
            foreign::note_cached(heap, start, (layout.size(), size));
            Some(block)
        });
        cached.map_or_else(|| self.allocate(size, GRANULE), |block| Some(block.payload))
    }

    fn allocate_zeroed(self, size: usize) -> Pointer {
        match heap_in_charge() {
            // SAFETY: the block is new, and has `size` bytes.
            Some(_) => self
                .malloc(size)
                .inspect(|block| unsafe { block.write_bytes(0, size) }),
            None => glibc::__libc_calloc(1, size),
        }
    }

    /// The block moves to whichever of the heap and glibc is in charge now.
    unsafe fn resize(self, payload: NonNull<u8>, size: usize) -> Pointer {
        // SAFETY: the block is live, and its address tells who made it. A new one overlaps no other.
        unsafe {
            match (holder_of(payload), heap_in_charge()) {
                (Some(heap), Some(_)) => Some(
                    heap.resize_counted(heap.block_at(payload), size)
                        .ok()?
                        .payload,
                ),
                (None, None) => glibc::__libc_realloc(payload, size),
                _ => self.malloc(size).inspect(|moved| {
                    moved.copy_from_nonoverlapping(payload, size.min(usable_size(payload)));
                    self.release(payload);
                }),
            }
        }
    }

    #[inline(never)]
    unsafe fn release(self, payload: NonNull<u8>) {
        // SAFETY: the block is live, and its address tells who made it.
        unsafe {
            match holder_of(payload) {
                Some(heap) => heap.free_counted(heap.block_at(payload)),
                None => glibc::__libc_free(payload),
            }
        }
    }

    #[inline(always)]
    unsafe fn free(self, block: Pointer) {
        let Some(payload) = block else { return };
        // SAFETY: the block is live, and is found only if it is the heap's.
        unsafe {
            let is_cached = bound().and_then(|(heap, format)| {
                let caches = foreign::caches(heap)?;
                let block = find(heap, payload, State::Live).filter(|it| it.owner == 0)?;
                let (start, layout) = block.extent(format);
                foreign::note_freeing(heap, start, layout.size());
                Some(block.free_cached(caches, format))
            });
            if is_cached != Some(true) {
                self.release(payload);
            }
        }
    }
}

/// # Safety
///
/// `payload` must be a live block's.
unsafe fn usable_size(payload: NonNull<u8>) -> usize {
    type UsableSize = unsafe extern "C" fn(NonNull<u8>) -> usize;
    // SAFETY: the block's address tells who made it, and glibc's function has this type.
    unsafe {
        match holder_of(payload) {
            Some(heap) => heap.block_at(payload).size,
            // Copying too little in `realloc` would lose data without a sign.
            None => glibcs::<UsableSize>(Own::UsableSize).unwrap_or_else(|| std::process::abort())(
                payload,
            ),
        }
    }
}

/// `None` until `malloc` is bound.
fn statistics() -> Option<Statistics> {
    reached_and_used().map(|(reached, used)| Statistics { reached, used })
}

/// Defines each function, under the crate's contract and that of the name that it ends in.
macro_rules! export {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(missing_docs, unused_unsafe, reason = "they are the C library's functions")]
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            // SAFETY: a block is null or live, and glibc's function has the type of ours.
            unsafe { $body }
        }
    )*};
}

export! {
    memplan_libc_malloc(size: usize) -> *mut c_void = to_c(Bound.malloc(size));
    memplan_libc_calloc(count: usize, size: usize) -> *mut c_void = to_c(Bound.calloc(count, size));
    memplan_libc_realloc(block: *mut c_void, size: usize) -> *mut c_void =
        to_c(Bound.realloc(from_c(block), size));
    memplan_libc_reallocarray(block: *mut c_void, count: usize, size: usize) -> *mut c_void =
        to_c(glibc::reallocarray(Bound, from_c(block), count, size));
    memplan_libc_free(block: *mut c_void) -> () = Bound.free(from_c(block));
    memplan_libc_memalign(align: usize, size: usize) -> *mut c_void =
        to_c(glibc::memalign(Bound, align, size));
    memplan_libc_aligned_alloc(align: usize, size: usize) -> *mut c_void =
        to_c(glibc::aligned_alloc(Bound, align, size));
    memplan_libc_posix_memalign(block: *mut *mut c_void, align: usize, size: usize) -> c_int =
        glibc::posix_memalign(Bound, block.cast(), align, size);
    memplan_libc_valloc(size: usize) -> *mut c_void = to_c(glibc::valloc(Bound, size));
    memplan_libc_pvalloc(size: usize) -> *mut c_void = to_c(glibc::pvalloc(Bound, size));
    memplan_libc_malloc_usable_size(block: *mut c_void) -> usize =
        from_c(block).map_or(0, |payload| usable_size(payload));

    memplan_libc_mallinfo() -> Mallinfo<c_int> = match statistics() {
        Some(heap) => heap.mallinfo(),
        None => glibcs::<extern "C" fn() -> _>(Own::Mallinfo).map_or_else(Mallinfo::default, |own| own()),
    };
    memplan_libc_mallinfo2() -> Mallinfo<usize> = match statistics() {
        Some(heap) => heap.mallinfo2(),
        None => glibcs::<extern "C" fn() -> _>(Own::Mallinfo2).map_or_else(Mallinfo::default, |own| own()),
    };
    memplan_libc_malloc_stats() -> () = match statistics() {
        Some(heap) => heap.print(),
        None => glibcs::<extern "C" fn()>(Own::Stats).map_or((), |own| own()),
    };
    memplan_libc_malloc_info(options: c_int, stream: *mut c_void) -> c_int = match statistics() {
        Some(heap) => heap.write_xml(options, stream),
        None => glibcs::<unsafe extern "C" fn(_, _) -> _>(Own::Info).map_or(-1, |own| own(options, stream)),
    };
}

/// Fails in a static program, where glibc's own functions cannot be looked up.
pub(super) fn check() -> Result<(), BindError> {
    address_of(Own::UsableSize)
        .map(drop)
        .ok_or(BindError::StaticGlibc)
}

/// Gets ready for `malloc` to be bound.
pub(super) fn prepare() {
    // After the redirection a lookup would find ours.
    for function in [
        Own::UsableSize,
        Own::Mallinfo,
        Own::Mallinfo2,
        Own::Stats,
        Own::Info,
    ] {
        address_of(function);
    }
    // SAFETY: each has the contract of its name, and a binding is for good.
    unsafe {
        glibc::redirect(&[
            (c"malloc", memplan_libc_malloc as _),
            (c"calloc", memplan_libc_calloc as _),
            (c"realloc", memplan_libc_realloc as _),
            (c"free", memplan_libc_free as _),
            (c"memalign", memplan_libc_memalign as _),
            (c"aligned_alloc", memplan_libc_aligned_alloc as _),
            (c"posix_memalign", memplan_libc_posix_memalign as _),
            (c"valloc", memplan_libc_valloc as _),
            (c"pvalloc", memplan_libc_pvalloc as _),
            (c"malloc_usable_size", memplan_libc_malloc_usable_size as _),
            (c"mallinfo", memplan_libc_mallinfo as _),
            (c"mallinfo2", memplan_libc_mallinfo2 as _),
            (c"malloc_stats", memplan_libc_malloc_stats as _),
            (c"malloc_info", memplan_libc_malloc_info as _),
        ]);
    }
}

/// The functions that glibc exports under no other name than the one that is replaced.
#[derive(Clone, Copy)]
enum Own {
    UsableSize,
    Mallinfo,
    Mallinfo2,
    Stats,
    Info,
}

/// # Safety
///
/// `F` must be the type of the function.
unsafe fn glibcs<F: Copy>(function: Own) -> Option<F> {
    // SAFETY: the caller's promise.
    address_of(function).map(|address| unsafe { mem::transmute_copy(&address) })
}

/// Each is looked up once, since `dlsym` takes the loader's lock and frees the text of `dlerror`.
fn address_of(function: Own) -> Option<NonNull<c_void>> {
    const NAMES: [&CStr; 5] = [
        c"malloc_usable_size",
        c"mallinfo",
        c"mallinfo2",
        c"malloc_stats",
        c"malloc_info",
    ];
    static ADDRESSES: [AtomicPtr<c_void>; NAMES.len()] =
        [const { AtomicPtr::new(ptr::null_mut()) }; NAMES.len()];
    let address = &ADDRESSES[function as usize];
    if address.load(Relaxed).is_null() {
        address.store(beside_libc_malloc(NAMES[function as usize])?, Relaxed);
    }
    NonNull::new(address.load(Relaxed))
}

/// `name` in the library that has `__libc_malloc`. The next definition may be another allocator's.
fn beside_libc_malloc(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the names are C strings, zeroes are a valid `Dl_info`, and no library is loaded.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let malloc = libc::dlsym(libc::RTLD_DEFAULT, c"__libc_malloc".as_ptr());
        (libc::dladdr(malloc, &mut info) != 0).then_some(())?;
        let library = libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        (!library.is_null()).then(|| libc::dlsym(library, name.as_ptr()))
    }
}
