//! What glibc asks of a replacement malloc. The assertions are in `contract.c`.

use crate::support::Folder;

fn holds(case: &str) {
    let folder = Folder::with("contract");
    for options in ["", "--checked", "--budget 64M"] {
        folder.run(&format!("{options} ./contract {case}")).exits(0);
        let faults = folder.capture()["faults"].take();
        assert!(
            faults
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it["kind"] == "full"),
            "{faults}"
        );
    }
}

#[test]
fn sizes_zeroing_and_calls_outside_main() {
    holds("sizes");
}

#[test]
fn the_aligned_forms() {
    holds("alignment");
}

#[test]
fn a_failure_sets_errno_and_keeps_the_block() {
    holds("failures");
}

#[test]
fn threads_share_blocks_and_allocate_as_they_exit() {
    holds("threads");
}

#[test]
fn fork_while_other_threads_allocate() {
    holds("forks");
}
