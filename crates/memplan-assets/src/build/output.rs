//! Writing files whole, or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::BuildError;

/// Puts a new file at `path`. A link that is there is replaced, not followed.
pub(super) fn replace(path: &Path, contents: &[u8]) -> Result<(), BuildError> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new(""));
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| BuildError::new(error).at(path.display()))
}
