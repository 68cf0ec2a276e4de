//! How to record what a capture lacks, in the terms of the program's language. Each is half a sentence.

use crate::capture::Capture;

/// How the program came to be recorded.
enum Recorder {
    Rust,
    C,
    Run,
    /// Rust or C, in a capture from before that was stored.
    Library,
}

impl Recorder {
    fn of(capture: &Capture) -> Self {
        match capture.language.as_deref() {
            _ if capture.process.is_some() => Self::Run,
            Some("rust") => Self::Rust,
            Some("c") => Self::C,
            _ => Self::Library,
        }
    }
}

/// What to do for a capture with backtraces.
pub fn how_to_record(capture: &Capture) -> &'static str {
    match Recorder::of(capture) {
        Recorder::Run => "record them with `memplan run --backtraces all`",
        Recorder::Rust => {
            "record them with memplan's `backtraces` feature, and MEMPLAN_BACKTRACES not `off`"
        }
        Recorder::C => {
            "record them with a library from `install --backtraces`, and MEMPLAN_BACKTRACES not `off`"
        }
        Recorder::Library => {
            "record them with memplan's `backtraces` feature (in C, `install --backtraces`), and MEMPLAN_BACKTRACES not `off`"
        }
    }
}

/// The build that knows call sites, and the owner of each block.
pub fn checked_build(capture: &Capture) -> &'static str {
    match Recorder::of(capture) {
        Recorder::Run => "`memplan run --backtraces all`",
        Recorder::Rust => "a debug build or the `checked` feature",
        Recorder::C => "a library from `install --checked`",
        Recorder::Library => "a debug build or the `checked` feature (in C, `install --checked`)",
    }
}

/// What to do for a line in each frame of a backtrace.
pub fn how_to_get_lines(capture: &Capture) -> &'static str {
    match Recorder::of(capture) {
        Recorder::Rust => "build with `debug = \"line-tables-only\"` in Cargo's profile",
        Recorder::C => "compile with `-g`",
        Recorder::Run => "build the program with debug information, as `-g` does",
        Recorder::Library => {
            "build with `debug = \"line-tables-only\"` in Cargo's profile or with `-g`"
        }
    }
}

/// What to do for figures in each frame.
pub fn how_to_mark_frames(capture: &Capture) -> &'static str {
    match Recorder::of(capture) {
        Recorder::Rust => "call `memplan::end_frame()` once a frame",
        Recorder::C => "call `memplan_end_frame` once a frame",
        Recorder::Run | Recorder::Library => "mark the end of each frame",
    }
}
