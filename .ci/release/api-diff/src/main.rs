//! Usage: api-diff OLD NEW CRATE...
//!
//! Prints each promise that the named crates made in OLD and do not make in NEW. Both are folders
//! of rustdoc's JSON, and may hold further crates that the named ones re-export from.
//!
//! public-api describes the items, but like cargo-semver-checks it sees one crate at a time. So the
//! crates are first joined into one.

mod exports;
mod join;
mod promises;

use std::env;
use std::path::Path;

use anyhow::{Result, bail, ensure};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [old, new, crates @ ..] = &arguments[..] else {
        bail!("usage: api-diff OLD NEW CRATE...");
    };
    let mut old = join::folder(Path::new(old))?;
    let mut new = join::folder(Path::new(new))?;

    let released = exports::retain(&mut old, |path| crates.contains(&path[0]));
    ensure!(!released.is_empty(), "the release has none of {crates:?}");
    // Otherwise a new path to an old type could change how signatures spell it.
    exports::retain(&mut new, |path| released.contains(path));

    for lost in promises::of(&old)?.difference(&promises::of(&new)?) {
        println!("{lost}");
    }
    Ok(())
}
