//! The Bevy section. It runs the package in `bevy/`, which keeps Bevy out of this workspace.

use std::fs;
use std::time::Duration;

use anyhow::Result;

use crate::Options;
use crate::programs::{Folder, build_with, race_commands};
use crate::table::Table;
use crate::targets::Targets;

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bevy/Cargo.toml");
/// Runs of one executable differ by a quarter, so it takes many short ones to find a quiet one.
const FRAMES: &str = "60";
const RACE_BUDGET: Duration = Duration::from_secs(60);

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

    let mut table = Table::new(
        "Bevy: a frame of 200 systems and 100,000 entities, and what the plugin adds to it",
        ["game", "us", "backtraces off", "sampled", "all"],
    );
    let settings = MODES.map(|(mode, _)| format!("MEMPLAN_BACKTRACES={mode}"));
    for (game, log) in [("with no logger", None), ("with LogPlugin", Some("log"))] {
        let tagged = settings
            .iter()
            .map(|it| vec!["env", it, "./tagged", FRAMES]);
        let mut commands =
            Vec::from_iter([vec!["env", "./plain", FRAMES]].into_iter().chain(tagged));
        commands.iter_mut().for_each(|command| command.extend(log));
        let frames = race_commands(RACE_BUDGET, &commands, |command| {
            Ok(Duration::from_nanos(
                folder.output(command)?.trim().parse()?,
            ))
        })?;

        let mut cells = vec![frames[0].as_micros().to_string()];
        for ((mode, most), frame) in MODES.into_iter().zip(&frames[1..]) {
            let added = (frame.div_duration_f64(frames[0]) - 1.0) * 100.0;
            cells.push(format!("{added:+.1}%"));
            if let Some(most) = most {
                let what = format!("added to a Bevy frame {game}, backtraces {mode}");
                targets.at_most(&what, added, most, "%");
            }
        }
        table.row(game, cells);
    }
    println!("{table}");
    Ok(())
}
