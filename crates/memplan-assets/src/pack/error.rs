//! What can go wrong in reading a pack.

use core::fmt;

use memplan::report::Commas;

use super::format::VERSION;

/// Why a pack, or a stream from one, could not be read.
///
/// ```
/// # let mut memory = [core::mem::MaybeUninit::uninit(); 2048];
/// # let arena = memplan::Arena::new("assets", &mut memory);
/// use memplan_assets::pack::{Pack, PackError};
///
/// let opened = Pack::open(&b"a shopping list, not art"[..], &arena, 1);
/// assert_eq!(opened.err(), Some(PackError::NotAPack));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PackError {
    /// The bytes do not start as a pack does.
    NotAPack,
    /// The pack has this version of the format, which is not known here.
    Version(u16),
    /// The storage ends before the pack does.
    Truncated {
        /// The size that the pack declares.
        expected: u64,
        /// The size of the storage.
        found: u64,
    },
    /// A block does not match its checksum.
    Checksum {
        /// Where the block starts.
        offset: u32,
    },
    /// The named part breaks the rules of the format.
    Damaged(&'static str),
    /// The storage failed to read.
    Storage {
        /// Where the read started.
        offset: u32,
    },
    /// The arena has no room for the block cache.
    Full {
        /// The arena's name.
        region: &'static str,
        /// What the cache takes.
        requested: u64,
        /// What the arena had left.
        free: u64,
    },
    /// No group, image, blob or animation, as said here, has that name or number.
    NotFound(&'static str),
    /// The call asked for a frame, a rectangle, bytes or addresses that do not exist.
    OutOfRange(&'static str),
    /// The pack lies at an address that leaves a blob without its alignment.
    Misaligned {
        /// The blob's alignment.
        align: u32,
    },
}

impl fmt::Display for PackError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotAPack => write!(f, "not a memplan pack"),
            Self::Version(version) => write!(
                f,
                "a version {version} pack, but this memplan reads up to version {VERSION}; update memplan"
            ),
            Self::Truncated { expected, found } => write!(
                f,
                "a truncated pack: it has {} of its {} B",
                Commas(found),
                Commas(expected)
            ),
            Self::Checksum { offset } => write!(
                f,
                "a damaged pack: the block at byte {} fails its checksum",
                Commas(offset.into())
            ),
            Self::Damaged(part) => write!(f, "a damaged pack: {part} is not valid"),
            Self::Storage { offset } => write!(
                f,
                "the pack's storage failed to read at byte {}",
                Commas(offset.into())
            ),
            Self::Full {
                region,
                requested,
                free,
            } => write!(
                f,
                "region `{region}` is full: a pack's cache asked for {} B, and {} B are free; ask for fewer blocks",
                Commas(requested),
                Commas(free)
            ),
            Self::NotFound(kind) => write!(f, "the pack has no such {kind}"),
            Self::OutOfRange(what) => write!(f, "{what} is out of range"),
            Self::Misaligned { align } => write!(
                f,
                "a blob needs the pack at a multiple of {align} B; embed it with `include_pack!`"
            ),
        }
    }
}

impl core::error::Error for PackError {}
