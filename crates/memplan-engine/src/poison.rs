//! Tells AddressSanitizer and Valgrind which bytes of a region the program may touch.
//!
//! Without their features these functions are empty. None of them reads or writes the bytes.

use core::ptr::NonNull;

/// Whether either tool is told.
pub const IS_ON: bool = cfg!(any(
    all(feature = "asan", has_asan),
    feature = "linked-asan",
    feature = "valgrind"
));

#[derive(Clone, Copy, PartialEq)]
enum Access {
    None,
    /// May be written, and read once it has been.
    Undefined,
    Defined,
}

/// The program may not touch these bytes.
#[inline(always)]
pub fn forbid(start: NonNull<u8>, len: usize) {
    set(start, len, Access::None);
}

/// The program may read and write these bytes.
#[inline(always)]
pub fn allow(start: NonNull<u8>, len: usize) {
    set(start, len, Access::Defined);
}

/// The program may write these bytes, and read those that it has written.
#[inline(always)]
pub fn allow_as_uninitialised(start: NonNull<u8>, len: usize) {
    set(start, len, Access::Undefined);
}

/// Lets `access`, which is our own, at bytes that are forbidden to the program.
#[inline(always)]
pub fn peek<R>(start: NonNull<u8>, len: usize, access: impl FnOnce() -> R) -> R {
    allow(start, len);
    let result = access();
    forbid(start, len);
    result
}

#[inline(always)]
fn set(start: NonNull<u8>, len: usize, access: Access) {
    #[cfg(any(all(feature = "asan", has_asan), feature = "linked-asan"))]
    tell_asan(start, len, access);
    #[cfg(all(feature = "valgrind", target_arch = "x86_64"))]
    tell_valgrind(start, len, access);
    let _ = (start, len, access);
}

#[cfg(any(all(feature = "asan", has_asan), feature = "linked-asan"))]
fn tell_asan(start: NonNull<u8>, len: usize, access: Access) {
    unsafe extern "C" {
        fn __asan_poison_memory_region(start: *const u8, len: usize);
        fn __asan_unpoison_memory_region(start: *const u8, len: usize);
    }
    // SAFETY: the bytes are a region's own, and only the sanitizer's shadow of them changes.
    unsafe {
        match access {
            Access::None => __asan_poison_memory_region(start.as_ptr(), len),
            _ => __asan_unpoison_memory_region(start.as_ptr(), len),
        }
    }
}

/// A Memcheck client request. The crates for these need libclang and Valgrind's headers to build.
#[cfg(all(feature = "valgrind", target_arch = "x86_64"))]
fn tell_valgrind(start: NonNull<u8>, len: usize, access: Access) {
    const MEMCHECK: usize = (b'M' as usize) << 24 | (b'C' as usize) << 16;
    let request = [MEMCHECK + access as usize, start.addr().get(), len, 0, 0, 0];
    // SAFETY: on a real processor the rotations add up to none and the exchange does nothing.
    // Valgrind takes them as the sign to read the request at `rax` and answer in `rdx`.
    unsafe {
        core::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") request.as_ptr(),
            inout("rdx") 0usize => _,
            options(nostack),
        );
    }
}
