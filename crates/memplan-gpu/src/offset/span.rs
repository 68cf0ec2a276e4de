//! A range of offsets, and the arithmetic that places one.

use core::fmt;
use core::ops::Range;

use super::heap::Stamp;

/// The bytes that one allocation was given.
///
/// ```
/// let mut meshes = memplan_gpu::OffsetStack::new("meshes", 1024);
/// meshes.alloc(50, 1);
/// let span = meshes.alloc(120, 12);
/// assert_eq!((span.offset(), span.size(), span.range()), (60, 120, 60..180));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Span {
    pub(super) offset: u64,
    pub(super) size: u64,
    /// How a heap knows its own live spans.
    pub(super) stamp: Stamp,
}

impl Span {
    /// What a request for no bytes gets. Offset 0 has every alignment.
    pub(crate) const EMPTY: Self = Self::new(0, 0);

    /// A span that no heap takes for its own.
    pub(super) const fn new(offset: u64, size: u64) -> Self {
        Self {
            offset,
            size,
            stamp: Stamp::NONE,
        }
    }

    /// The first byte, counted from the start of the region.
    pub const fn offset(self) -> u64 {
        self.offset
    }

    /// Its length in bytes.
    pub const fn size(self) -> u64 {
        self.size
    }

    /// The first byte past it.
    pub const fn end(self) -> u64 {
        self.offset + self.size
    }

    /// Its bytes, as a buffer is sliced by them.
    pub const fn range(self) -> Range<u64> {
        self.offset..self.end()
    }
}

/// For the C API alone.
#[doc(hidden)]
impl Span {
    pub const fn to_words(self) -> [u64; 3] {
        [self.offset, self.size, self.stamp.to_word()]
    }

    /// Any numbers may be given, as a heap looks the span up among its own.
    pub fn from_words([offset, size, stamp]: [u64; 3]) -> Self {
        let stamp = Stamp::from_word(stamp);
        Self {
            stamp,
            ..Self::new(offset, size)
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Span({:?})", self.range())
    }
}

/// The padding that aligns `size` bytes in the `room` bytes from `start`, if they then fit.
#[inline(always)]
pub(super) fn padding_to_fit(start: u64, room: u64, size: u64, align: u64) -> Option<u64> {
    let mask = align.saturating_sub(1);
    let padding = if align & mask == 0 {
        start.wrapping_neg() & mask
    } else {
        match start % align {
            0 => 0,
            past => align - past,
        }
    };
    (padding <= room.checked_sub(size)?).then_some(padding)
}
