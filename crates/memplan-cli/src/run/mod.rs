//! Runs a program with the library in `preload/`, and turns what it counts into a capture.
//!
//! The main thread stands in for the program ([`child`]), while another answers the library and
//! samples its counters ([`observer`]).

mod child;
mod describe;
mod incident;
mod inherited;
#[allow(dead_code, reason = "the library uses the other half")]
#[path = "../../preload/ledger.rs"]
mod ledger;
mod lost;
pub mod moment;
mod observer;
mod program;
mod shared;
mod sites;
mod trace;

use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};

use self::child::Child;
use self::ledger::LARGEST_BUDGET;
use self::observer::Observer;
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
    let refuse = |unfit: Unfit| {
        console::print_error(&anyhow!("{}: {unfit}", name.display()));
        Ok(ExitCode::from(unfit.exit_status()))
    };
    let path = match program::find(name).and_then(|path| program::vet(&path).map(|()| path)) {
        Ok(path) => path,
        Err(unfit) => return refuse(unfit),
    };
    let outputs: Vec<_> = [&args.output, &args.trace]
        .into_iter()
        .flatten()
        .map(AsRef::as_ref)
        .collect();
    files::ensure_writable(&outputs, &path)?;

    let shared = Shared::new(args).context("cannot set up the memory to share with the program")?;
    let trace = args.trace.as_ref().map(|_| Trace::new()).transpose();
    let trace = trace.context("cannot make a temporary file for the trace")?;
    let child = match Child::spawn(&path, &args.command, shared.library_path()) {
        Ok(child) => child,
        Err(error) => return refuse(Unfit::Unstartable(error)),
    };
    let mut observer = Observer::new(args, &shared, child.id(), trace);
    let status = thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || observer.serve())?;
        let status = child.wait();
        observer::close(shared.ledger);
        status
    });
    let status = status.context("cannot follow the program")?;
    if let Err(error) = report(args, observer, status) {
        console::print_error(&error);
        if status.success() {
            return Ok(ExitCode::from(crate::BAD_INPUT));
        }
    }
    Ok(child::end_like(status))
}

fn report(args: &Args, mut observer: Observer<'_>, status: ExitStatus) -> Result<()> {
    let name = Path::new(&args.command[0]).display();
    if let Some(reason) = observer.why_unmeasured() {
        bail!("{name}: nothing was measured: {reason}");
    }
    let trace = observer.finish();
    let json = describe::capture(args, &mut observer, status)?;
    // The report needs memory of its own. If this fails, that is all that is lost.
    let _ = observer.shared.clear_store();
    drop(observer);
    // The files come first, as standard error may be a pipe that nobody reads.
    let capture_written = args
        .output
        .as_ref()
        .map_or(Ok(()), |path| files::write(path, json.as_bytes()));
    let trace_written = (trace.zip(args.trace.as_ref())).map_or(Ok(()), |(it, path)| it.save(path));
    console::print_aside(report::text(&capture::parse(&json)?).trim_end());
    capture_written.and(trace_written)
}
