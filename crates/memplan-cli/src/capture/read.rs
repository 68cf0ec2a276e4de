//! From a path to a valid capture, or to one line that says why not.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use memplan::foreign::output::{FORMAT, VERSION as NEWEST_VERSION};
use serde::Deserialize;
use serde_json::Value;
use serde_json::error::Category;

use super::Capture;
use super::validate::validate;

const LIMIT_MIB: u64 = 256;

/// The fields that every version has.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Header {
    #[serde(default)]
    format: Value,
    #[serde(default)]
    version: Value,
}

/// Reads the capture at `path`. An error names the file.
pub fn read(path: &Path) -> Result<Capture> {
    let capture = bytes_of(path).and_then(|bytes| {
        // This follows a byte-order mark to UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        parse(&text)
    });
    capture.with_context(|| path.display().to_string())
}

fn bytes_of(path: &Path) -> Result<Vec<u8>> {
    let limit = LIMIT_MIB << 20;
    let too_large = || anyhow!("larger than {LIMIT_MIB} MiB, the limit for a capture");
    ensure!(!path.is_dir(), "a folder, not a capture");
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= limit, too_large());
    // A pipe has no length to ask for.
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, too_large());
    Ok(bytes)
}

pub fn parse(text: &str) -> Result<Capture> {
    ensure!(!text.trim().is_empty(), "empty, not a capture");
    // The header is judged first, since a newer capture may have any shape.
    let header: Header = serde_json::from_str(text).map_err(|error| explain(&error, text))?;
    ensure!(
        header.format == FORMAT,
        "not a memplan capture: its `format` is not \"{FORMAT}\""
    );
    match header.version.as_u64() {
        Some(1..=NEWEST_VERSION) => {}
        Some(0) | None => bail!("a damaged capture: its `version` is not a number from 1 up"),
        Some(version) => bail!(
            "a version {version} capture, but this memplan reads up to version {NEWEST_VERSION}; update memplan"
        ),
    }
    let capture = serde_json::from_str(text).context("a damaged capture")?;
    validate(&capture).context("an inconsistent capture")?;
    Ok(capture)
}

fn explain(error: &serde_json::Error, text: &str) -> anyhow::Error {
    let starts_as_object = text.trim_start().starts_with('{');
    match (error.classify(), text.contains(FORMAT)) {
        (Category::Eof, _) if starts_as_object => {
            anyhow!("truncated: it ends before its JSON does")
        }
        (_, true) if starts_as_object => anyhow!("a damaged capture: {error}"),
        (_, true) => anyhow!("other text comes before the capture; keep only the JSON object"),
        (Category::Data, false) => anyhow!("not a memplan capture: it is some other JSON"),
        (_, false) => anyhow!("not a memplan capture: it is not JSON"),
    }
}
