//! The run section: what `memplan run` costs a whole program, from its start to the report.

use std::cell::RefCell;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::Options;
use crate::harness::{Round, nanos_each, race, time};
use crate::table::Table;
use crate::targets::Targets;
use crate::trace::Trace;

const FRAMES: &str = "1500";
const CALLS_A_THREAD: usize = 20_000_000;

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    if !cfg!(all(
        target_os = "linux",
        target_env = "gnu",
        target_arch = "x86_64"
    )) {
        println!("memplan run: not measured, as it needs Linux, with glibc, on x86-64\n");
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let bench = Bench {
        memplan: build_command()?,
        folder: folder.path(),
    };
    match ["lua5.4", "lua"]
        .into_iter()
        .find(|lua| bench.works(&[lua, "-v"]))
    {
        Some(lua) => bench.script(lua, targets)?,
        None => println!("memplan run on a Lua script: not measured, as lua5.4 is not installed\n"),
    }
    bench.threads()
}

/// Builds `memplan` into the folder that this program is in.
fn build_command() -> Result<String> {
    let this = env::current_exe()?;
    let target = this
        .ancestors()
        .nth(2)
        .context("cannot find the target folder")?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--quiet",
        "--release",
        "--package",
        "memplan-cli",
        "--target-dir",
    ]);
    cargo.arg(target).current_dir(env!("CARGO_MANIFEST_DIR"));
    ensure!(cargo.status()?.success(), "cannot build the command");
    let path = target.join("release/memplan");
    Ok(path
        .to_str()
        .context("the target folder's name is not UTF-8")?
        .to_owned())
}

struct Bench<'a> {
    memplan: String,
    folder: &'a Path,
}

impl Bench<'_> {
    fn script(&self, lua: &str, targets: &mut Targets) -> Result<()> {
        fs::write(self.folder.join("shooter.lua"), include_str!("shooter.lua"))?;
        let plain = [lua, "shooter.lua", FRAMES];
        let under = |tool: &[&'static str]| [&[&*self.memplan, "run"], tool, &plain].concat();
        let mut rows = vec![
            ("plain", plain.to_vec()),
            ("memplan run, with call sites", under(&["-o", "run.json"])),
            (
                "memplan run --checked",
                under(&["-o", "run.json", "--checked"]),
            ),
        ];
        let has_heaptrack = self.works(&["heaptrack", "--version"]);
        if has_heaptrack {
            rows.push((
                "heaptrack",
                [&["heaptrack", "-o", "heaptrack"], &plain[..]].concat(),
            ));
        }
        let times = self.race(rows.iter().map(|(_, command)| command))?;

        ensure!(
            self.works(&under(&["--trace", "lua.trace"])),
            "cannot record a trace"
        );
        let calls: usize = (Trace::read_folder(self.folder)?.iter())
            .map(|it| it.events().len())
            .sum();
        let title = format!(
            "A Lua script that makes {:.1} million calls",
            calls as f64 / 1e6
        );
        let mut table = Table::new(&title, ["", "ms", "against plain"]);
        for ((name, _), time) in rows.iter().zip(&times) {
            let ratio = time.div_duration_f64(times[0]);
            table.row(name, [time.as_millis().to_string(), format!("{ratio:.2}x")]);
        }
        if !has_heaptrack {
            table.row("heaptrack", ["not installed".to_owned()]);
        }
        println!("{table}");
        let slowdown = times[1].div_duration_f64(times[0]);
        targets.at_most(
            "memplan run on a Lua script, against plain",
            slowdown,
            1.3,
            "x",
        );
        Ok(())
    }

    fn threads(&self) -> Result<()> {
        fs::write(self.folder.join("churn.c"), include_str!("churn.c"))?;
        let compile = ["cc", "-O2", "-pthread", "churn.c", "-o", "churn"];
        ensure!(self.works(&compile), "cannot compile churn.c with cc");
        let title = "Threads that only allocate and free: ns a call, in each thread";
        let mut table = Table::new(title, ["", "glibc", "memplan run"]);
        for (name, threads) in [("one thread", "1"), ("two threads", "2")] {
            let calls = CALLS_A_THREAD.to_string();
            let plain = vec!["./churn", threads, &calls];
            let measured = [&[&*self.memplan, "run"], &plain[..]].concat();
            let times = self.race([&plain, &measured])?;
            table.row(
                name,
                times
                    .iter()
                    .map(|&it| format!("{:.1}", nanos_each(it, CALLS_A_THREAD))),
            );
        }
        println!("{table}");
        Ok(())
    }

    /// The fastest time of each command.
    fn race<'a>(
        &self,
        commands: impl IntoIterator<Item = &'a Vec<&'a str>>,
    ) -> Result<Vec<Duration>> {
        let failed = &RefCell::new(None);
        let rounds = commands.into_iter().map(|command| -> Round<'_> {
            Box::new(move || {
                time(|| {
                    if !self.works(command) {
                        failed.replace(Some(command.join(" ")));
                    }
                })
            })
        });
        let times = race(Duration::ZERO, rounds.collect());
        failed
            .take()
            .map_or(Ok(times), |command| anyhow::bail!("`{command}` failed"))
    }

    fn works(&self, command: &[&str]) -> bool {
        let mut process = Command::new(command[0]);
        process.args(&command[1..]).current_dir(self.folder);
        process.stdout(Stdio::null()).stderr(Stdio::null());
        process.status().is_ok_and(|status| status.success())
    }
}
