//! Writing output files.

use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memplan::foreign::output::write_file;

/// Refuses outputs that could not be written, or that would replace `input` or each other.
pub fn ensure_writable(outputs: &[&Path], input: &Path) -> Result<()> {
    let mut targets = Vec::new();
    for output in outputs {
        let name = output.display();
        ensure!(
            !same_file::is_same_file(output, input).unwrap_or(false),
            "{name}: this is the input, and it will not be overwritten"
        );
        ensure!(!output.is_dir(), "{name}: a folder; name a file in it");
        let target = resolve(output).with_context(|| format!("{name}: cannot write there"))?;
        try_writing(output, &target).with_context(|| format!("{name}: cannot write there"))?;
        ensure!(!targets.contains(&target), "{name}: named for two outputs");
        targets.push(target);
    }
    Ok(())
}

/// Gives `path` all of `contents`, or leaves it as it was.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    copy(path, contents)
}

/// Like [`write`], for contents that may not fit in memory.
pub fn copy(path: &Path, mut contents: impl Read) -> Result<()> {
    write_with(path, |file| io::copy(&mut contents, file).map(drop))
}

/// Like [`write`], for contents that are made as they are written.
pub fn write_with(
    path: &Path,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    write_file(path, |file| {
        let mut file = BufWriter::new(file);
        produce(&mut file)?;
        file.flush()
    })
    .with_context(|| format!("{}: cannot write there", path.display()))
}

/// A file is replaced by a draft beside it. A pipe is not opened, as its reader would see an end.
fn try_writing(path: &Path, target: &Path) -> io::Result<()> {
    match (path.metadata(), target.parent()) {
        #[cfg(target_os = "linux")]
        (Ok(existing), _) if !existing.is_file() => {
            Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?)
        }
        (Ok(existing), _) if !existing.is_file() => Ok(()),
        (_, folder) => tempfile::tempfile_in(folder.unwrap_or(target)).map(drop),
    }
}

/// The absolute path of a file that may not exist yet, with links followed.
fn resolve(path: &Path) -> Result<PathBuf> {
    if let Ok(existing) = path.canonicalize() {
        return Ok(existing);
    }
    let path = std::path::absolute(path)?;
    let (folder, name) = (path.parent().zip(path.file_name())).context("it names no file")?;
    Ok(folder.canonicalize()?.join(name))
}
