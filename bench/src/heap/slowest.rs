//! The slowest single call that each heap takes in a trace.

use anyhow::{Context, Result};

use super::footprint::{fitting_region, smallest_region, with_headroom};
use super::replay::{Entrant, MAX_TIMED_COPY, Memory};
use super::{BOUNDED, MEMPLAN, on_each_trace, ran_out};
use crate::Options;
use crate::harness::slowest_call;
use crate::table::Summary;
use crate::targets::Targets;
use crate::trace::Trace;

const REPLAYS: usize = 11;

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let slowest = on_each_trace(options, &BOUNDED, |trace, memory| {
        let micros = BOUNDED.iter().map(|&it| slowest_micros(it, trace, memory));
        micros.collect()
    })?;
    let title = format!(
        "Heap: slowest call in microseconds, with 25% headroom \
         (resizes that copy over {MAX_TIMED_COPY} B left out)"
    );
    let worst = slowest.print(&title, Summary::Highest, 2);
    targets.at_most("heap slowest call", worst[MEMPLAN], 3.0, " us");
    Ok(())
}

fn slowest_micros(entrant: Entrant, trace: &Trace, memory: &mut Memory) -> Result<f64> {
    let smallest = smallest_region(entrant, trace, memory)?;
    let len = fitting_region(&[entrant], trace, memory, with_headroom(smallest))?;
    let region = memory.region(len)?;
    let slowest = slowest_call(REPLAYS, || (entrant.call_times)(trace, region));
    Ok(slowest
        .with_context(|| ran_out(entrant, len))?
        .as_secs_f64()
        * 1e6)
}
