//! The heap section: speed, footprint and the slowest call, on traces of real programs.

pub mod checked;
pub mod contenders;
mod replay;

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::contenders::{
    Dlmalloc, LockedMemplan, LockedTalc, MALLOC_NAME, Malloc, Memplan, Mimalloc, Rlsf, Talc,
};
use self::replay::{Entrant, MAX_TIMED_COPY, Memory};
use crate::Options;
use crate::harness::{Round, geometric_mean, nanos_each, race};
use crate::table::Table;
use crate::targets::Targets;
use crate::trace::Trace;

const BUNDLED_TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/traces");

/// Heaps in a fixed region, without locks. In both lists memplan is first and talc second.
const BOUNDED: [Entrant; 4] = [
    Entrant::of::<Memplan>("memplan"),
    Entrant::of::<Talc>("talc"),
    Entrant::of::<Dlmalloc>("dlmalloc"),
    Entrant::of::<Rlsf>("rlsf"),
];
const THREAD_SAFE: [Entrant; 4] = [
    Entrant::of::<LockedMemplan>("memplan+lock"),
    Entrant::of::<LockedTalc>("talc+lock"),
    Entrant::of::<Malloc>(MALLOC_NAME),
    Entrant::of::<Mimalloc>("mimalloc"),
];
const MEMPLAN: usize = 0;
const TALC: usize = 1;

const RACE_BUDGET: Duration = Duration::from_secs(2);
/// Interrupts hit different calls in each replay, so each call counts with its fastest time.
const CALL_REPLAYS: usize = 11;

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let traces = read_traces(options)?;
    let mut memory = Memory::default();
    let mut results = Vec::new();
    for trace in &traces {
        let figures = Figures::measure(trace, &mut memory);
        results.push(figures.with_context(|| format!("trace `{}`", trace.name()))?);
    }

    let everyone = [BOUNDED, THREAD_SAFE].concat();
    let report = Report(&results);
    report.print(
        "Heap: nanoseconds a call, the replay loop included",
        &everyone,
        (Summary::Mean, 1),
        |figures| figures.nanos.clone(),
    );
    let speed = report.print(
        "Heap: speed against talc (higher is better)",
        &everyone,
        (Summary::Mean, 2),
        |figures| speed_against_talc(&figures.nanos),
    );
    report.print(
        "Heap: speed against talc behind a lock",
        &THREAD_SAFE,
        (Summary::Mean, 2),
        |figures| speed_against_talc(&figures.nanos[BOUNDED.len()..]),
    );
    let footprint = report.print(
        "Heap: footprint (the smallest region that fits, with control data, over peak live bytes)",
        &BOUNDED,
        (Summary::Mean, 3),
        |figures| figures.footprints.clone(),
    );
    let slowest = report.print(
        &format!(
            "Heap: slowest call in microseconds, with 25% headroom \
             (resizes that copy over {MAX_TIMED_COPY} B left out)"
        ),
        &BOUNDED,
        (Summary::Worst, 2),
        |figures| figures.slowest_micros.clone(),
    );

    targets.at_least("heap speed against talc", speed[MEMPLAN], 2.2, "x");
    targets.at_most("heap footprint", footprint[MEMPLAN], 1.075, "");
    targets.at_most("heap slowest call", slowest[MEMPLAN], 3.0, " us");
    Ok(())
}

fn read_traces(options: &Options) -> Result<Vec<Trace>> {
    let folder = options.folder.as_deref();
    Trace::read_folder(folder.unwrap_or(Path::new(BUNDLED_TRACES)))
}

/// One trace's figures, in the order of `BOUNDED`. `nanos` goes on with `THREAD_SAFE`.
struct Figures<'t> {
    trace: &'t Trace,
    nanos: Vec<f64>,
    footprints: Vec<f64>,
    slowest_micros: Vec<f64>,
}

impl<'t> Figures<'t> {
    fn measure(trace: &'t Trace, memory: &mut Memory) -> Result<Self> {
        let (mut footprints, mut slowest_micros) = (Vec::new(), Vec::new());
        let mut fits_all = 0;
        for entrant in BOUNDED {
            let smallest = smallest_region(entrant, trace, memory)?;
            footprints.push((smallest + entrant.struct_size) as f64 / trace.peak_bytes() as f64);
            let roomy = fitting_region(entrant, trace, memory, with_headroom(smallest))?;
            let slowest = slowest_call(entrant, trace, memory, roomy)?;
            slowest_micros.push(slowest.as_secs_f64() * 1e6);
            fits_all = fits_all.max(smallest);
        }
        Ok(Self {
            trace,
            nanos: nanos_a_call(
                &[BOUNDED, THREAD_SAFE].concat(),
                trace,
                memory,
                2 * fits_all,
            )?,
            footprints,
            slowest_micros,
        })
    }
}

