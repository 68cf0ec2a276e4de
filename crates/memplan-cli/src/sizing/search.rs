//! Looks for the budgets in which a run's calls fit.
//!
//! A heap's policy depends on its size, so one that fits may not when it is a little larger. No size
//! is therefore taken to fit unless it has been tried.

use memplan_engine::heap::{GRANULE, MAX_BYTES, tables_for};
use memplan_engine::journal::replay::{Calls, Player, TooLarge};

/// About how many calls may be played to look below a size that fits, or to try one at every address.
const EFFORT: usize = 24_000_000;

/// The finest step between sizes, as a fraction of them.
const STEP: u64 = 1024;

/// One run of a heap.
pub struct Trial {
    calls: Calls,
    /// Where the heap may start, past an address that has every alignment that it was asked for.
    offsets: Vec<usize>,
    pub tries_every_address: bool,
}

impl Trial {
    /// For a heap whose address is known only to be a multiple of `known`.
    pub fn new(calls: Calls, known: u64) -> Self {
        let align = calls.largest_align.max(GRANULE);
        let stride = known.clamp(GRANULE as u64, align as u64) as usize;
        let (all, affordable) = (align / stride, rounds(&calls, 4, 256));
        // An odd multiple visits each address once, and the first few are spread out.
        let scattered = (0..all.min(affordable)).map(|index| index * 157 % all * stride);
        let mut offsets: Vec<_> = scattered.collect();
        if known < GRANULE as u64 {
            // A buffer of the program's own may not be aligned, and then holds a granule less.
            offsets.push(1);
        }
        Self {
            calls,
            offsets,
            tries_every_address: all <= affordable,
        }
    }

    /// The least budget that was found to fit, at the first address.
    pub fn least(&self, player: &mut Player) -> Result<u64, TooLarge> {
        let mut fits = |budget| player.fits(&self.calls, budget, self.offsets[0]);
        let floor = self.calls.peak + tables_for(self.calls.peak);
        let (mut low, mut high, mut stride) = (floor, floor, floor / 16);
        while !fits(high)? {
            (low, high, stride) = (high, above(high, stride)?, stride * 2);
        }
        while high - low > (high / STEP).max(GRANULE as u64) {
            let middle = low.midpoint(high).next_multiple_of(GRANULE as u64);
            *(if fits(middle)? { &mut high } else { &mut low }) = middle;
        }
        // That is one of perhaps many sizes at which it starts to fit.
        let lowest = floor.max(high / 2);
        let step = ((high - lowest) / rounds(&self.calls, 8, 512) as u64).max(high / STEP);
        let mut budget = lowest.next_multiple_of(GRANULE as u64);
        while budget < high && !fits(budget)? {
            budget = above(budget, step).unwrap_or(high);
        }
        Ok(budget.min(high))
    }

    fn fits_everywhere(&mut self, player: &mut Player, budget: u64) -> Result<bool, TooLarge> {
        for index in 0..self.offsets.len() {
            if !player.fits(&self.calls, budget, self.offsets[index])? {
                // It is the likeliest to fail at the next size too.
                self.offsets.swap(0, index);
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The first budget from `start` up, as `round` gives them, that fits every trial at every address.
pub fn first_that_fits(
    trials: &mut [Trial],
    player: &mut Player,
    start: u64,
    round: impl Fn(u64) -> u64,
) -> Result<u64, TooLarge> {
    let (mut budget, mut step) = (round(start), start / STEP * 2);
    'sizes: loop {
        for trial in &mut *trials {
            if !trial.fits_everywhere(player, budget.min(MAX_BYTES))? {
                // The steps lengthen, so that the search ends soon whatever the calls are.
                (budget, step) = (round(above(budget, step)?), step + step / 4 + 1);
                continue 'sizes;
            }
        }
        return Ok(budget);
    }
}

/// How often `calls` can be played for the effort.
fn rounds(calls: &Calls, least: usize, most: usize) -> usize {
    (EFFORT / calls.list.len().max(1)).clamp(least, most)
}

fn above(budget: u64, step: u64) -> Result<u64, TooLarge> {
    (budget < MAX_BYTES).then_some(()).ok_or(TooLarge)?;
    let next = (budget + step.max(1)).next_multiple_of(GRANULE as u64);
    Ok(next.min(MAX_BYTES))
}
