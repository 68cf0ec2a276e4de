//! Systems that tell of no exit or crash. There, each reads as a kill. `unix/` describes each item.

use std::boxed::Box;
use std::thread::{Builder, JoinHandle};

use crate::base::system::uncounted;
use crate::outputs::capture::opening::Cause;

pub(super) struct Thread(JoinHandle<()>);

impl Thread {
    pub(super) fn spawn(work: Box<dyn FnOnce() + Send>) -> Option<Self> {
        Builder::new().spawn(|| uncounted(work)).ok().map(Self)
    }

    pub(super) fn join(self) {
        // Its panic has been printed.
        let _ = self.0.join();
    }
}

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
