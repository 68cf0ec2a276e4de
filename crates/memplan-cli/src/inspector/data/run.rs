//! What the report says of the run as a whole.

use anstream::adapter::strip_str;
use serde::Serialize;

use crate::capture::Capture;
use crate::commands::{process, report};
use crate::holders::advice::{checked_build, how_to_mark_frames};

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
}

#[derive(Serialize)]
struct Verdict {
    text: String,
    /// `good`, `warn`, `bad` or nothing.
    tone: &'static str,
}

impl Run {
    pub fn of(capture: &Capture) -> Self {
        let failed = (capture.process.as_ref()).is_some_and(|it| it.status != Some(0));
        let mut gaps = report::gaps(capture);
        if capture.frames == 0 {
            let remedy = how_to_mark_frames(capture);
            gaps.push(format!("No frames were recorded; {remedy}."));
        }
        let verdicts = process::verdict(capture).unwrap_or_default();
        let build = checked_build(capture);
        Self {
            summary: report::summary(capture),
            summary_if_changing: None,
            went_wrong: failed || capture.was_cut_short(),
            verdicts: verdicts.lines().filter_map(Verdict::of).collect(),
            gaps,
            no_owners: (!capture.checked)
                .then(|| format!("The owner of each block needs {build}.")),
            held_title: report::held_title(capture),
        }
    }
}

impl Verdict {
    /// A line of the report, whose colour becomes its tone.
    fn of(line: &str) -> Option<Self> {
        use crate::console::{BAD, CAUTION, GOOD};
        let tones = [(BAD, "bad"), (CAUTION, "warn"), (GOOD, "good")];
        let tone = (tones.into_iter()).find(|(style, _)| line.contains(&style.to_string()));
        (!line.is_empty()).then(|| Self {
            text: strip_str(line).to_string(),
            tone: tone.map_or("", |(_, tone)| tone),
        })
    }
}
