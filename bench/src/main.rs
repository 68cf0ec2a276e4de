//! Measures memplan against its peers, and says whether each target is met.

mod arena;
mod c;
mod callgrind;
mod capture;
mod contest;
mod harness;
mod heap;
mod malloc;
mod offsets;
mod packs;
mod pool;
mod run;
mod table;
mod tags;
mod targets;
mod trace;
mod uploads;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::targets::Targets;

/// Prints its tables, and adds its headline figures to the targets.
type Section = fn(&Options, &mut Targets) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    ("arena", arena::run),
    ("pool", pool::run),
    ("heap", heap::run),
    ("c", c::run),
    ("packs", packs::run),
    // Before the tags, which a recorder would follow too once they have been entered.
    ("capture", capture::run),
    ("tags", tags::run),
    // After the capture, whose frames would have their rows to record.
    ("offsets", offsets::run),
    ("uploads", uploads::run),
    ("checked", heap::checked::run),
    ("run", run::run),
];

/// Measures memplan against its peers.
#[derive(Parser)]
struct Options {
    /// Replay this folder's .trace and .trace.xz files in place of the bundled ones
    folder: Option<PathBuf>,

    /// Pack this folder's PNGs in place of generated art
    #[arg(long, value_name = "FOLDER", conflicts_with = "folder")]
    art: Option<PathBuf>,

    /// The sets in the art folder, one a line: a path, and stir's bytes of pixels and indices
    #[arg(long, value_name = "FILE", requires = "art")]
    stir: Option<PathBuf>,

    /// Run one section
    #[arg(long, value_name = "SECTION", value_parser = section_names())]
    only: Option<String>,

    /// Play each round once, for callgrind to count
    #[arg(long, hide = true)]
    under_callgrind: bool,

    /// Hand the checked heap's figure to the benchmark that started this one
    #[arg(long, hide = true)]
    as_second_binary: bool,
}

impl Options {
    fn selects(&self, section: &str) -> bool {
        match &self.only {
            Some(only) => only == section,
            None if self.art.is_some() => section == "packs",
            // Only the heaps replay traces.
            None => self.folder.is_none() || matches!(section, "heap" | "c" | "checked"),
        }
    }
}

fn section_names() -> PossibleValuesParser {
    PossibleValuesParser::new(SECTIONS.iter().map(|(name, _)| name))
}

fn main() -> ExitCode {
    let options = Options::parse();
    if memplan::CHECKED && options.only.as_deref() != Some("checked") {
        eprintln!(
            "error: memplan's checks are on in this build, so it can run only `--only checked`; \
             for the other figures, build with --release and without the feature `checked`"
        );
        return ExitCode::FAILURE;
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build; for real figures, run with --release");
    }
    let mut targets = Targets::new();
    for (_, run) in SECTIONS.iter().filter(|(name, _)| options.selects(name)) {
        if let Err(error) = run(&options, &mut targets) {
            eprintln!("error: {error:#}");
            return ExitCode::FAILURE;
        }
    }
    print!("{targets}");
    ExitCode::SUCCESS
}
