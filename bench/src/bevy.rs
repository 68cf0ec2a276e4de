//! The Bevy section. It runs the package in `bevy/`, which keeps Bevy out of this workspace.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use anyhow::Result;

use crate::Options;
use crate::programs::{Folder, build_with, race_commands};
use crate::table::Table;
use crate::targets::Targets;

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bevy/Cargo.toml");
/// Runs of one executable differ by a quarter, so it takes many short ones.
const FRAMES: &str = "60";
const RACE_BUDGET: Duration = Duration::from_secs(120);

/// Each setting of `MEMPLAN_BACKTRACES`, and the most percent that it may add.
const MODES: [(&str, Option<f64>); 3] = [("off", Some(3.0)), ("sampled", Some(5.0)), ("all", None)];

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    eprintln!("building Bevy, with and without the plugin; the first time, this takes minutes");
    let folder = Folder::new()?;
    for (name, features) in [("plain", ""), ("tagged", "plugin")] {
        let options = ["--manifest-path", MANIFEST, "--features", features];
        let built = build_with("release", "bevy-bench", "bevy-bench", &options)?;
        fs::copy(built, folder.path().join(name))?;
    }

    // What it seems to add to itself is the noise.
    fs::copy(folder.path().join("plain"), folder.path().join("again"))?;

    let mut table = Table::new(
        "Bevy: a frame of 200 systems and 100,000 entities, and what the plugin adds to it",
        ["game", "us", "backtraces off", "sampled", "all", "noise"],
    );
    let settings = MODES.map(|(mode, _)| format!("MEMPLAN_BACKTRACES={mode}"));
    for (game, log) in [("with no logger", None), ("with LogPlugin", Some("log"))] {
        let tagged = settings
            .iter()
            .map(|it| vec!["env", it, "./tagged", FRAMES]);
        let [plain, again] = ["./plain", "./again"].map(|it| vec!["env", it, FRAMES]);
        let mut commands = Vec::from_iter([plain].into_iter().chain(tagged).chain([again]));
        commands.iter_mut().for_each(|command| command.extend(log));
        let frames = median_frames(&folder, &commands)?;
        let added = |frame: &Duration| (frame.div_duration_f64(frames[0]) - 1.0) * 100.0;

        let mut cells = vec![frames[0].as_micros().to_string()];
        for ((mode, most), frame) in MODES.into_iter().zip(&frames[1..]) {
            let added = added(frame);
            cells.push(format!("{added:+.1}%"));
            if let Some(most) = most {
                let what = format!("added to a Bevy frame {game}, backtraces {mode}");
                targets.at_most(&what, added, most, "%");
            }
        }
        cells.extend(frames.last().map(|again| format!("{:+.1}%", added(again))));
        table.row(game, cells);
    }
    println!("{table}");
    Ok(())
}

/// Not the fastest: now and then the system places the threads so that a run is far faster than usual.
fn median_frames(folder: &Folder, commands: &[Vec<&str>]) -> Result<Vec<Duration>> {
    let frames = RefCell::new(HashMap::<String, Vec<Duration>>::new());
    race_commands(RACE_BUDGET, commands, |command| {
        let frame = Duration::from_nanos(folder.output(command)?.trim().parse()?);
        let mut frames = frames.borrow_mut();
        frames.entry(command.join(" ")).or_default().push(frame);
        Ok(frame)
    })?;
    let mut frames = frames.take();
    let median = |command: &Vec<&str>| {
        let runs = frames.entry(command.join(" ")).or_default();
        runs.sort_unstable();
        runs[runs.len() / 2]
    };
    Ok(commands.iter().map(median).collect())
}
