//! Which words a walk may read. A wrong unwind table, or a coroutine's made-up frame, may lead anywhere.
//!
//! A thread's own stack stays mapped for as long as the thread runs, so each of its pages is tried
//! once. Any other page may be unmapped later, and is tried again in each walk.

use crate::os;

const WORD: usize = size_of::<usize>();
const SMALLEST_PAGE: usize = 4096;
/// A stack pointer that is further than this below the top is taken to be in another stack.
const LARGEST_STACK: usize = 256 << 20;

/// Zeroes are one that belongs to no thread yet.
#[repr(C)]
pub(super) struct OwnStack {
    thread: usize,
    /// It is known to be readable from `low` up to `top`.
    low: usize,
    top: usize,
    /// Not zero once the page below `low` has been found not to be.
    has_floor: usize,
}

/// What one walk may read.
pub(super) struct Reader {
    own: core::ops::Range<usize>,
    /// The last other page that was found readable.
    page: usize,
    /// Whether it has read nothing outside the thread's own stack, so that it can all be read again.
    pub(super) has_stayed_home: bool,
}

/// # Safety
///
/// The word must be readable.
#[inline(always)]
pub(super) unsafe fn word_at(address: usize) -> usize {
    let pointer = core::ptr::with_exposed_provenance::<usize>(address);
    #[cfg(target_arch = "x86_64")]
    {
        let word;
        // SAFETY: the caller's promise. The word is no Rust object's, so Rust code cannot read it.
        unsafe {
            core::arch::asm!(
                "mov {0}, qword ptr [{1}]",
                lateout(reg) word,
                in(reg) pointer,
                options(nostack, preserves_flags, readonly),
            );
        }
        word
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller's promise.
    unsafe {
        pointer.read_volatile()
    }
}

impl OwnStack {
    #[inline(always)]
    pub(super) fn is_this_threads(&self) -> bool {
        self.thread == os::stacks::thread()
    }

    /// Makes it this thread's. Nothing that an earlier thread read may be read again.
    #[cold]
    pub(super) fn adopt(&mut self) {
        let top = os::stacks::top();
        (self.thread, self.low, self.top, self.has_floor) = (os::stacks::thread(), top, top, 0);
    }

    /// For a walk from `sp`, by the thread that has adopted it.
    #[inline(always)]
    pub(super) fn reader(&mut self, sp: usize) -> Reader {
        if sp < self.low && self.has_floor == 0 && self.top - sp < LARGEST_STACK {
            self.reach_down_to(sp);
        }
        let has_stayed_home = (self.low..self.top).contains(&sp);
        Reader {
            own: if has_stayed_home { sp..self.top } else { 0..0 },
            page: sp / SMALLEST_PAGE,
            has_stayed_home,
        }
    }

    /// A guard page or a gap parts the stack from whatever lies below it.
    #[cold]
    fn reach_down_to(&mut self, sp: usize) {
        while sp < self.low && self.has_floor == 0 {
            let below = (self.low - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
            match os::stacks::is_readable(below) {
                true => self.low = below,
                false => self.has_floor = 1,
            }
        }
    }
}

impl Reader {
    #[inline(always)]
    pub(super) fn read(&mut self, address: usize) -> Option<usize> {
        address.is_multiple_of(WORD).then_some(())?;
        if !self.own.contains(&address) {
            self.has_stayed_home = false;
            (address / SMALLEST_PAGE == self.page || os::stacks::is_readable(address))
                .then_some(())?;
            self.page = address / SMALLEST_PAGE;
        }
        // SAFETY: it is in this thread's stack, or in a page that has just been found readable.
        Some(unsafe { word_at(address) })
    }
}
