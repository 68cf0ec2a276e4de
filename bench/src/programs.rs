//! Builds other programs, and runs them in a temporary folder.

use std::cell::RefCell;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::harness::{Round, race, time};

/// Builds a binary of the workspace into the target folder that this program is in, and gives its path.
pub fn build(package: &str, binary: &str) -> Result<String> {
    build_with("release", package, binary, &[])
}

/// Like [`build`], in another profile or with more options.
pub fn build_with(profile: &str, package: &str, binary: &str, options: &[&str]) -> Result<String> {
    let this = env::current_exe()?;
    let target = this
        .ancestors()
        .nth(2)
        .context("cannot find the target folder")?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--quiet",
        "--profile",
        profile,
        "--package",
        package,
        "--bin",
        binary,
    ]);
    cargo.args(options).arg("--target-dir").arg(target);
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    ensure!(cargo.status()?.success(), "cannot build `{binary}`");
    let path = target
        .join(if profile == "dev" { "debug" } else { profile })
        .join(binary);
    let path = path
        .to_str()
        .context("the target folder's name is not UTF-8")?;
    Ok(path.to_owned())
}

/// Builds `memplan`, and gives its path. Where it cannot `run`, this says that `what` is not measured.
pub fn memplan_command(what: &str) -> Result<Option<String>> {
    if cfg!(all(
        target_os = "linux",
        target_env = "gnu",
        target_arch = "x86_64"
    )) {
        return build("memplan-cli", "memplan").map(Some);
    }
    println!("{what}: not measured, as it needs Linux, with glibc, on x86-64\n");
    Ok(None)
}

/// Where programs run. A command is a program and its arguments.
pub struct Folder {
    folder: TempDir,
    variables: &'static [(&'static str, &'static str)],
}

impl Folder {
    pub fn new() -> Result<Self> {
        Self::with_variables(&[])
    }

    /// Its programs have these in their environment.
    pub fn with_variables(variables: &'static [(&'static str, &'static str)]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { folder, variables })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.path().join(name), text)?)
    }

    pub fn works(&self, command: &[&str]) -> bool {
        let mut process = self.process(command);
        process.stdout(Stdio::null()).stderr(Stdio::null());
        process.status().is_ok_and(|status| status.success())
    }

    /// What the command prints. If it fails, the error has its complaint.
    pub fn output(&self, command: &[&str]) -> Result<String> {
        self.output_with_status(command, 0)
    }

    /// Like [`Self::output`], for a command that ends with `status` when it succeeds.
    pub fn output_with_status(&self, command: &[&str], status: i32) -> Result<String> {
        let output = self.process(command).output();
        let output = output.with_context(|| format!("cannot start {}", command[0]))?;
        let (command, complaint) = (command.join(" "), String::from_utf8_lossy(&output.stderr));
        let succeeded = output.status.code() == Some(status);
        ensure!(succeeded, "`{command}` failed: {complaint}");
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The fastest time of each command, from its start to its end.
    pub fn race(&self, commands: &[Vec<&str>]) -> Result<Vec<Duration>> {
        race_commands(Duration::ZERO, commands, |command| {
            let mut works = false;
            let elapsed = time(|| works = self.works(command));
            ensure!(works, "`{}` failed", command.join(" "));
            Ok(elapsed)
        })
    }

    fn process(&self, command: &[&str]) -> Command {
        let mut process = Command::new(command[0]);
        process.args(&command[1..]).current_dir(self.path());
        process.envs(self.variables.iter().copied());
        process
    }
}

/// A [`race`] in which `round` runs a command, and gives the time that counts.
pub fn race_commands(
    budget: Duration,
    commands: &[Vec<&str>],
    round: impl Fn(&[&str]) -> Result<Duration>,
) -> Result<Vec<Duration>> {
    let failure = RefCell::new(None);
    let rounds = commands.iter().map(|command| -> Round<'_> {
        Box::new(|| {
            round(command).unwrap_or_else(|error| {
                failure.replace(Some(error));
                Duration::MAX
            })
        })
    });
    let fastest = race(budget, rounds.collect());
    failure.take().map_or(Ok(fastest), Err)
}
