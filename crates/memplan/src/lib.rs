//! The memory system for programs that must fit a fixed amount of memory.
//!
//! One [`memory_map!`] gives every region an exact budget. A blown budget names its region and
//! the line that asked, and a [`Monitor`] shows where every byte went.
//!
//! ```
//! use memplan::{Arena, KIB, Pool, memory_map};
//!
//! memory_map! {
//!     struct Memory: 256 * KIB {
//!         frame: Arena = 64 * KIB,
//!         scores: Pool<u32> = 100,
//!     }
//! }
//!
//! let mut memory = Memory::take()?;
//! let best = memory.scores.insert(9000);
//! let label = memory.frame.alloc_fmt(format_args!("best: {}", memory.scores[best]));
//! assert_eq!(label, "best: 9000");
//! memory.frame.reset();
//! println!("{}", memory.monitor());
//! # Ok::<(), memplan::MapError>(())
//! ```
//!
//! | what you allocate | region |
//! |---|---|
//! | things that die together, such as a frame's or a level's | [`Arena`], [`ArenaPair`], [`SharedArena`] |
//! | things that die in reverse order, such as nested menus | [`Stack`] |
//! | many objects of one type, in any order | [`Pool`], [`BoxPool`], [`GrowingPool`] |
//! | anything, in any order | [`Heap`], [`SharedHeap`], [`GlobalHeap`] |
//! | bytes that something else manages | [`Reserved`] |
//!
//! Every verb that can run out of memory comes twice. The plain one raises a [`Fault`] and
//! panics; its `try_` twin returns [`Full`]. Either way the region stays usable.
//!
//! A program that has no map can start with [`Tagged`], which wraps its global allocator and
//! charges each block to a [`Tag`].

#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

mod address;
#[cfg(any(feature = "allocator-api2-02", feature = "allocator-api2-04"))]
mod allocator_api;
mod arena;
mod bump;
mod call_stack;
mod capture;
mod checks;
mod fault;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod foreign;
mod frame;
mod grant;
mod heap;
mod map;
mod meter;
mod owned;
pub mod parent;
mod place;
pub mod pool;
mod region;
pub mod report;
mod reserved;
#[cfg(feature = "embedded-graphics")]
mod screen;
mod site;
mod source;
mod stack;
mod sync;
mod system;
mod tag;
mod verbs;

pub use arena::{Arena, ArenaPair, SharedArena, SharedArenaBox, Split};
pub use bump::{Alloc, ArenaBox, End, High, Kept, Low, Scope};
pub use call_stack::CallStack;
pub use capture::{Recorder, RecorderError, moment};
#[cfg(feature = "std")]
pub use checks::count_overflow;
pub use checks::{NotChecked, Reclaimed};
pub use fault::{
    Corruption, Damage, Fault, Forbidden, Full, Problem, Shortage, TooDeep, print_fault,
    set_fault_handler,
};
pub use frame::{end_frame, frame_number};
pub use heap::{GlobalHeap, Heap, HeapBox, SharedHeap, SharedHeapBox};
pub use map::{Map, MapError, MapErrorKind, MapRegion, Plan, Spec, StaticBytes};
pub use owned::Owned;
pub use pool::{BoxPool, GrowingPool, Handle, Pool, PoolBox};
pub use region::{Block, Blocks, Kind, Region, Usage};
pub use report::{External, Monitor, Unmapped};
pub use reserved::Reserved;
#[cfg(feature = "embedded-graphics")]
pub use screen::draw_fault;
pub use site::Site;
pub use stack::{BadMark, HighEnd, Mark, Stack, StackBox};
#[cfg(feature = "critical-section")]
pub use sync::CriticalSectionLock;
pub use sync::{DefaultLock, Lock};
#[cfg(feature = "std")]
pub use system::{with_system_allocator, without_system_allocator};
pub use tag::{Tag, TagGuard, Tagged, assert_no_allocation};

#[doc(hidden)]
pub use map::macro_support as __private;

/// Whether the checks are on: in a debug build of this crate, or with its feature `checked`.
pub const CHECKED: bool = checks::ON;

/// 1,024 bytes.
pub const KIB: usize = 1 << 10;
/// 1,024 KiB.
pub const MIB: usize = 1 << 20;
/// 1,024 MiB.
pub const GIB: usize = 1 << 30;
