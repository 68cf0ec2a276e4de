//! Frees and allocations in turn, in a heap that has long been in use.

use anyhow::Result;
use fastrand::Rng;
use memplan_gpu::OffsetHeap;
use offset_allocator::Allocator;

use super::contenders::Offsets;
use super::{MEMPLAN, PEER, judge_speed, random_size};
use crate::Options;
use crate::contest::{Contest, Counts, Entrant, Work};
use crate::harness::barrier;
use crate::table::Table;
use crate::targets::Targets;

const LIVE: [Live; 2] = [Live(1_000), Live(100_000)];
const STEPS_A_ROUND: usize = 20_000;
/// Far more than a branch predictor can learn.
const STEPS: usize = 25 * STEPS_A_ROUND;

/// How many blocks are live.
#[derive(Clone, Copy, PartialEq)]
struct Live(u32);

impl Work for Live {
    fn name(self) -> &'static str {
        if self == LIVE[0] {
            "1,000 live"
        } else {
            "100,000 live"
        }
    }

    fn operations(self) -> usize {
        2 * STEPS_A_ROUND
    }
}

/// The first sizes, and then steps that each free a random block and allocate another.
struct Script {
    sizes: Vec<u32>,
    steps: Vec<(u32, u32)>,
    peak: u32,
}

impl Script {
    fn new(Live(live): Live) -> Self {
        let (mut victims, mut rng) = (Rng::with_seed(1), Rng::with_seed(2));
        let mut size = || random_size(&mut rng);
        let sizes: Vec<_> = (0..live).map(|_| size()).collect();
        let steps: Vec<_> = (0..STEPS).map(|_| (victims.u32(..live), size())).collect();
        let (mut held, mut total) = (sizes.clone(), sizes.iter().sum::<u32>());
        let totals = steps.iter().map(|&(victim, size)| {
            total = total + size - std::mem::replace(&mut held[victim as usize], size);
            total
        });
        let peak = totals.max().unwrap_or(0);
        Self { sizes, steps, peak }
    }

    /// The heap and its blocks after the whole script, if that fits in `size` bytes.
    fn play<O: Offsets>(&self, size: u32) -> Option<(O, Vec<O::Block>)> {
        let mut heap = O::new(size, self.sizes.len() as u32);
        let blocks = self.sizes.iter().map(|&size| heap.alloc(size));
        let mut blocks = blocks.collect::<Option<Vec<_>>>()?;
        churn(&mut heap, &mut blocks, &self.steps)?;
        Some((heap, blocks))
    }

    /// Plays round after round, in a heap that is half full and has long been in use.
    fn rounds<O: Offsets>(&self) -> impl FnMut() {
        let (mut heap, mut blocks) = self.play::<O>(2 * self.peak).expect("there is room");
        let mut rounds = self.steps.chunks(STEPS_A_ROUND).cycle();
        move || {
            let steps = rounds.next().unwrap_or_default();
            churn(&mut heap, &mut blocks, steps).expect("there is room");
        }
    }

    /// The smallest heap that plays the script, to a thousandth, over the peak of its live bytes.
    fn footprint<O: Offsets>(&self) -> f64 {
        let (mut fails, mut fits) = (self.peak, 2 * self.peak);
        while fits - fails > self.peak / 1000 {
            let size = fails.midpoint(fits);
            match self.play::<O>(size) {
                Some(_) => fits = size,
                None => fails = size,
            }
        }
        f64::from(fits) / f64::from(self.peak)
    }
}

#[inline(never)]
fn churn<O: Offsets>(heap: &mut O, blocks: &mut [O::Block], steps: &[(u32, u32)]) -> Option<()> {
    for &(victim, size) in steps {
        let block = &mut blocks[victim as usize];
        heap.free(*block);
        barrier(());
        *block = heap.alloc(size)?;
        barrier(());
    }
    Some(())
}

fn entrant<'a>(
    name: &'static str,
    mut few: impl FnMut() + 'a,
    mut many: impl FnMut() + 'a,
) -> Entrant<'a, Live> {
    Entrant::new(
        name,
        move |live| if live == LIVE[0] { few() } else { many() },
    )
}

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let scripts @ [few, many] = &LIVE.map(Script::new);
    let contest = Contest {
        title: "Offset heaps: one allocation or one free",
        works: &LIVE,
        entrants: vec![
            entrant(
                MEMPLAN,
                few.rounds::<OffsetHeap>(),
                many.rounds::<OffsetHeap>(),
            ),
            entrant(
                PEER,
                few.rounds::<Allocator<u32>>(),
                many.rounds::<Allocator<u32>>(),
            ),
            // Its smaller index cannot count 100,000 blocks.
            entrant(
                "offset-allocator, u16 if it can",
                few.rounds::<Allocator<u16>>(),
                many.rounds::<Allocator<u32>>(),
            ),
        ],
    };
    if options.under_callgrind {
        contest.count();
        return Ok(());
    }
    let results = contest.run(&mut Counts::of("offsets/churn")?)?;

    let mut table = Table::new(
        "Offset heaps: the smallest that plays the script, over its peak live bytes",
        ["", MEMPLAN, PEER],
    );
    for (live, script) in LIVE.into_iter().zip(scripts) {
        let name = live.name();
        judge_speed(&results, live, targets);

        let [ours, theirs] = [
            script.footprint::<OffsetHeap>(),
            script.footprint::<Allocator<u32>>(),
        ];
        table.row(
            name,
            [ours, theirs].map(|footprint| format!("{footprint:.3}")),
        );
        targets.at_most(
            &format!("offset heap footprint over {PEER}'s, {name}"),
            ours / theirs,
            1.0,
            "x",
        );
    }
    println!("{table}");
    Ok(())
}
