//! Writes a file whole, or not at all.

use core::time::Duration;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{format, io, process, thread};

/// Like [`replace_file`], but follows a link, and writes to a device or a pipe in place.
pub fn write_file(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return fill(&mut File::create(path)?);
    }
    replace_file(path.canonicalize().as_deref().unwrap_or(path), fill)
}

/// Fills a draft beside `path`, which then takes the place of whatever is there, even a link.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let (mut draft, mut file) = Draft::beside(path)?;
    fill(&mut file)?;
    drop(file);
    match draft.rename(path) {
        Err(_) if cfg!(windows) && path.is_file() => draft.replace_open_file(path),
        renamed => renamed,
    }
}

/// Removes its file on an error or a panic.
struct Draft {
    path: PathBuf,
    is_in_place: bool,
}

impl Draft {
    fn beside(target: &Path) -> io::Result<(Self, File)> {
        let mut attempt = 0;
        loop {
            let path = target.with_file_name(format!(".memplan-draft-{}-{attempt}", process::id()));
            let is_in_place = false;
            match File::create_new(&path) {
                Err(error) if is_taken(&error, attempt) => attempt += 1,
                created => return created.map(|file| (Self { path, is_in_place }, file)),
            }
        }
    }

    fn rename(&mut self, target: &Path) -> io::Result<()> {
        fs::rename(&self.path, target).map(|()| self.is_in_place = true)
    }

    /// Windows may refuse to replace a file that is open, as in a viewer or a virus scanner. Some
    /// readers let it be moved aside, and most soon close it. Only after that is it overwritten.
    fn replace_open_file(&mut self, target: &Path) -> io::Result<()> {
        // Dropping it removes the old file, which lasts until its readers close it.
        let (mut old, _) = Self::beside(target)?;
        for milliseconds in [0, 10, 40, 150] {
            thread::sleep(Duration::from_millis(milliseconds));
            if fs::rename(target, &old.path).is_ok() {
                return self.rename(target).inspect_err(|_| {
                    old.is_in_place = true;
                    let _ = old.rename(target);
                });
            }
        }
        io::copy(&mut File::open(&self.path)?, &mut File::create(target)?).map(drop)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_in_place {
            // The error that brought us here is the one to report.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Windows denies access to the name of a file that has been removed and is still open.
fn is_taken(error: &io::Error, attempt: u32) -> bool {
    const MOST_STILL_OPEN: u32 = 64;
    match error.kind() {
        io::ErrorKind::PermissionDenied => cfg!(windows) && attempt < MOST_STILL_OPEN,
        kind => kind == io::ErrorKind::AlreadyExists,
    }
}
