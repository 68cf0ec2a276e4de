//! The worst-case section: single calls, in heaps that were arranged to make them slow.
//!
//! Each case is taken at two sizes, which shows whether its time grows.

use std::alloc::Layout;
use std::iter;
use std::mem::MaybeUninit;
use std::time::Duration;

use anyhow::{Context, Result};
use fastrand::Rng;
use memplan::{Heap, KIB};
use memplan_gpu::OffsetHeap;

use crate::Options;
use crate::harness::{barrier, slowest_call, time};
use crate::table::Table;
use crate::targets::Targets;

const REPLAYS: usize = 5;

/// Arranges a heap with this many holes or blocks, and gives the time of each call that follows.
type Case = fn(usize) -> Vec<Duration>;

const CASES: [(&str, Case, usize); 3] = [
    (
        "Heap, an aligned request among 25,000 holes",
        aligned_among_holes,
        25_000,
    ),
    (
        "Heap, merging 1,000,000 freed blocks",
        merging_freed_blocks,
        1_000_000,
    ),
    (
        "OffsetHeap, a refusal among 100,000 holes",
        refusal_among_holes,
        100_000,
    ),
];

pub fn run(_options: &Options, _targets: &mut Targets) -> Result<()> {
    let title = "Worst cases: the slowest single call, in microseconds";
    let mut table = Table::new(title, ["", "as named", "with a hundredth as many"]);
    for (name, case, count) in CASES {
        let cells = [count, count / 100].into_iter().map(|count| {
            let slowest = slowest_call(REPLAYS, || Some(case(count)))?;
            Some(format!("{:.2}", slowest.as_secs_f64() * 1e6))
        });
        let cells = cells.collect::<Option<Vec<_>>>();
        table.row(
            name,
            cells.with_context(|| format!("`{name}` made no call"))?,
        );
    }
    println!("{table}");
    Ok(())
}

/// A full heap has holes of 80 B, of which only some can hold 64 B aligned to 64. Requests for that
/// take them, until one is refused.
fn aligned_among_holes(holes: usize) -> Vec<Duration> {
    let (hole, wall, request) = (layout(80, 16), layout(32, 16), layout(64, 64));
    let mut buffer = touched(holes * 128 + 4 * KIB);
    let heap = Heap::new("holes", &mut buffer);
    let pairs = (0..holes).map(|_| (heap.alloc_layout(hole), heap.alloc_layout(wall)));
    let mut pairs = Vec::from_iter(pairs);
    while heap.try_alloc_layout(wall).is_ok() {}
    Rng::with_seed(1).shuffle(&mut pairs);
    for (block, _) in pairs {
        // SAFETY: the block is live, and was made with this layout.
        unsafe { heap.free(block, hole) };
    }
    heap.merge_free();

    let (mut times, mut is_granted) = (Vec::new(), true);
    while is_granted {
        times.push(time(|| {
            is_granted = barrier(heap.try_alloc_layout(request)).is_ok()
        }));
    }
    times
}

/// Small blocks are freed in random order, and then one request needs the room of them all. The
/// frees count too, since a heap may do its merging there.
fn merging_freed_blocks(count: usize) -> Vec<Duration> {
    let small = layout(16, 16);
    // So much room that the heap has no reason to merge early.
    let mut buffer = touched(4 * count * small.size());
    let heap = Heap::new("merge", &mut buffer);
    // An emptied heap starts again in one step, and would have nothing to merge.
    let _last_block = heap.boxed(0u8);
    let everything = layout(heap.largest_free(), 16);
    let mut blocks = Vec::from_iter((0..count).map(|_| heap.alloc_layout(small)));
    Rng::with_seed(1).shuffle(&mut blocks);

    // SAFETY: each block is live, and was made with this layout.
    let free = |block| time(|| unsafe { barrier(&heap).free(block, small) });
    let mut times = Vec::from_iter(blocks.into_iter().map(free));
    times.push(time(|| _ = barrier(heap.alloc_layout(everything))));
    times
}

/// Blocks of 64 B aligned to 256 fill the heap. Each hole between them is large enough for another,
/// but not aligned.
fn refusal_among_holes(holes: usize) -> Vec<Duration> {
    let mut heap = OffsetHeap::new("holes", holes as u64 * 256);
    for _ in 0..holes {
        heap.try_alloc(64, 256).expect("there is room");
    }
    let refusal = || time(|| assert!(barrier(&mut heap).try_alloc(64, 256).is_err()));
    iter::repeat_with(refusal).take(10).collect()
}

fn layout(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).expect("the alignment is a power of two")
}

/// Bytes whose pages are in place, so that no call pays for a fault.
fn touched(len: usize) -> Vec<MaybeUninit<u8>> {
    vec![MaybeUninit::new(0xA5); len]
}
