//! Notices each new capture at a path.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use memplan::foreign::output::mark_as_watched;
use memplan_symbols::Namer;
use same_file::Handle;

use crate::capture::{self, Capture, Excerpt};
use crate::holders::Naming;

/// A game replaces the file about once a second, and in between only counts frames in it. Those
/// matter once it has been killed.
const WAIT_FOR_A_NEW_FILE: Duration = Duration::from_secs(2);

pub struct Follower<'a> {
    path: PathBuf,
    naming: &'a Naming,
    /// Kept from one snapshot of a run to the next, as reading debug information is slow.
    namer: Namer,
    frames: u64,
    /// A log changes far more often than the choice among its captures does.
    excerpt: Option<Excerpt>,
    seen: Option<Seen>,
}

struct Seen {
    /// Its shared lock tells the game that somebody wants the holders.
    file: Handle,
    modified: Option<SystemTime>,
    read_at: Instant,
}

impl<'a> Follower<'a> {
    pub fn new(path: &Path, naming: &'a Naming) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            naming,
            namer: naming.namer()?,
            frames: 0,
            excerpt: None,
            seen: None,
        })
    }

    /// The capture, if there is one that has not been given before.
    pub fn next_capture(&mut self) -> Option<Result<Capture>> {
        let file = self.path.is_file().then(|| File::open(&self.path).ok())??;
        let modified = file.metadata().and_then(|it| it.modified()).ok();
        let file = Handle::from_file(file).ok()?;
        let is_known = self.seen.as_ref().is_some_and(|seen| {
            seen.file == file
                && (seen.modified == modified || seen.read_at.elapsed() < WAIT_FOR_A_NEW_FILE)
        });
        if is_known {
            return None;
        }
        mark_as_watched(file.as_file());
        let read_at = Instant::now();
        self.seen = Some(Seen {
            file,
            modified,
            read_at,
        });
        Some(self.read())
    }

    fn read(&mut self) -> Result<Capture> {
        let mut capture = capture::read_quietly(&self.path)?;
        if std::mem::replace(&mut self.excerpt, capture.log) != capture.log {
            capture.tell_of_choice(&self.path);
        }
        // A new run may be of a new build.
        if capture.frames < self.frames || capture.unfinished.is_none() {
            self.namer = self.naming.namer()?;
        }
        self.frames = capture.frames;
        self.naming.add_symbols_with(&mut self.namer, &mut capture);
        Ok(capture)
    }
}
