use serde_json::json;

use crate::support::*;

#[test]
fn without_a_baseline_only_faults_and_panics_fail() {
    let good = capture([region("room", "Arena", KIB, 10)]);
    let [faulty, panicked, omitted] = [
        fault("room", 5),
        json!({"ending": "panic"}),
        json!({"faults_omitted": 2}),
    ]
    .map(|fields| with(good.clone(), fields));
    let folder = Folder::of(&[&good, &faulty, &panicked, &omitted]);
    folder.run("check a").says(0, &["passed"]);
    folder
        .run("check b")
        .says(1, &["`room`", "src/level.rs:88", "failed: 1 fault"]);
    folder.run("check c").says(1, &["ended in a panic"]);
    folder.run("check d").says(1, &["2 faults"]);
}

#[test]
fn names_the_region_and_the_line_of_a_leak() {
    let heap = |peak, list| capture([with(region("heap", "Heap", 16 * KIB, peak), sites(list))]);
    let old = heap(1000, &[("src/turn.rs:40", 1000, 0)]);
    let new = heap(
        1048,
        &[("src/turn.rs:40", 48, 48), ("src/turn.rs:41", 1000, 0)],
    );
    let folder = Folder::of(&[&old, &new]);
    (folder.run("check b --baseline a").omits("turn.rs:41")).says(
        1,
        &[
            "`heap` (heap) peaked at 1,048 B, up 48 B",
            "src/turn.rs:40 (new)",
        ],
    );
    let verdict = folder.json("check b --baseline a");
    assert_eq!(verdict["passed"], false);
    assert_eq!(verdict["grown"][0]["sites"][0]["new_leaked"], 48);
    folder.run("check a --baseline b").says(0, &["passed"]);
}

#[test]
fn the_tolerance_is_exact() {
    let [old, new] = [1000, 1050].map(|peak| capture([region("room", "Arena", 2 * KIB, peak)]));
    let folder = Folder::of(&[&old, &new]);
    for (tolerance, code) in [("5%", 0), ("4.99%", 1), ("50", 0), ("49", 1)] {
        folder
            .run(&format!("check b --baseline a --tolerance {tolerance}"))
            .says(code, &[]);
    }
}

#[test]
fn a_new_region_fails_and_noisy_ones_do_not() {
    let noisy = |peak| {
        capture([
            outside("system", "system", peak),
            outside("call stack", "calls", peak),
        ])
    };
    let folder = Folder::of(&[
        &noisy(10),
        &noisy(9000),
        &capture([region("fx", "Arena", KIB, 1)]),
    ]);
    folder.run("check b --baseline a").says(0, &["passed"]);
    folder
        .run("check c --baseline a --tolerance 1k")
        .says(1, &["`fx` (arena) is new"]);
}

#[test]
fn says_why_call_sites_are_missing_and_what_a_peak_hides() {
    let heap = |fields| {
        with(
            capture([with(region("heap", "Heap", KIB, 100), fields)]),
            json!({"checked": false}),
        )
    };
    let [old, grown, leaky] = [json!({}), json!({"peak": 200}), json!({"used": 32})].map(heap);
    let folder = Folder::of(&[&old, &grown, &leaky]);
    folder
        .run("check b --baseline a")
        .says(1, &["call sites are missing", "release builds"]);
    folder
        .run("check c --baseline a")
        .says(0, &["`heap` held 32 B more at the end"]);
}
