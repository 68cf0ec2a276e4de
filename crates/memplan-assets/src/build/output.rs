//! Writing files whole, or not at all.

use std::io::Write;
use std::path::Path;

use memplan::foreign::output::replace_file;

use super::BuildError;

/// Puts a new file at `path`. A link that is there is replaced, not followed.
pub(super) fn replace(path: &Path, contents: &[u8]) -> Result<(), BuildError> {
    replace_file(path, |file| file.write_all(contents))
        .map_err(|error| BuildError::new(error).at(path.display()))
}
