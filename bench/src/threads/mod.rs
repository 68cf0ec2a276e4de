//! The threads section: six [patterns](memplan_bench::pattern), at each door to a shared heap.

pub mod footprint;
pub mod global;
pub mod malloc;

use anyhow::Result;

use crate::programs;
use crate::table::{Figures, Summary};

/// Each peer keeps its pages between rounds, as memplan does. The last tunable leaves room for
/// jemalloc's thread-local storage, without which it cannot be opened at run time.
const TUNING: &[(&str, &str)] = &[
    ("MIMALLOC_PURGE_DELAY", "-1"),
    // Its name before mimalloc 2.1.
    ("MIMALLOC_ALLOW_DECOMMIT", "0"),
    ("MALLOC_CONF", "dirty_decay_ms:-1,muzzy_decay_ms:-1"),
    (
        "GLIBC_TUNABLES",
        "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=2147483647:\
         glibc.rtld.optional_static_tls=16384",
    ),
];

fn build_global_heap() -> Result<String> {
    programs::build(env!("CARGO_PKG_NAME"), "global-heap")
}

fn print_nanos(door: &str, nanos: &Figures) {
    let title = format!("Threads, {door}: nanoseconds a call, over the calls of all threads");
    nanos.print(&title, Summary::Mean, 1);
}

/// Each column's speed over the patterns.
struct Speeds {
    mean: Vec<f64>,
    worst: Vec<f64>,
}

fn print_speed(door: &str, nanos: &Figures, rival: usize) -> Speeds {
    let speed = nanos.speed_against(rival);
    let title = format!(
        "Threads, {door}: speed against {} (higher is better)",
        nanos.column(rival)
    );
    Speeds {
        mean: speed.print(&title, Summary::Mean, 2),
        worst: speed.summed_up(Summary::Lowest),
    }
}
