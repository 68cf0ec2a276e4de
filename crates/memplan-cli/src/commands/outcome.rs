//! What a report says of the run as a whole: how it ended, and what its budgets did not cover.

use std::fmt;

use serde::Serialize;

use super::process;
use crate::capture::{Capture, Resident, Unaccounted, UnenforcedBudget};
use crate::console::{BAD, HEADING};
use crate::text::{count, number, plain, write_columns};

/// How long it ran, in what build, and how it ended.
pub fn summary(capture: &Capture) -> String {
    let frames = length(capture, capture.frames_reached());
    let build = if capture.checked {
        "checked"
    } else {
        "release"
    };
    let (frames, ending) = match (&capture.unfinished, capture.ending.as_str()) {
        (Some(it), _) => match (it.cause.as_str(), it.signal) {
            ("exit", _) => (
                frames,
                "unfinished: it exited before the recording was ended".to_owned(),
            ),
            (_, Some(signal)) => (frames, format!("unfinished: ended by signal {signal}")),
            _ => (
                format!("at least {frames}"),
                "unfinished: it was killed, or is still running".to_owned(),
            ),
        },
        (None, "fault") => (frames, "ended by a fault".to_owned()),
        (None, "panic") => (frames, "ended by a panic".to_owned()),
        (None, "running") => (frames, "still running".to_owned()),
        (None, other) => (frames, plain(other)),
    };
    match &capture.process {
        Some(_) if capture.unfinished.is_some() => format!("{frames}, {ending}"),
        Some(process) => process::summary(process, capture.frames),
        None => format!("{frames} of a {build} build, {ending}"),
    }
}

fn length(capture: &Capture, frames: u64) -> String {
    match capture.process {
        Some(_) => format!("{} ms", number(frames)),
        None => count(frames, "frame"),
    }
}

/// What the reader must know before trusting the figures. The sentences have no styles.
pub fn warnings(capture: &Capture) -> Vec<String> {
    let mut warnings = Vec::new();
    if capture.frames_reached() > capture.frames {
        let frames = length(capture, capture.frames);
        warnings.push(format!("The figures cover only the first {frames}."));
    }
    warnings.extend(capture.process.iter().flat_map(process::warnings));
    if let Some(it) = capture.unaccounted().filter(|it| it.is_most()) {
        let remedy = match (&capture.process, capture.language.as_deref()) {
            (Some(_), _) => {
                "Only malloc is counted: not statics, stacks, mmap or an allocator of the program's own."
            }
            _ if capture.backtraces().is_some() && capture.fault_count() > 0 => {
                "That may be the debug information which was read to name a fault."
            }
            (None, _) if capture.regions.iter().any(|it| it.kind == "system") => {
                "Statics, stacks, mmap and the malloc of C libraries are outside the global allocator."
            }
            (None, Some("c")) => "To count malloc too, bind it to a heap.",
            (None, _) => {
                "To count `Vec` and `Box` too, make a heap of the map or a `Tagged` the global allocator."
            }
        };
        let [bytes, of] = [it.bytes, it.of].map(number);
        warnings.push(format!(
            "Most of the program's memory was not measured: no region accounts for {bytes} B of its {of} B of resident data. {remedy}"
        ));
    }
    warnings.extend(capture.unenforced_budgets.iter().map(|it| {
        let (tag, budget) = (plain(&it.tag), number(it.budget));
        format!("The budget of tag `{tag}`, {budget} B, was not enforced: the global allocator is not a `Tagged`.")
    }));
    warnings
}

/// The process's own memory, and the warnings.
#[derive(Serialize)]
pub struct Coverage<'a> {
    /// `None` if it was not recorded.
    resident: Option<Resident>,
    unaccounted: Option<Unaccounted>,
    unenforced_budgets: &'a [UnenforcedBudget],
    warnings: Vec<String>,
    #[serde(skip)]
    capture: &'a Capture,
}

impl<'a> Coverage<'a> {
    pub fn of(capture: &'a Capture) -> Self {
        Self {
            resident: capture.resident,
            unaccounted: capture.unaccounted(),
            unenforced_budgets: &capture.unenforced_budgets,
            warnings: warnings(capture),
            capture,
        }
    }

    pub fn heading(&self) -> String {
        let process = self.capture.process.as_ref();
        let subject = match process.and_then(|it| it.resident_of.as_deref()) {
            Some(row) if self.capture.regions.len() > 1 => {
                format!("The largest process, `{}`", plain(row))
            }
            _ => "The whole process".to_owned(),
        };
        match self.resident {
            Some(it) => format!("{subject}: {} B resident at its peak", number(it.peak)),
            None => "The process's resident memory was not recorded.".to_owned(),
        }
    }

    /// The parts that are not empty, which add up to the peak.
    pub fn parts(&self) -> Vec<(&'static str, u64)> {
        let Some((peak, parts)) = self.resident.and_then(|it| Some((it.peak, it.parts?))) else {
            return Vec::new();
        };
        let (regions, heap) = match self.capture.process {
            Some(_) => ("heap (malloc)", "heap outside malloc"),
            None => ("the map", "heap"),
        };
        let mut rows = vec![
            (regions, parts.regions),
            (heap, parts.heap),
            ("statics", parts.statics),
            ("stacks", parts.stacks),
            ("mappings", parts.mappings),
            ("code and constants", parts.code),
            ("memplan's recording", parts.recording),
        ];
        let unsampled = rows.iter().fold(peak, |rest, it| rest.saturating_sub(it.1));
        rows.push(("came and went between samples", unsampled));
        rows.retain(|&(_, bytes)| bytes > 0);
        rows
    }

    /// `None` if nothing of the process was recorded.
    pub fn conclusion(&self) -> Option<String> {
        self.resident.map(|_| match self.unaccounted {
            Some(it) => format!(
                "Code and the recording aside, no region accounts for about {} B.",
                number(it.bytes)
            ),
            None => "Its parts were not recorded.".to_owned(),
        })
    }

    pub fn write_warnings(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.warnings.iter()).try_for_each(|it| writeln!(f, "\n{BAD}warning:{BAD:#} {it}"))
    }
}

impl fmt::Display for Coverage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(conclusion) = self.conclusion() else {
            return writeln!(f, "\n{}", self.heading());
        };
        writeln!(f, "\n{HEADING}{}{HEADING:#}", self.heading())?;
        let parts = self.parts();
        if !parts.is_empty() {
            let rows = parts
                .iter()
                .map(|&(part, bytes)| [number(bytes), part.to_owned()]);
            write_columns(f, "  ", [">bytes", "part"], rows)?;
        }
        writeln!(f, "  {conclusion}")
    }
}
