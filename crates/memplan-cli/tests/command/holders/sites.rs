use serde_json::{Value, json};

use super::recording::*;
use crate::support::*;

fn game() -> Value {
    let search =
        "user quest quest::path::search src/path.rs:41 + dependency indexmap insert map.rs:7";
    let spike = |caller| {
        format!(
            "{MAIN} > user quest {caller} > {search} > dependency hashbrown grow raw.rs:5 > {VEC}"
        )
    };
    let mut game = recording(&[
        owner(spike("quest::chase src/ai.rs:8"), 5000, 0).tagged("ai"),
        owner(spike("quest::flee src/ai.rs:30"), 1000, 0).tagged("ai"),
        owner(combat(19), 3000, 3000),
        owner(
            format!("{MAIN} > wrapper quest Mem_Get mem.c:4 > @1+0x99"),
            900,
            0,
        ),
    ]);
    global(&mut game)["peak"]["total"] = json!(10_000);
    game
}

#[test]
fn leads_with_the_users_lines_at_the_peak() {
    let folder = Folder::of(&[&game()]);
    let ran = folder.run("report a");
    ran.omits("debug build").omits("eak:").omits("stimate").says(
        0,
        &[
            "game: 100 frames of a release build, finished Who held the peak of `global allocator`, in frame 50: 10,000 B",
            "6,000 60.0% 2 src/path.rs:41 quest::path::search, in indexmap",
            "5,000 B from quest::chase (ai.rs:8) < quest::main (main.rs:12) 1,000 B from quest::flee (ai.rs:30)",
            "3,000 30.0% 1 src/combat.rs:19 quest::spawn from quest::main (main.rs:12) 900 9.0% 1 src/main.rs:12 quest::main",
            "100 1.0% (headers, rounding",
            "crate or library 6,000 60.0% 2 hashbrown 3,900 39.0% 2 quest 100",
            "tag 6,000 60.0% 2 ai 3,900 39.0% 2 (no tag) 100",
            "Still held in `global allocator` at the end: 3,000 B",
            "Recording this took 4,096 B of its own 65,536 B",
        ],
    );
}

#[test]
fn every_shortened_list_adds_up_to_the_total() {
    let folder = Folder::of(&[&game()]);
    (folder.run("report a --top 1")).says(0, &["in indexmap", "3,900 39.0% 2 2 more 100 1.0%"]);
    for (options, site_rows) in [("", 3), (" --top 1", 1)] {
        let report = folder.json(&format!("report a{options}"));
        let census = &report["holders"]["regions"][0]["census"];
        assert_eq!(census["sites"]["rows"].as_array().unwrap().len(), site_rows);
        for list in ["sites", "packages", "tags"].map(|it| &census[it]) {
            let rows = list["rows"]
                .as_array()
                .unwrap()
                .iter()
                .chain([&list["more"]]);
            let bytes: i64 = rows.map(|it| it["bytes"].as_i64().unwrap()).sum();
            assert_eq!(bytes + census["unattributed"].as_i64().unwrap(), 10_000);
        }
    }
}

#[test]
fn a_skipped_function_file_or_crate_blames_its_caller() {
    let folder = Folder::of(&[&game()]);
    for pattern in ["search", "quest::*::sea", "path.rs", "path.rs:41"] {
        (folder.run(&format!("report a --skip {pattern}")))
            .omits("path.rs")
            .says(0, &["5,000 50.0% 1 src/ai.rs:8 quest::chase, in indexmap"]);
    }
    (folder.run("report a --skip hashbrown --skip spawn")).says(
        0,
        &[
            "3,900 39.0% 2 src/main.rs:12",
            "library 6,000 60.0% 2 indexmap",
        ],
    );
}

