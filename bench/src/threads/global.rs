//! The patterns through `GlobalAlloc`. The program `global-heap` runs each race.

use std::time::Duration;

use anyhow::Result;
use memplan_bench::pattern::PATTERNS;

use super::{TUNING, build_global_heap, print_nanos, print_speed};
use crate::Options;
use crate::harness::nanos_each;
use crate::heap::contenders::MALLOC_NAME;
use crate::programs::Folder;
use crate::table::Figures;
use crate::targets::Targets;

const DOOR: &str = "through GlobalAlloc";

/// In the order in which `global-heap` prints their times. The last may be missing.
const NAMES: [&str; 4] = ["GlobalHeap", "mimalloc", MALLOC_NAME, "jemalloc"];
const MEMPLAN: usize = 0;
const MIMALLOC: usize = 1;

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let (program, folder) = (build_global_heap()?, Folder::with_variables(TUNING)?);
    let mut rows = Vec::new();
    for (index, pattern) in PATTERNS.iter().enumerate() {
        let output = folder.output(&[&program, "race", &index.to_string()])?;
        let each = |line: &str| {
            Ok(nanos_each(
                Duration::from_nanos(line.parse()?),
                pattern.calls(),
            ))
        };
        rows.push(output.lines().map(each).collect::<Result<Vec<_>>>()?);
    }

    let (measured, missing) = NAMES.split_at(rows[0].len());
    let mut nanos = Figures::new("pattern", measured);
    for (pattern, row) in PATTERNS.iter().zip(rows) {
        nanos.row(pattern.name, row);
    }
    print_nanos(DOOR, &nanos);
    let speeds = print_speed(DOOR, &nanos, MIMALLOC);
    if !missing.is_empty() {
        println!("jemalloc: not measured, as libjemalloc.so.2 cannot be opened\n");
    }
    let what = |summary| format!("GlobalHeap on threads, speed against mimalloc, {summary}");
    targets.at_least(&what("mean"), speeds.mean[MEMPLAN], 0.9, "x");
    targets.at_least(&what("worst"), speeds.worst[MEMPLAN], 0.6, "x");
    Ok(())
}
