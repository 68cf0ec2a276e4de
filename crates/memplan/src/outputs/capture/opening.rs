//! The first fields of a capture, which say how the run ended.
//!
//! In an unfinished capture they have a fixed length, so that they can be brought up to date in place.

#![allow(missing_docs, reason = "`docs/capture-format.md` describes each field")]

use core::fmt;

use super::format::{Ending, FORMAT, VERSION};
use crate::base::report::json::{Members, Text};

/// How far a run got that has not ended its recording.
#[derive(Clone, Copy)]
pub struct Unfinished {
    pub frames: u64,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(
    not(all(feature = "std", unix)),
    allow(dead_code, reason = "only Unix tells of them")
)]
pub enum Cause {
    /// It was killed, or is still running.
    Unknown,
    Exit,
    Signal(u8),
}

pub(super) fn write_opening(
    fields: &mut Members<'_>,
    ending: Ending,
    unfinished: Option<Unfinished>,
) -> fmt::Result {
    let ending = match ending {
        Ending::Running => "running",
        Ending::Finished => "finished",
        Ending::Fault => "fault",
        Ending::Panic => "panic",
        Ending::Signal => "signal",
    };
    fields.field("format", Text(FORMAT))?;
    fields.field("version", VERSION)?;
    let Some(Unfinished { frames, cause }) = unfinished.filter(|_| cfg!(feature = "std")) else {
        return fields.field("ending", Text(ending));
    };
    // The word, and then spaces up to the length of the longest.
    write!(
        fields.key("ending")?,
        "\"{ending}{:<1$}",
        '"',
        9 - ending.len()
    )?;
    let out = fields.key("unfinished")?;
    write!(out, "{{\"frames\":{frames:<20},\"cause\":")?;
    match cause {
        Cause::Unknown => write!(out, "{:<21}}}", "\"unknown\""),
        Cause::Exit => write!(out, "{:<21}}}", "\"exit\""),
        Cause::Signal(signal) => write!(out, "\"signal\",\"signal\":{signal:<3}}}"),
    }
}
