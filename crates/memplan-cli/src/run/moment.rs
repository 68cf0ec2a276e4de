//! Passes a moment from `memplan moment` to a `memplan run`, through its inbox.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;
use std::{iter, thread};

use anyhow::{Context, Result, bail, ensure};
use procfs::process::{Process, all_processes};

use super::inbox::{Inbox, MomentRequest};
use super::shared::{self, LINK};
use crate::commands::moment::Args;

const ASKED: u32 = 1;
const TAKEN: u32 = 2;
const NO_CENSUS: u32 = 3;
/// As many bytes as a capture keeps.
const LONGEST_NAME: usize = 59;

/// If a moment has been asked for, gives its name to `take`, which says whether it took a census.
pub fn serve(request: &MomentRequest, take: impl FnOnce(String) -> bool) {
    if request.state.load(Acquire) == ASKED {
        let bytes = request.name.iter().map(|byte| byte.load(Relaxed));
        let name: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        let has_census = take(String::from_utf8_lossy(&name).into_owned());
        (request.state).store(if has_census { TAKEN } else { NO_CENSUS }, Release);
    }
}

pub fn send(args: &Args) -> Result<()> {
    let path = find(args.pid)?;
    let file = File::options()
        .read(true)
        .write(true)
        .open(&path)
        .context("cannot reach the run")?;
    // Another `memplan moment` waits here.
    file.lock()?;
    let inbox = shared::inbox_in(&file).ok();
    let inbox = (inbox.filter(|it| it.signature.get() == size_of::<Inbox>() as u64))
        .context("that run is of another release of memplan, or has not begun")?;
    let request = &inbox.moment;
    let len = (0..=LONGEST_NAME)
        .rfind(|&len| args.name.is_char_boundary(len))
        .unwrap_or(0);
    let name = args.name[..len].bytes().chain(iter::repeat(0));
    (request.name.iter().zip(name)).for_each(|(slot, byte)| slot.store(byte, Relaxed));
    request.state.store(ASKED, Release);
    loop {
        let is_running = holds_inbox(&path);
        match request.state.load(Acquire) {
            ASKED => ensure!(is_running, "the run ended before the moment was taken"),
            TAKEN => return Ok(()),
            _ => {
                crate::console::print_aside(
                    "the moment has no census: backtraces are off, or there is no more room",
                );
                return Ok(());
            }
        }
        thread::sleep(Duration::from_micros(200));
    }
}

/// The descriptor that holds the inbox of the run that is meant.
fn find(pid: Option<i32>) -> Result<PathBuf> {
    let parent = |&pid: &i32| Some(Process::new(pid).ok()?.stat().ok()?.ppid);
    let start = pid.unwrap_or(std::process::id() as i32);
    if let Some(path) = iter::successors(Some(start), parent).find_map(descriptor_of) {
        return Ok(path);
    }
    if let Some(pid) = pid {
        bail!("process {pid} is not a `memplan run` of yours, or under one");
    }
    let processes = all_processes()
        .context("cannot list the processes")?
        .flatten();
    let mut runs: Vec<_> = processes
        .filter_map(|it| Some((it.pid.to_string(), descriptor_of(it.pid)?)))
        .collect();
    if runs.len() > 1 {
        let pids: Vec<_> = runs.into_iter().map(|(pid, _)| pid).collect();
        bail!(
            "there are several runs; choose one with --pid: {}",
            pids.join(", ")
        );
    }
    Ok(runs
        .pop()
        .context("no `memplan run` of yours is running")?
        .1)
}

/// A `memplan moment` has the file open too, but has not made it.
fn descriptor_of(pid: i32) -> Option<PathBuf> {
    let is_run = Process::new(pid).ok()?.cmdline().ok()?.get(1)? == "run";
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))
        .ok()
        .filter(|_| is_run)?;
    descriptors
        .flatten()
        .map(|it| it.path())
        .find(|path| holds_inbox(path))
}

fn holds_inbox(descriptor: &Path) -> bool {
    fs::read_link(descriptor).is_ok_and(|target| target == Path::new(LINK))
}
