use serde_json::{Value, json};

use super::recording::*;
use crate::support::*;

/// A capture whose owners are those of the heap `malloc`.
fn run(owners: &[Owner]) -> Value {
    let mut run = recording(owners);
    let region = global(&mut run);
    (region["name"], region["kind"]) = (json!("malloc"), json!("heap"));
    let figures = json!({"peak": region["peak"]["total"], "used": region["end"]["total"]});
    run["regions"] = json!([with(outside("malloc", "heap", 0), figures)]);
    run
}

fn via(caller: &str, line: u32) -> String {
    format!("user quest {caller} > user quest quest::load src/load.rs:{line} > {VEC}")
}

#[test]
fn backtraces_that_only_moved_or_were_renamed_did_not_grow() {
    let old = run(&[
        owner(combat(10), 100, 0),
        owner(combat(14), 900, 8),
        owner(via("menu ui.rs:5", 3), 50, 50),
        owner("@0+0x10 > @0+0x20", 7, 0),
    ]);
    let new = run(&[
        owner("@0+0x30 > @0+0x48", 7, 0),
        owner(via("main_menu ui.rs:5", 3), 50, 50),
        owner(combat(18).replace("RawVec::grow", "grow_one"), 900, 8),
        owner(combat(14).replace("src/", "quest\\"), 100, 0),
    ]);
    let folder = Folder::of(&[&old, &new]);
    (folder.run("diff a b").omits("note")).says(0, &["No region changed"]);
    assert_eq!(folder.json("diff a b")["backtraces"], json!([]));
}

#[test]
fn names_the_caller_through_which_a_moved_site_grew() {
    let build = |line, level| {
        run(&[
            owner(via("menu ui.rs:5", line), 5000, 0),
            owner(via("level world.rs:9", line), level, 0),
            owner(via("level world.rs:9", line + 2), 64, 0),
        ])
    };
    let folder = Folder::of(&[&build(3, 1000), &build(5, 1500)]);
    let row = "1,500 +500 0 0 src/load.rs:5 (was line 3) quest::load from level (world.rs:9)";
    (folder.run("diff a b").omits("menu")).says(0, &["Backtraces that grew in `malloc`", row]);
    (folder
        .run("check b --baseline a")
        .omits("load.rs:7")
        .omits("missing"))
    .says(1, &["grew: `malloc`", row]);
    (folder.run("diff a b --skip load")).says(0, &["+500 0 0 world.rs:9 level"]);
    folder.run("check a --baseline b").says(0, &["passed"]);
}

#[test]
fn a_new_line_among_moved_ones_is_named_although_the_peak_hides_it() {
    let old = run(&[owner(combat(10), 100, 0), owner(combat(11), 900, 0)]);
    let new = run(&[
        owner(combat(10), 0, 48),
        owner(combat(11), 100, 0),
        owner(combat(12), 900, 0),
    ]);
    let folder = Folder::of(&[&old, &new]);
    (folder
        .run("check b --baseline a")
        .omits("combat.rs:11")
        .omits("leak"))
    .says(
        0,
        &[
            "0 0 48 +48 src/combat.rs:10 (new)",
            "48 B more at the end",
            "passed",
        ],
    );
    let grown = &folder.json("check b --baseline a")["backtraces"][0]["grown"][0];
    assert_eq!(grown["callers"][0]["function"], "quest::main");
}

#[test]
fn the_global_allocator_explains_a_tag_and_fails_only_a_strict_check() {
    let build = |ui, other| {
        let owners = [
            owner(combat(1), ui, 0).tagged("ui"),
            owner(combat(2), other, 0),
        ];
        with(
            recording(&owners),
            json!({"regions": [outside("ui", "tag", ui)]}),
        )
    };
    let folder = Folder::of(&[&build(10, 10), &build(20, 99), &build(10, 99)]);
    (folder.run("check b --baseline a").omits("combat.rs:2"))
        .says(1, &["grew: `ui` (tag)", "20 +10 0 0 src/combat.rs:1"]);
    (folder.run("check c --baseline a")).says(
        0,
        &[
            "src/combat.rs:2",
            "--strict would fail: `global allocator` peaked at 109 B, up 89 B",
            "passed",
        ],
    );
    (folder.run("check c --baseline a --strict")).says(1, &["src/combat.rs:2", "higher peak"]);
}

#[test]
fn says_when_one_side_is_sampled_or_has_no_backtraces() {
    let exact = run(&[owner(combat(1), 10, 0)]);
    let mut sampled = run(&[owner(combat(1), 1024, 0)]);
    sample(&mut sampled);
    let folder = Folder::of(&[
        &exact,
        &sampled,
        &with(exact.clone(), json!({"holders": null})),
    ]);
    (folder.run("diff a b")).says(0, &["backtrace (estimates)", "the new capture is sampled"]);
    (folder.run("diff c a").omits("combat.rs"))
        .says(0, &["backtraces were not recorded in the old capture"]);
    assert_eq!(folder.json("diff c a")["backtraces"], Value::Null);
}
