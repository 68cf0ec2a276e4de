//! The arena section: 10,000 allocations and then a reset.

mod by_hand;
mod contenders;
mod work;

use std::alloc::System;

use anyhow::Result;
use blink_alloc::BlinkAlloc;
use memplan::{Arena, MIB, SharedArena, Stack, memory_map};
use mimalloc::MiMalloc;

use self::by_hand::ByHand;
use self::contenders::{BumpScope, Listed};
use self::work::Frame;
use crate::Options;
use crate::contest::{Contest, Cost, Counts, Entrant, Results, TIE, Work};
use crate::heap::contenders::{GlobalPeer, MALLOC_NAME};
use crate::targets::Targets;

/// Holds any frame, so that no peer has to find a second chunk.
const BUDGET: usize = 2 * MIB;

/// Below this many nanoseconds, times are unreliable, so instructions are compared too.
const TOO_SHORT_TO_TIME: f64 = 1.5;

const MEMPLAN: &str = "memplan Arena";
const BY_HAND: &str = "hand-written bump";
const BLINK: &str = "blink-alloc";
const PEERS: [&str; 3] = ["bumpalo", "bump-scope", BLINK];

memory_map! {
    struct Memory: 4 * BUDGET {
        arena: Arena = BUDGET,
        scoped: Arena = BUDGET,
        stack: Stack = BUDGET,
        shared: SharedArena = BUDGET,
    }
}

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let contest = contest(Memory::take()?);
    if options.under_callgrind {
        contest.count();
        return Ok(());
    }
    let results = contest.run(&mut Counts::of("arena")?)?;
    for frame in [Frame::Values, Frame::Layouts] {
        judge(&results, frame, targets);
    }
    for frame in [
        Frame::PlainValues,
        Frame::WideLayouts,
        Frame::WideLayoutsByTrait,
    ] {
        let time = results.of(MEMPLAN, frame).nanos / results.of(BLINK, frame).nanos;
        let what = format!("arena, {}: time against {BLINK}", frame.name());
        targets.at_most(&what, time, TIE, "x");
    }
    Ok(())
}

fn contest(memory: Memory) -> Contest<'static, Frame> {
    macro_rules! resetting {
        ($name:expr, $arena:expr) => {{
            let mut arena = $arena;
            Entrant::new($name, move |frame: Frame| {
                frame.fill(&arena);
                arena.reset();
            })
        }};
    }

    let mut scoped = memory.scoped;
    // SAFETY: the C library's allocator does not use the region.
    let system = unsafe { System::over(&mut []) };
    let entrants = vec![
        resetting!(MEMPLAN, memory.arena),
        Entrant::new("memplan Scope", move |frame: Frame| {
            scoped.scope(|scope| frame.fill(scope));
        }),
        resetting!("memplan Stack", memory.stack),
        resetting!("memplan SharedArena", memory.shared),
        resetting!(BY_HAND, ByHand::new(BUDGET)),
        resetting!("bumpalo", bumpalo::Bump::with_capacity(BUDGET)),
        // A peer that pads every block to 8 B need not align its cursor for a value.
        resetting!(
            "bumpalo, padding to 8",
            bumpalo::Bump::<8>::with_min_align_and_capacity(BUDGET)
        ),
        resetting!("bump-scope down", BumpScope::<1, false>::with_size(BUDGET)),
        resetting!(
            "bump-scope down, padding to 8",
            BumpScope::<8, false>::with_size(BUDGET)
        ),
        resetting!("bump-scope up", BumpScope::<1, true>::with_size(BUDGET)),
        resetting!(
            "bump-scope up, padding to 8",
            BumpScope::<8, true>::with_size(BUDGET)
        ),
        resetting!(BLINK, BlinkAlloc::with_chunk_size(BUDGET)),
        resetting!("mimalloc", Listed::new(MiMalloc)),
        resetting!(MALLOC_NAME, Listed::new(system)),
    ];
    Contest {
        title: "Arena: one of 10,000 operations before a reset",
        works: &[
            Frame::Values,
            Frame::PlainValues,
            Frame::Layouts,
            Frame::WideLayouts,
            Frame::WideLayoutsByTrait,
            Frame::Vectors,
        ],
        entrants,
    }
}

fn judge(results: &Results<Frame>, frame: Frame, targets: &mut Targets) {
    let what = |against: &str| format!("arena, {}: {against}", frame.name());
    let own = results.of(MEMPLAN, frame);
    let peers = || PEERS.iter().flat_map(|peer| results.family(peer, frame));
    // Whole ones, so that the round's fixed cost does not tip a comparison.
    let instructions = |cost: Cost| cost.instructions.map(f64::round);

    let fastest = peers().map(|cost| cost.nanos).fold(f64::MAX, f64::min);
    targets.at_most(
        &what("time against the best peer"),
        own.nanos / fastest,
        TIE,
        "x",
    );
    let fewest = peers().filter_map(instructions).reduce(f64::min);
    if let Some((count, fewest)) = instructions(own).zip(fewest)
        && own.nanos < TOO_SHORT_TO_TIME
    {
        let what = what("instructions over the best peer");
        targets.at_most(&what, count - fewest, 0.0, "");
    }
    if let Some((count, limit)) = instructions(own).zip(instructions(results.of(BY_HAND, frame))) {
        let what = what("instructions over the hand-written bump");
        targets.at_most(&what, count - limit, 2.0, "");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_arena_holds_every_frame() {
        contest(Memory::take().unwrap()).count();
    }
}
