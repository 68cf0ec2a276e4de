use super::*;
use crate::holders::recording::{combat, global, owner, recording};

#[test]
fn one_byte_more_at_the_end_fails_where_blocks_are_freed_one_by_one() {
    let holding = |kind, used| game([with(outside("it", kind, KIB), json!({"used": used}))]);
    for kind in ["heap", "pool", "tag", "gpu-heap"] {
        let phrase = "`it` held 1 B more at the end";
        only_strict_fails(&holding(kind, 7), &holding(kind, 8), phrase);
    }
    for kind in ["arena", "system"] {
        strict_passes(&holding(kind, 7), &holding(kind, 8));
    }
    let [old, new] = [7, 8].map(|end| recording(&[owner(combat(1), 100, end)]));
    only_strict_fails(&old, &new, "`global allocator` held 1 B more");
}

#[test]
fn start_up_neither_hides_more_allocations_nor_counts_as_them() {
    let old = game([tag("ai", 9_000_000, 50)]);
    let phrase = "`ai` made 51 allocations a frame, up from 50";
    only_strict_fails(&old, &game([tag("ai", 1_000_000, 51)]), phrase);
    strict_passes(&old, &game([tag("ai", 20_000_000, 50)]));

    // Release 1 recorded no total.
    let counts = json!({"frame_allocations": {"last": 50, "most": 9_000_000}});
    let old = game([with(outside("ai", "tag", KIB), counts)]);
    only_strict_fails(&old, &game([tag("ai", 0, 51)]), phrase);
}

#[test]
fn owners_name_the_line_that_allocates_more() {
    let run = |each: u64| {
        recording(&[
            owner(combat(1), 10, 0).allocating(9_000_000, 9_000_000),
            owner(combat(2), 10, 0).allocating(100 * each, each),
        ])
    };
    let phrase = "made 2,050 allocations a frame, up from 50; see src/combat.rs:2";
    only_strict_fails(&run(50), &run(2050), phrase);
    let folder = Folder::of(&[&run(50), &run(2050)]);
    let row = "global allocator global 50 2,050 src/combat.rs:2";
    (folder.run("diff a b")).says(0, &["Allocations a frame", row]);
    assert_eq!(folder.json("diff a b")["allocations"][0]["new"], 2050.0);
    folder.run("diff a a").omits("Allocations");
}

#[test]
fn under_run_the_work_counts_and_the_clock_does_not() {
    let run = |milliseconds, allocations| process(milliseconds, allocations, json!({}));
    let old = run(9545, 80_000);
    strict_passes(&old, &run(104, 80_000));
    strict_passes(&old, &run(95_000, 80_000));
    only_strict_fails(&old, &run(95_000, 80_001), "80,001 allocations in all");
    only_strict_fails(&old, &run(9545, 900), "ended after 900 allocations");
}

#[test]
fn a_long_start_up_does_not_hide_a_failed_launch_that_has_no_frames() {
    let run = |later| {
        let mut run = recording(&[
            owner(combat(1), 10, 0).allocating(500_000, 0),
            owner(combat(2), 0, 0).allocating(later, 0),
        ]);
        global(&mut run)["peak"]["held"] = json!([0, 10, 500_000]);
        with(run, json!({"frames": 0}))
    };
    only_strict_fails(&run(9545), &run(104), "ended after 500,104 allocations");
    strict_passes(&run(9545), &run(9000));
}

#[test]
fn a_run_that_is_much_shorter_or_ends_differently_fails() {
    let lasting = |frames| with(game([]), json!({"frames": frames}));
    only_strict_fails(&lasting(9545), &lasting(104), "ended after 104 frames");
    only_strict_fails(&lasting(9545), &lasting(0), "ended after 0 frames");
    strict_passes(&lasting(1000), &lasting(750));
    let snapshot = with(game([]), json!({"ending": "running"}));
    only_strict_fails(&game([]), &snapshot, "was still going");

    let [good, bad] = [0, 3].map(|status| process(50, 5, json!({"status": status})));
    only_strict_fails(
        &good,
        &bad,
        "status 3, but the baseline exited with status 0",
    );
    strict_passes(&bad, &bad);
    let folder = Folder::of(&[&bad, &snapshot]);
    folder.run("check a --strict").says(1, &["status 3"]);
    folder.run("check b --strict").says(0, &["passed"]);
}

#[test]
fn an_unfinished_run_fails_without_flags_unless_it_always_exits() {
    let [exit, signal, unknown] = ["exit", "signal", "unknown"].map(unfinished);
    let folder = Folder::of(&[&exit, &signal, &unknown, &game([])]);
    for arguments in [
        "a",
        "a --baseline d",
        "a --baseline a d",
        "b --baseline b",
        "c --baseline c",
    ] {
        let ran = folder.run(&format!("check {arguments}"));
        ran.says(1, &["failed: the run did not finish", "after 1,010 frames"]);
    }
    (folder.run("check a --strict --baseline a a")).says(0, &["passed"]);
    folder.write("rules", "[process]\nmay_exit = true");
    (folder.run("check a --strict --rules rules --baseline d")).says(0, &["passed"]);
    folder.run("check b --rules rules").says(1, &["a signal"]);
}

#[test]
fn what_went_unmeasured_fails_with_no_baseline() {
    let budgets = json!({"unenforced_budgets": [{"tag": "ai", "budget": 4096}]});
    for (capture, phrase) in [
        (
            resident(game([]), 113 * MIB),
            "no region accounts for 118,489,088 B",
        ),
        (
            process(50, 5, json!({"unmeasured_children": 1})),
            "1 child process went unmeasured",
        ),
        (
            with(game([]), budgets),
            "`ai` has a budget of 4,096 B that nothing enforced",
        ),
    ] {
        only_strict_fails(&capture, &capture, phrase);
        (Folder::of(&[&capture]).run("check a --strict")).says(1, &[phrase]);
    }
}

#[test]
fn what_was_not_recorded_is_listed_and_what_was_lost_fails() {
    let bare = game([outside("ai", "tag", KIB)]);
    (Folder::of(&[&bare]).run("check a --strict")).says(
        0,
        &[
            "not recorded: allocations, for `ai`",
            "not recorded: growth, for `ai`",
            "not recorded: resident memory",
        ],
    );
    let counted = game([tag("ai", 0, 5)]);
    only_strict_fails(&counted, &bare, "`ai` has no record of allocations");
    only_strict_fails(
        &resident(bare.clone(), MIB),
        &bare,
        "no record of resident memory",
    );
    only_strict_fails(
        &bare,
        &game([]),
        "`ai` is in the baseline, but not in this run",
    );
    (Folder::of(&[&bare, &counted]).run("check b --strict --baseline a"))
        .says(0, &["not recorded: the baselines' allocations, for `ai`"]);
}

#[test]
fn the_json_has_each_finding_and_whether_it_failed() {
    let folder = Folder::of(&[&game([heap(100, 7)]), &game([heap(100, 9)])]);
    for (flag, fails) in [("", false), (" --strict", true)] {
        let verdict = folder.json(&format!("check b --baseline a{flag}"));
        let finding = json!({
            "check": "end", "fails": fails, "region": "heap", "kind": "heap", "at": null,
            "message": "held 2 B more at the end: 9 B, up from 7 B", "value": 9, "allowed": 7,
        });
        assert_eq!(verdict["findings"], json!([finding]));
        assert_eq!(verdict["passed"], !fails);
    }
}
