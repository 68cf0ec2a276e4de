//! Counts instructions, by running this program again under valgrind's callgrind.
//!
//! Code alignment alone can move the time of a very short loop by half, but not its instructions.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::harness::barrier;

/// The symbol of [`count`].
const COUNTED: &str = "memplan_bench_counted";

/// Under callgrind, adds the instructions of `work` to what [`counts`] gives.
#[inline(never)]
#[unsafe(export_name = "memplan_bench_counted")]
pub fn count(work: &mut dyn FnMut()) {
    work();
    // Callgrind needs to see this function return, so the call above must not become a jump.
    barrier(());
}

/// The instructions of each call that `section` makes to [`count`]. `None` without valgrind.
pub fn counts(section: &str) -> Result<Option<Vec<u64>>> {
    let folder = tempfile::tempdir()?;
    let profile = folder.path().join("profile");
    let mut profile_option = OsString::from("--callgrind-out-file=");
    profile_option.push(&profile);
    let outcome = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--combine-dumps=yes"])
        .arg(format!("--zero-before={COUNTED}"))
        .arg(format!("--dump-after={COUNTED}"))
        .arg(profile_option)
        .arg(env::current_exe()?)
        .args(["--only", section, "--under-callgrind"])
        .output();
    let output = match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        outcome => outcome.context("cannot start valgrind")?,
    };
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "valgrind failed: {complaint}");
    totals(&fs::read_to_string(profile)?).map(Some)
}

/// The total of each dump but the last, which callgrind adds when the program ends.
fn totals(profile: &str) -> Result<Vec<u64>> {
    let mut totals = profile
        .lines()
        .filter_map(|line| line.strip_prefix("totals:"))
        .map(|total| total.trim().parse())
        .collect::<Result<Vec<_>, _>>()
        .context("callgrind's profile has a total that is not a number")?;
    totals.pop();
    Ok(totals)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dump_at_exit_is_left_out() {
        let profile = "part: 1\ntotals: 120\n\npart: 2\ntotals: 7\n\npart: 3\ntotals: 9000\n";
        assert_eq!(totals(profile).unwrap(), [120, 7]);
    }
}
