//! The cases that a bound `malloc` of the C API passes too. The assertions are in its `stand_in.h`.

use crate::support::Folder;

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../memplan-c/tests/programs");

fn holds(case: &str) {
    let folder = Folder::with("stand_in");
    folder
        .shell(&format!(
            "cc -shared -fPIC -o deep_plugin.so '{SHARED}/deep_plugin.c'"
        ))
        .exits(0);
    for options in ["", "--checked", "--backtraces off"] {
        folder
            .run(&format!("--budget 8M {options} ./stand_in {case}"))
            .exits(0);
    }
}

#[test]
fn mallinfo_and_its_kin_describe_the_heap() {
    holds("statistics");
}

#[test]
fn a_deeply_bound_plugin_trades_blocks_with_the_program() {
    holds("deep_binding");
}

#[test]
fn a_call_that_succeeds_keeps_errno() {
    holds("errno_on_success");
}

#[test]
fn no_call_is_a_cancellation_point() {
    holds("cancellation");
}

#[test]
fn a_child_that_is_forked_during_a_refusal_can_allocate() {
    holds("fork_during_refusals");
}

#[test]
fn an_idle_threads_cache_is_taken_back_before_a_refusal() {
    holds("idle_thread");
}

#[test]
fn thousands_of_brief_threads_leave_nothing_behind() {
    holds("brief_threads");
}
