//! Writing output files.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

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
    // A rename would replace a pipe or a device, not write to it.
    let written = if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        let copied = fs::File::create(path).and_then(|mut it| io::copy(&mut contents, &mut it));
        copied.map(drop).map_err(Into::into)
    } else {
        resolve(path).and_then(|target| replace(&target, contents))
    };
    written.with_context(|| format!("{}: cannot write there", path.display()))
}

fn replace(target: &Path, mut contents: impl Read) -> Result<()> {
    let folder = target.parent().context("it has no folder")?;
    // `File::create_new` gives the usual permissions, where a temporary file's are private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    io::copy(&mut contents, &mut file)?;
    file.persist(target).map_err(|failure| failure.error)?;
    Ok(())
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
