//! The patterns through C's real `malloc`. A process has only one, so each round is a run of `play.c`.

use std::time::Duration;

use anyhow::Result;
use memplan_bench::pattern::{PATTERNS, Pattern, RACE_BUDGET};

use super::{TUNING, print_nanos, print_speed};
use crate::Options;
use crate::harness::nanos_each;
use crate::programs::{Folder, memplan_command, race_commands};
use crate::table::Figures;
use crate::targets::Targets;

const DOOR: &str = "through malloc";
const INSTALL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/memplan-c/install");
const PRELOAD_MIMALLOC: &str = "LD_PRELOAD=libmimalloc.so.2";

/// The columns. The last may be missing.
const MEMPLAN: [usize; 2] = [0, 1];
const GLIBC: usize = 3;
const MIMALLOC: usize = 4;

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command("Threads through malloc")? else {
        return Ok(());
    };
    let folder = Folder::with_variables(TUNING)?;
    compile(&folder)?;
    let mut entrants = vec![
        ("bound malloc", vec!["./play-bound"]),
        (
            "memplan run",
            vec![&memplan, "run", "--backtraces=off", "./play"],
        ),
        ("with backtraces", vec![&memplan, "run", "./play"]),
        ("glibc", vec!["./play"]),
    ];
    let has_mimalloc = can_preload_mimalloc(&folder)?;
    if has_mimalloc {
        entrants.push(("mimalloc", vec!["env", PRELOAD_MIMALLOC, "./play"]));
    }
    let (names, programs): (Vec<_>, Vec<_>) = entrants.into_iter().unzip();
    let mut nanos = Figures::new("pattern", &names);
    for pattern in PATTERNS {
        nanos.row(pattern.name, nanos_a_call(&folder, &programs, pattern)?);
    }

    print_nanos(DOOR, &nanos);
    let mut judge = |speeds: Vec<f64>, against: &str, target| {
        for column in MEMPLAN {
            let what = format!("{} on threads, speed against {against}", names[column]);
            targets.at_least(&what, speeds[column], target, "x");
        }
    };
    judge(print_speed(DOOR, &nanos, GLIBC).worst, "glibc, worst", 1.0);
    if has_mimalloc {
        judge(
            print_speed(DOOR, &nanos, MIMALLOC).mean,
            "mimalloc, mean",
            0.7,
        );
    } else {
        println!("mimalloc: not measured, as libmimalloc.so.2 is not installed\n");
    }
    Ok(())
}

/// Makes `play`, and `play-bound` with the library as a user would install it.
fn compile(folder: &Folder) -> Result<()> {
    folder.write("play.c", include_str!("play.c"))?;
    // The compiler may drop calls to a `malloc` that it takes for its built-in one.
    let cc = ["cc", "-O2", "-fno-builtin", "-pthread", "play.c", "-o"];
    folder.output(&[&cc[..], &["play"]].concat())?;
    folder.output(&[INSTALL, "."])?;
    let bound = [
        "play-bound",
        "-DBIND_MALLOC",
        "-Iinclude",
        "lib/libmemplan_c.a",
        "-ldl",
        "-lm",
    ];
    folder.output(&[&cc[..], &bound].concat())?;
    Ok(())
}

/// The loader goes on without a library that it cannot find, so this asks what it would load.
fn can_preload_mimalloc(folder: &Folder) -> Result<bool> {
    let list = [
        "env",
        PRELOAD_MIMALLOC,
        "LD_TRACE_LOADED_OBJECTS=1",
        "./play",
    ];
    Ok(folder.output(&list)?.contains("libmimalloc"))
}

fn nanos_a_call(folder: &Folder, programs: &[Vec<&str>], pattern: Pattern) -> Result<Vec<f64>> {
    let numbers = [
        pattern.kind as usize,
        pattern.threads,
        pattern.blocks,
        pattern.steps,
    ];
    let numbers = numbers.map(|number| number.to_string());
    let arguments = numbers.each_ref().map(String::as_str);
    let fastest = race_commands(RACE_BUDGET, programs, |program| {
        let output = folder.output(&[program, &arguments].concat())?;
        Ok(Duration::from_nanos(output.trim().parse()?))
    })?;
    Ok(fastest
        .into_iter()
        .map(|time| nanos_each(time, pattern.calls()))
        .collect())
}
