//! The patterns in fresh and freed payloads.

use core::ptr::NonNull;
use core::slice;

/// What new and freed payloads are filled with. As pointers, both lead nowhere.
pub(super) const FRESH: u8 = 0xCD;
pub(super) const FREED: u8 = 0xDD;

/// The longest stretch that [`Fill::Ends`] fills in full.
const LONGEST_WHOLE: usize = crate::base::KIB;
/// What it fills at each end of a longer one.
const END: usize = 64;

/// How much of a payload is filled, and so in how much of a freed one a write is noticed. The
/// sanitizers are told of whole payloads either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fill {
    Whole,
    /// All of up to 1 KiB, and otherwise the first and last 64 bytes.
    Ends,
}

impl Fill {
    /// Programs make and drop large buffers so often that filling them would take all of an
    /// optimised heap's time. A debug build would rather notice every write.
    pub(super) const FOR_HEAPS: Self = if cfg!(debug_assertions) {
        Self::Whole
    } else {
        Self::Ends
    };

    /// # Safety
    ///
    /// The `len` bytes at `start` must be valid for writes.
    #[inline(always)]
    pub(super) unsafe fn write(self, start: NonNull<u8>, len: usize, byte: u8) {
        self.each_part(
            len,
            #[inline(always)]
            // SAFETY: the caller's promise, and each part lies within `len`.
            |at, len| unsafe { start.add(at).write_bytes(byte, len) },
        );
    }

    /// Whether the bytes are as [`write`](Self::write) left them when it was given `FREED`.
    ///
    /// # Safety
    ///
    /// The `len` bytes at `start` must have been filled so, and must be valid for reads.
    #[inline(always)]
    pub(super) unsafe fn is_untouched(self, start: NonNull<u8>, len: usize) -> bool {
        let mut is_untouched = true;
        self.each_part(
            len,
            #[inline(always)]
            // SAFETY: the caller's promise covers each part.
            |at, len| is_untouched &= is_freed(unsafe { part(start, at, len) }),
        );
        is_untouched
    }

    /// The offset of the first filled byte that is no longer `FREED`.
    ///
    /// # Safety
    ///
    /// As for [`is_untouched`](Self::is_untouched).
    #[cold]
    pub(super) unsafe fn first_touched(self, start: NonNull<u8>, len: usize) -> Option<usize> {
        let mut first = None;
        self.each_part(len, |at, len| {
            // SAFETY: the caller's promise covers each part.
            let bytes = unsafe { part(start, at, len) };
            first = first.or_else(|| Some(at + bytes.iter().position(|&byte| byte != FREED)?));
        });
        first
    }

    /// Visits the offset and length of each filled part of `len` bytes, in order. A short payload
    /// is four parts of a fixed length, which overlap, and need neither a loop nor a call.
    #[inline(always)]
    fn each_part(self, len: usize, mut visit: impl FnMut(usize, usize)) {
        if (16..=64).contains(&len) {
            in_four::<16>(len, visit);
        } else if (4..16).contains(&len) {
            in_four::<4>(len, visit);
        } else if len > LONGEST_WHOLE && self == Self::Ends {
            visit(0, END);
            visit(len - END, END);
        } else {
            visit(0, len);
        }
    }
}

/// Covers `len` bytes, which are from one to four times `PART`, a power of two.
#[inline(always)]
fn in_four<const PART: usize>(len: usize, mut visit: impl FnMut(usize, usize)) {
    let last = len - PART;
    // Nothing if the two outer parts meet, and otherwise one part.
    let inset = ((len - 1) & (2 * PART)) / 2;
    visit(0, PART);
    visit(inset, PART);
    visit(last - inset, PART);
    visit(last, PART);
}

/// # Safety
///
/// The `len` bytes at offset `at` must be initialised, and stay unchanged for `'a`.
#[inline(always)]
unsafe fn part<'a>(start: NonNull<u8>, at: usize, len: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(start.add(at).as_ptr(), len) }
}

/// Either way it is one `memcmp`, which is fast even unoptimised.
#[inline(always)]
fn is_freed(bytes: &[u8]) -> bool {
    const PATTERN: &[u8] = &[FREED; LONGEST_WHOLE];
    match PATTERN.get(..bytes.len()) {
        Some(pattern) => bytes == pattern,
        None => bytes[0] == FREED && bytes[1..] == bytes[..bytes.len() - 1],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_short_payload_cover_it_exactly() {
        for len in 0..=80 {
            let mut is_covered = [false; 160];
            Fill::Ends.each_part(len, |at, len| is_covered[at..][..len].fill(true));
            assert_eq!(is_covered, core::array::from_fn(|at| at < len), "{len} B");
        }
    }
}
