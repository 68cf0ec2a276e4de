//! The capture's file. From the start of a run it holds a capture of that run, however the run ends.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Result;
use memplan::foreign::output::Pace;

use crate::files;

pub struct Output {
    path: PathBuf,
    /// `None` for a pipe or a device, which gets only the last capture.
    pace: Option<Pace>,
    /// Whether there was no such file before the run.
    is_new: bool,
}

impl Output {
    /// Replaces an old capture with `unfinished`.
    pub fn start(path: &Path, unfinished: &str) -> Result<Self> {
        let is_file = path.metadata().map(|it| it.is_file()).ok();
        if is_file == Some(false) {
            return Ok(Self {
                path: path.to_owned(),
                pace: None,
                is_new: false,
            });
        }
        // A link such as `/dev/stdout` leads nowhere once its file has been replaced.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        files::write(path, unfinished.as_bytes())?;
        Ok(Self {
            path: target,
            pace: Some(Pace::new()),
            is_new: is_file.is_none(),
        })
    }

    /// Writes a snapshot if one is due. `describe` is told whether somebody is watching the file.
    pub fn update(&mut self, describe: impl FnOnce(bool) -> Result<String, fmt::Error>) {
        if let Some(pace) = &mut self.pace
            && let Some(is_watched) = pace.begin(&self.path)
        {
            // The last one stays, and an error that lasts is reported at the end.
            let _ = describe(is_watched).map(|json| files::write(&self.path, json.as_bytes()));
            pace.end();
        }
    }

    pub fn finish(&self, json: &str) -> Result<()> {
        files::write(&self.path, json.as_bytes())
    }

    /// Nothing was measured. A capture that took an old one's place stays, to say so.
    pub fn abandon(&self) {
        if self.is_new {
            // If it stays, it only says that the run did not finish.
            let _ = fs::remove_file(&self.path);
        }
    }
}
