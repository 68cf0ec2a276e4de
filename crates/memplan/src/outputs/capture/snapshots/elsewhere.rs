//! Systems that tell of no exit or crash. There, each reads as a kill.

use std::boxed::Box;
use std::thread::{Builder, JoinHandle};

use crate::base::system::while_naming;
use crate::outputs::capture::opening::Cause;

pub(super) type Thread = JoinHandle<()>;

pub(super) fn spawn(work: Box<dyn FnOnce() + Send>) -> Option<Thread> {
    Builder::new().spawn(|| while_naming(work)).ok()
}

pub(super) fn end(thread: Thread, can_wait: bool) {
    if can_wait {
        // Its panic has been printed.
        let _ = thread.join();
    }
}

pub(super) fn last_request() -> Option<Cause> {
    None
}

pub(super) fn answer() {}
