use serde_json::json;

use super::recording::*;
use crate::support::*;

#[test]
fn a_leak_is_summed_by_site_and_called_out_beside_a_larger_spike() {
    let mut game = recording(&[
        owner(combat(7), 1 << 30, 0),
        owner(combat(19), 0, 0),
        owner(combat(19), 0, 0).after(1),
    ]);
    add_moment(&mut game, "boss", 40, &[]);
    global(&mut game)["history"] = history("frames", 3, |frame| {
        let spike = u64::from((9..30).contains(&frame)) << 30;
        vec![spike, 4096 * frame.min(40), 4096 * frame.saturating_sub(40)]
    });
    let folder = Folder::of(&[&game]);
    folder.run("report a").says(
        0,
        &["Steady growth `src/combat.rs:19` gains 4,096 B a frame in quest::spawn \
            it held 12,288 B in frame 3, and 393,216 B in frame 96 from quest::main (main.rs:12) Churn"],
    );
    let site = &folder.json("report a")["holders"]["regions"][0]["growth"]["sites"][0];
    assert_eq!(
        (&site["rate"], &site["exact"]),
        (&json!(4096.0), &json!(true))
    );
}

#[test]
fn growth_claims_no_more_than_the_history_shows() {
    let with_history = |history| {
        let mut game = recording(&[owner(combat(19), 1, 1)]);
        global(&mut game)["history"] = history;
        game
    };
    let timed = with_history(history("microseconds", 250_000, |at| {
        vec![at * 3 + at % 977]
    }));
    let mut sampled = with_history(history("frames", 3, |frame| vec![frame * 1024]));
    sample(&mut sampled);
    let flat = with_history(history("frames", 3, |_| vec![5]));
    let short = with_history(json!({"clock": "frames", "samples": []}));
    let folder = Folder::of(&[&timed, &sampled, &flat, &short, &with_history(json!(null))]);
    (folder.run("report a")).says(0, &["gains about 3,000,000 B a second", "at 8.000 s"]);
    (folder.run("report b")).says(0, &["growth (estimates)", "gains about 1,024 B a frame"]);
    folder.run("report c").says(0, &["none seen in 32 samples"]);
    folder.run("report d").says(0, &["too short to tell"]);
    folder.run("report e").says(0, &["growth: not recorded"]);
}

#[test]
fn churn_adds_the_busiest_frames_of_one_stretch_only() {
    let mut game = recording(&[
        owner(combat(1), 0, 0).allocating(600, 20),
        owner(combat(1), 0, 0).allocating(400, 30).after(1),
        owner(combat(2), 0, 0).allocating(100, 4),
        owner(combat(2), 0, 0).allocating(50, 5).tagged("ui"),
    ]);
    add_moment(&mut game, "boss", 40, &[]);
    let folder = Folder::of(&[&game, &with(game.clone(), json!({"frames": 0}))]);
    folder.run("report a").says(
        0,
        &[
            "Churn: 1,150 allocations, 11.5 a frame",
            "1,000 10 30 src/combat.rs:1 quest::spawn 150 1.5 <=9 src/combat.rs:2",
        ],
    );
    (folder.run("report b").omits("a frame")).says(0, &["Churn", "1,000 src/combat.rs:1"]);
}

#[test]
fn churn_names_the_dependency_that_made_every_allocation() {
    let inside = |caller: &str| format!("{caller} > dependency bevy_app run app.rs:5");
    let game = recording(&[
        owner(inside(MAIN), 0, 0).allocating(600, 6),
        owner(inside(&combat(1)), 0, 0).allocating(100, 1),
        owner(combat(1), 0, 0).allocating(100, 1),
    ]);
    (Folder::of(&[&game]).run("report a")).says(
        0,
        &["600 6 6 src/main.rs:12 quest::main, in bevy_app 200 2 <=2 src/combat.rs:1 quest::spawn Still"],
    );
}

#[test]
fn samples_cannot_tell_the_busiest_frame() {
    let mut game = recording(&[owner(combat(1), 0, 0).allocating(32_768, 8192)]);
    sample(&mut game);
    (Folder::of(&[&game]).run("report a").omits("8,192"))
        .says(0, &["32,768 328 - src/combat.rs:1"]);
}

#[test]
fn the_frames_of_a_process_are_milliseconds() {
    let process = json!({"process": {"status": 0, "canaries": false}});
    let folder = Folder::of(&[&with(recording(&[owner(combat(1), 64, 0)]), process)]);
    (folder.run("report a").omits("a frame")).says(0, &[", at 50 ms: 64 B", " a ms"]);
}
