//! The library that `memplan run` preloads: the malloc family, served from memplan's heap.
//!
//! ```text
//! malloc -> allocator -> block -> region -> raw (the `memplan` crate's own sources)
//!               '-> watch -> ledger <- the command
//! ```
//!
//! It reads no symbols and writes no files. It counts in the ledger, and asks the command about
//! each return address that it has not seen before. `build.rs` compiles it with no dependencies.

#![no_std]

mod allocator;
mod block;
mod callers;
mod environment;
mod exec;
#[allow(dead_code, reason = "the command uses the other half")]
mod ledger;
mod lock;
mod malloc;
mod process;
mod quarantine;
use memplan_engine::heap as raw;
mod region;
mod system;
mod watch;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    system::die("memplan: the heap's own records are damaged\n")
}
