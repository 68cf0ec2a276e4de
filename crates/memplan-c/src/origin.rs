//! Turns `__FILE__` and `__LINE__` into a `Site`.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use memplan::foreign::ForeignLine;
use memplan::{CHECKED, Site};

use crate::keep;
use crate::text::Text;

/// A release build keeps only the lines that have failed. Lines past these go unnamed.
const SLOTS: usize = if CHECKED { 1 << 14 } else { 1 << 9 };
const MOST_PROBES: usize = 64;

/// Each is null or a `&'static Known`, and is set once, under the lock of the store.
static TABLE: [AtomicPtr<Known>; SLOTS] = [const { AtomicPtr::new(ptr::null_mut()) }; SLOTS];

struct Known {
    /// Where the caller's `__FILE__` is, which is far quicker to compare than what it says.
    file_address: usize,
    line: ForeignLine,
}

/// The line that made a call, as it was passed.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) file: Text,
    pub(crate) line: c_int,
}

impl Origin {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub(crate) const UNKNOWN: Self = Self {
        file: Text::NULL,
        line: 0,
    };

    /// The site for a block's record, which only a checked build keeps.
    #[inline(always)]
    pub(crate) fn for_record(self) -> Option<Site> {
        if CHECKED { self.site() } else { None }
    }

    /// It takes a lock only the first time that it sees a line.
    pub(crate) fn site(self) -> Option<Site> {
        let (file_address, line) = (self.file.address(), u32::try_from(self.line).ok()?);
        if file_address == 0 {
            return None;
        }
        let hash = (file_address ^ (line as usize) << 12).wrapping_mul(0x9E37_79B1) >> 12;
        let mut slots = (0..MOST_PROBES).map(|step| &TABLE[(hash + step) % SLOTS]);
        let is_this = |known: &Known| (known.file_address, known.line.line) == (file_address, line);
        loop {
            let slot = slots.next()?;
            let known = known_in(slot).or_else(|| self.fill(slot, line))?;
            if is_this(known) {
                return Some(known.line.site());
            }
        }
    }

    /// Puts this line in `slot` unless another thread was first, and returns what is there.
    #[cold]
    fn fill(self, slot: &AtomicPtr<Known>, line: u32) -> Option<&'static Known> {
        let mut store = keep::store();
        known_in(slot).or_else(|| {
            let file = store.text(self.file.bytes()?)?;
            let known = store.value(Known {
                file_address: self.file.address(),
                line: ForeignLine { file, line },
            })?;
            slot.store(ptr::from_ref(known).cast_mut(), Release);
            Some(known)
        })
    }
}

fn known_in(slot: &AtomicPtr<Known>) -> Option<&'static Known> {
    // SAFETY: a slot holds null or a `&'static Known`, which was stored with release ordering.
    unsafe { slot.load(Acquire).as_ref() }
}
