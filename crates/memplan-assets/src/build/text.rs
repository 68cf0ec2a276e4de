//! Reading the files that describe art.

use std::fs;
use std::path::Path;

use super::BuildError;
use super::error::ensure;

/// A text file, which turns offsets into places for messages.
pub(super) struct Text<'a> {
    pub path: &'a Path,
    pub contents: String,
    line_starts: Vec<usize>,
}

impl<'a> Text<'a> {
    pub fn read(path: &'a Path) -> Result<Self, BuildError> {
        let bytes = read_file(path)?;
        // This follows a byte-order mark to UTF-16.
        let (contents, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let newlines = contents.match_indices('\n').map(|(offset, _)| offset + 1);
        let text = Self {
            path,
            line_starts: [0].into_iter().chain(newlines).collect(),
            contents: contents.into_owned(),
        };
        match text.contents.find(char::REPLACEMENT_CHARACTER) {
            Some(offset) if malformed => {
                Err(BuildError::new("this is not UTF-8; save the file as UTF-8")
                    .at(text.place(offset)))
            }
            _ => Ok(text),
        }
    }

    /// The file and the line.
    pub fn place(&self, offset: usize) -> String {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        format!("{}:{line}", self.path.display())
    }
}

/// Refuses a pipe or a device, which may never end.
pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, BuildError> {
    let unreadable = |error| BuildError::new(error).at(path.display());
    let metadata = fs::metadata(path).map_err(unreadable)?;
    ensure!(
        metadata.is_file(),
        "{}: it must be a plain file",
        path.display()
    );
    ensure!(
        u32::try_from(metadata.len()).is_ok(),
        "{}: it must be under 4 GiB",
        path.display()
    );
    fs::read(path).map_err(unreadable)
}
