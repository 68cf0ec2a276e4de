//! The one layer between the allocators and their bytes.
//!
//! An allocator decides where a block goes. This layer turns that decision into a pointer, and
//! hears of every block that comes back.

mod off;

pub(crate) use self::off::*;
