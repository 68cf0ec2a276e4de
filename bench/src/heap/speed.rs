//! How fast the heaps replay a trace, with room to spare and with next to none.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::footprint::smallest_for_all;
use super::replay::{Entrant, Memory};
use super::{BOUNDED, MAPPED, MEMPLAN, TALC, THREAD_SAFE, on_each_trace, ran_out};
use crate::Options;
use crate::harness::{Round, geometric_mean, nanos_each, race};
use crate::table::Summary;
use crate::targets::Targets;
use crate::trace::Trace;

const RACE_BUDGET: Duration = Duration::from_secs(1);

/// The region that all the heaps are given.
struct Room {
    name: &'static str,
    /// A multiple of the smallest region in which they all fit.
    times_smallest: usize,
    /// memplan's speed against talc.
    target: f64,
}

pub fn roomy(options: &Options, targets: &mut Targets) -> Result<()> {
    let room = Room {
        name: "roomy",
        times_smallest: 2,
        target: 2.5,
    };
    room.measure(options, targets)
}

pub fn tight(options: &Options, targets: &mut Targets) -> Result<()> {
    let room = Room {
        name: "tight",
        times_smallest: 1,
        target: 2.3,
    };
    room.measure(options, targets)
}

impl Room {
    fn measure(&self, options: &Options, targets: &mut Targets) -> Result<()> {
        let everyone = [BOUNDED, THREAD_SAFE].concat();
        let bounded: Vec<_> = everyone
            .iter()
            .copied()
            .filter(|it| it.is_bounded)
            .collect();
        let mut over_live = Vec::new();
        let nanos = on_each_trace(options, &everyone, |trace, memory| {
            let len = self.times_smallest * smallest_for_all(&bounded, trace, memory)?;
            over_live.push(len as f64 / trace.peak_bytes() as f64);
            nanos_a_call(&everyone, trace, memory, len)
        })?;

        let (name, over_live) = (self.name, geometric_mean(&over_live));
        let title = |what| format!("Heap, {name} ({over_live:.2} times the live bytes): {what}");
        nanos.print(
            &title("nanoseconds a call, the replay loop included"),
            Summary::Mean,
            1,
        );
        let speed = nanos.speed_against(TALC);
        let speed = speed.print(
            &title("speed against talc (higher is better)"),
            Summary::Mean,
            2,
        );
        let locked = nanos.columns_from(BOUNDED.len()).speed_against(TALC);
        locked.print(&title("speed against talc behind a lock"), Summary::Mean, 2);

        for (heap, column) in [("heap", MEMPLAN), ("mapped heap", MAPPED)] {
            let what = format!("{heap} speed against talc, {name}");
            targets.at_least(&what, speed[column], self.target, "x");
        }
        Ok(())
    }
}

/// Races the heaps, the bounded ones in the same `len` bytes.
pub(super) fn nanos_a_call(
    entrants: &[Entrant],
    trace: &Trace,
    memory: &mut Memory,
    len: usize,
) -> Result<Vec<f64>> {
    let region = &RefCell::new(memory.region(len)?);
    let rounds = entrants.iter().map(|entrant| -> Round<'_> {
        Box::new(|| (entrant.total_time)(trace, &mut region.borrow_mut()).unwrap_or(Duration::MAX))
    });
    let fastest = race(RACE_BUDGET, rounds.collect());
    let nanos = entrants.iter().zip(fastest).map(|(&entrant, time)| {
        ensure!(time < Duration::MAX, ran_out(entrant, len));
        Ok(nanos_each(time, trace.events().len()))
    });
    nanos.collect()
}
