//! Arenas, stacks, pools and heaps, and the verbs that they share.

#[cfg(any(feature = "allocator-api2-02", feature = "allocator-api2-04"))]
pub(crate) mod allocator_api;
pub(crate) mod arena;
pub(crate) mod bump;
pub(crate) mod heap;
pub(crate) mod owned;
pub mod parent;
pub(crate) mod place;
pub mod pool;
pub(crate) mod reserved;
pub(crate) mod source;
pub(crate) mod stack;
pub(crate) mod verbs;
