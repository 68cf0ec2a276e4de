//! memplan for C and C++, and a `malloc` that stays inside a budget.
//!
//! C programs include `memplan.h`, which is generated from this crate. A Rust program needs only
//! `replace_malloc!` and `bind_malloc`, which put its C libraries' memory in a heap of its map.
//!
//! # Safety
//!
//! Every `extern "C"` function has one contract, which the header states for C:
//!
//! - A pointer is null, or leads to what its type and the function's description say.
//! - A map's buffer stays valid, and is touched by nothing else, until the map is destroyed.
//! - One thread at a time uses a region, unless it is a shared heap. A call that takes a map uses
//!   all of its regions that are not marked `MEMPLAN_OWN_THREAD`.
//! - A block is not used after it has been freed, reset or rewound over.
//! - A pack, a set of devices, a loader or a decoder is a block of its arena, and one thread at a
//!   time uses it. So it is with an offset allocator, until that is destroyed.
//! - A callback returns, and does not change or destroy what it is being told about.
//! - What a call writes its results to overlaps no other argument, and no callback uses it.
//! - With no operating system, a name or a file's name lasts for the rest of the program.

#![cfg_attr(bare, no_std)]
#![allow(
    clippy::missing_safety_doc,
    reason = "the crate states one contract for all"
)]

extern crate alloc;

// The header declares its functions in this order.
mod map;
mod plan;
mod status;

mod blocks;
mod region;

mod pool;
mod stack;

mod malloc;

mod capture;
mod fault;
mod report;

mod call_stack;
mod figures;
mod tag;

mod assets;
mod offsets;

mod cause;
mod control;
mod origin;
mod owners;
#[cfg_attr(bare, path = "platform/bare/mod.rs")]
#[cfg_attr(not(bare), path = "platform/hosted/mod.rs")]
mod platform;
mod text;

#[cfg(glibc)]
pub use malloc::binding::{BindError, bind_malloc};

/// The C API as Rust sees it, for macros and benchmarks. Only its C form is kept stable.
#[doc(hidden)]
pub mod ffi {
    #[cfg(glibc)]
    pub use crate::malloc::replacement::*;
    pub use crate::malloc::*;
    pub use crate::map::*;
    pub use crate::plan::{Kind, Plan, Spec};
    pub use crate::region::Region;
    pub use crate::status::Status;
    pub use crate::text::Text;
}
