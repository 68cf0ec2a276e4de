//! Many allocations and then as many frees, as when a level is loaded and unloaded.

use anyhow::Result;
use fastrand::Rng;
use memplan_gpu::OffsetHeap;
use offset_allocator::Allocator;

use super::contenders::Offsets;
use super::{MEMPLAN, PEER, judge_speed, random_size};
use crate::Options;
use crate::contest::{Contest, Counts, Entrant, Work};
use crate::harness::barrier;
use crate::targets::Targets;

const BLOCKS: u32 = 5_000;
/// Rounds take these in turn, which is more than a branch predictor can learn.
const LEVELS: u64 = 25;
/// Holds any level, even if each block is of the largest size.
const HEAP_SIZE: u32 = BLOCKS << 16;

#[derive(Clone, Copy, PartialEq)]
struct Unload;

impl Work for Unload {
    fn name(self) -> &'static str {
        "5,000 placed, then freed at random"
    }

    fn operations(self) -> usize {
        2 * BLOCKS as usize
    }
}

struct Level {
    sizes: Vec<u32>,
    /// The order in which the blocks are freed.
    victims: Vec<u32>,
}

impl Level {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let sizes = (0..BLOCKS).map(|_| random_size(&mut rng)).collect();
        let mut victims = Vec::from_iter(0..BLOCKS);
        rng.shuffle(&mut victims);
        Self { sizes, victims }
    }

    #[inline(never)]
    fn play<O: Offsets>(&self, heap: &mut O, blocks: &mut Vec<O::Block>) {
        blocks.clear();
        for &size in &self.sizes {
            blocks.push(heap.alloc(size).expect("there is room"));
            barrier(());
        }
        for &victim in &self.victims {
            heap.free(blocks[victim as usize]);
            barrier(());
        }
    }
}

fn entrant<'a, O: Offsets + 'a>(name: &'static str, levels: &'a [Level]) -> Entrant<'a, Unload> {
    let (mut heap, mut blocks) = (O::new(HEAP_SIZE, BLOCKS), Vec::new());
    let mut levels = levels.iter().cycle();
    Entrant::new(name, move |Unload| {
        let level = levels.next().expect("a cycle has no end");
        level.play(&mut heap, &mut blocks);
    })
}

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let levels = Vec::from_iter((1..=LEVELS).map(Level::new));
    let contest = Contest {
        title: "Offset heaps: one allocation or one free",
        works: &[Unload],
        entrants: vec![
            entrant::<OffsetHeap>(MEMPLAN, &levels),
            entrant::<Allocator<u32>>(PEER, &levels),
            entrant::<Allocator<u16>>("offset-allocator, u16", &levels),
        ],
    };
    if options.under_callgrind {
        contest.count();
        return Ok(());
    }
    let results = contest.run(&mut Counts::of("offsets/unload")?)?;
    judge_speed(&results, Unload, targets);
    Ok(())
}
