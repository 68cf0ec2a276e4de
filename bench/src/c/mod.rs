//! The C section: the malloc entry points against the C library's, on traces of real programs.

mod family;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use memplan::MIB;
use memplan_c::ffi::Kind;

use self::family::{Family, Libc, Memplan, Slots};
use crate::Options;
use crate::harness::{Round, geometric_mean, nanos_each, race, side_by_side, time};
use crate::heap::BUNDLED_TRACES;
use crate::heap::contenders::MALLOC_NAME;
use crate::table::Table;
use crate::targets::Targets;
use crate::trace::Trace;

const RACE_BUDGET: Duration = Duration::from_secs(1);

/// Gives the fastest replay of a heap, a shared heap and the C library, in that order.
type Contest = fn(&Trace, Duration) -> Result<Vec<Duration>>;

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let folder = options.folder.as_deref();
    let traces = Trace::read_folder(folder.unwrap_or(Path::new(BUNDLED_TRACES)))?;
    let title = "C: nanoseconds a call through a function pointer, the replay loop included";
    let speed = print(title, "heap", &traces, on_one_thread)?;
    let title = "C: the same while two threads each replay the trace";
    print(title, "a heap each", &traces, on_two_threads)?;
    targets.at_least(
        &format!("C malloc speed against {MALLOC_NAME}"),
        speed,
        1.5,
        "x",
    );
    Ok(())
}

/// Prints a row for each trace, and gives the mean speed of the unshared heap.
fn print(title: &str, unshared: &str, traces: &[Trace], contest: Contest) -> Result<f64> {
    let mut table = Table::new(title, ["trace", unshared, "shared heap", MALLOC_NAME]);
    let mut columns = [const { Vec::new() }; 3];
    for trace in traces {
        let name = trace.name();
        let fastest = contest(trace, RACE_BUDGET).with_context(|| format!("trace `{name}`"))?;
        ensure!(
            !fastest.contains(&Duration::MAX),
            "trace `{name}` ran out of memory"
        );
        let nanos = fastest
            .iter()
            .map(|&time| nanos_each(time, trace.events().len()));
        columns
            .iter_mut()
            .zip(nanos.clone())
            .for_each(|(column, nanos)| column.push(nanos));
        table.row(name, nanos.map(|nanos| format!("{nanos:.1}")));
    }
    let means = columns.map(|column| geometric_mean(&column));
    let speeds = means.map(|mean| means[2] / mean);
    table.row("geometric mean", means.map(|mean| format!("{mean:.1}")));
    table.row(
        &format!("speed against {MALLOC_NAME}"),
        speeds.map(|speed| format!("{speed:.2}x")),
    );
    println!("{table}");
    Ok(speeds[0])
}

/// Twice the trace's peak and its headers, as the heap section gives twice what fits.
fn budget_for(trace: &Trace) -> usize {
    (trace.peak_bytes().saturating_add(32 * trace.slots()))
        .saturating_mul(2)
        .max(MIB)
}

fn on_one_thread(trace: &Trace, budget: Duration) -> Result<Vec<Duration>> {
    fn round<'a>(trace: &'a Trace, family: impl Family + 'a) -> Round<'a> {
        let mut slots = Slots::new(trace.slots());
        // SAFETY: the slots are the trace's, and the round owns the family.
        Box::new(move || unsafe {
            let mut outcome = None;
            let elapsed = time(|| outcome = slots.play(&family, trace.events()));
            let outcome = outcome.and_then(|()| slots.play(&family, trace.leftovers()));
            outcome.map_or(Duration::MAX, |()| elapsed)
        })
    }

    let rounds = vec![
        round(trace, Memplan::new(Kind::Heap, budget_for(trace))?),
        round(trace, Memplan::new(Kind::SharedHeap, budget_for(trace))?),
        round(trace, Libc::new()),
    ];
    Ok(race(budget, rounds))
}

fn on_two_threads(trace: &Trace, budget: Duration) -> Result<Vec<Duration>> {
    let bytes = budget_for(trace);
    let own = [
        Memplan::new(Kind::Heap, bytes)?,
        Memplan::new(Kind::Heap, bytes)?,
    ];
    let (shared, libc) = (Memplan::new(Kind::SharedHeap, 2 * bytes)?, Libc::new());
    // SAFETY: the two that are used twice are made for sharing.
    let rounds: Vec<Round<'_>> = unsafe {
        vec![
            Box::new(|| replay_on_both(trace, own.each_ref())),
            Box::new(|| replay_on_both(trace, [&shared; 2])),
            Box::new(|| replay_on_both(trace, [&libc; 2])),
        ]
    };
    Ok(race(budget, rounds))
}

/// The time from the first thread's start to the last one's end.
///
/// # Safety
///
/// The families must be different, or made for sharing.
unsafe fn replay_on_both(trace: &Trace, families: [&(impl Family + Sync); 2]) -> Duration {
    let ran_out = AtomicBool::new(false);
    let elapsed = side_by_side(2, |thread, watch| {
        let mut slots = Slots::new(trace.slots());
        // SAFETY: the caller's promise, and the slots are the trace's, whose events come in order.
        let mut play = |events| unsafe { slots.play(families[thread], events) };
        let outcome = watch.time(|| play(trace.events()));
        if outcome.and_then(|()| play(trace.leftovers())).is_none() {
            ran_out.store(true, Relaxed);
        }
    });
    if ran_out.into_inner() {
        Duration::MAX
    } else {
        elapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_family_plays_a_trace_again_and_again() {
        let text = b"a 1 1000 16\na 2 64 16\nf 2\nr 1 100000\na 2 400000 16\nf 1\n";
        let trace = Trace::parse("test", Path::new("test.trace"), text).unwrap();
        for contest in [on_one_thread, on_two_threads] {
            let fastest = contest(&trace, Duration::ZERO).unwrap();
            assert!(fastest.len() == 3 && !fastest.contains(&Duration::MAX));
        }
    }
}
