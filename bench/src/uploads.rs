//! The uploads section. It runs the package in `uploads/`, which keeps wgpu out of this binary.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::Options;
use crate::table::Table;
use crate::targets::Targets;

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/uploads/Cargo.toml");

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    eprintln!("building the benchmark of uploads, with wgpu; the first time, this takes minutes");
    let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args([
            "run",
            "--quiet",
            "--profile",
            "uploads",
            "--manifest-path",
            MANIFEST,
        ])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo")?;
    ensure!(output.status.success(), "the benchmark of uploads failed");
    let output = String::from_utf8_lossy(&output.stdout);
    let mut lines = output.lines();
    let Some(adapter) = lines.next() else {
        println!("Uploads are not measured, since wgpu found no adapter.\n");
        return Ok(());
    };

    let title = format!("Uploading 10,000 small meshes to {adapter}");
    let (mut table, mut times) = (Table::new(&title, ["", "ms"]), Vec::new());
    for line in lines {
        let (name, millis) = line.split_once('\t').context("a line has no time")?;
        let millis: f64 = millis.parse()?;
        table.row(name, [format!("{millis:.1}")]);
        times.push(millis);
    }
    println!("{table}");
    let &[ours, buffer_each, ..] = &times[..] else {
        anyhow::bail!("the benchmark of uploads gave too few times");
    };
    let what = format!("upload speed over one buffer each, on {adapter}");
    targets.at_least(&what, buffer_each / ours, 3.0, "x");
    Ok(())
}
