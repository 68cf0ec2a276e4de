//! Finding the art in a folder, among what editors and systems leave there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::BuildError;
use super::error::ensure;
use super::input::has_extension;

/// What is hidden, such as `.git`, `._hero.png` and Emacs's `.#hero.png`, and Windows programs' locks.
const CLUTTER_PREFIXES: [&str; 2] = [".", "~$"];
/// Folders of attributes, thumbnails and deleted files, some of which only root may read.
const CLUTTER_FOLDERS: [&str; 7] = [
    "__MACOSX",
    "@eaDir",
    "#recycle",
    "$RECYCLE.BIN",
    "RECYCLER",
    "System Volume Information",
    "lost+found",
];

/// The PNGs below `folder`, in the order of their paths.
pub(super) fn pngs(folder: &Path) -> Result<Vec<PathBuf>, BuildError> {
    let mut pngs = Vec::new();
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in entries
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry.file_name()))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() && has_extension(entry.path(), "png") => {
                pngs.push(entry.into_path());
            }
            Err(error) if hides_art(&error) => return Err(BuildError::new(error)),
            _ => {}
        }
    }
    ensure!(
        !pngs.is_empty(),
        "{}: there are no PNGs in this folder or below it",
        folder.display()
    );
    Ok(pngs)
}

fn is_clutter(name: &OsStr) -> bool {
    let has_prefix = |prefix: &&str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
    CLUTTER_PREFIXES.iter().any(has_prefix)
        || CLUTTER_FOLDERS
            .iter()
            .any(|folder| name.eq_ignore_ascii_case(folder))
}

/// A link back to a folder above it leads to nothing new. A broken one may have led to art if it
/// is named as a PNG or a folder is.
fn hides_art(error: &walkdir::Error) -> bool {
    let Some(path) = error.path().filter(|_| error.depth() > 0) else {
        return true;
    };
    let is_other_file = path.extension().is_some() && !has_extension(path, "png") && !path.is_dir();
    !(error.loop_ancestor().is_some() || is_other_file || path.file_name().is_some_and(is_clutter))
}
