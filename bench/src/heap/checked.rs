//! The checked section: what the checks cost a heap, on the same traces.
//!
//! Cargo's features unify, so one binary cannot hold both a checked and a release heap. A release
//! benchmark builds itself again with the feature `checked`, and that binary runs the race.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use memplan::Tag;

use super::footprint::smallest_for_all;
use super::replay::Memory;
use super::speed::nanos_a_call;
use super::{BOUNDED, MEMPLAN, TALC, read_traces};
use crate::Options;
use crate::harness::geometric_mean;
use crate::table::Table;
use crate::targets::Targets;

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");

/// Starts the line on which the second binary hands its figure to the first.
const FIGURE: &str = "figure: ";

static TAG: Tag = Tag::new("replay");

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let slowdown = if memplan::CHECKED {
        measure(options)?
    } else {
        ask_second_binary(options)?
    };
    if options.as_second_binary {
        println!("{FIGURE}{slowdown}");
    }
    targets.at_most("checked heap time over talc's", slowdown, 2.5, "x");
    Ok(())
}

/// Prints the table, and gives the geometric mean of the checked heap's time over talc's.
fn measure(options: &Options) -> Result<f64> {
    // With no tag or frame in the program, the optimiser would spare the heap from recording them.
    let _tag = TAG.enter();
    memplan::end_frame();

    let entrants = [BOUNDED[MEMPLAN], BOUNDED[TALC]];
    let mut table = Table::new(
        "Checked heap: nanoseconds a call, and time over talc's (lower is better)",
        ["trace", "checked", "talc", "ratio"],
    );
    let (mut memory, mut ratios) = (Memory::default(), Vec::new());
    for trace in &read_traces(options)? {
        let mut race = || {
            let fits_both = smallest_for_all(&entrants, trace, &mut memory)?;
            nanos_a_call(&entrants, trace, &mut memory, 2 * fits_both)
        };
        let nanos = race().with_context(|| format!("trace `{}`", trace.name()))?;
        let (checked, talc) = (nanos[MEMPLAN], nanos[TALC]);
        let ratio = checked / talc;
        let cells = [
            format!("{checked:.1}"),
            format!("{talc:.1}"),
            format!("{ratio:.2}"),
        ];
        table.row(trace.name(), cells);
        ratios.push(ratio);
    }
    let mean = geometric_mean(&ratios);
    let cells = [String::new(), String::new(), format!("{mean:.2}")];
    table.row("geometric mean", cells);
    println!("{table}");
    Ok(mean)
}

fn ask_second_binary(options: &Options) -> Result<f64> {
    eprintln!("building a checked copy of the benchmark; the first time, this takes a while");
    // In a folder of its own, it replaces neither this binary nor what this was built from.
    let target = env::current_exe()?.with_file_name("checked");
    let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["run", "--quiet", "--release", "--features", "checked"])
        .args(["--manifest-path", MANIFEST, "--target-dir"])
        .arg(target)
        .args(["--", "--only", "checked", "--as-second-binary", "--"])
        .args(&options.folder)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo")?;
    ensure!(output.status.success(), "the checked benchmark failed");
    let output = String::from_utf8_lossy(&output.stdout);
    let (table, figure) = split_figure(&output).context("the checked benchmark gave no figure")?;
    print!("{table}");
    Ok(figure)
}

/// What comes before the figure's line, and the figure.
fn split_figure(output: &str) -> Option<(&str, f64)> {
    let (table, rest) = output.rsplit_once(FIGURE)?;
    Some((table, rest.lines().next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figure_is_split_from_the_table() {
        let output = "Checked heap\n\nfigure: 2.25\nTargets\n";
        assert_eq!(split_figure(output), Some(("Checked heap\n\n", 2.25)));
        assert_eq!(split_figure("Checked heap\n"), None);
    }
}
