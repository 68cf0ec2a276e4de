//! `memplan unpack`: from a pack back to files.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::console::Format;
use crate::text::{count, plain};

/// Write a pack's images back as PNGs, and its blobs as they were
#[derive(clap::Args)]
pub struct Args {
    /// The pack to read
    file: PathBuf,

    /// The folder to write into, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    #[command(flatten)]
    printing: Format,
}

#[derive(Serialize)]
struct Written {
    folder: String,
    files: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let files = memplan_assets::build::unpack(&args.file, &args.output)?;
    let folder = args.output.display().to_string();
    args.printing.print(&Written { folder, files })?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = count(self.files.len() as u64, "file");
        writeln!(f, "wrote {files} below {}", plain(&self.folder))
    }
}
