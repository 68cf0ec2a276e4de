//! What the report says of the run as a whole.

use anstream::adapter::strip_str;
use serde::Serialize;

use crate::capture::Capture;
use crate::commands::outcome::{self, Coverage};
use crate::commands::{process, report};
use crate::console::{BAD, CAUTION, GOOD};
use crate::holders::advice::{checked_build, how_to_mark_frames};
use crate::text::{count, number};

#[derive(Serialize)]
pub struct Run {
    /// How long it ran, and how it ended.
    summary: String,
    /// The same for a capture that keeps changing, if it cannot tell that from having been killed.
    summary_if_changing: Option<String>,
    went_wrong: bool,
    verdicts: Vec<Verdict>,
    /// What was not recorded, and how to record it.
    gaps: Vec<String>,
    /// For a capture whose blocks have no owners.
    no_owners: Option<String>,
    held_title: &'static str,
    resident: Option<Resident>,
}

#[derive(Serialize)]
struct Verdict {
    text: String,
    /// `good`, `warn`, `bad` or nothing.
    tone: &'static str,
}

#[derive(Serialize)]
struct Resident {
    heading: String,
    parts: Vec<(&'static str, u64)>,
    conclusion: String,
}

impl Run {
    pub fn of(capture: &Capture) -> Self {
        let coverage = Coverage::of(capture);
        let resident = coverage.conclusion().map(|conclusion| Resident {
            heading: coverage.heading(),
            parts: coverage.parts(),
            conclusion,
        });
        let mut gaps = report::gaps(capture);
        if capture.frames == 0 {
            let remedy = how_to_mark_frames(capture);
            gaps.push(format!("No frames were recorded; {remedy}."));
        }
        gaps.extend(resident.is_none().then(|| coverage.heading()));

        let verdict = process::verdict(capture).unwrap_or_default();
        let warnings =
            (outcome::warnings(capture).into_iter()).map(|text| Verdict { text, tone: "warn" });
        let build = checked_build(capture);
        Self {
            summary: outcome::summary(capture),
            summary_if_changing: running(capture),
            went_wrong: went_wrong(capture),
            verdicts: (verdict.lines().map(Verdict::of).chain(warnings)).collect(),
            gaps,
            no_owners: (!capture.checked)
                .then(|| format!("The owner of each block needs {build}.")),
            held_title: report::held_title(&capture.ending),
            resident,
        }
    }
}

pub fn went_wrong(capture: &Capture) -> bool {
    capture.was_cut_short() || (capture.process.as_ref()).is_some_and(|it| it.status != Some(0))
}

fn running(capture: &Capture) -> Option<String> {
    capture
        .unfinished
        .as_ref()
        .filter(|it| it.cause == "unknown")?;
    let frames = capture.frames_reached();
    Some(match capture.process {
        Some(_) => format!("running, {} ms so far", number(frames)),
        None if frames == 0 => "running".to_owned(),
        None => format!("running, {} so far", count(frames, "frame")),
    })
}

impl Verdict {
    /// A line of the report, whose colour becomes its tone.
    fn of(line: &str) -> Self {
        let tones = [(BAD, "bad"), (CAUTION, "warn"), (GOOD, "good")];
        let tone = (tones.into_iter()).find(|(style, _)| line.contains(&style.to_string()));
        Self {
            text: strip_str(line).to_string(),
            tone: tone.map_or("", |(_, tone)| tone),
        }
    }
}
