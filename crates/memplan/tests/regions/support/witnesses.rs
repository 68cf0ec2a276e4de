//! Witnesses of faults, panics and destructors.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use memplan::{Full, Problem};

thread_local! {
    static LAST_FAULT: Cell<Option<(Problem, bool)>> = const { Cell::new(None) };
}

/// Has each thread remember its last fault, in place of printing it.
pub fn listen() {
    memplan::set_fault_handler(|fault| LAST_FAULT.set(Some((fault.problem, fault.is_fatal))));
}

/// The fault since the last call, and whether it was fatal.
pub fn last_fault() -> Option<(Problem, bool)> {
    LAST_FAULT.take()
}

/// What an allocator trait has just refused.
#[track_caller]
pub fn last_refusal() -> Full {
    match last_fault() {
        Some((Problem::Full(full), false)) => full,
        other => panic!("the handler heard {other:?}"),
    }
}

#[track_caller]
pub fn panic_message<R>(body: impl FnOnce() -> R) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(body))
        .err()
        .expect("it should panic");
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast::<&str>().unwrap().to_string(),
    }
}

/// Makes values, and counts how often each is dropped.
#[derive(Debug, Default)]
pub struct Census {
    drops: RefCell<Vec<u32>>,
    /// The value whose destructor panics.
    pub explosive: Cell<Option<usize>>,
}

#[derive(Debug)]
pub struct Counted<'a> {
    pub id: usize,
    census: &'a Census,
}

impl Census {
    pub fn make(&self) -> Counted<'_> {
        let mut drops = self.drops.borrow_mut();
        drops.push(0);
        Counted {
            id: drops.len() - 1,
            census: self,
        }
    }

    pub fn made(&self) -> usize {
        self.drops.borrow().len()
    }

    /// How many have not been dropped. None may have been dropped twice.
    #[track_caller]
    pub fn alive(&self) -> usize {
        let drops = self.drops.borrow();
        assert!(
            drops.iter().all(|&count| count <= 1),
            "dropped twice: {drops:?}"
        );
        drops.iter().filter(|&&count| count == 0).count()
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.census.drops.borrow_mut()[self.id] += 1;
        assert!(
            self.census.explosive.get() != Some(self.id),
            "a destructor panicked"
        );
    }
}