/// The smallest region in which the trace plays, by bisection to within 0.05%.
fn smallest_region(entrant: Entrant, trace: &Trace, memory: &mut Memory) -> Result<usize> {
    let peak = trace.peak_bytes();
    let mut too_small = peak;
    let mut enough = fitting_region(entrant, trace, memory, with_headroom(peak))?;
    while enough - too_small > (peak / 2000).max(1) {
        let middle = too_small.midpoint(enough);
        if entrant.fits(trace, memory.region(middle)?) {
            enough = middle;
        } else {
            too_small = middle;
        }
    }
    Ok(enough)
}

/// Grows `len` until the trace plays in it. Fragmentation depends on the region's size, so a
/// trace can fail in a region larger than one it fitted.
fn fitting_region(
    entrant: Entrant,
    trace: &Trace,
    memory: &mut Memory,
    mut len: usize,
) -> Result<usize> {
    let hopeless = trace.peak_bytes().saturating_mul(4).max(1 << 30);
    while !entrant.fits(trace, memory.region(len)?) {
        ensure!(len < hopeless, ran_out(entrant, len));
        len += len / 16 + 16;
    }
    Ok(len)
}

fn with_headroom(len: usize) -> usize {
    len.saturating_add(len / 4)
}

fn slowest_call(
    entrant: Entrant,
    trace: &Trace,
    memory: &mut Memory,
    len: usize,
) -> Result<Duration> {
    let mut fastest = vec![Duration::MAX; trace.events().len()];
    for _ in 0..CALL_REPLAYS {
        let times = (entrant.call_times)(trace, memory.region(len)?);
        let times = times.with_context(|| ran_out(entrant, len))?;
        for (fastest, time) in fastest.iter_mut().zip(times) {
            *fastest = time.min(*fastest);
        }
    }
    Ok(fastest.into_iter().max().unwrap_or_default())
}

/// Races the heaps, the bounded ones in the same `len` bytes.
fn nanos_a_call(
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

fn ran_out(entrant: Entrant, len: usize) -> String {
    format!("{} ran out of memory in {len} bytes", entrant.name)
}

fn speed_against_talc(nanos: &[f64]) -> Vec<f64> {
    nanos.iter().map(|own| nanos[TALC] / own).collect()
}

/// How a table's last row sums up each column.
#[derive(Clone, Copy)]
enum Summary {
    Mean,
    Worst,
}

impl Summary {
    fn label(self) -> &'static str {
        match self {
            Self::Mean => "geometric mean",
            Self::Worst => "worst",
        }
    }

    fn of(self, column: &[f64]) -> f64 {
        match self {
            Self::Mean => geometric_mean(column),
            Self::Worst => column.iter().copied().fold(0.0, f64::max),
        }
    }
}

struct Report<'r>(&'r [Figures<'r>]);

impl Report<'_> {
    /// Prints a row for each trace and a column for each entrant, and gives the summary row.
    fn print(
        &self,
        title: &str,
        entrants: &[Entrant],
        (summary, decimals): (Summary, usize),
        row_of: impl Fn(&Figures<'_>) -> Vec<f64>,
    ) -> Vec<f64> {
        let rows: Vec<_> = self.0.iter().map(row_of).collect();
        let column = |index| rows.iter().map(|row| row[index]).collect::<Vec<f64>>();
        let last_row: Vec<_> = (0..entrants.len())
            .map(|index| summary.of(&column(index)))
            .collect();

        let names = entrants.iter().map(|entrant| entrant.name);
        let mut table = Table::new(title, ["trace"].into_iter().chain(names));
        let cell = |value: &f64| format!("{value:.decimals$}");
        for (figures, row) in self.0.iter().zip(&rows) {
            table.row(figures.trace.name(), row.iter().map(cell));
        }
        table.row(summary.label(), last_row.iter().map(cell));
        println!("{table}");
        last_row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 300,000 B at its peak, with a resize, a wide alignment and a block left live.
    fn trace() -> Trace {
        let text = b"a 1 1000 16\na 2 64 256\nf 2\nr 1 100000\na 2 200000 16\nf 1\n";
        Trace::parse("test", Path::new("test.trace"), text).unwrap()
    }

    #[test]
    fn every_heap_plays_a_trace() {
        let (trace, mut memory) = (trace(), Memory::default());
        for entrant in [BOUNDED, THREAD_SAFE].concat() {
            let times = (entrant.call_times)(&trace, memory.region(1 << 20).unwrap());
            assert_eq!(times.map(|times| times.len()), Some(6), "{}", entrant.name);
        }
    }

    #[test]
    fn the_smallest_region_fits_and_one_percent_less_does_not() {
        let (trace, mut memory) = (trace(), Memory::default());
        for entrant in BOUNDED {
            let smallest = smallest_region(entrant, &trace, &mut memory).unwrap();
            let mut fits = |len| entrant.fits(&trace, memory.region(len).unwrap());
            assert!(
                fits(smallest) && !fits(smallest / 100 * 99),
                "{}",
                entrant.name
            );
        }
    }
}
