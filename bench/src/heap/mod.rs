//! The heap section: speed, footprint and the slowest call, on traces of real programs.

#[cfg(test)]
mod budgets;
pub mod checked;
pub mod contenders;
pub mod footprint;
mod replay;
pub mod slowest;
pub mod speed;

use std::path::Path;

use anyhow::{Context, Result};

use self::contenders::{
    Dlmalloc, LockedMemplan, LockedTalc, MALLOC_NAME, Malloc, Mapped, Memplan, Mimalloc, Rlsf, Talc,
};
use self::replay::{Entrant, Memory};
use crate::Options;
use crate::table::Figures;
use crate::trace::Trace;

pub const BUNDLED_TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/traces");

/// Heaps in a fixed region, without locks. In both lists memplan is first and talc second.
const BOUNDED: [Entrant; 5] = [
    Entrant::of::<Memplan>("memplan"),
    Entrant::of::<Talc>("talc"),
    Entrant::of::<Mapped<Memplan>>("mapped"),
    Entrant::of::<Dlmalloc>("dlmalloc"),
    Entrant::of::<Rlsf>("rlsf"),
];
const THREAD_SAFE: [Entrant; 5] = [
    Entrant::of::<LockedMemplan>("memplan+lock"),
    Entrant::of::<LockedTalc>("talc+lock"),
    Entrant::of::<Mapped<LockedMemplan>>("mapped+lock"),
    Entrant::of::<Malloc>(MALLOC_NAME),
    Entrant::of::<Mimalloc>("mimalloc"),
];
const MEMPLAN: usize = 0;
const TALC: usize = 1;
/// memplan's heap as a map declares it.
const MAPPED: usize = 2;

fn read_traces(options: &Options) -> Result<Vec<Trace>> {
    let folder = options.folder.as_deref();
    Trace::read_folder(folder.unwrap_or(Path::new(BUNDLED_TRACES)))
}

/// A row for each trace, in which `measure` gives a figure for each entrant.
fn on_each_trace(
    options: &Options,
    entrants: &[Entrant],
    mut measure: impl FnMut(&Trace, &mut Memory) -> Result<Vec<f64>>,
) -> Result<Figures> {
    let mut figures = Figures::new("trace", entrants.iter().map(|entrant| entrant.name));
    let mut memory = Memory::default();
    for trace in &read_traces(options)? {
        let name = trace.name();
        let row = measure(trace, &mut memory).with_context(|| format!("trace `{name}`"))?;
        figures.row(name, row);
    }
    Ok(figures)
}

fn ran_out(entrant: Entrant, len: usize) -> String {
    format!("{} ran out of memory in {len} bytes", entrant.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 300,000 B at its peak, with a resize, a wide alignment and a block left live.
    pub fn trace() -> Trace {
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
}
