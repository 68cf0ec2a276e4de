//! A program whose global allocator is a heap of its map.
//!
//! It starts itself again for each scenario, since some end the process and all need a fresh heap.

mod scenarios;

use std::env;
use std::io::Read;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use memplan::with_system_allocator;

const SCENARIO: &str = "MEMPLAN_TEST_SCENARIO";
/// Reached only by a child that hangs.
const PATIENCE: Duration = Duration::from_secs(120);

struct Case {
    name: &'static str,
    scenario: fn(),
    succeeds: bool,
    prints: &'static [&'static str],
}

macro_rules! cases {
    ($($name:ident: $succeeds:expr, $prints:expr;)*) => {
        &[$(Case {
            name: stringify!($name),
            scenario: scenarios::$name,
            succeeds: $succeeds,
            prints: &$prints,
        }),*]
    };
}

const SUCCEEDS: bool = true;
const FAILS: bool = false;
const HEAP_IS_FULL: &str = if cfg!(feature = "backtraces") {
    "region `heap` is full: "
} else {
    "region `heap` is full: a collection or library asked for"
};
/// Elsewhere nothing tells that std is about to abort.
const BACKTRACE: &str = if cfg!(any(target_os = "linux", target_os = "macos")) {
    "handle_alloc_error"
} else {
    ""
};

const CASES: &[Case] = cases! {
    works_before_main: SUCCEEDS, [];
    std_collections_are_counted: SUCCEEDS, [];
    threads_share_the_heap: SUCCEEDS, [];
    a_vector_grows_to_most_of_the_heap: SUCCEEDS, [];
    zeroed_blocks_are_zero_when_reused: SUCCEEDS, [];
    system_blocks_are_counted_apart_and_freed_anywhere: SUCCEEDS, [];
    a_refused_reservation_leaves_the_heap_usable: SUCCEEDS, [HEAP_IS_FULL, "(unassigned)"];
    the_handler_may_allocate_when_the_heap_is_full: SUCCEEDS, ["HEAP"];
    the_default_handler_allocates_nothing: SUCCEEDS, [HEAP_IS_FULL];
    a_panic_gets_out_of_a_full_heap: FAILS, ["the dragon has 3 heads", "stack backtrace:"];
    a_blown_budget_gets_out_of_a_full_heap: FAILS, ["region `frame` is full", "stack backtrace:"];
    a_failed_allocation_ends_the_program: FAILS, [HEAP_IS_FULL, "memory allocation of 4096 bytes failed", BACKTRACE];
    a_panicking_handler_never_unwinds_through_the_allocator: FAILS, ["the handler gave up"];
    a_panicking_lock_never_unwinds_through_the_allocator: FAILS, ["the lock gave up"];
    a_panic_while_setting_up_never_unwinds_through_the_allocator: FAILS, ["the map gave up"];
};

fn main() {
    if cfg!(miri) {
        return;
    }
    match env::var(SCENARIO) {
        Ok(name) => (CASES
            .iter()
            .find(|case| case.name == name)
            .unwrap()
            .scenario)(),
        Err(_) => with_system_allocator(run_cases),
    }
}

fn run_cases() {
    let filter = env::args()
        .nth(1)
        .filter(|word| !word.starts_with('-'))
        .unwrap_or_default();
    let mut failures = 0;
    for case in CASES.iter().filter(|case| case.name.contains(&filter)) {
        let (status, printed) = run_child(case.name);
        if status.is_some_and(|status| status.success() == case.succeeds)
            && case.prints.iter().all(|text| printed.contains(text))
        {
            println!("test {} ... ok", case.name);
        } else {
            let end = status.map_or("a hang".into(), |status| status.to_string());
            println!("test {} ... FAILED, with {end}", case.name);
            println!("expected {:?} in:\n{printed}", case.prints);
            failures += 1;
        }
    }
    assert_eq!(failures, 0, "scenarios failed");
}

/// How the child ended, or `None` if it hung, and what it wrote to standard error.
fn run_child(scenario: &str) -> (Option<ExitStatus>, String) {
    let mut child = Command::new(env::current_exe().unwrap())
        .envs([(SCENARIO, scenario), ("RUST_BACKTRACE", "1")])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stderr = child.stderr.take().unwrap();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut printed = String::new();
        with_system_allocator(|| stderr.read_to_string(&mut printed)).unwrap();
        sender.send(printed).unwrap();
    });
    match receiver.recv_timeout(PATIENCE) {
        Ok(printed) => (Some(child.wait().unwrap()), printed),
        Err(_) => {
            child.kill().unwrap();
            child.wait().unwrap();
            (None, receiver.recv().unwrap())
        }
    }
}
