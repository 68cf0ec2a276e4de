//! The tags section: what it costs to attribute every block, on loops that do little but allocate.

use std::alloc::{GlobalAlloc, Layout, System};
use std::time::Duration;

use anyhow::Result;
use memplan::{MIB, Tag, Tagged};
use mimalloc::MiMalloc;

use crate::Options;
use crate::harness::{Round, barrier, nanos_each, race, time};
use crate::table::Table;
use crate::targets::Targets;

const BLOCKS: usize = 10_000;
const RACE_BUDGET: Duration = Duration::from_secs(1);

const NAMES: [&str; 5] = ["system", "tagged", "mimalloc", "tagged mimalloc", "dhat"];

static TAG: Tag = Tag::new("bench").with_budget(64 * MIB);

struct Workload {
    name: &'static str,
    layouts: Vec<Layout>,
    /// How many blocks are made before they are all freed.
    batch: usize,
}

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let small = vec![Layout::new::<[u64; 2]>(); BLOCKS];
    let mut rng = fastrand::Rng::with_seed(1);
    let mixed = (0..BLOCKS)
        .map(|_| Layout::from_size_align(rng.usize(8..=256), 1 << rng.u32(0..=3)))
        .collect::<Result<Vec<_>, _>>()?;
    let workloads = [
        ("16 B, 10,000 live", small.clone(), BLOCKS),
        ("8-256 B, 10,000 live", mixed.clone(), BLOCKS),
        ("8-256 B, 100 live", mixed, 100),
        ("16 B, freed at once", small, 1),
    ]
    .map(|(name, layouts, batch)| Workload {
        name,
        layouts,
        batch,
    });

    // In testing mode it records as usual, and writes no file.
    let _profiler = dhat::Profiler::builder().testing().build();
    let mut times = Table::new(
        "Tags: nanoseconds to allocate and free a block",
        ["loop"].iter().chain(&NAMES),
    );
    let mut slowdowns = Table::new(
        "Tags: time over that of the bare allocator (lower is better)",
        ["loop", "tagged", "tagged mimalloc", "dhat"],
    );
    for workload in &workloads {
        let nanos = measure(workload);
        let ratios = [(1, 0), (3, 2), (4, 0)].map(|(tracked, bare)| nanos[tracked] / nanos[bare]);
        times.row(workload.name, nanos.iter().map(|each| format!("{each:.1}")));
        slowdowns.row(workload.name, ratios.map(|ratio| format!("{ratio:.2}")));
        let what = format!("tagged system, {}", workload.name);
        targets.at_most(&what, ratios[0], 1.25, "x");
    }
    println!("{times}\n{slowdowns}");
    Ok(())
}

/// In the order of `NAMES`.
fn measure(workload: &Workload) -> Vec<f64> {
    let _tag = TAG.enter();
    let contestants = vec![
        round(System, workload),
        round(Tagged::new(System), workload),
        round(MiMalloc, workload),
        round(Tagged::new(MiMalloc), workload),
    ];
    let mut fastest = race(RACE_BUDGET, contestants);
    // Its rounds are so long that it would leave the others few.
    fastest.extend(race(RACE_BUDGET, vec![round(dhat::Alloc, workload)]));
    let each = |total| nanos_each(total, BLOCKS);
    fastest.into_iter().map(each).collect()
}

fn round<'a>(allocator: impl GlobalAlloc + 'a, workload: &'a Workload) -> Round<'a> {
    let mut blocks = vec![std::ptr::null_mut(); workload.batch];
    Box::new(move || {
        time(|| {
            for layouts in workload.layouts.chunks(workload.batch) {
                for (block, &layout) in blocks.iter_mut().zip(layouts) {
                    // SAFETY: no layout is empty.
                    *block = barrier(unsafe { allocator.alloc(layout) });
                    assert!(!block.is_null());
                }
                for (&block, &layout) in blocks.iter().zip(layouts) {
                    // SAFETY: the loop above made it, with this layout.
                    unsafe { allocator.dealloc(block, layout) };
                }
            }
        })
    })
}
