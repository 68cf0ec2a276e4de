//! Backtraces, censuses, lost blocks and moments.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, line_of};

/// The bytes of each site in the census that `options` choose.
fn sites(folder: &Folder, options: &str) -> Vec<(String, u64)> {
    let ran = folder.shell(&format!("memplan report run.json --json {options}"));
    let report: Value = serde_json::from_str(&ran.exits(0).out).unwrap();
    let rows = report["holders"]["regions"][0]["census"]["sites"]["rows"]
        .as_array()
        .unwrap();
    let name = |row: &Value| {
        let file = row["site"]["file"]
            .as_str()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap();
        format!("{file}:{}", row["site"]["line"])
    };
    rows.iter()
        .map(|row| (name(row), row["bytes"].as_u64().unwrap()))
        .collect()
}

fn lines<const N: usize>(sites: [(&str, u64); N]) -> [(String, u64); N] {
    sites.map(|(comment, bytes)| (line_of("holders", comment), bytes))
}

fn stacks_at_end(folder: &Folder) -> Vec<(String, u64)> {
    folder
        .shell("memplan report run.json --at end --folded stacks")
        .exits(0);
    let text = fs::read_to_string(folder.path("stacks")).unwrap();
    let stacks = text.lines().map(|it| it.rsplit_once(' ').unwrap());
    stacks
        .map(|(stack, bytes)| (stack.into(), bytes.parse().unwrap()))
        .collect()
}

#[test]
fn the_peak_is_held_by_those_who_held_it_then() {
    let folder = Folder::with("holders");
    for options in [
        "",
        "--checked",
        "--backtraces sampled",
        "--backtraces-memory 1M env",
    ] {
        folder.run(&format!("{options} ./holders phases")).exits(0);
        let halves = lines([("first half", 6_000_000), ("second half", 4_000_000)]);
        assert_eq!(sites(&folder, ""), halves, "{options}");
    }
}

#[test]
fn no_block_gets_the_backtrace_of_another() {
    let folder = Folder::new();
    for options in ["-O0", "-O2 -fomit-frame-pointer"] {
        folder.compile("holders", &format!("{options} -o holders"));
        folder.run("./holders maze").exits(0);
        let mut blocks = 0;
        for (stack, bytes) in stacks_at_end(&folder) {
            let turn = |frame: &str| {
                ["turn_plain", "turn_alloca", "turn_realigned"]
                    .iter()
                    .position(|it| frame.starts_with(it))
            };
            let size =
                (stack.split(';').filter_map(turn)).fold(1, |size, turn| size * 3 + turn as u64);
            assert!(
                bytes % size == 0 && stack.starts_with("_start"),
                "{options}: {bytes} B: {stack}"
            );
            blocks += bytes / size;
        }
        assert_eq!(blocks, 20_000, "{options}");
    }
}

#[test]
fn a_backtrace_goes_through_a_signal_and_is_cut_where_it_cannot_go_on() {
    let folder = Folder::with("holders");
    folder.run("./holders odd_stacks").exits(0);
    let stacks = stacks_at_end(&folder);
    let of = |size| &stacks.iter().find(|it| it.1 == size).unwrap().0;
    assert!(
        of(2001).contains(";odd_stacks") && of(2001).contains(";in_handler"),
        "{stacks:?}"
    );
    assert!(
        of(2002).contains("in_coroutine") && !of(2002).contains("main"),
        "{stacks:?}"
    );
    assert!(
        of(2003).split(';').next().unwrap().contains("cut")
            && of(2003).contains("in_generated_code")
    );
}

#[test]
fn a_wrong_frame_that_leads_to_unmapped_memory_ends_the_backtrace() {
    Folder::with("holders").run("./holders stack_goes").exits(0);
}

#[test]
fn the_search_at_exit_does_not_disturb_threads_that_poll_or_fork() {
    let folder = Folder::with("holders");
    for _ in 0..5 {
        folder.run("./holders busy_exit").exits(0);
    }
}

#[test]
fn lost_blocks_are_told_from_reachable_ones() {
    let folder = Folder::new();
    for (compiler, options) in [("-O0", ""), ("-O2", ""), ("-O2", "--checked")] {
        folder.compile("holders", &format!("{compiler} -o holders"));
        folder.run(&format!("{options} ./holders leaks")).exits(0);
        let lost = lines([
            ("overwritten", 206),
            ("its other half", 102),
            ("a lost ring", 101),
        ]);
        assert_eq!(sites(&folder, "--at lost"), lost, "{compiler} {options}");
    }
    folder.run("./holders exits").exits(0);
    assert_eq!(sites(&folder, "--at lost"), []);
}

#[test]
fn a_run_that_was_not_searched_says_so() {
    let folder = Folder::with("holders");
    for arguments in ["--backtraces sampled ./holders leaks", "sh -c 'kill -9 $$'"] {
        folder.run(arguments).says(&["Lost blocks: not recorded"]);
    }
}

#[test]
fn a_moment_can_be_given_from_outside() {
    let folder = Folder::with("holders");
    folder.run("./holders levels").exits(0);
    let outlived = sites(&folder, "--since 'level 1' --at unloaded");
    assert_eq!(outlived, lines([("outlives its level", 1003)]));
    assert_eq!(folder.capture()["moments"][1]["name"], "unloaded");
    let ran = folder.shell("memplan moment menu --pid 1");
    ran.exits(2).says(&["process 1 is not a `memplan run`"]);
}
