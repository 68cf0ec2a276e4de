//! When a snapshot is written, and what it has.

use core::time::Duration;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::string::String;
use std::time::Instant;
use std::{format, vec};

use memplan_engine::fork;

use crate::base::frame::frame_number;
use crate::base::report::Monitor;
use crate::base::report::json::object;
use crate::base::sync::Guarded;
use crate::outputs::capture::format::Ending;
use crate::outputs::capture::locks;
use crate::outputs::capture::opening::{Cause, Unfinished, write_opening};
use crate::outputs::capture::pace::Pace;
use crate::outputs::capture::stream::{self, Detail, Occasion};
use crate::outputs::file::replace_file;
use crate::outputs::resident::{ResidentProbe, known_here};

/// A run that ends this soon after a fault is taken to have ended of it.
const AFTERMATH: Duration = Duration::from_secs(1);

/// The frame and the time of the last fault.
static LAST_FAULT: Guarded<Option<(u32, Instant)>> = Guarded::new(&fork::TABLES, None);

/// A fault writes a capture of its own, which no snapshot should hide.
pub(in crate::outputs::capture) fn note_fault() {
    *LAST_FAULT.lock() = Some((frame_number(), Instant::now()));
}

pub(super) struct Writer {
    path: PathBuf,
    is_on_the_stack: bool,
    first_frame: u32,
    map: Option<Monitor<'static>>,
    resident: ResidentProbe,
    pace: Pace,
    /// What the file starts with, unless something else has replaced it.
    opening: String,
}

impl Writer {
    pub(super) fn start(path: PathBuf, is_on_the_stack: bool) -> io::Result<Self> {
        *LAST_FAULT.lock() = None;
        let (mut first_frame, mut map) = (0, None);
        locks::sample(|sampler| (first_frame, map) = (sampler.first_frame, sampler.map));
        let mut writer = Self {
            path,
            is_on_the_stack,
            first_frame,
            map,
            resident: ResidentProbe::default(),
            pace: Pace::new(),
            opening: String::new(),
        };
        writer.poll_resident();
        writer
            .write(Cause::Unknown, Detail::Nothing)
            .map_err(|error| {
                // Where no draft can be made, this may still keep an earlier run from passing for this one.
                let _ = fs::OpenOptions::new()
                    .write(true)
                    .truncate(true)
                    .open(&writer.path);
                let path = writer.path.display();
                io::Error::other(format!("cannot write the capture to {path}: {error}"))
            })?;
        Ok(writer)
    }

    /// Returns `false` once the program's own threads have all ended.
    ///
    /// Errors are dropped here. The capture at the end reports one that lasts.
    pub(super) fn tick(&mut self) -> bool {
        self.poll_resident();
        let _ = self.update_opening(Cause::Unknown);
        if let Some(is_watched) = self.pace.begin(&self.path) {
            let holders = if is_watched {
                Detail::Addresses
            } else {
                Detail::Nothing
            };
            let _ = self.write(Cause::Unknown, holders);
            self.pace.end();
        }
        if self.resident.is_abandoned() {
            self.write_last(Cause::Exit);
        }
        !self.resident.is_abandoned()
    }

    /// The opening goes first, as it needs no lock.
    pub(super) fn write_last(&mut self, cause: Cause) {
        let _ = self.update_opening(cause);
        let _ = match cause {
            Cause::Exit if self.is_on_the_stack => Ok(()),
            Cause::Exit => self.write(cause, Detail::Names),
            _ => self.write(cause, Detail::Addresses),
        };
    }

    fn poll_resident(&mut self) {
        self.resident.poll(None, known_here(self.map));
        if let Some(resident) = self.resident.resident() {
            locks::sample(|sampler| sampler.resident.add(resident));
        }
    }

    fn occasion(&self, cause: Cause, holders: Detail) -> Occasion {
        let frames = frame_number().wrapping_sub(self.first_frame).into();
        Occasion {
            ending: match cause {
                Cause::Signal(_) => Ending::Signal,
                Cause::Exit | Cause::Unknown => Ending::Running,
            },
            unfinished: Some(Unfinished { frames, cause }),
            holders,
            is_routine: cause == Cause::Unknown,
        }
    }

    fn write(&mut self, cause: Cause, holders: Detail) -> io::Result<()> {
        // The first look is for a fault's handler, which may hold the sinks while it ends the program.
        let yields_to_fault = || {
            let last = *LAST_FAULT.lock();
            last.is_some_and(|(frame, time)| {
                // A panic may take long to print, and a watcher would rather see the run go on.
                let may_be_dying = matches!(cause, Cause::Signal(_)) || holders == Detail::Nothing;
                time.elapsed() < AFTERMATH || (may_be_dying && frame == frame_number())
            })
        };
        if yields_to_fault() {
            return Ok(());
        }
        let written = locks::with_sinks(|reader, sinks| {
            if yields_to_fault() {
                return Ok(());
            }
            let occasion = self.occasion(cause, holders);
            // The text is made first, so that a kill seldom finds a draft on the disk.
            let mut text = String::new();
            stream::write(&mut text, reader, &mut sinks.blocks, occasion, &[])
                .map_err(io::Error::other)?;
            replace_file(&self.path, |file| file.write_all(text.as_bytes()))?;
            self.opening = opening(occasion);
            Ok(())
        });
        written.unwrap_or(Ok(()))
    }

    /// Says in place how far the run has got, which is cheap enough to do after every frame.
    fn update_opening(&mut self, cause: Cause) -> io::Result<()> {
        let new = opening(self.occasion(cause, Detail::Nothing));
        if new == self.opening {
            return Ok(());
        }
        // It is opened each time, since a program may close descriptors that are not its own.
        let mut file = File::options().read(true).write(true).open(&self.path)?;
        let mut found = vec![0; new.len()];
        file.read_exact(&mut found)?;
        if found == self.opening.as_bytes() {
            file.rewind()?;
            file.write_all(new.as_bytes())?;
            self.opening = new;
        }
        Ok(())
    }
}

fn opening(occasion: Occasion) -> String {
    let mut text = String::new();
    let written = object(&mut text, |fields| {
        write_opening(fields, occasion.ending, occasion.unfinished)
    });
    written.expect("a string takes any text");
    // The capture's other fields follow.
    text.pop();
    text
}