#[test]
fn without_a_users_frame_the_next_best_is_the_site() {
    let start = "system libc start_thread";
    let folder = Folder::of(&[&recording(&[
        owner(
            format!("{start} > dependency rayon run a.rs:1 > dependency deque push b.rs:2 > {VEC}"),
            900,
            0,
        ),
        owner(
            format!("{start} > wrapper quest xcalloc m.c:9 > wrapper quest xmalloc m.c:2"),
            800,
            0,
        ),
        owner(
            format!("system std Thread::new thread.rs:5 > {VEC}"),
            700,
            0,
        ),
        owner("@1+0x10 > @0+0x2a0 > @2+0x30 > @1+0x40", 600, 0),
        owner("!cut > user quest recurse r.rs:3", 500, 0),
        owner("!folded", 400, 0),
        owner("", 300, 0),
        owner("!newer", 200, 0),
        owner(format!("{MAIN} > scripted lua luaM_new lmem.c:1"), 100, 0),
    ])]);
    folder.run("report a").says(
        0,
        &[
            "1 b.rs:2 push from rayon (a.rs:1) 800",
            "1 m.c:9 xcalloc",
            "1 thread.rs:5 Thread::new",
            "1 quest+0x2a0, in libpng16 500",
            "1 r.rs:3 recurse (outer frames cut)",
            "1 (small owners, folded together)",
            "1 (no known site)",
            "1 (newer)",
            "1 src/main.rs:12 quest::main, in lua",
            "ran short of memory",
        ],
    );
}

#[test]
fn without_lines_a_function_is_one_site_and_a_note_says_how_to_get_them() {
    let folder = Folder::of(&[
        &recording(&[
            owner("user quest load > @1+0x10", 30, 0),
            owner("system std map + user quest load", 10, 0),
        ]),
        &game(),
    ]);
    (folder.run("report a")).says(0, &["40 100.0% 2 load", "line-tables-only", "--symbols"]);
    folder.run("report b").omits("line-tables-only");
}

#[test]
fn a_long_name_loses_its_generic_arguments_first() {
    let arguments = "alloc::vec::Vec<quest::Monster>,".repeat(4);
    let frame = format!("user quest <Pool<{arguments}>>::spawn<fn()->u8> a.rs:1");
    let nested = format!("user quest {}update b.rs:1", "module::".repeat(20));
    let owners = [owner(frame, 2, 0), owner(nested, 1, 0)];
    (Folder::of(&[&recording(&owners)]).run("report a")).says(
        0,
        &["a.rs:1 <Pool<..>>::spawn<..> 1", "b.rs:1 ...", "::update"],
    );
}

#[test]
fn a_templates_instances_stay_apart_when_shortened() {
    let pool = |of| {
        format!(
            "user quest Pool<{of},{}true>::GetNew",
            "unsigned,".repeat(9)
        )
    };
    let owners = [owner(pool("Vehicle"), 2, 0), owner(pool("Station"), 1, 0)];
    (Folder::of(&[&recording(&owners)]).run("report a")).says(
        0,
        &["Pool<Vehicle, ..>::GetNew", "Pool<Station, ..>::GetNew"],
    );
}

#[test]
fn a_callback_on_a_worker_is_from_the_crate_that_called_it() {
    let system = |scheduler| {
        let caller = "dependency bevy_ecs call_inner<quest::Tick> system.rs:9";
        format!("dependency tasks {scheduler} lib.rs:1 > {caller} > user quest record a.rs:3")
    };
    let owners = [owner(system("poll"), 2, 0), owner(system("steal"), 1, 0)];
    (Folder::of(&[&recording(&owners)]).run("report a"))
        .omits("lib.rs")
        .says(0, &["3 100.0% 2 a.rs:3 record from bevy_ecs (system.rs:9)"]);
}

#[test]
fn a_dependencys_overlong_name_gives_way_to_its_crate() {
    let caller = format!(
        "dependency bevy_ecs {}run system.rs:9",
        "module::".repeat(20)
    );
    let game = recording(&[owner(format!("{caller} > user quest record a.rs:3"), 1, 0)]);
    (Folder::of(&[&game]).run("report a")).says(0, &["record from bevy_ecs (system.rs:9)"]);
}

#[test]
fn a_program_that_marks_no_frames_has_no_frame_in_its_title() {
    let mut game = with(game(), json!({"frames": 0}));
    global(&mut game)["peak"]["frame"] = json!(0);
    global(&mut game)["end"]["frame"] = json!(0);
    (Folder::of(&[&game]).run("report a")).says(0, &["peak of `global allocator`: 10,000 B"]);
}

