//! When a snapshot is written, and what it has.

use core::fmt;
use core::time::Duration;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use memmap2::MmapMut;
use memplan_engine::fork;

use super::lent::Lent;
use crate::base::MIB;
use crate::base::frame::frame_number;
use crate::base::report::json::object;
use crate::base::sync::Guarded;
use crate::base::sync::Ordering::Relaxed;
use crate::outputs::capture::format::Ending;
use crate::outputs::capture::maps::Maps;
use crate::outputs::capture::opening::{Cause, Unfinished, write_opening};
use crate::outputs::capture::pace::Pace;
use crate::outputs::capture::stream::{self, Detail, Occasion};
use crate::outputs::capture::{IS_FOR_C, locks};
use crate::outputs::file::replace_file;
use crate::outputs::resident::{ResidentProbe, known_here};

/// How long after a fault the program may still be dying of it, printing a backtrace for instance.
const AFTERMATH: Duration = Duration::from_secs(1);
const AFTERMATH_IF_FATAL: Duration = Duration::from_secs(10);
const SIGABRT: u8 = 6;

/// The fault whose capture the file has, if no snapshot has replaced that.
static FAULT: Guarded<Option<WrittenFault>> = Guarded::new(&fork::TABLES, None);

#[derive(Clone, Copy)]
struct WrittenFault {
    frame: u32,
    aftermath_end: Instant,
}

/// A fault has written a capture of its own, which a snapshot should not hide.
pub(in crate::outputs::capture) fn note_fault(is_fatal: bool) {
    let aftermath_end = Instant::now()
        + if is_fatal {
            AFTERMATH_IF_FATAL
        } else {
            AFTERMATH
        };
    *FAULT.lock() = Some(WrittenFault {
        frame: frame_number(),
        aftermath_end,
    });
}

pub(super) struct Writer {
    path: PathBuf,
    first_frame: u32,
    maps: Maps,
    lent: Option<Lent>,
    resident: ResidentProbe,
    pace: Pace,
    /// What the file starts with, unless something else has replaced it.
    opening: Option<Opening>,
    /// How many bytes the text of a snapshot is given.
    room: usize,
}

