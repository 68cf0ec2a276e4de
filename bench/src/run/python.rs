//! What headers, holes and tables add to the memory of a program with many small blocks.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Options;
use crate::programs::{Folder, memplan_command};
use crate::table::Table;
use crate::targets::Targets;

const WHAT: &str = "memplan run on Python";

/// Every object comes from `malloc`, and every run makes the same calls.
pub const VARIABLES: &[(&str, &str)] = &[("PYTHONMALLOC", "malloc"), ("PYTHONHASHSEED", "0")];

/// `python3` may be a wrapper, whose own memory would count.
pub fn find(folder: &Folder) -> Result<String> {
    let path = folder.output(&["python3", "-c", "import sys; print(sys.executable)"])?;
    Ok(path.trim().to_owned())
}

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command(WHAT)? else {
        return Ok(());
    };
    let folder = Folder::with_variables(VARIABLES)?;
    let Ok(python) = find(&folder) else {
        println!("{WHAT}: not measured, as python3 is not installed\n");
        return Ok(());
    };
    let python = python.as_str();
    folder.write("parse.py", include_str!("parse.py"))?;
    folder.output(&[&memplan, "run", "-o", "run.json", python, "parse.py"])?;

    let capture: Value = serde_json::from_slice(&fs::read(folder.path().join("run.json"))?)?;
    let bytes = |field: &str| {
        let figure = capture["regions"][0][field].as_f64();
        figure.with_context(|| format!("the capture's heap has no `{field}`"))
    };
    let (held, reached) = (bytes("peak")?, bytes("high_water")?);
    let version = folder.output(&[python, "--version"])?;
    let title = format!(
        "{}, with PYTHONMALLOC=malloc, parsing its library",
        version.trim()
    );
    let mut table = Table::new(&title, ["", "bytes"]);
    table.row("held", [held.to_string()]);
    table.row("reached", [reached.to_string()]);
    println!("{table}");
    targets.at_most(
        &format!("{WHAT}, reached over held"),
        reached / held,
        1.14,
        "",
    );
    Ok(())
}
