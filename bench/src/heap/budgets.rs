//! A budget that `memplan fit` once advised must be enough for every later heap.

use std::collections::HashMap;
use std::path::Path;

use super::replay::Memory;
use super::{BOUNDED, BUNDLED_TRACES, MAPPED};
use crate::trace::Trace;

const RELEASE_1: &str = include_str!("../../traces/release-1-budgets.txt");

#[test]
#[cfg_attr(
    any(debug_assertions, feature = "checked"),
    ignore = "a checked heap lays its blocks out differently; use `--profile quick`"
)]
fn every_trace_fits_the_budget_that_release_1_advised() {
    let lines = RELEASE_1.lines().filter_map(|line| line.split_once(' '));
    let mut budgets: HashMap<_, _> = lines.collect();
    let mut memory = Memory::default();
    for trace in Trace::read_folder(Path::new(BUNDLED_TRACES)).unwrap() {
        let name = trace.name();
        let budget = budgets.remove(name);
        let budget = budget.unwrap_or_else(|| panic!("trace `{name}` has no budget"));
        let region = memory.region(budget.parse().unwrap()).unwrap();
        assert!(
            BOUNDED[MAPPED].fits(&trace, region),
            "trace `{name}` no longer fits in {budget} bytes"
        );
    }
    assert!(budgets.is_empty(), "these have no trace: {budgets:?}");
}
