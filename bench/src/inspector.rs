//! The inspector in Chromium, on a capture with 100,000 backtraces that all hold a block at the peak.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Options;
use crate::programs::{Folder, memplan_command};
use crate::table::Table;
use crate::targets::Targets;

const WHAT: &str = "the inspector with 100,000 backtraces";

/// The browser's tests, which have the script that works the page.
const TESTS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../crates/memplan-cli/tests/inspector"
);

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command(WHAT)? else {
        return Ok(());
    };
    let folder = Folder::new()?;
    if !folder.works(&["chromium", "--version"]) || !Path::new(TESTS).join("node_modules").exists()
    {
        println!("{WHAT}: not measured; `.ci/run inspector` installs what it needs\n");
        return Ok(());
    }
    folder.write("many.c", &program())?;
    folder.output(&["cc", "-g", "many.c", "-o", "many"])?;
    folder.output(&[&memplan, "run", "-o", "run.json", "./many"])?;
    let capture: Value = serde_json::from_slice(&fs::read(folder.path().join("run.json"))?)?;
    let paths = capture["holders"]["paths"].as_array().map_or(0, Vec::len);
    ensure!(paths >= 100_000, "the capture has only {paths} backtraces");
    folder.output(&[&memplan, "report", "run.json", "--html", "run.html"])?;

    let measured = folder.output(&["node", &format!("{TESTS}/measure.js"), "run.html"])?;
    let mut measured: Value = serde_json::from_str(&measured)?;
    let rows: Vec<(String, String, f64)> = serde_json::from_value(measured["rows"].take())?;
    let browser = measured["browser"]
        .as_str()
        .context("no browser is named")?;
    let megabytes = fs::metadata(folder.path().join("run.html"))?.len() as f64 / 1e6;
    let title =
        format!("The inspector: a page of {megabytes:.1} MB in {browser}, median of 5 loads");
    let mut table = Table::new(&title, ["", "ms"]);
    for (kind, name, time) in &rows {
        let label = format!("{kind}: {name}");
        table.row(label.trim_end_matches(": "), [format!("{time:.0}")]);
    }
    println!("{table}");
    for (kind, what, target) in [
        ("first paint", "first paint", 1500.0),
        ("zoom", "slowest zoom", 100.0),
        ("selection", "slowest selection", 100.0),
    ] {
        let times = rows.iter().filter(|it| it.0 == kind).map(|it| it.2);
        let slowest = times
            .reduce(f64::max)
            .with_context(|| format!("no {kind} was timed"))?;
        targets.at_most(&format!("{WHAT}, {what}"), slowest, target, " ms");
    }
    Ok(())
}

/// A C program in which 100 routes, some 20 frames long, each lead to 1,000 lines that allocate. It
/// frees every other block before it ends. Each call has a line of its own, so no two backtraces merge.
fn program() -> String {
    let mut source = "#include <stdlib.h>\n\
        #include <unistd.h>\n\
        void *kept[100000];\n\
        int made;\n\
        void *xmalloc(size_t size) { return malloc(size); }\n"
        .to_owned();
    let mut function = |name: &str, statements: Vec<String>| {
        source += &format!("void {name}(void) {{\n{}}}\n", statements.concat());
    };
    let site = |line| {
        format!(
            "kept[made] = xmalloc({} + made % 7), made++;\n",
            16 + 40_000 / line
        )
    };
    function("sites", (10..1010).map(site).collect());
    let mut callee = "sites".to_owned();
    for level in 0..18 {
        let (name, calls) = (
            format!("level{level}"),
            if [4, 9].contains(&level) { 10 } else { 1 },
        );
        let pause = if level == 0 { "usleep(2000);" } else { "" };
        function(&name, vec![format!("{callee}();{pause}\n"); calls]);
        callee = name;
    }
    source
        + &format!(
            "int main(void) {{ {callee}(); for (int at = 0; at < made; at += 2) free(kept[at]); }}\n"
        )
}
