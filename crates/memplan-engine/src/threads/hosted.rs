//! Slots where there are threads.

use super::ON_VACATE;
use crate::sync::AtomicU8;
use crate::sync::steps::{self, FREE};
use crate::{caches, fork, os};

/// How many threads can have a slot at once.
pub const SLOTS: usize = 256;

/// What a thread has in place of a slot: it has not asked, or it can have none.
const UNCLAIMED: usize = usize::MAX;
const NONE: usize = SLOTS;
/// How many calls of [`claim_eventually`] it takes.
const RELUCTANCE: usize = 32;

/// Each is a lock that a thread holds for life, so the next sees all that the last one wrote.
static OCCUPIED: [AtomicU8; SLOTS] = [const { AtomicU8::new(FREE) }; SLOTS];

/// This thread's slot, or a number of at least [`SLOTS`].
#[inline(always)]
pub fn slot() -> usize {
    own::get()
}

/// This thread's slot, which it is given if it has not asked before. The lowest vacant one goes first.
#[inline]
pub fn claim() -> Option<usize> {
    match slot() {
        NONE => None,
        slot @ ..SLOTS => Some(slot),
        _ => occupy(),
    }
}

/// Like [`claim`], for a thread that is only freeing, which is made to ask many times. The C
/// library frees a few blocks after a thread's destructors, too late to give a slot back.
pub fn claim_eventually() -> Option<usize> {
    if slot() > UNCLAIMED - RELUCTANCE {
        own::set(slot() - 1);
        return None;
    }
    claim()
}

#[cold]
fn occupy() -> Option<usize> {
    // First, in case the next two calls allocate.
    own::set(NONE);
    fork::prepare();
    if !os::watch_for_exit() {
        return None;
    }
    let slot = OCCUPIED.iter().position(steps::try_lock)?;
    own::set(slot);
    Some(slot)
}

/// This thread is ending.
pub(crate) fn exit() {
    let slot = slot();
    own::set(NONE);
    if slot < SLOTS {
        vacate(slot);
    }
}

/// In the child of a `fork`, where the other threads no longer exist.
#[cfg(forks)]
pub(crate) fn vacate_others() {
    (0..SLOTS)
        .filter(|&other| {
            other != slot() && OCCUPIED[other].load(core::sync::atomic::Ordering::Acquire) != FREE
        })
        .for_each(vacate);
}

fn vacate(slot: usize) {
    caches::vacate(slot);
    if let Some(hook) = ON_VACATE.get() {
        hook(slot);
    }
    steps::unlock(&OCCUPIED[slot], FREE);
}

/// The variable has no destructor, so it works before `main` and until the thread is gone.
#[cfg(not(preload))]
mod own {
    use core::cell::Cell;

    std::thread_local! {
        static SLOT: Cell<usize> = const { Cell::new(super::UNCLAIMED) };
    }

    #[inline(always)]
    pub(super) fn get() -> usize {
        SLOT.get()
    }

    pub(super) fn set(slot: usize) {
        SLOT.set(slot);
    }
}

/// Without std, stable Rust has no thread-local variables. This one is at a fixed distance from the
/// thread pointer, so reaching it never calls the loader, which may call `malloc`.
#[cfg(preload)]
mod own {
    use core::arch::{asm, global_asm};

    global_asm!(
        ".pushsection .tdata,\"awT\",@progbits",
        ".p2align 3",
        ".globl memplan_slot",
        ".hidden memplan_slot",
        "memplan_slot: .quad {unclaimed}",
        ".popsection",
        unclaimed = const super::UNCLAIMED,
    );

    #[inline(always)]
    pub(super) fn get() -> usize {
        let slot;
        // SAFETY: it reads this thread's copy of the variable.
        unsafe {
            asm!(
                "mov {0}, qword ptr [rip + memplan_slot@GOTTPOFF]",
                "mov {0}, qword ptr fs:[{0}]",
                out(reg) slot,
                options(nostack, preserves_flags, pure, readonly),
            );
        }
        slot
    }

    pub(super) fn set(slot: usize) {
        // SAFETY: it writes this thread's copy of the variable.
        unsafe {
            asm!(
                "mov {0}, qword ptr [rip + memplan_slot@GOTTPOFF]",
                "mov qword ptr fs:[{0}], {1}",
                out(reg) _,
                in(reg) slot,
                options(nostack, preserves_flags),
            );
        }
    }
}
