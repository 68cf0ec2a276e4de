//! What the tests of tags share.

#![allow(dead_code, reason = "each suite uses a part")]

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{self, Command};
use std::{env, thread};

use memplan::Problem;

thread_local! {
    static HEARD: RefCell<Vec<(Problem, String)>> = const { RefCell::new(Vec::new()) };
}

/// The faults that `body` raises on this thread, with their text. The handler allocates.
pub fn faults_of(body: impl FnOnce()) -> Vec<(Problem, String)> {
    memplan::set_fault_handler(|fault| {
        HEARD.with_borrow_mut(|heard| heard.push((fault.problem, fault.to_string())));
    });
    HEARD.take();
    body();
    HEARD.take()
}

/// The message that `body` panics with.
pub fn panic_of(body: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(body)).expect_err("it should panic");
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().unwrap().to_string(),
    }
}

/// A block of exactly `size` bytes, which the compiler cannot remove.
pub fn block(size: usize) -> Vec<u8> {
    std::hint::black_box(Vec::with_capacity(size))
}

/// Starts the current test again, alone in a child, and gives what `program` prints to standard error.
pub fn printed_by(variables: &[(&str, &str)], program: fn()) -> String {
    const CHILD: &str = "MEMPLAN_TEST_CHILD";
    if env::var_os(CHILD).is_some() {
        program();
        process::exit(0);
    }
    let output = Command::new(env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{printed}");
    printed
}
