//! The malloc family, with glibc's behaviour at the edges.

use core::arch::naked_asm;
use core::ffi::c_int;
use core::ptr::NonNull;

use crate::allocator::{self, Rejected};
use crate::callers::Caller;
use crate::raw::GRANULE;
use crate::system::{self, EINVAL, ENOMEM, PAGE};

type Pointer = Option<NonNull<u8>>;

unsafe extern "C" {
    fn __libc_free(block: NonNull<u8>);
    fn __libc_realloc(block: NonNull<u8>, size: usize) -> Pointer;
}

/// Exports each name as a jump to its body, which gets a `Caller` in the two registers that follow
/// the C arguments.
macro_rules! export {
    ($($name:ident => $body:ident($sp:ident, $bp:ident);)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                concat!("mov ", stringify!($sp), ", rsp"),
                concat!("mov ", stringify!($bp), ", rbp"),
                "jmp {}",
                ".cfi_endproc",
                sym $body,
            )
        }
    )*};
}

export! {
    malloc => allocate(rsi, rdx);
    calloc => allocate_zeroed(rdx, rcx);
    realloc => resize(rdx, rcx);
    reallocarray => resize_array(rcx, r8);
    free => release(rsi, rdx);
    cfree => release(rsi, rdx);
    aligned_alloc => allocate_aligned(rdx, rcx);
    memalign => allocate_roughly_aligned(rdx, rcx);
    posix_memalign => allocate_into(rcx, r8);
    valloc => allocate_at_page(rsi, rdx);
    pvalloc => allocate_pages(rsi, rdx);
}

/// Exactly what was asked for, so that no byte that the program may use goes uncounted.
#[unsafe(no_mangle)]
extern "C" fn malloc_usable_size(block: Pointer) -> usize {
    block
        .and_then(|block| allocator::with(|it| it.size_of(block)))
        .unwrap_or(0)
}

extern "C" fn allocate(size: usize, caller: Caller) -> Pointer {
    let block = allocator::with(
        #[inline(always)]
        |it| it.alloc(size, GRANULE, caller),
    );
    block.or_else(|| fail(ENOMEM))
}

extern "C" fn allocate_zeroed(count: usize, size: usize, caller: Caller) -> Pointer {
    let Some(size) = count.checked_mul(size) else {
        return fail(ENOMEM);
    };
    let (zero_from, block) =
        allocator::with(|it| (it.zero_from(), it.alloc(size, GRANULE, caller)));
    let block = block.or_else(|| fail(ENOMEM))?;
    // Writing to fresh pages would only make them resident.
    let dirty = zero_from.saturating_sub(block.addr().get()).min(size);
    // SAFETY: the block is new, and has at least `dirty` bytes.
    unsafe { block.write_bytes(0, dirty) };
    Some(block)
}

unsafe extern "C" fn resize(block: Pointer, size: usize, caller: Caller) -> Pointer {
    let Some(block) = block else {
        return allocate(size, caller);
    };
    if size == 0 {
        // SAFETY: the program gives the block up.
        unsafe { release(Some(block), caller) };
        return None;
    }
    match allocator::with(|it| it.resize(block, size, caller)) {
        Ok(resized) => resized.or_else(|| fail(ENOMEM)),
        // SAFETY: a block that is not from this heap can only be glibc's.
        Err(Rejected::Foreign) => unsafe { __libc_realloc(block, size) },
        Err(Rejected::Corrupt { reported }) => abort(reported),
    }
}

unsafe extern "C" fn resize_array(
    block: Pointer,
    count: usize,
    size: usize,
    caller: Caller,
) -> Pointer {
    let Some(size) = count.checked_mul(size) else {
        return fail(ENOMEM);
    };
    // SAFETY: the program makes the same promises as for `realloc`.
    unsafe { resize(block, size, caller) }
}

unsafe extern "C" fn release(block: Pointer, caller: Caller) {
    let Some(block) = block else { return };
    let freed = allocator::with(
        #[inline(always)]
        |it| it.free(block, caller),
    );
    match freed {
        Ok(()) => {}
        // SAFETY: a block that is not from this heap can only be glibc's.
        Err(Rejected::Foreign) => unsafe { __libc_free(block) },
        Err(Rejected::Corrupt { reported }) => abort(reported),
    }
}

extern "C" fn allocate_aligned(align: usize, size: usize, caller: Caller) -> Pointer {
    if !align.is_power_of_two() {
        return fail(EINVAL);
    }
    allocator::with(|it| it.alloc(size, align.max(GRANULE), caller)).or_else(|| fail(ENOMEM))
}

extern "C" fn allocate_roughly_aligned(align: usize, size: usize, caller: Caller) -> Pointer {
    allocate_aligned(align.checked_next_power_of_two().unwrap_or(0), size, caller)
}

unsafe extern "C" fn allocate_into(
    out: *mut Pointer,
    align: usize,
    size: usize,
    caller: Caller,
) -> c_int {
    if !align.is_power_of_two() || align < size_of::<Pointer>() {
        return EINVAL;
    }
    let Some(block) = allocator::with(|it| it.alloc(size, align.max(GRANULE), caller)) else {
        return ENOMEM;
    };
    // SAFETY: `posix_memalign` requires a place for the result.
    unsafe { out.write(Some(block)) };
    0
}

extern "C" fn allocate_at_page(size: usize, caller: Caller) -> Pointer {
    allocate_aligned(PAGE, size, caller)
}

extern "C" fn allocate_pages(size: usize, caller: Caller) -> Pointer {
    match size.checked_next_multiple_of(PAGE) {
        Some(size) => allocate_aligned(PAGE, size, caller),
        None => fail(ENOMEM),
    }
}

#[cold]
fn fail(code: c_int) -> Pointer {
    system::set_errno(code);
    None
}

#[cold]
fn abort(reported: bool) -> ! {
    if reported {
        system::abort()
    }
    system::die("memplan: a block was freed twice, overrun or never allocated\n")
}
