//! The holders of two games' peaks, as memplan and heaptrack see them.
//!
//! A holder is a whole backtrace. The games are stripped and each run loads them elsewhere, so it is
//! known by where each of its calls lies within a page, which is the same in every run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Options;
use crate::programs::{Folder, memplan_command};
use crate::table::Table;
use crate::targets::Targets;

const LARGEST: usize = 10;
const PAGE: u64 = 4096;

/// heaptrack waits for ever if its interpreter crashes.
const TIMEOUT: [&str; 3] = ["timeout", "--kill-after=5", "120"];

/// No display, no sound, and no settings but those in the temporary folder.
const VARIABLES: &[(&str, &str)] = &[
    ("SDL_VIDEODRIVER", "dummy"),
    ("SDL_AUDIODRIVER", "dummy"),
    ("HOME", "."),
    ("XDG_CONFIG_HOME", "."),
    ("XDG_DATA_HOME", "."),
    // heaptrack brings in the C++ runtime and its emergency pool, so give both runs one.
    ("LD_PRELOAD", "libstdc++.so.6"),
];

struct Game {
    name: &'static str,
    command: &'static str,
    /// What it needs besides its program.
    data: &'static str,
    /// The exit status of a run that was played to its end.
    status: i32,
}

const GAMES: [Game; 2] = [
    Game {
        name: "Doom",
        command: "/usr/games/chocolate-doom -iwad /usr/share/games/doom/freedoom1.wad \
                  -timedemo demo1 -nogui -nosound -noblit -mb 2",
        data: "/usr/share/games/doom/freedoom1.wad",
        status: 255,
    },
    Game {
        name: "OpenTTD",
        command: "/usr/games/openttd -x -c openttd.cfg -v null:ticks=500 -s null -m null -g -G 1",
        data: "/usr/share/games/openttd/baseset/opengfx",
        status: 0,
    },
];

/// Each call's offset in its page, from the outermost in.
type Backtrace = Vec<u64>;

/// Who held the peak.
#[derive(Default)]
struct Census {
    bytes: BTreeMap<Backtrace, u64>,
    /// Each one's innermost call that is not the runtime's, as `module+offset`.
    labels: BTreeMap<Backtrace, String>,
}

impl Census {
    fn of(&self, backtrace: &Backtrace) -> u64 {
        self.bytes.get(backtrace).copied().unwrap_or(0)
    }

    fn largest(&self) -> Vec<&Backtrace> {
        let mut all: Vec<_> = self.bytes.keys().collect();
        all.sort_by_key(|it| Reverse(self.of(it)));
        all.truncate(LARGEST);
        all
    }
}

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command("holders against heaptrack")? else {
        return Ok(());
    };
    for game in GAMES {
        let name = game.name;
        let command: Vec<_> = game.command.split(' ').collect();
        let folder = Folder::with_variables(VARIABLES)?;
        let missing = [command[0], game.data]
            .into_iter()
            .find(|path| !Path::new(path).exists())
            .or_else(|| (!folder.works(&["heaptrack", "--version"])).then_some("heaptrack"));
        if let Some(missing) = missing {
            println!("{name} against heaptrack: not measured, as {missing} is not installed\n");
            continue;
        }
        let play = |tool: &[&str]| {
            let command = [&TIMEOUT, tool, &command].concat();
            folder.output_with_status(&command, game.status)
        };
        // The first run makes folders, which later ones find.
        play(&[])?;
        play(&[&memplan, "run", "-o", "run.json"])?;
        play(&["heaptrack", "-o", "heaptrack"])?;
        let worst = compare(name, &memplan_census(&folder)?, &heaptrack_census(&folder)?);
        let what = format!("{name}, the ten largest holders differ from heaptrack's by");
        targets.at_most(&what, worst, 1.0, "%");
    }
    Ok(())
}

/// Prints each holder that either tool has among its largest, and gives the worst difference.
fn compare(game: &str, ours: &Census, theirs: &Census) -> f64 {
    let mut holders = ours.largest();
    for holder in theirs.largest() {
        if !holders.contains(&holder) {
            holders.push(holder);
        }
    }
    let mut table = Table::new(
        &format!("Bytes held at {game}'s peak, by backtrace"),
        ["innermost call", "memplan", "heaptrack", "difference"],
    );
    let mut row = |label: &str, ours: u64, theirs: u64| {
        let percent = 100.0 * ours.abs_diff(theirs) as f64 / theirs as f64;
        let cells = [
            ours.to_string(),
            theirs.to_string(),
            format!("{percent:.2}%"),
        ];
        table.row(label, cells);
        percent
    };
    let mut worst = 0.0_f64;
    for holder in holders {
        let label = ours.labels.get(holder).map_or("(unknown)", String::as_str);
        worst = worst.max(row(label, ours.of(holder), theirs.of(holder)));
    }
    row(
        "all",
        ours.bytes.values().sum(),
        theirs.bytes.values().sum(),
    );
    println!("{table}");
    worst
}

