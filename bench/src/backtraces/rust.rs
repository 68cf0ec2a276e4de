//! A Rust program that allocates heavily on two threads, from its start until its capture is written.

use std::time::Instant;

use anyhow::Result;

use super::print_times;
use crate::Options;
use crate::programs::{Folder, build_with};
use crate::targets::Targets;

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let build = |binary| {
        build_with(
            "lines",
            "memplan-bench-world",
            binary,
            &["--features", "backtraces"],
        )
    };
    let [plain, dhat, tagged, heap] =
        ["world-plain", "world-dhat", "world-tagged", "world-heap"].map(build);
    let (plain, dhat, tagged, heap) = (plain?, dhat?, tagged?, heap?);
    let folder = Folder::with_variables(&[("MEMPLAN_CAPTURE", "run.json")])?;
    let modes = [
        "MEMPLAN_BACKTRACES=off",
        "MEMPLAN_BACKTRACES=sampled",
        "MEMPLAN_BACKTRACES=all",
    ];
    let mut commands = vec![vec!["env", &plain]];
    for program in [&tagged, &heap] {
        commands.extend(modes.map(|mode| vec!["env", mode, program]));
    }
    let names = [
        "plain",
        "dhat",
        "Tagged<System>, off",
        "Tagged<System>, sampled",
        "Tagged<System>, all",
        "GlobalHeap, off",
        "GlobalHeap, sampled",
        "GlobalHeap, all",
    ];
    let mut times = folder.race(&commands)?;
    // It takes far too long to be repeated, and for noise to matter.
    let start = Instant::now();
    folder.output(&[&dhat])?;
    times.insert(1, start.elapsed());
    let ratios = print_times("Two threads that save and load JSON", &names, &times);
    for (name, modes) in ["Tagged", "GlobalHeap"]
        .into_iter()
        .zip(ratios[2..].chunks(3))
    {
        let (off, sampled, all) = (modes[0], modes[1], modes[2]);
        targets.at_most(&format!("{name}, `all` against plain"), all, 1.5, "x");
        let share = (all - 1.0) / (ratios[1] - 1.0);
        targets.at_most(
            &format!("{name}, time that `all` adds over dhat's"),
            share,
            0.1,
            "",
        );
        targets.at_most(
            &format!("{name}, `sampled` against `off`"),
            sampled / off,
            1.05,
            "x",
        );
    }
    Ok(())
}
