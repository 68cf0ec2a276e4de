//! The words for a census, which the text and the inspector share.

use super::question::{Instant, Selection};
use crate::capture::Capture;
use crate::text::{number, plain};

pub const NO_PACKAGE: &str = "(not known)";
pub const NO_TAG: &str = "(no tag)";

/// What a capture's frames are.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Frames,
    /// Under `memplan run`.
    Milliseconds,
}

impl Clock {
    pub fn of(capture: &Capture) -> Self {
        match capture.process {
            Some(_) => Self::Milliseconds,
            None => Self::Frames,
        }
    }

    /// `in frame 50` or `at 50 ms`.
    pub fn when(self, frame: u64) -> String {
        match self {
            Self::Frames => format!("in frame {}", number(frame)),
            Self::Milliseconds => format!("at {} ms", number(frame)),
        }
    }

    /// What follows a rate.
    pub fn each(self) -> &'static str {
        match self {
            Self::Frames => "a frame",
            Self::Milliseconds => "a ms",
        }
    }
}

/// The title of a census, without what limits it to some stretches. `name` is its scope's, escaped.
pub fn subject(selection: &Selection<'_>, name: &str, clock: Clock) -> String {
    let scope = selection.scope;
    let when = match scope.region.end.frame {
        // The program marks no frames.
        0 => String::new(),
        _ => format!(", {}", clock.when(selection.frame)),
    };
    match selection.instant {
        Instant::Peak if scope.own_peak().is_some() => {
            format!("Who held the peak of `{name}`{when}")
        }
        Instant::Peak => {
            let region = plain(&scope.region.name);
            format!("Who held `{name}` at the peak of `{region}`{when}")
        }
        Instant::End => format!("Still held in `{name}` at the end"),
        Instant::Reachable => format!("Still reachable in `{name}` at the end"),
        Instant::Lost => format!("Leaks in `{name}`, to which no pointer led at the end"),
        Instant::Fault | Instant::Moment(_) => {
            format!("Who held `{name}` at `{}`{when}", plain(&selection.at))
        }
    }
}

/// The rest of that title. The moments' names are escaped.
pub fn made(since: Option<&str>, until: Option<&str>) -> String {
    match (since, until) {
        (None, None) => String::new(),
        (Some(since), None) => format!(", of what was made after `{since}`"),
        (None, Some(until)) => format!(", of what was made before `{until}`"),
        (Some(since), Some(until)) => format!(", of what was made between `{since}` and `{until}`"),
    }
}

/// The row for what the owners leave of a total, or for how far they pass it.
pub fn remainder(passes_total: bool, is_estimated: bool) -> &'static str {
    match (passes_total, is_estimated) {
        (false, false) => "(headers, rounding, padding and unrecorded blocks)",
        (false, true) => "(headers, rounding, padding and the estimates' error)",
        (true, false) => "(by which the owners pass the total)",
        (true, true) => "(by which the estimates pass the total)",
    }
}

/// What follows a title.
pub fn estimates(is_estimated: bool) -> &'static str {
    if is_estimated { " (estimates)" } else { "" }
}
