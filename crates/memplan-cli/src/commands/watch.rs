//! `memplan watch`: the inspector and the table, while the game runs.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use terminal_size::{Height, terminal_size};

use super::{outcome, table};
use crate::capture::Capture;
use crate::console::{self, HEADING};
use crate::holders::Naming;
use crate::inspector;
use crate::text::{count, plain};
use crate::watch::{Follower, Server};

const LOOK_EVERY: Duration = Duration::from_millis(50);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

const EXAMPLES: &str = "\
Examples:
  memplan watch run.json &
  MEMPLAN_CAPTURE=run.json cargo run      or: memplan run -o run.json -- ./game

It may start before the game, and goes on through later runs until Ctrl-C.";

/// Follow a running game: serve the inspector on this machine, and show the table
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The path that the game writes its capture to; it need not exist yet
    capture: PathBuf,
    /// The port to serve on; 0 is any free one [default: 7341, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten)]
    naming: Naming,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let name = plain(&args.capture.to_string_lossy());
    let is_other = args.capture.metadata().is_ok_and(|it| !it.is_file());
    ensure!(!is_other, "{name}: not a file, so it cannot be watched");
    let mut follower = Follower::new(&args.capture, &args.naming)?;
    let server = Server::start(args.port)?;
    let banner = format!("Watching {name} at {}", server.address());
    // A reader that has its address and leaves is no reason to stop.
    let _ = writeln!(io::stdout(), "{banner}");
    let mut last_error = None;
    loop {
        match follower.next_capture() {
            Some(Ok(capture)) => {
                last_error = None;
                if io::stdout().is_terminal() {
                    let _ = write!(
                        anstream::stdout(),
                        "{CLEAR_SCREEN}{}",
                        screen(&banner, &capture)
                    );
                }
                let naming = args.naming.clone();
                server.show(move || inspector::data(&capture, &naming));
            }
            // The next run may replace a bad file.
            Some(Err(error)) => {
                let message = Some(format!("{error:#}"));
                if last_error != message {
                    console::print_error(&error);
                }
                last_error = message;
            }
            None => thread::sleep(LOOK_EVERY),
        }
    }
}

/// As much as fits the terminal, so that redrawing does not scroll it.
fn screen(banner: &str, capture: &Capture) -> String {
    let (program, summary) = (plain(&capture.program), outcome::summary(capture));
    let mut text = format!("{banner}\n\n{HEADING}{program}{HEADING:#}: {summary}\n");
    if let faults @ 1.. = capture.fault_count() {
        let _ = writeln!(
            text,
            "{}; see the page or `memplan report`",
            count(faults, "fault")
        );
    }
    let _ = write!(
        text,
        "{}\n\n{}",
        outcome::Coverage::of(capture).heading(),
        table::render(capture)
    );
    let room = terminal_size().map_or(usize::MAX, |(_, Height(rows))| {
        usize::from(rows).saturating_sub(2)
    });
    let mut shown: String = text.split_inclusive('\n').take(room).collect();
    if let rest @ 1.. = text.lines().count().saturating_sub(room) {
        let _ = writeln!(shown, "and {}", count(rest as u64, "more line"));
    }
    shown
}