impl Writer {
    pub(super) fn start(path: &Path) -> io::Result<Self> {
        *FAULT.lock() = None;
        let mut writer = Self {
            path: path.to_path_buf(),
            first_frame: 0,
            maps: Maps::default(),
            lent: None,
            resident: ResidentProbe::default(),
            pace: Pace::new(),
            opening: None,
            room: 4 * MIB,
        };
        locks::sample(|sampler| {
            (writer.first_frame, writer.maps) = (sampler.first_frame, sampler.maps);
            writer.lent = IS_FOR_C.load(Relaxed).then(|| Lent::to(sampler));
        });
        writer.poll_resident();
        writer
            .write(Cause::Unknown, Detail::Nothing)
            .inspect_err(|_| {
                // Where no draft can be made, this may still keep an earlier run from passing for this one.
                let _ = File::options().write(true).truncate(true).open(path);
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
        !self.resident.is_abandoned()
    }

    /// The opening goes first, as it needs no lock.
    pub(super) fn write_last(&mut self, cause: Cause) {
        let holders = if cause == Cause::Exit {
            Detail::Names
        } else {
            Detail::Addresses
        };
        let _ = self.update_opening(cause);
        let _ = self.write(cause, holders);
    }

    fn poll_resident(&mut self) {
        self.resident.poll(None, known_here(&self.maps));
        if let Some(resident) = self.resident.resident() {
            locks::sample(|sampler| sampler.resident.add(resident));
        }
    }

    fn occasion(&self, cause: Cause, holders: Detail) -> Occasion {
        let frames = frame_number().wrapping_sub(self.first_frame).into();
        let has_just_faulted = FAULT.lock().is_some_and(|it| it.frame == frame_number());
        Occasion {
            ending: match cause {
                Cause::Exit | Cause::Signal(_) if has_just_faulted => Ending::Fault,
                Cause::Signal(_) => Ending::Signal,
                Cause::Exit | Cause::Unknown => Ending::Running,
            },
            unfinished: Some(Unfinished { frames, cause }),
            holders,
            is_routine: cause == Cause::Unknown,
        }
    }

    fn write(&mut self, cause: Cause, holders: Detail) -> io::Result<()> {
        // The first look is for a thread that aborts with the sinks held.
        if yields_to_fault(cause, holders) || !self.may_read(cause) {
            return Ok(());
        }
        let written = locks::with_sinks(|reader, sinks| {
            if yields_to_fault(cause, holders) {
                return Ok(());
            }
            // The text is made first, so that a kill seldom finds a draft on the disk. It has pages of
            // its own, since the allocator may be the program's, or be what crashed.
            let occasion = self.occasion(cause, holders);
            let (pages, len) = loop {
                let mut pages = MmapMut::map_anon(self.room)?;
                let mut rest = Text(&mut pages);
                match stream::write(&mut rest, reader, &mut sinks.blocks, occasion, &[]) {
                    Ok(()) => {
                        let len = self.room - rest.0.len();
                        break (pages, len);
                    }
                    Err(_) => {
                        self.room = self.room.checked_mul(4).ok_or(io::ErrorKind::OutOfMemory)?
                    }
                }
            };
            replace_file(&self.path, |file| {
                file.write_all(&pages[..len])?;
                self.has_the_file()
                    .then_some(())
                    .ok_or(io::ErrorKind::AlreadyExists.into())
            })?;
            (self.opening, *FAULT.lock()) = (Some(Opening::of(occasion)), None);
            Ok(())
        });
        written.unwrap_or(Ok(()))
    }

    fn may_read(&self, cause: Cause) -> bool {
        let is_in_main = self.opening.is_none() || matches!(cause, Cause::Signal(_));
        (self.lent.as_ref())
            .is_none_or(|it| (is_in_main || !it.is_on_the_stack) && it.seems_intact())
    }

    /// Not if another process has written it, as a forked child may that goes on with the recording.
    fn has_the_file(&self) -> bool {
        let is_ours =
            |opening: Opening| File::open(&self.path).map_or(true, |it| opening.starts(&it));
        FAULT.lock().is_some() || self.opening.is_none_or(is_ours)
    }

    /// Says in place how far the run has got, which is cheap enough to do after every frame.
    fn update_opening(&mut self, cause: Cause) -> io::Result<()> {
        let new = Opening::of(self.occasion(cause, Detail::Nothing));
        if let Some(old) = self.opening.filter(|old| *old != new) {
            let mut file = File::options().read(true).write(true).open(&self.path)?;
            if old.starts(&file) {
                file.rewind()?;
                file.write_all(new.text())?;
                self.opening = Some(new);
            }
        }
        Ok(())
    }
}

fn yields_to_fault(cause: Cause, holders: Detail) -> bool {
    let fault = *FAULT.lock();
    fault.is_some_and(|fault| {
        let (is_recent, is_same_frame) = (
            Instant::now() < fault.aftermath_end,
            fault.frame == frame_number(),
        );
        match cause {
            // A watcher would rather see a program that marks no frames go on.
            Cause::Unknown => is_recent || (is_same_frame && holders == Detail::Nothing),
            Cause::Signal(SIGABRT) => is_recent || is_same_frame,
            Cause::Signal(_) | Cause::Exit => false,
        }
    })
}

#[derive(Clone, Copy, PartialEq)]
struct Opening {
    bytes: [u8; Self::ROOM],
    len: usize,
}

impl Opening {
    const ROOM: usize = 160;

    fn of(
        Occasion {
            ending, unfinished, ..
        }: Occasion,
    ) -> Self {
        let mut bytes = [0; Self::ROOM];
        let mut rest = Text(&mut bytes);
        object(&mut rest, |fields| {
            write_opening(fields, ending, unfinished)
        })
        .expect("it has a fixed length");
        // The capture's other fields come in place of the closing brace.
        let len = Self::ROOM - rest.0.len() - 1;
        Self { bytes, len }
    }

    fn text(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    fn starts(&self, mut file: &File) -> bool {
        let found = &mut [0; Self::ROOM][..self.len];
        file.read_exact(found).is_ok() && found == self.text()
    }
}

/// The bytes that have not been written yet.
struct Text<'a>(&'a mut [u8]);

impl fmt::Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_all(text.as_bytes()).map_err(|_| fmt::Error)
    }
}
