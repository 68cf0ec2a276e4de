//! The descendants that outlive their parents. With `--children` they become the command's own, so
//! that it can wait for them and learn how they ended.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::mpsc::Sender;

use procfs::process::{Stat, all_processes};
use rustix::process::{self, Pid, WaitOptions, WaitStatus};

use super::child::HOLDING;

pub struct Orphans {
    /// The children that the command had from the start, as when a shell has become it by `exec`.
    strangers: Vec<i32>,
    endings: Sender<(i32, ExitStatus)>,
}

impl Orphans {
    pub fn adopt(endings: Sender<(i32, ExitStatus)>) -> io::Result<Self> {
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(Self {
            strangers: own_children().map(|it| it.pid).collect(),
            endings,
        })
    }

    /// Passes on what `wait` gave.
    pub fn note(&self, id: Pid, status: WaitStatus) {
        let id = id.as_raw_pid();
        if !status.stopped() && !self.strangers.contains(&id) {
            // It fails only if the observer has panicked, which is reported.
            let _ = self
                .endings
                .send((id, ExitStatus::from_raw(status.as_raw())));
        }
    }

    /// Takes in those that have ended, and gives the name of one that is left.
    pub fn reap(&self) -> Option<String> {
        let _not_held = HOLDING.lock();
        while let Some((id, status)) = process::wait(WaitOptions::NOHANG).ok()? {
            self.note(id, status);
        }
        Some(
            own_children()
                .find(|it| !self.strangers.contains(&it.pid))?
                .comm,
        )
    }
}

fn own_children() -> impl Iterator<Item = Stat> {
    let all = all_processes().into_iter().flatten().flatten();
    all.filter_map(|it| it.stat().ok())
        .filter(|it| it.ppid as u32 == std::process::id())
}
