//! What it costs a game to be watched, with a page that asks for the data every second.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::Options;
use crate::backtraces::print_times;
use crate::harness::time;
use crate::programs::{Folder, build_with, memplan_command, race_commands};
use crate::targets::Targets;

/// A difference of 2% shows only in the best of many rounds.
const BUDGET: Duration = Duration::from_secs(90);

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command("watching")? else {
        return Ok(());
    };
    let build = |binary| {
        build_with(
            "lines",
            "memplan-bench-world",
            binary,
            &["--features", "backtraces"],
        )
    };
    let (plain, tagged) = (build("world-plain")?, build("world-tagged")?);
    let folder = Folder::new()?;
    let _watcher = Watcher::start(&memplan, &folder.path().join("watched.json"))?;
    let recorded = |variable| vec!["env", variable, &tagged];
    let unmodified = |file| vec![&memplan, "run", "-o", file, "--", &plain];
    let contests = [
        (
            "a recorder",
            ["MEMPLAN_CAPTURE=alone.json", "MEMPLAN_CAPTURE=watched.json"].map(recorded),
        ),
        (
            "memplan run",
            ["alone.json", "watched.json"].map(unmodified),
        ),
    ];
    for (name, commands) in contests {
        let times = race_commands(BUDGET, &commands, |command| {
            let mut output = Ok(String::new());
            let elapsed = time(|| output = folder.output(command));
            // The watcher reads the finished capture, which is no cost to either run.
            thread::sleep(Duration::from_millis(1200));
            output.map(|_| elapsed)
        })?;
        let title = format!("Two threads that save and load JSON, under {name}");
        let ratios = print_times(&title, &["plain", "watched"], &times);
        targets.at_most(
            &format!("{name}, watched against not"),
            ratios[1],
            1.02,
            "x",
        );
    }
    Ok(())
}

struct Watcher(Child);

impl Watcher {
    fn start(memplan: &str, capture: &Path) -> Result<Self> {
        let mut command = Command::new(memplan);
        command.args(["watch", "--port=0"]).arg(capture);
        let mut watcher = Self(command.stdout(Stdio::piped()).spawn()?);
        let mut line = String::new();
        BufReader::new(watcher.0.stdout.take().context("it has a pipe")?).read_line(&mut line)?;
        let (_, address) = line
            .split_once("http://")
            .context("the watcher gave no address")?;
        let address = address.trim_end().trim_end_matches('/').to_owned();
        thread::spawn(move || {
            while ask_for_data(&address).is_ok() {
                thread::sleep(Duration::from_secs(1));
            }
        });
        Ok(watcher)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn ask_for_data(address: &str) -> io::Result<u64> {
    let mut stream = TcpStream::connect(address)?;
    write!(
        stream,
        "GET /data HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n"
    )?;
    io::copy(&mut stream, &mut io::sink())
}
