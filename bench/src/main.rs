//! Measures memplan against its peers, and says whether each target is met.

mod arena;
mod backtraces;
mod bevy;
mod c;
mod callgrind;
mod capture;
mod contest;
mod fit;
mod heap;
mod inspector;
mod malloc;
mod offsets;
mod packs;
mod pool;
mod programs;
mod run;
mod table;
mod tags;
mod targets;
mod threads;
mod trace;
mod uploads;
mod watch;
mod worst_case;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;
use memplan_bench::harness;

use crate::targets::Targets;

/// Prints its tables, and adds its headline figures to the targets.
type Section = fn(&Options, &mut Targets) -> Result<()>;

/// A name with a slash is a part of a section, and can be run alone.
const SECTIONS: &[(&str, Section)] = &[
    ("arena", arena::run),
    ("pool", pool::run),
    ("heap/roomy", heap::speed::roomy),
    ("heap/tight", heap::speed::tight),
    ("heap/footprint", heap::footprint::run),
    ("heap/slowest", heap::slowest::run),
    ("c", c::run),
    ("threads/global", threads::global::run),
    ("threads/malloc", threads::malloc::run),
    ("threads/footprint", threads::footprint::run),
    ("fit/replayed", fit::replayed),
    ("fit/global", fit::global),
    ("packs", packs::run),
    // Before the tags, which a recorder would follow too once they have been entered.
    ("capture", capture::run),
    ("tags", tags::run),
    // After the capture, whose frames would have their rows to record.
    ("offsets/churn", offsets::churn::run),
    ("offsets/unload", offsets::unload::run),
    ("worst-case", worst_case::run),
    ("uploads", uploads::run),
    ("bevy", bevy::run),
    ("checked", heap::checked::run),
    ("inspector", inspector::run),
    ("run/churn", run::churn::run),
    ("run/python", run::python::run),
    ("watch", watch::run),
    ("backtraces/programs", backtraces::programs::run),
    ("backtraces/rust", backtraces::rust::run),
    ("backtraces/many", backtraces::many::run),
    ("backtraces/agreement", backtraces::agreement::run),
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

    /// Run one section, or one part of it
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
    fn selects(&self, name: &str) -> bool {
        let section = section_of(name);
        match &self.only {
            Some(only) => only == section || only == name,
            None if self.art.is_some() => section == "packs",
            // Only the heaps replay traces.
            None => self.folder.is_none() || matches!(section, "heap" | "c" | "checked"),
        }
    }
}

fn section_of(name: &str) -> &str {
    name.split_once('/').map_or(name, |(section, _)| section)
}

fn section_names() -> PossibleValuesParser {
    let names = SECTIONS
        .iter()
        .flat_map(|&(name, _)| [section_of(name), name]);
    PossibleValuesParser::new(BTreeSet::from_iter(names))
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
