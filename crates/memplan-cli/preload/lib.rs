//! The library that `memplan run` preloads: the malloc family, served from memplan's heap.
//!
//! ```text
//! malloc -> allocator -> heap -> the engine
//!               '-> command, callers -> ledger <- the command
//! fork, exec, spawn, wait -> notices -> inbox  <-'
//! ```
//!
//! It reads no symbols and writes no files. It counts in the ledger, and asks the command about
//! each return address that it has not seen before. `build.rs` compiles it, and the engine, without Cargo.

#![no_std]

mod allocator;
mod callers;
mod children;
mod command;
mod environment;
mod exec;
mod heap;
#[allow(dead_code, reason = "the command uses the other half")]
mod inbox;
#[allow(dead_code, reason = "the command uses the other half")]
mod ledger;
mod malloc;
mod next;
mod notices;
mod process;
mod quarantine;
mod set_once;
mod shell;
mod system;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    system::die("memplan: the heap's own records are damaged\n")
}
