//! Allocators that hand out offsets, and never touch the memory that those are in.

mod account;
mod heap;
mod ring;
mod row;
mod span;
mod stack;

#[cfg(any(feature = "wgpu", feature = "wgpu-30", feature = "gl"))]
pub(crate) use self::account::{Account, gpu_region_methods};
pub use self::heap::{BadSpan, OffsetHeap};
pub use self::ring::OffsetRing;
pub use self::span::Span;
pub use self::stack::{Mark, OffsetStack};
