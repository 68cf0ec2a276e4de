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
//! | anything, in any order | [`Heap`], [`SharedHeap`], [`GlobalHeap`], [`JoinedHeap`] |
//! | bytes that something else manages | [`Reserved`] |
//!
//! Every verb that can run out of memory comes twice. The plain one raises a [`Fault`] and
//! panics; its `try_` twin returns [`Full`]. Either way the region stays usable.
//!
//! A program that has no map can start with [`Tagged`], which wraps its global allocator and
//! charges each block to a [`Tag`]. With the feature `backtraces`, a [`Recorder`] then shows which
//! lines hold the memory. In a unit test, `measure` tells what a closure allocates.

#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

// The layers, from the bottom. Each imports only from those before it.
mod base;

mod checks;

mod regions;

mod program;

mod outputs;

#[doc(hidden)]
pub mod foreign;

pub use base::fault::{
    Corruption, Damage, Fault, Forbidden, Full, NotChecked, Problem, Shortage, TooDeep,
    print_fault, set_fault_handler,
};
pub use base::frame::frame_number;
pub use base::region::{Block, Blocks, Kind, Region, Usage};
pub use base::report::{External, Monitor, Unmapped};
pub use base::site::Site;
#[cfg(feature = "critical-section")]
pub use base::sync::CriticalSectionLock;
#[cfg(feature = "lock_api-05")]
pub use base::sync::RawMutex05;
pub use base::sync::{DefaultLock, Lock};
#[cfg(feature = "std")]
pub use base::system::{with_system_allocator, without_system_allocator};
pub use base::{CHECKED, GIB, KIB, MIB};
pub use checks::Reclaimed;
#[cfg(feature = "std")]
pub use checks::count_overflow;
pub use outputs::capture::{Recorder, RecorderError, moment};
#[cfg(feature = "embedded-graphics")]
pub use outputs::screen::draw_fault;
pub use program::call_stack::CallStack;
pub use program::frame::end_frame;
pub use program::global_heap::GlobalHeap;
pub use program::joined_heap::JoinedHeap;
#[doc(hidden)]
pub use program::map::macro_support as __private;
pub use program::map::{Map, MapError, MapErrorKind, MapRegion, Plan, Spec, StaticBytes};
#[cfg(feature = "std")]
pub use program::tag::measure::{Measured, Measurement, measure, measure_with_threads};
#[cfg(feature = "std")]
pub use program::tag::runtime::{RuntimeTag, TagBuilder, TagGroup};
pub use program::tag::{Tag, TagGuard, Tagged, assert_no_allocation};
pub use regions::arena::{Arena, ArenaPair, SharedArena, SharedArenaBox, Split};
pub use regions::bump::{Alloc, AllocBox, ArenaBox, End, High, Kept, Low, Scope};
pub use regions::heap::{Heap, HeapBox, SharedHeap, SharedHeapBox};
pub use regions::owned::Owned;
pub use regions::pool::{BoxPool, GrowingPool, Handle, Pool, PoolBox};
pub use regions::reserved::Reserved;
pub use regions::stack::{BadMark, HighEnd, Mark, Stack, StackBox};
pub use regions::{parent, pool};

/// The text report.
pub mod report {
    pub use crate::base::report::{
        Commas, External, GroupWriter, Monitor, Placement, Row, SiteTotal, Sites, SlotWriter,
        Table, Unmapped,
    };
}
