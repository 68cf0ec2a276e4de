//! Keeps a capture's file up to date while the run goes on, so that no way of dying leaves it stale.
//!
//! A thread of the recorder's own does the [`writer`]'s work. A thread that exits or crashes may hold
//! any lock, so it only asks that one for a last snapshot, and waits a limited time for it.

mod lent;
#[cfg_attr(all(unix, not(target_os = "emscripten")), path = "unix/mod.rs")]
#[cfg_attr(
    not(all(unix, not(target_os = "emscripten"))),
    path = "elsewhere/mod.rs"
)]
mod system;
mod writer;

use core::time::Duration;
use std::boxed::Box;
use std::io;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use memplan_engine::fork;

use self::system::{Listener, Thread};
use self::writer::Writer;
pub(super) use self::writer::note_fault;
use super::IS_FOR_C;
use super::opening::Cause;
use crate::base::sync::{Guarded, Ordering::Relaxed};
use crate::base::system::{environment, uncounted};

/// How often the thread looks at the run.
const TICK: Duration = Duration::from_millis(10);

static RUNNING: Guarded<Option<Running>> = Guarded::new(&fork::TABLES, None);

struct Running {
    /// A forked child has a copy of this, but not the thread.
    process: u32,
    thread: Thread,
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

/// Writes the first snapshot, and starts the thread that writes the others. Call it [`uncounted`].
pub(super) fn start(path: &Path) -> io::Result<()> {
    let writer = Writer::start(path)?;
    if environment::variable(c"MEMPLAN_SNAPSHOTS", |it| it == c"off") == Some(true) {
        return Ok(());
    }
    let (stop, listener) = (Arc::new(Stop::default()), Listener::new());
    let asked = stop.clone();
    if let Some(thread) = Thread::spawn(Box::new(move || work(writer, &listener, &asked))) {
        let process = std::process::id();
        let running = Running {
            process,
            thread,
            stop,
        };
        // Any that is there is a copy of the parent's.
        core::mem::forget(RUNNING.lock().replace(running));
    } else if cfg!(any(unix, windows)) {
        let warning = "memplan: the recorder has no thread, so the capture is written only at a fault or the end";
        crate::base::fault::print::line(warning);
    }
    Ok(())
}

fn work(mut writer: Writer, listener: &Listener, stop: &Stop) {
    let mut is_exiting = false;
    let mut follow_the_run = || {
        while !is_exiting && !stop.comes_within(TICK) {
            match listener.request() {
                None => is_exiting = !writer.tick(),
                Some(Cause::Exit) => is_exiting = true,
                Some(crash) => {
                    writer.write_last(crash);
                    listener.answer();
                }
            }
        }
    };
    // Rust closes only its own descriptors, and its global allocator may be one that uses some.
    match IS_FOR_C.load(Relaxed) {
        true => system::with_own_descriptors(&mut follow_the_run),
        false => follow_the_run(),
    }
    // Naming uses the descriptors that the program holds of its libraries.
    if is_exiting {
        writer.write_last(Cause::Exit);
    }
}

/// Once this returns, no snapshot can replace the file.
pub(super) fn stop() {
    system::let_a_crash_finish();
    let running = RUNNING
        .lock()
        .take_if(|it| it.process == std::process::id());
    uncounted(|| {
        if let Some(Running { thread, stop, .. }) = running {
            stop.ask();
            // It may be waiting for the caller, if that is inside a capture's writer.
            if !fork::Output::is_held_here() {
                thread.join();
            }
        }
    });
}
