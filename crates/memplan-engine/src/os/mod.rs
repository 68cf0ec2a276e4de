//! What the engine needs of the operating system.
//!
//! No call here allocates, changes `errno` or is a cancellation point, since each is made from
//! inside `malloc`.

#[cfg(hosted)]
pub(crate) mod stacks;
#[cfg_attr(all(hosted, target_os = "linux"), path = "linux.rs")]
#[cfg_attr(not(all(hosted, target_os = "linux")), path = "portable.rs")]
mod system;

pub use self::system::*;
