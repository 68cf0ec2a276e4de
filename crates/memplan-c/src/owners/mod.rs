//! Who holds the blocks of an arena, a stack or a pool. A heap keeps its own owners.
//!
//! `traced.rs` is the feature `backtraces`, and `untraced.rs` has the same interface for a build
//! without it.

#[cfg_attr(feature = "backtraces", path = "traced.rs")]
#[cfg_attr(not(feature = "backtraces"), path = "untraced.rs")]
mod backtraces;
#[cfg(feature = "backtraces")]
mod records;

pub(crate) use self::backtraces::Owners;
