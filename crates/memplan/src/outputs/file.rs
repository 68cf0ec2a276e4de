//! Writes a file whole, or not at all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{format, io, process};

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
    fs::rename(&draft.path, path)?;
    draft.is_in_place = true;
    Ok(())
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
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                created => return created.map(|file| (Self { path, is_in_place }, file)),
            }
        }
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
