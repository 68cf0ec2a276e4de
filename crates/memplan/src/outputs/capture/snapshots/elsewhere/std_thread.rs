//! A thread of std's, whose few blocks count as the program's.

use std::boxed::Box;
use std::thread::{Builder, JoinHandle};

use crate::base::system::uncounted;

pub struct Thread(JoinHandle<()>);

impl Thread {
    pub fn spawn(work: Box<dyn FnOnce() + Send>) -> Option<Self> {
        Builder::new().spawn(|| uncounted(work)).ok().map(Self)
    }

    pub fn join(self) {
        // Its panic has been printed.
        let _ = self.0.join();
    }
}
