//! Lists the pages, so that a new one cannot be left untested.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=..");
    let docs = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let mut files = vec![docs.join("../README.md")];
    for entry in fs::read_dir(docs)? {
        files.push(entry?.path());
    }

    let mut modules = String::new();
    for file in files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if let Some(page) = name.strip_suffix(".md") {
            let module = page.to_lowercase().replace('-', "_");
            writeln!(modules, "#[doc = include_str!({file:?})] mod {module} {{}}")?;
        }
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    Ok(fs::write(out.join("pages.rs"), modules)?)
}
