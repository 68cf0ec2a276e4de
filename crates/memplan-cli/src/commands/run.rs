//! `memplan run`: an unmodified program on memplan's heap.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::margin::Margin;

const EXAMPLES: &str = "\
Examples:
  memplan run -- lua game.lua                     learn what budget it needs
  memplan run --budget 8M -o run.json -- ./game   hold it to one, and keep the capture
  memplan run --children -- ./launch.sh           measure what a launcher starts
  memplan run --checked -- ./game                 find double frees, overruns and writes after free

The report goes to standard error, and the exit status is the program's. If the program is not
started, it is 127 for a missing one, 126 for one that cannot be measured and 2 for bad options.";

/// Run a program with every malloc served from memplan's heap, and report on it (Linux)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The size of the heap, with its headers and tables (512k, 8M, 0x100000; k is 1,024)
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub budget: Option<u64>,
    /// Write a capture
    #[arg(short, long, value_name = "CAPTURE")]
    pub output: Option<PathBuf>,
    /// Follow its children too, each in a row of its own and under the budget
    #[arg(long)]
    pub children: bool,
    /// Put a canary after each block, and hold freed ones back to catch a second free or a late write
    #[arg(long)]
    pub checked: bool,
    /// Which blocks get a backtrace; `sampled` is far quicker, and gives estimates
    #[arg(long, value_name = "MODE", default_value = "all")]
    pub backtraces: Backtraces,
    /// The most memory for backtraces, past which the smallest owners are folded together
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub backtraces_memory: Option<u64>,
    /// Write every call of the first process, in the benchmark's trace format
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// A dynamically linked program, or a script, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Backtraces {
    All,
    Sampled,
    Off,
}

fn size(text: &str) -> Result<u64, &'static str> {
    match text.parse() {
        Ok(Margin::Bytes(bytes)) => Ok(bytes),
        _ => Err("expected a size, such as 512k, 8M or 0x100000"),
    }
}

#[cfg(can_preload)]
pub fn run(args: &Args) -> Result<ExitCode> {
    crate::run::run(args)
}

#[cfg(not(can_preload))]
pub fn run(_: &Args) -> Result<ExitCode> {
    anyhow::bail!("`memplan run` needs Linux, with glibc, on x86-64")
}
