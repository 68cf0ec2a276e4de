//! A run with 400,000 distinct backtraces, all of which hold a block at the peak and at the end.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Options;
use crate::programs::{Folder, memplan_command};
use crate::targets::Targets;

const WHAT: &str = "400,000 backtraces";
const MIB: f64 = (1 << 20) as f64;

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command(WHAT)? else {
        return Ok(());
    };
    let folder = Folder::new()?;
    folder.write("many.c", include_str!("many.c"))?;
    folder.output(&["cc", "-g", "many.c", "-o", "many"])?;
    folder.output(&[&memplan, "run", "-o", "run.json", "./many"])?;
    let text = fs::read(folder.path().join("run.json"))?;
    let holders = serde_json::from_slice::<Value>(&text)?["holders"].take();
    let paths = holders["paths"].as_array().map_or(0, Vec::len);
    ensure!(paths >= 400_000, "the capture has only {paths} backtraces");
    let memory = holders["own_memory"]
        .as_f64()
        .context("the capture has no `own_memory`")?;
    let report = folder.race(&[vec![&memplan, "report", "run.json"]])?[0];
    targets.at_most(
        &format!("{WHAT}, memory for recording"),
        memory / MIB,
        256.0,
        " MiB",
    );
    targets.at_most(
        &format!("{WHAT}, the capture"),
        text.len() as f64 / 1e6,
        20.0,
        " MB",
    );
    targets.at_most(
        &format!("{WHAT}, memplan report"),
        report.as_secs_f64(),
        2.0,
        " s",
    );
    Ok(())
}
