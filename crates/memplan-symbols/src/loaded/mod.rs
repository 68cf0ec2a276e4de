//! The code of this process: what a return address is, and how to find the next.
//!
//! Only [`name`] may be slow or allocate. The rest runs inside the allocator.

#[cfg(target_os = "linux")]
mod loader;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use core::ptr::NonNull;

use memplan_engine::owners::{FIRST_PLACE, MOST_PLACES, PlaceId, Registers, Table};

pub use self::system::{describe, locate, name, unloads};

/// A module's number and an offset in it, or where modules are not known, 0 and an address.
static PLACES: Table<[usize; 2], MOST_PLACES> = Table::new();

/// The bytes of the table of places, which are the recording's and not the program's.
pub fn own_bytes() -> NonNull<[u8]> {
    NonNull::slice_from_raw_parts(NonNull::from(&PLACES).cast(), size_of_val(&PLACES))
}

fn place_of(key: [usize; 2]) -> PlaceId {
    (PLACES.find(key, || Some(key))).map_or(0, |(index, _)| FIRST_PLACE + index as PlaceId)
}

fn key_of(place: PlaceId) -> Option<[usize; 2]> {
    PLACES
        .get(place.checked_sub(FIRST_PLACE)? as usize)
        .copied()
}

/// Those of the function that this is inlined in. `None` where only [`unwind`] finds a backtrace.
#[inline(always)]
pub fn registers() -> Option<Registers> {
    #[cfg(all(
        target_os = "linux",
        target_arch = "x86_64",
        target_pointer_width = "64",
        not(portable_backtraces)
    ))]
    {
        let (address, sp, bp);
        // SAFETY: it only copies registers. The address is that of its second instruction, so the
        // byte before it is in this function too.
        unsafe {
            core::arch::asm!(
                "lea rax, [rip]",
                "mov rcx, rsp",
                "mov rdx, rbp",
                out("rax") address, out("rcx") sp, out("rdx") bp,
                options(nomem, preserves_flags),
            );
        }
        return Some(Registers { address, sp, bp });
    }
    #[allow(unreachable_code, reason = "most systems have only the other way")]
    None
}

/// Gives `visit` each return address of this thread, from the innermost out, until that returns `false`.
/// It starts with the caller of the function that has a variable at `local`.
pub fn unwind(local: usize, visit: &mut dyn FnMut(usize) -> bool) {
    // Bounded, since a sanitizer may keep the variable off the stack.
    const MOST_OWN_BYTES: usize = 64 << 10;
    let mut is_own = true;
    let visit = |frame: &backtrace::Frame| {
        is_own &= local.wrapping_sub(frame.sp().addr()) < MOST_OWN_BYTES;
        is_own || frame.ip().is_null() || visit(frame.ip().addr())
    };
    if cfg!(all(windows, target_pointer_width = "32")) {
        return backtrace::trace(visit);
    }
    // SAFETY: only 32-bit Windows unwinds with a library that threads must take turns at.
    unsafe { backtrace::trace_unsynchronized(visit) }
}
