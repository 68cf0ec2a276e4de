//! The program, as it is run.

use std::process::{Command, Output};

fn run(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_draughts"));
    command.args(arguments.split(' ')).output().unwrap()
}

fn printed(arguments: &str) -> String {
    let output = run(arguments);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn perft_ends_with_the_count() {
    assert!(printed("perft 4 --time 0").ends_with("\n7538\n"));
    assert!(printed("perft 0 --time 0").ends_with("\n1\n"));
}

#[test]
fn a_game_is_followed_by_the_comparisons_and_the_map() {
    let text = printed("--depth 1 --time 0");
    for part in [
        " turns.",
        "Alpha-beta",
        "Perft 1",
        "mimalloc",
        "no allocation",
        "states",
    ] {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

#[test]
fn a_depth_beyond_the_budget_is_refused() {
    let output = run("perft 21");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("0..=20"));
}
