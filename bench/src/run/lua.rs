//! The time of a Lua script, from its start to the report.

use anyhow::Result;

use crate::Options;
use crate::programs::{Folder, memplan_command};
use crate::table::Table;
use crate::targets::Targets;
use crate::trace::Trace;

const WHAT: &str = "memplan run on a Lua script";
const FRAMES: &str = "1500";

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command(WHAT)? else {
        return Ok(());
    };
    let folder = Folder::new()?;
    let Some(lua) = ["lua5.4", "lua"]
        .into_iter()
        .find(|lua| folder.works(&[lua, "-v"]))
    else {
        println!("{WHAT}: not measured, as lua5.4 is not installed\n");
        return Ok(());
    };
    folder.write("shooter.lua", include_str!("shooter.lua"))?;
    let plain = [lua, "shooter.lua", FRAMES];
    let under = |tool: &[&'static str]| [&[&*memplan, "run"], tool, &plain].concat();
    let mut rows = vec![
        ("plain", plain.to_vec()),
        ("memplan run, with call sites", under(&["-o", "run.json"])),
        (
            "memplan run --checked",
            under(&["-o", "run.json", "--checked"]),
        ),
    ];
    let has_heaptrack = folder.works(&["heaptrack", "--version"]);
    if has_heaptrack {
        rows.push((
            "heaptrack",
            [&["heaptrack", "-o", "heaptrack"], &plain[..]].concat(),
        ));
    }
    let (names, commands): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let times = folder.race(&commands)?;

    folder.output(&under(&["--trace", "lua.trace"]))?;
    let traces = Trace::read_folder(folder.path())?;
    let calls: usize = traces.iter().map(|it| it.events().len()).sum();
    let title = format!(
        "A Lua script that makes {:.1} million calls",
        calls as f64 / 1e6
    );
    let mut table = Table::new(&title, ["", "ms", "against plain"]);
    for (name, time) in names.iter().zip(&times) {
        let ratio = time.div_duration_f64(times[0]);
        table.row(name, [time.as_millis().to_string(), format!("{ratio:.2}x")]);
    }
    if !has_heaptrack {
        table.row("heaptrack", ["not installed".to_owned()]);
    }
    println!("{table}");
    let slowdown = times[1].div_duration_f64(times[0]);
    targets.at_most(&format!("{WHAT}, against plain"), slowdown, 1.3, "x");
    Ok(())
}
