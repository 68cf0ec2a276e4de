//! The way round a full global heap.
//!
//! One backtrace can take tens of megabytes, and a window system has needs of its own. Under std
//! such code is served by the system allocator, and counted apart.

#[cfg(feature = "std")]
mod alloc_error;
#[cfg_attr(feature = "std", path = "present.rs")]
#[cfg_attr(not(feature = "std"), path = "absent.rs")]
mod allocator;

pub(crate) use self::allocator::*;
#[cfg(feature = "std")]
pub use self::allocator::{with_system_allocator, without_system_allocator};