/// From the capture, as the report and its files drop the address of a place that has a name.
fn memplan_census(folder: &Folder) -> Result<Census> {
    let capture: Value = serde_json::from_slice(&fs::read(folder.path().join("run.json"))?)?;
    let holders = &capture["holders"];
    let mut paths = Vec::new();
    let mut path = Vec::new();
    for entry in holders["paths"].as_array().context("no backtraces")? {
        let entry = numbers(entry)?;
        path.truncate(entry[0]);
        path.extend(entry[1..].iter().map(|&place| &holders["places"][place]));
        paths.push(path.clone());
    }
    let malloc = &holders["regions"][0];
    let owners = numbers(&malloc["owners"])?;
    let owners: Vec<_> = indexed(&owners, 5).map(|(path, _)| &paths[path]).collect();
    let mut census = Census::default();
    for (owner, held) in indexed(&numbers(&malloc["peak"]["held"])?, 3) {
        let path = owners[owner];
        let returns = path.iter().filter_map(|place| place["offset"].as_u64());
        // heaptrack steps back from a return address into the call.
        let backtrace: Backtrace = returns.map(|it| it.wrapping_sub(1) % PAGE).collect();
        census
            .labels
            .extend(label(holders, path).map(|it| (backtrace.clone(), it)));
        *census.bytes.entry(backtrace).or_default() += held[0] as u64;
    }
    ensure!(!census.bytes.is_empty(), "memplan saw no holders");
    Ok(census)
}

fn label(holders: &Value, path: &[&Value]) -> Option<String> {
    let outside_runtime = path.iter().rfind(|place| place["frames"][0][4] != "system");
    let place = outside_runtime.or(path.last())?;
    let module = holders["modules"][place["module"].as_u64()? as usize]["path"].as_str()?;
    let file = module.rsplit('/').next()?;
    Some(format!("{file}+{:#x}", place["offset"].as_u64()?))
}

fn numbers(list: &Value) -> Result<Vec<usize>> {
    serde_json::from_value(list.clone()).context("the capture lacks a list of numbers")
}

/// The records of a flat list, each of which starts with its index less that of the one before.
fn indexed(list: &[usize], width: usize) -> impl Iterator<Item = (usize, &[usize])> {
    list.chunks_exact(width).scan(0, |index, record| {
        *index += record[0];
        Some((*index, &record[1..]))
    })
}

fn heaptrack_census(folder: &Folder) -> Result<Census> {
    let data = match folder.path().join("heaptrack.zst").exists() {
        true => folder.output(&["zstd", "-dc", "heaptrack.zst"])?,
        false => folder.output(&["gzip", "-dc", "heaptrack.gz"])?,
    };
    folder.write("nameless", &without_function_names(&data))?;
    let print = "heaptrack_print nameless --flamegraph-cost-type peak -F peak.folded";
    folder.output(&Vec::from_iter(TIMEOUT.into_iter().chain(print.split(' '))))?;
    let mut census = Census::default();
    for line in fs::read_to_string(folder.path().join("peak.folded"))?.lines() {
        let (stack, bytes) = line.rsplit_once(' ').context("a stack has no figure")?;
        let backtrace = (stack.split(';').filter_map(|it| it.strip_prefix("0x")))
            .map(|address| Ok(u64::from_str_radix(address, 16)? % PAGE))
            .collect::<Result<_>>()?;
        *census.bytes.entry(backtrace).or_default() += bytes.parse::<u64>()?;
    }
    Ok(census)
}

/// Cuts each `i ADDRESS MODULE FUNCTION...` short, as heaptrack prints an address only if it has no name.
fn without_function_names(data: &str) -> String {
    let lines = data
        .lines()
        .map(|line| match line.match_indices(' ').nth(2) {
            Some((end, _)) if line.starts_with("i ") => &line[..end],
            _ => line,
        });
    lines.flat_map(|line| [line, "\n"]).collect()
}
