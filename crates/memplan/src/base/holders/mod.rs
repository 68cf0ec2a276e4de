//! Who holds the memory: the program's one store of owners, and the backtraces that go into it.
//!
//! `traced/` is the feature `backtraces`, and `untraced.rs` has the same interface for a build
//! without it. A checked build also keeps its plain sites in the store.

#[cfg_attr(feature = "backtraces", path = "traced/mod.rs")]
#[cfg_attr(not(feature = "backtraces"), path = "untraced.rs")]
mod backtraces;
#[cfg(feature = "std")]
pub(crate) mod place;
#[cfg(feature = "std")]
pub(crate) mod rows;
#[cfg(feature = "std")]
pub(crate) mod store;

#[cfg(feature = "backtraces")]
pub use self::backtraces::TracedRegion;
pub(crate) use self::backtraces::*;
use crate::base::report::SiteTotal;
use crate::base::site::Site;

/// Whether backtraces are being recorded.
pub(crate) fn has_backtraces() -> bool {
    #[cfg(feature = "backtraces")]
    return mode() != place::Mode::Off;
    #[cfg(not(feature = "backtraces"))]
    false
}

/// Who is behind a fault.
pub(crate) struct Culprits {
    /// The user's line in the call that this thread is in.
    pub(crate) asker: Option<Site>,
    /// The lines that hold the most, largest first. Those that are missing have no blocks.
    pub(crate) largest: [SiteTotal; 3],
    pub(crate) are_estimates: bool,
}
