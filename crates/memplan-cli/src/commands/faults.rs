//! A capture's faults, as `report` and `check` show them.

use std::fmt;

use serde::Serialize;

use crate::capture::Capture;
use crate::console::BAD;
use crate::text::{self, number, plain};

const SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Faults<'a> {
    /// Whether a frame is a millisecond.
    #[serde(skip)]
    is_timed: bool,
    faults: Vec<Brief<'a>>,
    fault_count: u64,
}

/// A fault without its layout.
#[derive(Serialize)]
struct Brief<'a> {
    kind: &'a str,
    frame: u64,
    region: &'a str,
    fatal: bool,
    site: Option<&'a str>,
    message: &'a str,
}

impl<'a> Faults<'a> {
    pub fn of(capture: &'a Capture) -> Self {
        let briefs = capture.faults.iter().map(|fault| Brief {
            kind: &fault.kind,
            frame: fault.frame,
            region: &fault.region,
            fatal: fault.fatal,
            site: fault.site.as_deref(),
            message: &fault.message,
        });
        Self {
            is_timed: capture.process.is_some(),
            faults: briefs.collect(),
            fault_count: capture.fault_count(),
        }
    }
}

impl fmt::Display for Faults<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The last is the one that ended the program, if any did.
        let shown = (self.faults.iter().take(SHOWN - 1))
            .chain(self.faults.iter().skip(SHOWN - 1).next_back());
        for fault in shown.clone() {
            let label = if fault.fatal { "fatal fault" } else { "fault" };
            let (kind, region) = (plain(fault.kind), plain(fault.region));
            let when = match self.is_timed {
                true => format!("after {} ms", number(fault.frame)),
                false => format!("frame {}", number(fault.frame)),
            };
            write!(f, "{BAD}{label}:{BAD:#} {kind} in `{region}`, {when}")?;
            if let Some(site) = fault.site {
                write!(f, ", at {}", plain(site))?;
            }
            writeln!(f)?;
            for line in fault.message.lines() {
                writeln!(f, "  {}", plain(line))?;
            }
        }
        text::write_rest(f, "", self.fault_count, shown.count())?;
        if self.fault_count > 0 {
            writeln!(f)?;
        }
        Ok(())
    }
}
