//! The `memplan` command.

#![forbid(unsafe_code)]

mod capture;
mod files;
mod inspector;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
enum Command {
    Report {
        capture: PathBuf,
        #[arg(long)]
        html: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    let Command::Report { capture, html } = Command::parse();
    files::ensure_writable(&[&html], &capture)?;
    files::write(&html, inspector::render(&capture::read(&capture)?).as_bytes())
}
