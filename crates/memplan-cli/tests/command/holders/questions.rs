use serde_json::{Value, json};

use super::recording::*;
use crate::support::*;

/// Line 1 is from the start, 2 and 3 from the first level, of which 3 outlives it, and 4 from the second.
fn levels() -> Value {
    let mut game = recording(&[
        owner(combat(1), 100, 100).tagged("ui"),
        owner(combat(2), 2000, 0).after(1).tagged("world"),
        owner(combat(3), 30, 30).after(1).tagged("ui"),
        owner(combat(4), 0, 400).after(3).tagged("world"),
    ]);
    add_moment(&mut game, "level", 10, &[100]);
    add_moment(&mut game, "unloaded", 60, &[100, 0, 30]);
    add_moment(&mut game, "level", 60, &[100, 0, 30]);
    add_moment(&mut game, "end", 90, &[100, 0, 30, 444]);
    global(&mut game)["faults"] = json!([census(55, &[100, 1500])]);
    global(&mut game)["tags"] = json!([{"name": "ui", "peak": census(70, &[170, 0, 30])}]);
    game
}

#[test]
fn each_question_picks_its_blocks() {
    let folder = Folder::of(&[&levels()]);
    let cases: [(&str, &[(u64, u64)]); 13] = [
        ("--at peak", &[(2, 2000), (1, 100), (3, 30)]),
        ("--at end", &[(4, 400), (1, 100), (3, 30)]),
        ("--at end#2", &[(4, 444), (1, 100), (3, 30)]),
        ("--at fault", &[(2, 1500), (1, 100)]),
        ("--at level#1", &[(1, 100)]),
        ("--since level --at unloaded", &[(3, 30)]),
        ("--since level --at peak", &[(2, 2000), (3, 30)]),
        ("--since level", &[(4, 400), (3, 30)]),
        ("--since level#2", &[(4, 400)]),
        ("--since level --until unloaded", &[(3, 30)]),
        ("--region ui", &[(1, 170), (3, 30)]),
        ("--region ui --at end", &[(1, 100), (3, 30)]),
        ("--region world", &[(2, 2000)]),
    ];
    for (options, expected) in cases {
        let report = folder.json(&format!("report a {options}"));
        let census = &report["holders"]["regions"][0]["census"];
        let rows = census["sites"]["rows"].as_array().expect(options).iter();
        let rows: Vec<_> = rows.map(|it| [&it["site"]["line"], &it["bytes"]]).collect();
        assert_eq!(json!(rows), json!(expected), "{options}");
        assert_eq!(census["total"], expected.iter().map(|it| it.1).sum::<u64>());
    }
}

#[test]
fn the_title_says_what_was_asked() {
    let folder = Folder::of(&[&levels()]);
    (folder
        .run("report a --since level --at unloaded")
        .omits("combat.rs:1"))
    .says(
        0,
        &["at `unloaded`, in frame 60, of what was made after `level`: 30 B"],
    );
    (folder.run("report a")).says(0, &["note: `--at fault` shows"]);
    (folder.run("report a --region ui"))
        .says(0, &["Who held the peak of `ui`, in frame 70: 200 B"]);
    (folder.run("report a --region world"))
        .says(0, &["Who held `world` at the peak of `global allocator`"]);
}

#[test]
fn a_question_with_no_answer_is_refused() {
    let folder = Folder::of(&[&levels()]);
    for (options, cause) in [
        (
            "--at boss",
            "`boss`; choose from `peak`, `end`, `fault`, `level`, `unloaded`, `level#2`, `end#2`",
        ),
        ("--at level#3", "`level#3`; choose from"),
        ("--since peak", "`peak`; choose from `level`,"),
        (
            "--region gpu",
            "`gpu`; choose from `global allocator`, `ui`, `world`",
        ),
        (
            "--since level#2 --at unloaded",
            "--since `level#2` comes after --at `unloaded`",
        ),
        ("--since unloaded --at peak", "comes after --at `peak`"),
        (
            "--since unloaded --until level",
            "comes after --until `level`",
        ),
        ("--symbols absent", "absent: not a folder"),
        ("--pprof a", "this is the input"),
    ] {
        (folder.run(&format!("report a {options} --folded out"))).refuses(&[cause]);
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn a_capture_without_holders_says_how_to_record_them() {
    let folder = Folder::of(&[&capture([])]);
    assert_eq!(folder.json("report a").get("holders"), Some(&Value::Null));
    for option in [
        "at", "since", "region", "folded", "pprof", "skip", "symbols",
    ] {
        (folder.run(&format!("report a --{option} x"))).refuses(&[
            option,
            "not recorded",
            "`backtraces` feature",
        ]);
    }
}

#[test]
fn with_no_global_region_each_gets_a_short_answer() {
    let mut game = recording(&[owner(combat(1), 64, 0), owner(combat(2), 0, 0)]);
    let arena = |name, sizes: &[u64]| {
        let fields =
            json!({"name": name, "kind": "arena", "global": false, "peak": census(5, sizes)});
        with(game["holders"]["regions"][0].clone(), fields)
    };
    game["holders"]["regions"] = json!([arena("frame", &[64]), arena("room", &[0, 32])]);
    let folder = Folder::of(&[&game]);
    (folder.run("report a --folded all").omits("Churn")).says(
        0,
        &[
            "peak of `frame`",
            "combat.rs:1",
            "peak of `room`",
            "combat.rs:2",
        ],
    );
    let roots = |file| -> Vec<_> {
        let root = |line: &str| line.split(';').next().unwrap().to_owned();
        folder.read(file).lines().map(root).collect()
    };
    assert_eq!(roots("all"), ["frame", "room"]);
    (folder
        .run("report a --region room --folded one")
        .omits("`frame`"))
    .says(0, &["Churn"]);
    assert_eq!(roots("one"), ["lang_start (rt.rs:1)"]);
}

#[test]
fn the_whole_global_allocator_is_preferred_to_the_heap_under_it() {
    let mut game = levels();
    let whole = global(&mut game).clone();
    let heap = with(whole.clone(), json!({"name": "heap", "kind": "heap"}));
    game["holders"]["regions"] = json!([heap, whole]);
    let folder = Folder::of(&[&game]);
    (folder.run("report a").omits("`heap`")).says(0, &["peak of `global allocator`"]);
    (folder.run("report a --region heap")).says(0, &["peak of `heap`"]);
}
