//! What the real `malloc` and its family become, under glibc's contract for them.
//!
//! The library defines none of their names, so linking it changes nothing. A program opts in with
//! `memplan_malloc.h` or `replace_malloc!`, which forward each name to its function here. A block
//! goes back to whichever of the heap and glibc holds its address.

use core::ffi::{CStr, c_int, c_void};
use core::mem;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use errno::{Errno, set_errno};
use memplan::SharedHeap;

use super::binding::{bound, heap_in_charge};
use super::block::{Block, HEADER, may_own};
use super::zeroed;
use crate::origin::Origin;
use crate::status::or_null;

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    safe fn __libc_memalign(align: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(block: *mut c_void, size: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
}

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
        };
    };
}

#[inline(always)]
fn allocate(heap: &SharedHeap<'_>, size: usize, align: usize) -> *mut c_void {
    or_null(|| Block::allocate(heap, size, align, Origin::UNKNOWN).map(Block::payload))
}

/// The heap and `block`, if the one holds the other.
#[inline(always)]
fn in_heap(block: *mut c_void) -> Option<(&'static SharedHeap<'static>, NonNull<u8>)> {
    let payload = NonNull::new(block.cast())?;
    Some((
        bound().filter(|&heap| may_own(heap, payload.as_ptr()))?,
        payload,
    ))
}

fn fail(code: c_int) -> *mut c_void {
    set_errno(Errno(code));
    ptr::null_mut()
}

fn page_size() -> usize {
    // SAFETY: it has no requirements.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// `malloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_malloc(size: usize) -> *mut c_void {
    match heap_in_charge() {
        Some(heap) => allocate(heap, size, HEADER),
        None => __libc_malloc(size),
    }
}

/// `calloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_calloc(count: usize, size: usize) -> *mut c_void {
    let bytes = count.saturating_mul(size);
    match heap_in_charge() {
        // SAFETY: a block that is not null has these bytes.
        Some(heap) => unsafe { zeroed(allocate(heap, bytes, HEADER), bytes) },
        None => __libc_calloc(count, size),
    }
}

/// `realloc`. The block moves to whichever of the heap and glibc is in charge now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the block is null or live, and its address tells who made it. A new one overlaps no other.
    unsafe {
        if block.is_null() {
            return memplan_libc_malloc(size);
        }
        if size == 0 {
            memplan_libc_free(block);
            return ptr::null_mut();
        }
        match (in_heap(block), heap_in_charge()) {
            (Some((heap, payload)), Some(_)) => {
                or_null(|| super::resize(heap, payload, size, Origin::UNKNOWN))
            }
            (None, None) => __libc_realloc(block, size),
            _ => {
                let moved = memplan_libc_malloc(size);
                if !moved.is_null() {
                    let kept = size.min(memplan_libc_malloc_usable_size(block));
                    moved
                        .cast::<u8>()
                        .copy_from_nonoverlapping(block.cast(), kept);
                    memplan_libc_free(block);
                }
                moved
            }
        }
    }
}

/// `reallocarray`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_reallocarray(
    block: *mut c_void,
    count: usize,
    size: usize,
) -> *mut c_void {
    // SAFETY: the contract is the same.
    unsafe { memplan_libc_realloc(block, count.saturating_mul(size)) }
}

/// `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_free(block: *mut c_void) {
    // SAFETY: the block is null or live, and its address tells who made it.
    unsafe {
        match in_heap(block) {
            Some((heap, payload)) => super::free(heap, payload, Origin::UNKNOWN),
            None => __libc_free(block),
        }
    }
}

/// `memalign`, which rounds the alignment up to a power of two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_memalign(align: usize, size: usize) -> *mut c_void {
    match (align.checked_next_power_of_two(), heap_in_charge()) {
        (None, _) => fail(libc::EINVAL),
        (Some(align), Some(heap)) => allocate(heap, size, align),
        (Some(align), None) => __libc_memalign(align, size),
    }
}

/// `aligned_alloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_aligned_alloc(align: usize, size: usize) -> *mut c_void {
    if !align.is_power_of_two() {
        return fail(libc::EINVAL);
    }
    // SAFETY: it has no requirements.
    unsafe { memplan_libc_memalign(align, size) }
}

/// `posix_memalign`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_posix_memalign(
    block: *mut *mut c_void,
    align: usize,
    size: usize,
) -> c_int {
    if block.is_null() || !align.is_power_of_two() || align < size_of::<*mut c_void>() {
        return libc::EINVAL;
    }
    // SAFETY: `memalign` has no requirements, and by the contract `block` can be written.
    unsafe {
        match memplan_libc_memalign(align, size) {
            made if made.is_null() => return libc::ENOMEM,
            made => block.write(made),
        }
    }
    0
}

/// `valloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_valloc(size: usize) -> *mut c_void {
    // SAFETY: it has no requirements.
    unsafe { memplan_libc_memalign(page_size(), size) }
}

/// `pvalloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_pvalloc(size: usize) -> *mut c_void {
    let pages = size.checked_next_multiple_of(page_size());
    // SAFETY: it has no requirements.
    unsafe { memplan_libc_valloc(pages.unwrap_or(usize::MAX)) }
}

/// `malloc_usable_size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_libc_malloc_usable_size(block: *mut c_void) -> usize {
    // SAFETY: the block is null or live, and its address tells who made it.
    unsafe {
        if let Some((heap, payload)) = in_heap(block) {
            return Block::of(heap, payload, Origin::UNKNOWN).size();
        }
        match glibc_usable_size() {
            Some(usable_size) => usable_size(block),
            // Copying too little in `realloc` would lose data without a sign.
            None => std::process::abort(),
        }
    }
}

type UsableSize = unsafe extern "C" fn(*mut c_void) -> usize;

/// It is looked up once, since `dlsym` takes the loader's lock and frees the text of `dlerror`.
pub(super) fn glibc_usable_size() -> Option<UsableSize> {
    static SYMBOL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    if SYMBOL.load(Relaxed).is_null() {
        SYMBOL.store(beside_libc_malloc(c"malloc_usable_size")?, Relaxed);
    }
    // SAFETY: glibc exports its own function under no other name, and that has this type.
    unsafe { mem::transmute::<*mut c_void, Option<UsableSize>>(SYMBOL.load(Relaxed)) }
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
