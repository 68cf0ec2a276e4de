//! Runs a program with the library in `preload/`, and turns what it counts into a capture.
//!
//! The main thread stands in for the program ([`child`]), while another answers the library and
//! samples its counters ([`observer`]). That keeps a list of the processes ([`family`]), and the figures
//! of each one that has a ledger ([`measured`]).

mod child;
mod describe;
mod family;
#[allow(dead_code, reason = "the library uses the other half")]
#[path = "../../preload/inbox.rs"]
mod inbox;
mod incident;
mod inherited;
#[allow(dead_code, reason = "the library uses the other half")]
#[path = "../../preload/ledger.rs"]
mod ledger;
mod lost;
mod measured;
pub mod moment;
mod observer;
mod orphans;
mod output;
mod program;
mod shared;
mod sites;
mod trace;

use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};

use self::child::Child;
use self::family::FIRST;
use self::ledger::LARGEST_BUDGET;
use self::observer::Observer;
use self::orphans::Orphans;
use self::output::Output;
use self::program::Unfit;
use self::shared::Shared;
use self::trace::Trace;
use crate::commands::report;
use crate::commands::run::Args;
use crate::{capture, console, files};

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(
        args.budget.is_none_or(|budget| budget <= LARGEST_BUDGET),
        "a budget can be at most {} GiB, the size of the largest heap",
        LARGEST_BUDGET >> 30
    );
    let name = Path::new(&args.command[0]);
    let found = program::find(name);
    let outputs: Vec<_> = [&args.output, &args.trace]
        .into_iter()
        .flatten()
        .map(AsRef::as_ref)
        .collect();
    files::ensure_writable(&outputs, found.as_deref().unwrap_or(name))?;

    let no_memory = "cannot set up the memory to share with the program";
    let shared = Shared::new(args).context(no_memory)?;
    let trace = args.trace.as_ref().map(|_| Trace::new()).transpose();
    let trace = trace.context("cannot make a temporary file for the trace")?;
    let mut observer = Observer::new(args, &shared, trace).context(no_memory)?;
    let unfinished = describe::capture(&mut observer, None, false)?;
    let output = args
        .output
        .as_ref()
        .map(|it| Output::start(it, &unfinished));
    let mut output = output.transpose()?;

    let (endings, heard) = mpsc::channel();
    let orphans = args.children.then(|| Orphans::adopt(endings)).transpose();
    let orphans = orphans.context("cannot follow the program's children")?;
    let started = found.and_then(|path| {
        program::vet(&path)?;
        Child::spawn(&path, &args.command, shared.library_path(), orphans)
            .map_err(Unfit::Unstartable)
    });
    let mut child = match started {
        Ok(child) => child,
        Err(unfit) => {
            output.iter().for_each(Output::abandon);
            console::print_error(&anyhow!("{}: {unfit}", name.display()));
            return Ok(ExitCode::from(unfit.exit_status()));
        }
    };
    observer.family.identify(FIRST, child.id());
    let status = thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || observer.serve(&mut output, heard))?;
        let status = child.wait();
        observer::close(shared.inbox);
        status
    });
    let status = status.context("cannot follow the program")?;
    if let Err(error) = report(observer, output, status) {
        console::print_error(&error);
        if status.success() {
            return Ok(ExitCode::from(crate::BAD_INPUT));
        }
    }
    Ok(child::end_like(status))
}

fn report(mut observer: Observer<'_>, output: Option<Output>, status: ExitStatus) -> Result<()> {
    let (args, shared) = (observer.run.args, observer.run.shared);
    if let Some(reason) = observer.family.first().why_unmeasured() {
        output.iter().for_each(Output::abandon);
        let name = Path::new(&args.command[0]).display();
        bail!("{name}: nothing was measured: {reason}");
    }
    let trace = observer.family.first().trace.take();
    let json = describe::capture(&mut observer, Some(status), true)?;
    for measured in observer.family.members.iter().flat_map(|it| &it.measured) {
        // The report needs memory of its own. If this fails, that is all that is lost.
        let _ = shared.clear_store(measured.part);
    }
    drop(observer);
    // The files come first, as standard error may be a pipe that nobody reads.
    let capture_written = output.map_or(Ok(()), |it| it.finish(&json));
    let trace_written = (trace.zip(args.trace.as_ref())).map_or(Ok(()), |(it, path)| it.save(path));
    console::print_aside(report::text(&capture::parse(&json)?).trim_end());
    capture_written.and(trace_written)
}
