//! The `memplan` command: reports on captures, sizes budgets, gates CI and packs assets.

// Only `run` has any, for signals and shared memory.
#![deny(unsafe_code)]

mod capture;
mod commands;
mod compare;
mod console;
mod export;
mod files;
mod gate;
mod holders;
mod inspector;
mod linked;
mod margin;
#[cfg(can_preload)]
mod run;
mod sizing;
mod text;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{check, diff, fit, pack, report, unpack};

const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  MEMPLAN_CAPTURE=run.json cargo run            record a capture
  memplan report run.json --html run.html       see where the memory went
  memplan watch run.json                        see it live, while the game runs
  memplan fit run.json                          learn what each budget should be
  memplan check run.json --baseline good.json   fail CI when a change eats more
  memplan run --budget 8M -- ./game             hold an unmodified program to a budget
  memplan pack art -o art.pack                  compress a folder of PNGs into tiles

Exit status: 0 for success, 1 for a failed check, 2 for bad input.";

/// See where a program's memory went, size its budgets, and keep it within them
#[derive(Parser)]
#[command(name = "memplan", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(Box<report::Args>),
    Watch(commands::watch::Args),
    Fit(fit::Args),
    Diff(diff::Args),
    Check(check::Args),
    Run(commands::run::Args),
    Moment(commands::moment::Args),
    Pack(pack::Args),
    Unpack(unpack::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Report(args) => report::run(&args),
        Command::Watch(args) => commands::watch::run(&args),
        Command::Fit(args) => fit::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Run(args) => commands::run::run(&args),
        Command::Moment(args) => commands::moment::run(&args),
        Command::Pack(args) => pack::run(&args),
        Command::Unpack(args) => unpack::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        console::print_error(&error);
        ExitCode::from(BAD_INPUT)
    })
}
