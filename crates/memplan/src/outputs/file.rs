//! Writes a file whole, or not at all.

use core::time::Duration;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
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
        Err(error) if may_be_open(path, &error) => draft.replace_open_file(path),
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

    /// Windows may refuse while the target or the draft is open, as in a viewer or a virus scanner. Some
    /// readers let the target be moved aside, and most soon close it. Only after that is it overwritten.
    fn replace_open_file(&mut self, target: &Path) -> io::Result<()> {
        for milliseconds in [0, 10, 40, 150] {
            thread::sleep(Duration::from_millis(milliseconds));
            if self
                .rename(target)
                .or_else(|_| self.displace(target))
                .is_ok()
            {
                return Ok(());
            }
        }
        match target.is_symlink() {
            true => self.rename(target),
            false => self.overwrite(target),
        }
    }

    fn displace(&mut self, target: &Path) -> io::Result<()> {
        // Dropping it removes the old file, which lasts until its readers close it.
        let (mut old, _) = Self::beside(target)?;
        fs::rename(target, &old.path)?;
        self.rename(target).inspect_err(|_| {
            old.is_in_place = true;
            let _ = old.rename(target);
        })
    }

    /// Whatever may be refused is tried before the old contents are touched.
    fn overwrite(&self, target: &Path) -> io::Result<()> {
        let mut new = File::open(&self.path)?;
        let mut options = File::options();
        let options = options.read(true).write(true).create(true).truncate(false);
        let mut old = options.open(target)?;
        // A reader's lock forbids writing, but not a change of length.
        let mut first = [0];
        let len = old.read(&mut first)?;
        old.rewind()?;
        old.write_all(&first[..len])?;
        // A full disk forbids this, and so may a reader's mapping.
        old.set_len(new.metadata()?.len())?;
        old.rewind()?;
        io::copy(&mut new, &mut old).map(drop)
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

/// Whether a rename may have failed only because one of the two files is open.
fn may_be_open(target: &Path, error: &io::Error) -> bool {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && (error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) || target.is_file())
}
