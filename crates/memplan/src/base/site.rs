//! Who asked for memory.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::panic::Location;
use core::ptr::{self, NonNull};

/// A line of source code.
///
/// ```
/// #[track_caller]
/// fn who_asks() -> memplan::Site {
///     memplan::Site::caller()
/// }
///
/// let (site, line) = (who_asks(), line!());
/// assert_eq!(site.to_string(), format!("{}:{line}", site.file()));
/// ```
#[derive(Clone, Copy)]
pub struct Site(
    /// A `&'static Location`, or a `&'static ForeignLine` with `FOREIGN` set in its address.
    NonNull<()>,
);

// SAFETY: it is no more than a shared reference to constant data.
unsafe impl Send for Site {}
// SAFETY: as above.
unsafe impl Sync for Site {}

const FOREIGN: usize = 1;
const _: () = assert!(align_of::<Location<'_>>() > FOREIGN && align_of::<ForeignLine>() > FOREIGN);

/// A line of another language, for which the compiler has no `Location`.
#[derive(Debug)]
pub struct ForeignLine {
    /// The path of the file.
    pub file: &'static str,
    /// The line, counted from 1.
    pub line: u32,
}

impl ForeignLine {
    /// The site that stands for this line.
    pub fn site(&'static self) -> Site {
        Site(NonNull::from_ref(self).cast().map_addr(|at| at | FOREIGN))
    }
}

impl Site {
    /// The line of the nearest caller that is not marked `#[track_caller]`.
    #[inline(always)]
    #[track_caller]
    pub const fn caller() -> Self {
        Self(NonNull::from_ref(Location::caller()).cast())
    }

    /// The path of the file, as the compiler was given it.
    pub fn file(self) -> &'static str {
        self.parts().0
    }

    /// The line, counted from 1. It is 0 for a site from a backtrace with no debug information,
    /// whose [`file`](Self::file) is then the name of a function.
    pub fn line(self) -> u32 {
        self.parts().1
    }

    /// The one word that stands for `site`, to keep in a record or an atomic.
    #[inline(always)]
    pub(crate) fn to_word(site: Option<Self>) -> *mut () {
        site.map_or(ptr::null_mut(), |site| site.0.as_ptr())
    }

    /// # Safety
    ///
    /// `word` must be null or come from `to_word`.
    #[inline(always)]
    pub(crate) unsafe fn from_word(word: *mut ()) -> Option<Self> {
        NonNull::new(word).map(Self)
    }

    /// The file, the line and the column.
    fn parts(self) -> (&'static str, u32, u32) {
        let record = self.0.as_ptr().map_addr(|at| at & !FOREIGN);
        if record == self.0.as_ptr() {
            // SAFETY: without the flag, the pointer is a `&'static Location`.
            let location = unsafe { &*record.cast::<Location<'static>>() };
            (location.file(), location.line(), location.column())
        } else {
            // SAFETY: with the flag, it was a `&'static ForeignLine`.
            let foreign = unsafe { &*record.cast::<ForeignLine>() };
            (foreign.file, foreign.line, 0)
        }
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for Site {}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Site {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts().cmp(&other.parts())
    }
}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line() {
            0 => f.write_str(self.file()),
            line => write!(f, "{}:{line}", self.file()),
        }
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
    /// From another language, which must not be unwound into and may name its line.
    Foreign(Option<Site>),
    /// Like `Foreign`, for a block with `malloc`'s header, of which the program has `asked` bytes.
    Malloc {
        site: Option<Site>,
        #[allow(dead_code, reason = "only the checks and backtraces read it")]
        asked: usize,
    },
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
            Self::Foreign(site) | Self::Malloc { site, .. } | Self::Chunk { site, .. } => site,
            Self::Drop | Self::Trait => None,
        }
    }
}
