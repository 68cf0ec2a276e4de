//! The time of a program that only allocates and frees.

use anyhow::Result;

use crate::Options;
use crate::harness::nanos_each;
use crate::programs::{Folder, memplan_command};
use crate::table::Table;
use crate::targets::Targets;

const CALLS_A_THREAD: usize = 20_000_000;

pub fn run(_options: &Options, _targets: &mut Targets) -> Result<()> {
    let Some(memplan) = memplan_command("memplan run on threads that only allocate")? else {
        return Ok(());
    };
    let folder = Folder::new()?;
    folder.write("churn.c", include_str!("churn.c"))?;
    folder.output(&["cc", "-O2", "-pthread", "churn.c", "-o", "churn"])?;
    let title = "Threads that only allocate and free: ns a call, in each thread";
    let mut table = Table::new(title, ["", "glibc", "memplan run"]);
    let calls = CALLS_A_THREAD.to_string();
    for (name, threads) in [("one thread", "1"), ("two threads", "2")] {
        let plain = vec!["./churn", threads, &calls];
        let measured = [&[&*memplan, "run"], &plain[..]].concat();
        let times = folder.race(&[plain, measured])?;
        let cell = |time| format!("{:.1}", nanos_each(time, CALLS_A_THREAD));
        table.row(name, times.into_iter().map(cell));
    }
    println!("{table}");
    Ok(())
}
