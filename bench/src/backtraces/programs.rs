//! Unmodified programs under `memplan run` and under heaptrack, from their start to the last file.

use anyhow::Result;

use super::print_times;
use crate::Options;
use crate::programs::{Folder, memplan_command};
use crate::run::python;
use crate::targets::Targets;

const REGEX: &str = "#include <regex>\nbool is_word(const char *text) { return std::regex_match(text, std::regex(\"\\\\w+\")); }\n";

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command("memplan run with backtraces")? else {
        return Ok(());
    };
    let folder = Folder::with_variables(python::VARIABLES)?;
    folder.write("shooter.lua", include_str!("../run/shooter.lua"))?;
    folder.write("parse.py", include_str!("../run/parse.py"))?;
    folder.write("regex.cpp", REGEX)?;
    let python = python::find(&folder).unwrap_or_default();
    // The driver would start the compiler as a child, which is not measured.
    let compiler = folder
        .output(&["g++", "-print-prog-name=cc1plus"])
        .unwrap_or_default();
    folder.works(&["g++", "-E", "regex.cpp", "-o", "regex.ii"]);
    let programs = [
        ("Lua", vec!["lua5.4", "shooter.lua", "1500"]),
        ("Python", vec![&python, "parse.py"]),
        (
            "cc1plus",
            vec![compiler.trim(), "-fpreprocessed", "-quiet", "regex.ii"],
        ),
    ];
    let has_heaptrack = folder.works(&["heaptrack", "--version"]);
    for (name, plain) in programs {
        if !folder.works(&plain) {
            println!("{name} with backtraces: not measured, as it is not installed\n");
            continue;
        }
        let under = |mode| {
            [
                &[&*memplan, "run", "-o", "run.json", "--backtraces", mode],
                &plain[..],
            ]
            .concat()
        };
        let mut commands = vec![plain.clone(), under("off"), under("sampled"), under("all")];
        commands.extend(
            has_heaptrack.then(|| [&["heaptrack", "-o", "heaptrack"], &plain[..]].concat()),
        );
        let names = ["plain", "--backtraces off", "sampled", "all", "heaptrack"];
        let ratios = print_times(
            &format!("{name} under memplan run"),
            &names,
            &folder.race(&commands)?,
        );
        if let Some(heaptrack) = ratios.get(4) {
            let share = (ratios[3] - 1.0) / (heaptrack - 1.0);
            targets.at_most(
                &format!("{name}, time that `all` adds over heaptrack's"),
                share,
                0.2,
                "",
            );
        }
        targets.at_most(&format!("{name}, `all` against plain"), ratios[3], 1.3, "x");
        targets.at_most(
            &format!("{name}, `sampled` against `off`"),
            ratios[2] / ratios[1],
            1.05,
            "x",
        );
    }
    Ok(())
}