#[test]
fn estimates_say_so_and_may_pass_the_total() {
    let mut game = game();
    sample(&mut game);
    global(&mut game)["peak"]["total"] = json!(9000);
    let folder = Folder::of(&[&game]);
    folder.run("report a").says(
        0,
        &[
            "9,000 B (estimates)",
            "-900 -10.0% (by which the estimates pass the total)",
            "Churn: 4 allocations, 0.04 a frame (estimates)",
            "one sample in 1,024 B",
        ],
    );
    let region = &folder.json("report a")["holders"]["regions"][0];
    assert_eq!(region["estimated"], true);
    assert_eq!(region["census"]["unattributed"], -900);
}

#[test]
fn holders_take_the_place_of_their_regions_call_sites_but_not_in_the_json() {
    let heap = |name, site| with(outside(name, "heap", 64), sites(&[(site, 64, 64)]));
    let malloc = with(heap("malloc", "old.c:1"), json!({"peak_frame": 50}));
    let mut game = with(
        game(),
        json!({"regions": [malloc, heap("other", "kept.c:2")]}),
    );
    global(&mut game)["name"] = json!("malloc");
    global(&mut game)["kind"] = json!("heap");
    let folder = Folder::of(&[&game]);
    (folder.run("report a --html page").omits("old.c"))
        .says(0, &["Largest call sites", "kept.c:2"]);
    assert!(folder.read("page").contains("quest::spawn"));
    let report = folder.json("report a");
    assert_eq!(report["leaks"][0]["site"], "old.c:1");
    assert_eq!(report["regions"][0]["peak_frame"], 50);
}

#[test]
fn lost_blocks_are_leaks_and_reachable_ones_are_not() {
    let process = json!({"process": {"status": 0, "canaries": false}});
    let owners = [owner(combat(1), 0, 150_000), owner(combat(2), 0, 10_000)];
    let killed = with(recording(&owners), process);
    let mut exited = killed.clone();
    global(&mut exited)["lost"] = census(100, &[0, 10_000]);
    let folder = Folder::of(&[&exited, &killed]);
    folder.run("report a").says(
        0,
        &[
            "Leaks in `global allocator`, to which no pointer led at the end: 10,000 B",
            "10,000 100.0% 1 src/combat.rs:2",
            "Still reachable in `global allocator` at the end: 150,000 B",
            "150,000 100.0% 1 src/combat.rs:1 quest::spawn Recording",
        ],
    );
    (folder.run("report a --at lost").omits("combat.rs:1")).says(0, &["src/combat.rs:2"]);
    (folder.run("report b").omits("Leak"))
        .says(0, &["Lost blocks: not recorded", "Still held", "160,000 B"]);
    (folder.run("report b --at lost")).refuses(&["no census", "at `lost`"]);
}

#[test]
fn a_captures_text_cannot_drive_the_terminal() {
    let mut game = game();
    add_moment(&mut game, AWKWARD, 1, &[]);
    global(&mut game)["name"] = json!(AWKWARD);
    global(&mut game)["history"] = history("frames", 3, |frame| vec![frame]);
    game["holders"]["modules"][0]["build_id"] = json!(AWKWARD);
    for name in game["holders"]["names"].as_array_mut().unwrap() {
        *name = json!(format!("{}{AWKWARD}", name.as_str().unwrap()));
    }
    let folder = Folder::of(&[&game, &recording(&[])]);
    for command in ["report a --symbols .", "report a --at x", "diff b a"] {
        let output = folder.command(command).output().unwrap();
        let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            all.contains("\\u{202e}") && !all.contains(['\u{9b}', '\u{202e}']),
            "{all}"
        );
    }
}

/// Expanding these paths would take 10^10 steps.
#[test]
fn deep_paths_that_share_their_callers_stay_a_tree() {
    const COUNT: usize = 100_000;
    let mut game = recording(&[owner(format!("{MAIN} > @1+0x10"), 0, 0)]);
    let mut paths = vec![[vec![0, 1], vec![2; COUNT]].concat()];
    paths.resize(COUNT, vec![COUNT, 2]);
    game["holders"]["paths"] = json!(paths);
    let mut owners = [1, 0, 0, 1, 1].repeat(COUNT);
    owners[0] = 0;
    global(&mut game)["owners"] = json!(owners);
    global(&mut game)["peak"] = census(1, &vec![8; COUNT]);
    let folder = Folder::of(&[&game]);
    (folder.run("report a")).says(0, &["800,000 100.0% 100,000 src/main.rs:12"]);
    folder.run("diff a a").says(0, &["No region changed"]);
}
