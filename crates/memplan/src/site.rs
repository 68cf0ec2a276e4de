//! Who asked for memory.

use core::fmt;
use core::panic::Location;

/// A line of source code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub(crate) &'static Location<'static>);

impl Site {
    /// The line of the nearest caller that is not marked `#[track_caller]`.
    #[inline(always)]
    #[track_caller]
    pub const fn caller() -> Self {
        Self(Location::caller())
    }

    /// The path of the file, as the compiler was given it.
    pub fn file(self) -> &'static str {
        self.0.file()
    }

    /// The line, counted from 1.
    pub fn line(self) -> u32 {
        self.0.line()
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// How a request reached a region.
#[derive(Clone, Copy)]
pub enum Call {
    /// Through one of our methods, which may panic.
    Direct(Site),
    /// Through a destructor, which may panic but does not know its caller.
    Drop,
    /// Through an allocator trait, which must not unwind and does not know its caller.
    Trait,
    /// A growing pool wants a chunk of `size` bytes, of which the layout has only those that the
    /// budget pays for. The rest are for the pool's own records.
    Chunk { site: Option<Site>, size: usize },
}

impl Call {
    #[inline(always)]
    #[track_caller]
    pub(crate) const fn direct() -> Self {
        Self::Direct(Site::caller())
    }

    pub(crate) fn for_chunk(self, size: usize) -> Self {
        Self::Chunk {
            site: self.site(),
            size,
        }
    }

    /// The bytes that the caller will use of a block that is charged as `size`.
    #[allow(dead_code, reason = "in a release build the two are the same")]
    pub(crate) fn real_size(self, size: usize) -> usize {
        match self {
            Self::Chunk { size, .. } => size,
            _ => size,
        }
    }

    pub(crate) fn site(self) -> Option<Site> {
        match self {
            Self::Direct(site) => Some(site),
            Self::Chunk { site, .. } => site,
            Self::Drop | Self::Trait => None,
        }
    }
}
