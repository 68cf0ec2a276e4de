//! Whether what `memplan fit` advises is enough, and how near it is to the least that is.
//!
//! These are counts and sizes, so they do not depend on how busy the machine is.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use memplan::{GIB, MIB};
use serde_json::Value;

use crate::Options;
use crate::programs::{Folder, build, build_with};
use crate::table::Table;
use crate::targets::Targets;

const PACKAGE: &str = "memplan-bench-workloads";
const WORKLOADS: usize = 1000;
const GAMES: usize = 48;
/// How often a threaded game is played in the budget that it was advised.
const REPEATS: usize = 10;

/// What came of the advice from one sort of capture.
#[derive(Default)]
struct Outcomes {
    refusals: usize,
    /// Of each advised budget to the least that works.
    ratios: Vec<f64>,
}

struct Rig {
    folder: Folder,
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
    let mut outcomes = CAPTURES.map(|_| Outcomes::default());
    for seed in 0..WORKLOADS {
        let command = |program: &str, budget: usize| {
            let mut command = Command::new(program);
            command.args([seed, budget].map(|it| it.to_string()));
            command
        };
        let least = rig.folder.output(&[&rig.release, &seed.to_string()])?;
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
        for (outcomes, recording) in outcomes.iter_mut().zip(recordings) {
            let advised = rig.advice(recording)?;
            outcomes.refusals += usize::from(!works(command(&rig.release, advised)));
            outcomes.ratios.push(advised as f64 / least as f64);
        }
    }
    let title =
        format!("Fit: {WORKLOADS} workloads, each in the release heap that `--headroom 0` advises");
    let (refusals, worst) = print(&title, CAPTURES, outcomes);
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
    let mut outcomes = CAPTURES.map(|_| Outcomes::default());
    for seed in 0..GAMES {
        for (outcomes, workers) in outcomes.chunks_mut(2).zip([0, [2, 4, 8][seed % 3]]) {
            let command = |program: &str, budget: usize| {
                let mut command = Command::new(program);
                command.args([seed, workers].map(|it| it.to_string()));
                command.env("BUDGET", budget.to_string());
                command
            };
            let repeats = if workers == 0 { 1 } else { REPEATS };
            let runs = |budget| (0..repeats).map(move |_| works(command(&rig.release, budget)));
            let least = bisect(|budget| runs(budget).all(|works| works));
            for (outcomes, program) in outcomes.iter_mut().zip([&rig.debug, &rig.release]) {
                let advised = rig.advice(command(program, [256 * MIB, GIB][seed / 2 % 2]))?;
                outcomes.refusals += runs(advised).filter(|works| !works).count();
                outcomes.ratios.push(advised as f64 / least as f64);
            }
        }
    }
    let title = format!(
        "Fit: {GAMES} games on a GlobalHeap, likewise; one with workers is played {REPEATS} times, and its advice is an estimate"
    );
    let (refusals, _) = print(&title, CAPTURES, outcomes);
    targets.at_most(
        "fit, runs on a GlobalHeap that were refused",
        refusals,
        0.0,
        "",
    );
    Ok(())
}

impl Rig {
    fn new(binary: &str) -> Result<Self> {
        Ok(Self {
            folder: Folder::new()?,
            memplan: build("memplan-cli", "memplan")?,
            debug: build_with("dev", PACKAGE, binary, &[])?,
            release: build(PACKAGE, binary)?,
        })
    }

    fn advice(&self, mut recording: Command) -> Result<usize> {
        recording.env("MEMPLAN_CAPTURE", self.folder.path().join("run.json"));
        let shown = format!("{recording:?}");
        ensure!(works(recording), "{shown} failed");
        let fit = [&self.memplan, "fit", "run.json", "--headroom=0", "--json"];
        let fit: Value = serde_json::from_str(&self.folder.output(&fit)?)?;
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

/// Gives all the refusals, and the worst ratio.
fn print(title: &str, captures: [&str; 4], outcomes: [Outcomes; 4]) -> (f64, f64) {
    let mut table = Table::new(
        title,
        ["capture", "refusals", "median, over the least", "worst"],
    );
    let (mut all_refusals, mut worst_of_all) = (0, 0.0_f64);
    for (
        capture,
        Outcomes {
            refusals,
            mut ratios,
        },
    ) in captures.into_iter().zip(outcomes)
    {
        ratios.sort_by(f64::total_cmp);
        let (median, worst) = (ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
        table.row(
            capture,
            [
                refusals.to_string(),
                format!("{median:.3}"),
                format!("{worst:.3}"),
            ],
        );
        (all_refusals, worst_of_all) = (all_refusals + refusals, worst_of_all.max(worst));
    }
    println!("{table}");
    (all_refusals as f64, worst_of_all)
}
