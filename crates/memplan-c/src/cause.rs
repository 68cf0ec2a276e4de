//! Why a call failed. What every program can meet is data, so that a firmware that reads no message
//! links no words for it.

use core::fmt;

use memplan::report::Commas;
use memplan::{Full, MapError};

#[cfg(binds_malloc)]
use crate::malloc::binding::BindError;
use crate::plan::{Kind, MEMPLAN_MAX_REGIONS};
use crate::region::Region;

pub(crate) enum Cause<'a> {
    /// The argument of this name is null.
    Null(&'static str),
    NotUtf8(&'static str),
    BadAlign(usize),
    /// No block has this size.
    BadSize(usize),
    HugeBuffer,
    SmallBuffer {
        size: usize,
        needed: usize,
    },
    TooManyRegions(usize),
    SpareInPlan,
    /// In the spec of this region.
    Mistake(&'a str, Mistake),
    Map(MapError),
    NoRegion {
        map: &'a str,
        name: &'a str,
    },
    WrongKind(&'a Region, Wanted),
    Full(Full),
    #[cfg(binds_malloc)]
    Bind(BindError),
    #[cfg(bare)]
    NotLinked,
    Other(&'a dyn fmt::Display),
}

#[derive(Clone, Copy)]
pub(crate) enum Mistake {
    Kind,
    Twice,
    UnknownFlag,
    Spare,
    Offset,
    MallocOnly,
    NeedlessParent,
    PinnedGrowingPool,
    Parent,
    Object,
}

/// The sort of region that a call needs.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Only(Kind),
    NotMallocOnly,
    Allocating,
    Resizing,
    Resetting,
    Malloc,
    Parent,
}

const SPARE_IN_USE: &str = "sets `spare`, which this version needs to be zero";

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commas = |number: &usize| Commas(*number as u64);
        match self {
            Self::Null(name) => write!(f, "the argument `{name}` is null"),
            Self::NotUtf8(name) => write!(f, "the argument `{name}` is not UTF-8"),
            Self::BadAlign(align) => write!(f, "the alignment {align} is no power of two"),
            Self::BadSize(size) => write!(f, "no block has {} B", commas(size)),
            Self::HugeBuffer => f.write_str("no buffer is as large as `size`"),
            Self::SmallBuffer { size, needed } => {
                let [size, needed] = [size, needed].map(commas);
                write!(f, "the buffer has {size} B, and `memplan_bytes_needed` asks for {needed} B")
            }
            Self::TooManyRegions(count) => {
                write!(f, "the plan has {count} regions, and the most is {MEMPLAN_MAX_REGIONS}")
            }
            Self::SpareInPlan => write!(f, "the plan {SPARE_IN_USE}"),
            Self::Mistake(region, mistake) => write!(f, "region `{region}` {}", mistake.words()),
            Self::Map(error) => error.fmt(f),
            Self::NoRegion { map, name } => write!(f, "map `{map}` has no region called `{name}`"),
            Self::WrongKind(region, wanted) => {
                let (name, actual, wanted) = (region.name, noun(region.kind()), wanted.words());
                write!(f, "region `{name}` is {actual}, and this call needs {wanted}")
            }
            Self::Full(full) => full.fmt(f),
            #[cfg(binds_malloc)]
            Self::Bind(BindError::NotReplaced) => f.write_str(
                "malloc has not been replaced: include memplan_malloc.h in one file of the executable",
            ),
            #[cfg(binds_malloc)]
            Self::Bind(error) => error.fmt(f),
            #[cfg(bare)]
            Self::NotLinked => f.write_str("the map was destroyed, or that kind of region is not linked: call `memplan_create` through its macro"),
            Self::Other(cause) => cause.fmt(f),
        }
    }
}

impl Mistake {
    fn words(self) -> &'static str {
        match self {
            Self::Kind => "has no valid `kind`",
            Self::Twice => "is in the plan twice",
            Self::UnknownFlag => "has a flag that this version does not know",
            Self::Spare => SPARE_IN_USE,
            Self::Offset => "has an `offset` but not the flag MEMPLAN_PINNED",
            Self::MallocOnly => "has the flag MEMPLAN_MALLOC_ONLY, which only a heap can have",
            Self::NeedlessParent => "has a `parent`, which only a growing pool can have",
            Self::PinnedGrowingPool => "is a growing pool, which cannot be pinned",
            Self::Parent => {
                "needs a `parent`: an earlier shared heap, or an earlier arena or heap that agrees with it on MEMPLAN_OWN_THREAD, and not one for malloc only"
            }
            Self::Object => {
                "needs a `size` from 1 B to 256 MiB, and an `align` that is 0 or a power of two up to that"
            }
        }
    }
}

impl Wanted {
    fn words(self) -> &'static str {
        match self {
            Self::Only(kind) => noun(kind),
            Self::NotMallocOnly => "one without the flag MEMPLAN_MALLOC_ONLY",
            Self::Allocating => "a region that allocates",
            Self::Resizing => "an arena, a stack or a heap",
            Self::Resetting => "an arena, a stack or a pool",
            Self::Malloc => "a heap or a stack",
            Self::Parent => "an arena or a heap",
        }
    }
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Arena => "an arena",
        Kind::Stack => "a stack",
        Kind::Pool => "a pool",
        Kind::GrowingPool => "a growing pool",
        Kind::Heap => "a heap",
        Kind::SharedHeap => "a shared heap",
        Kind::Reserved => "reserved bytes",
    }
}
