//! From a path to a valid capture, or to one line that says why not.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use memplan::foreign::output::{FORMAT, VERSION as NEWEST_VERSION};
use serde::Deserialize;
use serde_json::Value;
use serde_json::error::Category;

use super::validate::validate;
use super::{Capture, log};
use crate::console;
use crate::text::plain;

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

/// Reads the capture at `path`, which may be a log, and says so if there were several. An error
/// names the file.
pub fn read(path: &Path) -> Result<Capture> {
    let capture = read_quietly(path)?;
    capture.tell_of_choice(path);
    Ok(capture)
}

pub fn read_quietly(path: &Path) -> Result<Capture> {
    let capture = bytes_of(path).and_then(|bytes| {
        // This follows a byte-order mark to UTF-16, but the noise of a boot can look like one.
        let (text, encoding, _) = encoding_rs::UTF_8.decode(&bytes);
        let is_ascii = || (bytes.windows(FORMAT.len())).any(|it| it == FORMAT.as_bytes());
        match encoding != encoding_rs::UTF_8 && is_ascii() {
            true => parse(&String::from_utf8_lossy(&bytes)),
            false => parse(&text),
        }
    });
    capture.with_context(|| path.display().to_string())
}

impl Capture {
    /// Each range of a `JoinedHeap` is recorded as global, and none of them is the whole. Unless a
    /// `Tagged` stands for that, they are listed like other regions.
    fn level_ranges(&mut self) {
        let regions = self.holders.iter_mut().flat_map(|it| &mut it.regions);
        let mut global: Vec<_> = regions.filter(|it| it.global).collect();
        let is_rust = self.language.as_deref() == Some("rust");
        if is_rust && global.len() > 1 && global.iter().all(|it| it.kind == "heap") {
            global.iter_mut().for_each(|it| it.global = false);
        }
    }

    /// Says which capture this is, if the log at `path` has several.
    pub fn tell_of_choice(&self, path: &Path) {
        if let Some(excerpt) = self.log.filter(|it| it.was_chosen()) {
            let path = plain(&path.to_string_lossy());
            console::print_aside(format_args!("note: {path}: {excerpt}"));
        }
    }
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
    let error = match serde_json::from_str(text) {
        Ok(header) => return parse_after(&header, text),
        Err(error) => error,
    };
    let openings = log::openings(text);
    if openings.is_empty() {
        return Err(explain(&error, text));
    }
    let is_alone = matches!(openings[..], [only] if text[..only].trim().is_empty());
    let (json, excerpt) = log::last_whole(text, &openings).map_err(|in_log| {
        if is_alone {
            explain(&error, text)
        } else {
            in_log
        }
    })?;
    let capture = (serde_json::from_str(&json).context("a damaged capture"))
        .and_then(|header| parse_after(&header, &json))
        .with_context(|| format!("the capture from line {}", excerpt.line))?;
    let log = Some(excerpt);
    Ok(Capture { log, ..capture })
}

fn parse_after(header: &Header, text: &str) -> Result<Capture> {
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
    let mut capture: Capture = serde_json::from_str(text).context("a damaged capture")?;
    (capture.join_placements().and_then(|()| validate(&capture)))
        .context("an inconsistent capture")?;
    capture.level_ranges();
    Ok(capture)
}

fn explain(error: &serde_json::Error, text: &str) -> anyhow::Error {
    let starts_as_object = text.trim_start().starts_with('{');
    match (error.classify(), text.contains(FORMAT)) {
        (Category::Eof, _) if starts_as_object => {
            anyhow!("truncated: it ends before its JSON does")
        }
        (_, true) if starts_as_object => anyhow!("a damaged capture: {error}"),
        (_, true) => {
            anyhow!("other text comes before the capture, whose first field must then be `format`")
        }
        (Category::Data, false) => anyhow!("not a memplan capture: it is some other JSON"),
        (_, false) => anyhow!("not a memplan capture: it is not JSON"),
    }
}
