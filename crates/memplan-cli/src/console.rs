//! Standard output and standard error. Styles are dropped unless they go to a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use serde::Serialize;

use crate::text::{inert_json, plain};

pub const HEADING: Style = Style::new().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();

/// The choice between text and JSON, which every command with a result offers.
#[derive(clap::Args)]
pub struct Format {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Format {
    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Prints `result`. A reader that has stopped listening is not an error.
    pub fn print(&self, result: &(impl Display + Serialize)) -> Result<()> {
        let text = if self.json {
            inert_json(&serde_json::to_string_pretty(result)?) + "\n"
        } else {
            result.to_string()
        };
        match anstream::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }
}

/// Prints an error and its causes on one line.
pub fn print_error(error: &anyhow::Error) {
    let causes: Vec<_> = error.chain().map(|it| plain(&it.to_string())).collect();
    print_aside(format_args!("{BAD}error:{BAD:#} {}", causes.join(": ")));
}

/// Prints a line that is not part of the result.
pub fn print_aside(line: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(anstream::stderr(), "{line}");
}
