//! Records real programs with the checks on and off, and plays them in the heaps that `fit` advises.
//!
//! The benchmark's section `fit` does the same with many more seeds.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

const MIB: u64 = 1 << 20;

/// The folders of the programs, with the checks on and off.
static BUILT: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("workloads");
    [("dev", "debug"), ("quick", "quick")].map(|(profile, folder)| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "-q", "-p", "memplan-bench-workloads", "--profile"]);
        cargo.arg(profile).arg("--target-dir").arg(&target);
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        assert!(cargo.status().unwrap().success());
        target.join(folder)
    })
});

const CHECKED: usize = 0;
const RELEASE: usize = 1;

fn workload(build: usize, seed: u64, budget: u64) -> Command {
    let mut command = Command::new(BUILT[build].join("workload"));
    command.args([seed, budget].map(|it| it.to_string()));
    command
}

fn crowd(build: usize, seed: u64, workers: u64, budget: u64) -> Command {
    let mut command = Command::new(BUILT[build].join("crowd"));
    command.args([seed, workers].map(|it| it.to_string()));
    command.env("BUDGET", budget.to_string());
    command
}

fn works(mut command: Command) -> bool {
    command.stderr(Stdio::null()).status().unwrap().success()
}

/// The budget for the heap of `program`, and all that is said of it.
fn advice(mut program: Command, headroom: &str) -> (u64, Value) {
    let folder = TempDir::new().unwrap();
    let capture = folder.path().join("run.json");
    program.env("MEMPLAN_CAPTURE", &capture);
    assert!(works(program));
    let mut fit = Command::new(env!("CARGO_BIN_EXE_memplan"));
    fit.args(["fit", "--json", "--headroom", headroom])
        .arg(capture);
    let fit: Value = serde_json::from_slice(&fit.output().unwrap().stdout).unwrap();
    let heap = &fit["regions"][0];
    (heap["recommended"].as_u64().unwrap(), heap.clone())
}

/// Short workloads that have each shape, and each kind of heap.
const SEEDS: [u64; 12] = [0, 2, 4, 5, 6, 8, 12, 14, 15, 17, 27, 34];

#[test]
fn the_advice_is_enough_and_near_the_least_whatever_was_recorded() {
    for seed in SEEDS {
        let mut search = Command::new(BUILT[RELEASE].join("workload"));
        let least = search.arg(seed.to_string()).output().unwrap().stdout;
        let least: u64 = str::from_utf8(&least).unwrap().trim().parse().unwrap();

        let mut overflowing = workload(CHECKED, seed, least / 2);
        overflowing.env("MEMPLAN_OVERFLOW", "1");
        let (budget, heap) = advice(overflowing, "0");
        assert_eq!(
            (&heap["basis"], &heap["is_estimate"]),
            (&"replay".into(), &false.into())
        );
        assert!(works(workload(RELEASE, seed, budget)), "seed {seed}");
        assert!(
            budget <= least + least / 10,
            "seed {seed}: {budget}, {least}"
        );

        for old_budget in [least, 1024 * MIB] {
            let (from_release, _) = advice(workload(RELEASE, seed, old_budget), "0");
            assert_eq!(from_release, budget, "seed {seed}");
        }
    }
}

#[test]
fn a_global_heap_is_replayed_from_before_main() {
    for seed in [2, 3] {
        let (budget, heap) = advice(crowd(CHECKED, seed, 0, 64 * MIB), "0");
        assert_eq!(heap["basis"], "replay");
        assert!(works(crowd(RELEASE, seed, 0, budget)), "seed {seed}");
        assert!(
            !works(crowd(RELEASE, seed, 0, budget / 4 * 3)),
            "seed {seed}"
        );
    }
}

#[test]
fn threads_get_an_estimate_that_is_enough() {
    for (seed, workers) in [(2, 4), (3, 3)] {
        for build in [CHECKED, RELEASE] {
            let (budget, heap) = advice(crowd(build, seed, workers, 256 * MIB), "0");
            assert_eq!(heap["is_estimate"], true);
            assert_eq!(heap["estimated_because"], serde_json::json!(["threads"]));
            for _ in 0..3 {
                assert!(
                    works(crowd(RELEASE, seed, workers, budget)),
                    "seed {seed}: {heap}"
                );
            }
        }
    }
}
