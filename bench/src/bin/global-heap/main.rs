//! Plays the threads section's patterns through `GlobalAlloc`, and prints figures for the benchmark.
//!
//! It is a program of its own because a map's global heap serves the whole process, which would
//! change the figures of every other section.

mod jemalloc;
mod play;
mod random;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use memplan::{GlobalHeap, Heap, MIB, StaticBytes, memory_map};
use memplan_bench::harness::{Round, race};
use memplan_bench::pattern::{PATTERNS, Pattern, RACE_BUDGET, TIGHT_HEAP};
use mimalloc::MiMalloc;

use self::jemalloc::Jemalloc;
use self::play::{Pace, play};

memory_map! {
    struct Memory: 256 * MIB {
        #[global_allocator]
        heap: Heap = 256 * MIB,
    }
}

/// Does one job for the benchmark. A pattern is given by its index.
#[derive(Parser)]
enum Job {
    /// Print the nanoseconds of the fastest round of memplan, mimalloc, the system and, if it is
    /// installed, jemalloc
    Race { pattern: usize },
    /// Print the peak of the live bytes in a tight heap, or nothing if that fills up
    Hold { pattern: usize, blocks: usize },
}

fn main() -> Result<()> {
    match Job::parse() {
        Job::Race { pattern } => print_race(PATTERNS[pattern])?,
        Job::Hold { pattern, blocks } => print_peak(PATTERNS[pattern].holding(blocks)),
    }
    Ok(())
}

fn print_race(pattern: Pattern) -> Result<()> {
    fn round(allocator: &(impl GlobalAlloc + Sync), pattern: Pattern) -> Round<'_> {
        Box::new(move || play(allocator, pattern, Pace::Free))
    }

    let (memory, jemalloc) = (Memory::take()?, Jemalloc::open());
    let mut rounds = vec![
        round(memory.heap, pattern),
        round(&MiMalloc, pattern),
        round(&System, pattern),
    ];
    rounds.extend(jemalloc.as_ref().map(|jemalloc| round(jemalloc, pattern)));
    for nanos in race(RACE_BUDGET, rounds).iter().map(Duration::as_nanos) {
        println!("{nanos}");
    }
    Ok(())
}

fn print_peak(pattern: Pattern) {
    static BYTES: StaticBytes<TIGHT_HEAP> = StaticBytes::new();
    static HEAP: GlobalHeap = GlobalHeap::new("tight", &BYTES);

    let counted = Counted {
        heap: &HEAP,
        live: AtomicUsize::new(0),
        peak: AtomicUsize::new(0),
    };
    play(&counted, pattern, Pace::InStep);
    println!("{}", counted.peak.into_inner());
}

/// Counts the bytes that were asked for. The heap's own figures have its rounding in them.
struct Counted {
    heap: &'static GlobalHeap,
    live: AtomicUsize,
    peak: AtomicUsize,
}

// SAFETY: every call goes to the heap unchanged.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        let block = unsafe { self.heap.alloc(layout) };
        if block.is_null() {
            // That is the answer, and the other threads would wait for this one for ever.
            std::process::exit(0);
        }
        let live = self.live.fetch_add(layout.size(), Relaxed) + layout.size();
        self.peak.fetch_max(live, Relaxed);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.live.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { self.heap.dealloc(block, layout) }
    }
}
