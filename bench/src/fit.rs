//! Whether what `memplan fit` advises is enough, and how near it is to the least that is.
//!
//! These are counts and sizes, so they do not depend on how busy the machine is.

use std::process::{Command, Stdio};
use std::{array, thread};

use anyhow::{Context, Result, ensure};
use memplan::{GIB, MIB};
use serde_json::Value;

use crate::Options;
use crate::programs::{Folder, build, build_with};
use crate::table::Table;
use crate::targets::Targets;

const PACKAGE: &str = "memplan-bench-workloads";
const WORKLOADS: usize = 1000;
const GAMES: usize = 24;
/// How often a threaded game is played in the budget that it was advised.
const REPEATS: usize = 10;

/// What came of the advice from one capture.
struct Outcome {
    refusals: usize,
    /// The advised budget over the least that works.
    ratio: f64,
}

struct Rig {
    memplan: String,
    debug: String,
    release: String,
}

pub fn replayed(_options: &Options, targets: &mut Targets) -> Result<()> {
    const CAPTURES: [&str; 4] = [
        "debug, roomy",
        "debug, too small, counted overflow",
        "release, roomy",
        "release, tight",
    ];
    let rig = Rig::new("workload")?;
    let outcomes = for_each_seed(WORKLOADS, |seed, folder| {
        let command = |program: &str, budget: usize| {
            let mut command = Command::new(program);
            command.args([seed, budget].map(|it| it.to_string()));
            command
        };
        let least = folder.output(&[&rig.release, &seed.to_string()])?;
        let least: usize = least.trim().parse()?;
        let roomy = [128 * MIB, 300 * MIB, GIB][seed % 3];
        let mut overflowing = command(&rig.debug, least / 2);
        overflowing.env("MEMPLAN_OVERFLOW", "1");
        let recordings = [
            command(&rig.debug, roomy),
            overflowing,
            command(&rig.release, roomy),
            command(&rig.release, least),
        ];
        let outcomes = recordings.into_iter().map(|recording| {
            let advised = rig.advice(recording, folder)?;
            Ok(Outcome {
                refusals: usize::from(!works(command(&rig.release, advised))),
                ratio: advised as f64 / least as f64,
            })
        });
        outcomes.collect()
    })?;
    let title =
        format!("Fit: {WORKLOADS} workloads, each in the release heap that `--headroom 0` advises");
    let (refusals, worst) = print(&title, CAPTURES, &outcomes);
    targets.at_most("fit, runs that were refused", refusals, 0.0, "");
    targets.at_most("fit, advice over the least budget, worst", worst, 1.1, "");
    Ok(())
}

pub fn global(_options: &Options, targets: &mut Targets) -> Result<()> {
    const CAPTURES: [&str; 4] = [
        "debug, one thread",
        "release, one thread",
        "debug, 2 to 8 workers",
        "release, 2 to 8 workers",
    ];
    let rig = Rig::new("crowd")?;
    let outcomes = for_each_seed(GAMES, |seed, folder| {
        let mut outcomes = Vec::new();
        for workers in [0, [2, 4, 8][seed % 3]] {
            let command = |program: &str, budget: usize| {
                let mut command = Command::new(program);
                command.args([seed, workers].map(|it| it.to_string()));
                command
                    .env("BUDGET", budget.to_string())
                    .current_dir(folder.path());
                command
            };
            let (repeats, release) = (if workers == 0 { 1 } else { REPEATS }, &rig.release);
            let runs = |budget| (0..repeats).map(move |_| works(command(release, budget)));
            let least = bisect(|budget| runs(budget).all(|works| works));
            for program in [&rig.debug, release] {
                let advised =
                    rig.advice(command(program, [256 * MIB, GIB][seed / 2 % 2]), folder)?;
                outcomes.push(Outcome {
                    refusals: runs(advised).filter(|works| !works).count(),
                    ratio: advised as f64 / least as f64,
                });
            }
        }
        Ok(outcomes)
    })?;
    let title = format!(
        "Fit: {GAMES} games on a GlobalHeap, likewise; one with workers gets an estimate, and is played {REPEATS} times"
    );
    let (refusals, _) = print(&title, CAPTURES, &outcomes);
    targets.at_most(
        "fit, runs on a GlobalHeap that were refused",
        refusals,
        0.0,
        "",
    );
    Ok(())
}

/// Shares the seeds among a few threads, each with a folder of its own.
fn for_each_seed(
    seeds: usize,
    job: impl Fn(usize, &Folder) -> Result<Vec<Outcome>> + Sync,
) -> Result<Vec<Vec<Outcome>>> {
    const THREADS: usize = 4;
    let share = |first| {
        let folder = Folder::new()?;
        let own = (first..seeds).step_by(THREADS);
        own.map(|seed| job(seed, &folder))
            .collect::<Result<Vec<_>>>()
    };
    thread::scope(|threads| {
        let shares: [_; THREADS] = array::from_fn(|first| threads.spawn(move || share(first)));
        let mut all = Vec::new();
        for share in shares {
            all.extend(share.join().ok().context("a thread panicked")??);
        }
        Ok(all)
    })
}

impl Rig {
    fn new(binary: &str) -> Result<Self> {
        Ok(Self {
            memplan: build("memplan-cli", "memplan")?,
            debug: build_with("dev", PACKAGE, binary, &[])?,
            release: build(PACKAGE, binary)?,
        })
    }

    fn advice(&self, mut recording: Command, folder: &Folder) -> Result<usize> {
        recording.env("MEMPLAN_CAPTURE", folder.path().join("run.json"));
        let shown = format!("{recording:?}");
        ensure!(works(recording), "{shown} failed");
        let fit = [&self.memplan, "fit", "run.json", "--headroom=0", "--json"];
        let fit: Value = serde_json::from_str(&folder.output(&fit)?)?;
        let advised = fit["regions"][0]["recommended"].as_u64();
        Ok(advised.context("`fit` gave no budget")? as usize)
    }
}

fn works(mut command: Command) -> bool {
    let status = command.stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}

/// A budget that `fits`, within 1% of one that does not.
fn bisect(fits: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (4096_usize, 256 * MIB);
    while high - low > high / 100 {
        let middle = (low as f64 * high as f64).sqrt() as usize;
        *(if fits(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

/// Each seed has an outcome for each sort of capture. Gives all the refusals, and the worst ratio.
fn print(title: &str, captures: [&str; 4], seeds: &[Vec<Outcome>]) -> (f64, f64) {
    let headings = [
        "capture",
        "refusals",
        "over the least: median",
        "worst",
        "above 1.1",
    ];
    let mut table = Table::new(title, headings);
    let (mut all_refusals, mut worst_of_all) = (0, 0.0_f64);
    for (index, capture) in captures.into_iter().enumerate() {
        let outcomes = seeds.iter().map(|outcomes| &outcomes[index]);
        let refusals: usize = outcomes.clone().map(|it| it.refusals).sum();
        let mut ratios: Vec<_> = outcomes.map(|it| it.ratio).collect();
        ratios.sort_by(f64::total_cmp);
        let (median, worst) = (ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
        let high = ratios.iter().filter(|&&ratio| ratio > 1.1).count();
        table.row(
            capture,
            [
                refusals.to_string(),
                format!("{median:.3}"),
                format!("{worst:.3}"),
                high.to_string(),
            ],
        );
        (all_refusals, worst_of_all) = (all_refusals + refusals, worst_of_all.max(worst));
    }
    println!("{table}");
    (all_refusals as f64, worst_of_all)
}
