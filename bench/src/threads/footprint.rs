//! How much of a `GlobalHeap` the patterns can fill before it refuses them.
//!
//! A global heap's budget is fixed when it is compiled. So in place of the smallest heap for a
//! pattern, this finds the largest pattern for a heap. Each try is a new process, with a new heap.

use anyhow::{Context, Result};
use memplan::MIB;
use memplan_bench::pattern::{PATTERNS, TIGHT_HEAP};

use super::build_global_heap;
use crate::Options;
use crate::programs::Folder;
use crate::table::{Figures, Summary};
use crate::targets::Targets;

/// Less than the mean size of a block, so a heap cannot hold a block for every so many bytes.
const UNDER_MEAN_SIZE: usize = 120;

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let (program, folder) = (build_global_heap()?, Folder::new()?);
    let mut figures = Figures::new("pattern", ["footprint"]);
    for (index, pattern) in PATTERNS.iter().enumerate() {
        let hold = |blocks: usize| {
            let job = [&program, "hold", &index.to_string(), &blocks.to_string()];
            Ok(folder.output(&job)?.trim().parse().ok())
        };
        let live = most_live_bytes(hold).with_context(|| format!("pattern `{}`", pattern.name))?;
        figures.row(pattern.name, vec![TIGHT_HEAP as f64 / live as f64]);
    }
    let title = format!(
        "Threads: a GlobalHeap of {} MiB, over the most live bytes with which a pattern works in it",
        TIGHT_HEAP / MIB
    );
    let worst = figures.print(&title, Summary::Highest, 3);
    targets.at_most(
        "GlobalHeap on threads, footprint, worst",
        worst[0],
        1.15,
        "",
    );
    Ok(())
}

/// Bisects the number of blocks to within 0.4% of what could fit. `hold` gives the peak of their
/// bytes, or `None` if the heap fills up.
fn most_live_bytes(hold: impl Fn(usize) -> Result<Option<usize>>) -> Result<usize> {
    let (mut fitting, mut too_many) = (0_usize, TIGHT_HEAP / UNDER_MEAN_SIZE);
    let (precision, mut most) = (too_many / 250, None);
    while too_many - fitting > precision {
        let blocks = fitting.midpoint(too_many);
        match hold(blocks)? {
            Some(peak) => (fitting, most) = (blocks, Some(peak)),
            None => too_many = blocks,
        }
    }
    most.context("the heap was too small at every size")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_ends_just_under_what_fits() {
        let room = 20 * MIB;
        let most = most_live_bytes(|blocks| Ok(Some(blocks * 130).filter(|&bytes| bytes <= room)));
        assert!((room / 200 * 199..=room).contains(&most.unwrap()));
        assert!(most_live_bytes(|_| Ok(None)).is_err());
    }
}
