//! Systems that tell of no exit or crash. There, each reads as a kill. `unix/` describes each item.

#[cfg_attr(windows, path = "windows_thread.rs")]
#[cfg_attr(not(windows), path = "std_thread.rs")]
mod thread;

pub(super) use self::thread::Thread;
use crate::outputs::capture::opening::Cause;

pub(super) struct Listener(());

#[allow(clippy::unused_self, reason = "the twin needs it")]
impl Listener {
    pub(super) fn new() -> Self {
        Self(())
    }

    pub(super) fn request(&self) -> Option<Cause> {
        None
    }

    pub(super) fn answer(&self) {}
}

pub(super) fn with_own_descriptors(work: &mut (dyn FnMut() + Send)) {
    work();
}

pub(super) fn let_a_crash_finish() {}

pub(super) fn is_mapped(_address: usize) -> bool {
    true
}
