//! Captures as files, under std. Whatever this allocates is the system's, not the program's.

use core::fmt;
use core::mem::MaybeUninit;
use core::slice;
use std::boxed::Box;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};
use std::{env, format, process};

use super::recording::Recording;
use super::write::{self, Ending};
use super::{Recorder, RecorderError, exclusive};
use crate::base::MIB;
use crate::base::region::Region;
use crate::base::report::Monitor;
use crate::base::system::with_system_allocator;

/// Enough for the longest timelines and about 500,000 blocks. Only the pages in use cost anything.
const BUFFER_BYTES: usize = 32 * MIB;

/// Absolute, since a program may change its directory.
pub(super) struct Destination(Option<PathBuf>);

impl Destination {
    pub(super) fn from_environment() -> Self {
        with_system_allocator(|| {
            Self(env::var_os("MEMPLAN_CAPTURE").and_then(|path| path::absolute(path).ok()))
        })
    }
}

impl Recorder {
    /// Starts recording `map`, or with `None` only tags and the call stack.
    ///
    /// The recorder keeps 32 MiB of address space for the rest of the program, and touches about
    /// 16 KiB of it for each region.
    pub fn start(
        program: &'static str,
        map: impl Into<Option<Monitor<'static>>>,
    ) -> Result<Self, RecorderError> {
        if exclusive::is_installed() {
            return Err(RecorderError::AlreadyRecording);
        }
        let mapping =
            memmap2::MmapMut::map_anon(BUFFER_BYTES).map_err(|_| RecorderError::OsRefused)?;
        let mapping = with_system_allocator(|| Box::leak(Box::new(mapping)));
        // SAFETY: the mapping is leaked, and nothing else reaches its bytes.
        let buffer = unsafe {
            slice::from_raw_parts_mut(mapping.as_mut_ptr().cast::<MaybeUninit<u8>>(), BUFFER_BYTES)
        };
        Self::start_in(program, map, buffer)
    }

    /// Writes the capture to `path` if `MEMPLAN_CAPTURE` names none.
    pub fn or_path(self, path: impl AsRef<Path>) -> Self {
        let fallback = with_system_allocator(|| path::absolute(path).ok());
        exclusive::with(|recording| {
            recording.destination.0 = recording.destination.0.take().or(fallback)
        });
        self
    }

    /// Ends the recording and writes the capture, if it has a path, which it returns.
    ///
    /// The capture has the blocks of `regions`, which need not be in the map. An earlier file is
    /// replaced in one step, and is left alone if writing fails.
    pub fn finish(self, regions: &[&dyn Region]) -> io::Result<Option<PathBuf>> {
        let saved = exclusive::with(|recording| {
            save(recording, Ending::Finished, regions)?;
            Ok(recording.destination.0.take())
        });
        self.stop();
        saved.unwrap_or(Ok(None))
    }
}

/// For the paths that cannot return an error.
pub(super) fn save_or_complain(recording: &mut Recording, ending: Ending) {
    with_system_allocator(|| {
        if let Err(error) = save(recording, ending, &[]) {
            // Nothing more can be done if standard error is closed.
            let _ = writeln!(io::stderr(), "memplan: {error}");
        }
    });
}

fn save(recording: &mut Recording, ending: Ending, regions: &[&dyn Region]) -> io::Result<()> {
    with_system_allocator(|| {
        let Some(path) = recording.destination.0.clone() else {
            return Ok(());
        };
        let saved = replace(&path, |file| {
            let mut out = TextFile {
                file: BufWriter::new(file),
                error: None,
            };
            match write::capture(&mut out, recording, ending, regions) {
                Ok(()) => out.file.flush(),
                Err(error) => Err(out.error.unwrap_or_else(|| io::Error::other(error))),
            }
        });
        saved.map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot write the capture to {}: {error}", path.display()),
            )
        })
    })
}

/// Fills a file beside `path` and renames it. A device or a pipe is written to, never replaced.
fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return fill(&File::create(path)?);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_path_buf());
    let draft = target.with_file_name(format!(".memplan-capture-{}", process::id()));
    let file = File::create(&draft)?;
    let written = fill(&file).and_then(|()| file.sync_all());
    drop(file);
    written
        .and_then(|()| fs::rename(&draft, &target))
        .inspect_err(|_| _ = fs::remove_file(&draft))
}

struct TextFile<'a> {
    file: BufWriter<&'a File>,
    /// Kept here, as a formatting error carries no cause.
    error: Option<io::Error>,
}

impl fmt::Write for TextFile<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.error = self.file.write_all(text.as_bytes()).err();
        self.error.is_none().then_some(()).ok_or(fmt::Error)
    }
}
