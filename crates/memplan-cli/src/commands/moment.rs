//! `memplan moment`: gives a program under `memplan run` a moment, from outside.

use std::process::ExitCode;

use anyhow::Result;

const EXAMPLES: &str = "\
Examples:
  memplan run -o run.json -- ./game &
  memplan moment 'level 1'                 once the level has begun
  memplan moment menu                      once it has been unloaded
  memplan report run.json --since 'level 1' --at menu

It returns when the census has been taken.";

/// Name this instant of a `memplan run`, and take a census of who holds the memory (Linux)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The moment's name, of which the first 59 bytes are kept
    pub name: String,
    /// The process of the program or of its `memplan run`; by default the run that this command
    /// is inside, or else your only one
    #[arg(long)]
    pub pid: Option<i32>,
}

#[cfg(can_preload)]
pub fn run(args: &Args) -> Result<ExitCode> {
    crate::run::moment::send(args).map(|()| ExitCode::SUCCESS)
}

#[cfg(not(can_preload))]
pub fn run(_: &Args) -> Result<ExitCode> {
    anyhow::bail!("`memplan moment` needs Linux, with glibc, on x86-64")
}
