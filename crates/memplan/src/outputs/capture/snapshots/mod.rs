//! Keeps a capture's file up to date while the run goes on, so that no way of dying leaves it stale.
//!
//! A thread of the recorder's own does the [`writer`]'s work. A thread that exits or crashes may hold
//! any lock, so it only asks that one for a last snapshot, and waits a limited time for it.

#[cfg_attr(all(unix, not(target_os = "emscripten")), path = "unix.rs")]
#[cfg_attr(not(all(unix, not(target_os = "emscripten"))), path = "elsewhere.rs")]
mod system;
mod writer;

use core::time::Duration;
use std::boxed::Box;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use memplan_engine::fork;

use self::writer::Writer;
pub(super) use self::writer::note_fault;
use super::opening::Cause;
use crate::base::fault::print;
use crate::base::sync::Guarded;
use crate::base::system::while_naming;

/// How often the thread looks at the run.
const TICK: Duration = Duration::from_millis(10);

static RUNNING: Guarded<Option<Running>> = Guarded::new(&fork::TABLES, None);

struct Running {
    /// A forked child has a copy of this, but not the thread.
    process: u32,
    thread: system::Thread,
    stop: Arc<Stop>,
}

#[derive(Default)]
struct Stop {
    is_asked: Mutex<bool>,
    changed: Condvar,
}

impl Stop {
    fn ask(&self) {
        *self.is_asked.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.changed.notify_one();
    }

    fn comes_within(&self, time: Duration) -> bool {
        let is_asked = self.is_asked.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(is_asked, time, |it| !*it);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// Writes the first snapshot, and starts the thread that writes the others.
pub(super) fn start(path: PathBuf, is_on_the_stack: bool) {
    while_naming(|| {
        let mut writer = match Writer::start(path, is_on_the_stack) {
            Ok(writer) => writer,
            Err(error) => return print::line(format_args!("memplan: {error}")),
        };
        let stop = Arc::new(Stop::default());
        let asked = stop.clone();
        let work = move || {
            while !asked.comes_within(TICK) {
                if let Some(cause) = system::last_request() {
                    writer.write_last(cause);
                    system::answer();
                    if cause == Cause::Exit {
                        break;
                    }
                } else if !writer.tick() {
                    break;
                }
            }
        };
        if let Some(thread) = system::spawn(Box::new(work)) {
            let process = std::process::id();
            let running = Running {
                process,
                thread,
                stop,
            };
            // Any that is there is a copy of the parent's.
            core::mem::forget(RUNNING.lock().replace(running));
        }
    });
}

/// Once this returns, no snapshot can replace the file.
pub(super) fn stop() {
    // The thread may be waiting for a lock that the caller holds, in a writer or a fault handler.
    end_thread(|| super::locks::with_sinks(|_, _| ()).is_some());
}

fn end_thread(can_wait: impl FnOnce() -> bool) {
    let running = RUNNING
        .lock()
        .take_if(|it| it.process == std::process::id());
    if let Some(Running { thread, stop, .. }) = running {
        stop.ask();
        while_naming(|| system::end(thread, can_wait()));
    }
}
