//! The pool section: churn and iteration, with 10,000 slots of 64 B.

mod contenders;
mod work;

use anyhow::Result;
use memplan::{Arena, BoxPool, GrowingPool, MIB, Pool, memory_map};
use mimalloc::MiMalloc;
use slab::Slab;
use slotmap::{DenseSlotMap, SlotMap};

use self::work::{Churn, Fullness, Object, SLOTS, churning, walking};
use crate::Options;
use crate::contest::{Contest, Counts, Results, TIE, Work};
use crate::targets::Targets;

const HANDLES: &str = "memplan Pool";
const BOXES: &str = "memplan BoxPool";
const SLOTMAP: &str = "slotmap";
const DENSE: &str = "slotmap's DenseSlotMap";
const MIMALLOC: &str = "Box on mimalloc";

// Each object gets one cache line, as it does from mimalloc.
memory_map! {
    struct Memory: 5 * MIB {
        #[align(64)]
        handles: Pool<Object> = SLOTS,
        #[align(64)]
        full: Pool<Object> = SLOTS,
        #[align(64)]
        half_full: Pool<Object> = SLOTS,
        #[align(64)]
        tenth_full: Pool<Object> = SLOTS,
        #[align(64)]
        boxes: BoxPool<Object> = SLOTS,
        chunks: Arena = MIB,
    }
}

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let memory = Memory::take()?;
    let growing = GrowingPool::new("growing", &memory.chunks, SLOTS);
    let slotmap = || SlotMap::with_capacity(SLOTS);
    let dense = || DenseSlotMap::with_capacity(SLOTS);
    let slab = || Slab::with_capacity(SLOTS);
    let churn = Contest {
        title: "Pool: removing one of 10,000 objects and inserting another",
        works: &[Churn::Newest, Churn::Random],
        entrants: vec![
            churning(HANDLES, memory.handles),
            churning(SLOTMAP, slotmap()),
            churning(DENSE, dense()),
            churning("slab", slab()),
            churning(BOXES, &memory.boxes),
            churning("memplan GrowingPool", &growing),
            churning(MIMALLOC, MiMalloc),
        ],
    };
    let iteration = Contest {
        title: "Pool: visiting one object while iterating",
        works: &Fullness::ALL,
        entrants: vec![
            walking(HANDLES, [memory.full, memory.half_full, memory.tenth_full]),
            walking(SLOTMAP, [slotmap(), slotmap(), slotmap()]),
            walking(DENSE, [dense(), dense(), dense()]),
            walking("slab", [slab(), slab(), slab()]),
        ],
    };
    if options.under_callgrind {
        churn.count();
        iteration.count();
        return Ok(());
    }
    let mut counts = Counts::of("pool")?;
    judge_churn(&churn.run(&mut counts)?, targets);
    judge_iteration(&iteration.run(&mut counts)?, targets);
    Ok(())
}

fn judge_churn(results: &Results<Churn>, targets: &mut Targets) {
    let ratio = |a, b, churn| results.of(a, churn).nanos / results.of(b, churn).nanos;
    for churn in [Churn::Newest, Churn::Random] {
        let what = format!("pool handles, {}: time against slotmap", churn.name());
        targets.at_most(&what, ratio(HANDLES, SLOTMAP, churn), TIE, "x");
    }
    let time = ratio(BOXES, MIMALLOC, Churn::Newest);
    targets.at_most("pool boxes, LIFO: time against mimalloc", time, TIE, "x");
    let speed = ratio(MIMALLOC, BOXES, Churn::Random);
    targets.at_least(
        "pool boxes, random: speed against mimalloc",
        speed,
        1.3,
        "x",
    );
}

fn judge_iteration(results: &Results<Fullness>, targets: &mut Targets) {
    for (fullness, target) in [(Fullness::Half, 1.5), (Fullness::Tenth, 8.0)] {
        let what = format!("pool iteration, {}: speed against slotmap", fullness.name());
        let speed = results.of(SLOTMAP, fullness).nanos / results.of(HANDLES, fullness).nanos;
        targets.at_least(&what, speed, target, "x");
    }
}
