//! How large a region each heap needs for a trace.

use anyhow::{Result, ensure};

use super::replay::{Entrant, Memory};
use super::{BOUNDED, MAPPED, MEMPLAN, on_each_trace, ran_out};
use crate::Options;
use crate::table::Summary;
use crate::targets::Targets;
use crate::trace::Trace;

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    // A mapped heap's blocks lie as a bare one's do.
    let mut entrants = BOUNDED.to_vec();
    entrants.remove(MAPPED);
    let footprints = on_each_trace(options, &entrants, |trace, memory| {
        let footprints = entrants.iter().map(|&entrant| {
            let bytes = smallest_region(entrant, trace, memory)? + entrant.struct_size;
            Ok(bytes as f64 / trace.peak_bytes() as f64)
        });
        footprints.collect()
    })?;
    let means = footprints.print(
        "Heap: footprint (the smallest region that fits, with control data, over peak live bytes)",
        Summary::Mean,
        3,
    );
    targets.at_most("heap footprint", means[MEMPLAN], 1.05, "");
    Ok(())
}

/// The smallest region in which the trace plays on every one of the heaps.
pub(super) fn smallest_for_all(
    entrants: &[Entrant],
    trace: &Trace,
    memory: &mut Memory,
) -> Result<usize> {
    let mut len = 0;
    for &entrant in entrants {
        len = len.max(smallest_region(entrant, trace, memory)?);
    }
    fitting_region(entrants, trace, memory, len)
}

/// The smallest region in which the trace plays, by bisection to within 0.05%.
pub(super) fn smallest_region(
    entrant: Entrant,
    trace: &Trace,
    memory: &mut Memory,
) -> Result<usize> {
    let peak = trace.peak_bytes();
    let mut too_small = peak;
    let mut enough = fitting_region(&[entrant], trace, memory, with_headroom(peak))?;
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
pub(super) fn fitting_region(
    entrants: &[Entrant],
    trace: &Trace,
    memory: &mut Memory,
    mut len: usize,
) -> Result<usize> {
    let hopeless = trace.peak_bytes().saturating_mul(4).max(1 << 30);
    loop {
        let region = memory.region(len)?;
        let Some(&full) = entrants.iter().find(|it| !it.fits(trace, region)) else {
            return Ok(len);
        };
        ensure!(len < hopeless, ran_out(full, len));
        len += len / 64 + 16;
    }
}

pub(super) fn with_headroom(len: usize) -> usize {
    len.saturating_add(len / 4)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::tests::trace;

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
