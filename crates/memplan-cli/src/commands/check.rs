//! `memplan check`: the gate for CI.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::capture;
use crate::compare::{self, Run};
use crate::console::Format;
use crate::gate::{Builds, Gate, Markdown, Rules};
use crate::holders::Naming;
use crate::linked;
use crate::margin::Margin;

const USAGE: &str = "memplan check [OPTIONS] <CAPTURE>";

const EXAMPLES: &str = "\
Examples:
  memplan check run.json                                   faults, and runs that did not finish
  memplan check run.json --baseline good.json              a peak that grew fails too
  memplan check run.json --strict --baseline good/*.json   every regression, beyond their noise
  memplan check run.json --rules memory.toml               limits, which need no baseline
  memplan check uart.log --elf new.elf --baseline good.log --baseline-elf good.elf

A rules file:
  [region.heap]
  limit = \"8M\"
  allocations.limit = 100
  [tag.audio]
  tolerance = \"5%\"
  [elf]
  flash.limit = \"256k\"

A new region counts as growth. Unless a rule names them, `system`, asset slots, GPU staging memory
and the call stack never fail a check.
Exit status: 0 if it passed, 1 if it failed, 2 for bad input.";

/// Fail on a fault, a crash, or memory that grew
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = USAGE)]
pub struct Args {
    /// The capture to judge
    #[arg(required_unless_present = "baseline")]
    capture: Option<PathBuf>,
    #[command(flatten)]
    baselines: Baselines,
    /// How far each figure may grow: a percentage (5%) or a size (512, 4k, 0x1000; k is 1,024)
    #[arg(long, default_value = "0", requires = "baseline")]
    tolerance: Margin,
    /// Also fail on leaks, more allocations, a shorter run or another ending, and what went unmeasured
    #[arg(long)]
    strict: bool,
    /// A TOML file that gives regions, tags and the process their own limits and tolerances
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    #[command(flatten)]
    linked: linked::Args,
    /// The baseline's program as it was linked: more flash, data or bss then fails
    #[arg(long, value_name = "FILE", requires = "elf", requires = "baseline")]
    baseline_elf: Option<PathBuf>,
    /// Print a summary for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    format: Format,
}

/// The paths after each `--baseline`. A derived parser would not keep them apart.
struct Baselines(Vec<Vec<PathBuf>>);

pub fn run(args: &Args) -> Result<ExitCode> {
    let (path, baseline_paths) = args.paths()?;
    let rules = args.rules.as_deref().map(Rules::read).transpose()?;
    let mut capture = capture::read(&path)?;
    let baselines = baseline_paths.iter().map(|it| capture::read(it));
    let mut baselines = baselines.collect::<Result<Vec<_>>>()?;
    let mut notes = compare::add_symbols(&mut baselines, &mut capture, &args.naming)?;
    let is_itself = |other| same_file::is_same_file(&path, other).unwrap_or(false);
    if baseline_paths.iter().any(is_itself) {
        notes.push("the capture is one of its own baselines, so it cannot have grown".to_owned());
    }

    let linked = args.linked.read(&capture)?;
    let compared = (args.linked.elf.as_deref().zip(args.baseline_elf.as_deref()))
        .map(|(new, old)| {
            args.linked
                .read_both([(old, &baselines[0]), (new, &capture)])
        })
        .transpose()?;

    let run = |capture| Run::of(capture, &args.naming);
    let gate = Gate {
        run: run(&capture),
        baselines: baselines.iter().map(run).collect(),
        baseline_paths: &baseline_paths,
        builds: Builds {
            current: linked.as_ref(),
            compared: compared.as_ref(),
        },
        rules: rules.unwrap_or_default(),
        tolerance: args.tolerance,
        is_strict: args.strict,
    };
    let verdict = gate.judge(notes)?;
    if args.markdown {
        args.format.print(&Markdown(&verdict))?;
    } else {
        args.format.print(&verdict)?;
    }
    Ok(if verdict.passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

impl Args {
    /// The capture and the baselines.
    fn paths(&self) -> Result<(PathBuf, Vec<PathBuf>)> {
        let mut lists = self.baselines.0.clone();
        if let Some(capture) = &self.capture {
            return Ok((capture.clone(), lists.concat()));
        }
        // In `--baseline OLD NEW`, the list has taken the capture too. In a longer one there is no
        // telling whether it was forgotten, and a baseline would pass in its place.
        let mut longer: Vec<_> = lists.iter_mut().filter(|it| it.len() > 1).collect();
        match &mut longer[..] {
            [pair] if pair.len() == 2 => Ok((pair.remove(1), lists.concat())),
            _ => bail!("there is no capture to judge; name it before --baseline"),
        }
    }
}

impl clap::Args for Baselines {
    fn augment_args(command: Command) -> Command {
        let help = "Captures of good runs. Give five or more for a program whose runs vary";
        let baseline = Arg::new("baseline").long("baseline").help(help);
        let paths = baseline
            .value_name("OLD")
            .value_parser(value_parser!(PathBuf));
        command.arg(paths.num_args(1..).action(ArgAction::Append))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Baselines {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let lists = matches.get_occurrences("baseline").into_iter().flatten();
        Ok(Self(lists.map(|it| it.cloned().collect()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
