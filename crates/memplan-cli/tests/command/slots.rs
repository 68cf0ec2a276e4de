//! Asset slots, in every command.

use serde_json::{Value, json};

use crate::support::{AWKWARD, Folder, KIB, capture, outside, region, with};

const RED: &str = "Af8AAP8";

fn group(name: &str, first: u32, count: u32, tiles: &[&str]) -> Value {
    json!({"name": name, "first": first, "count": count, "tiles": tiles})
}

fn run_with(peak: u64, groups: &[Value]) -> Value {
    let slots = json!([
        {"capacity": 64, "game": "pong", "erasures": 3, "groups": groups},
        {"capacity": 64, "erasures": 0, "groups": []},
    ]);
    let fields = json!({"budget": 16 * KIB, "slot_size": 8 * KIB, "slots": slots});
    let device = with(outside("cube", "slots", peak), fields);
    capture([region("frame", "Arena", KIB, 100), device])
}

#[test]
fn a_report_lists_each_slot_with_its_game_and_groups() {
    let groups = [group("ball", 0, 1, &[RED]), group(AWKWARD, 16, 4, &[])];
    let folder = Folder::of(&[&run_with(4096, &groups)]);
    let lines = [
        "cube slots[2]",
        "cube 0 pong 20 64 3 ball, a",
        "cube 1 (free) 0 64 0",
    ];
    folder.run("report a").says(0, &lines).omits("\u{1b}");
    assert_eq!(
        folder.json("report a")["slots"][0]["groups"][1]["first"],
        16
    );
}

#[test]
fn slots_get_no_advice_and_fail_no_check() {
    let folder = Folder::of(&[&run_with(128, &[]), &run_with(4096, &[])]);
    folder.run("fit b").says(0, &["frame"]).omits("cube");
    folder.run("check b --baseline a").says(0, &["passed"]);
    folder.run("diff a b").says(0, &["cube"]);
}

#[test]
fn tiles_that_make_no_sense_are_refused() {
    let tile = |text: &str| vec![group("a", 0, 1, &[text])];
    let fourth_of_three = format!("Aw{}D{}", "A".repeat(15), "A".repeat(21));
    for (groups, reason) in [
        (vec![group("a", u32::MAX, 2, &[])], "ends past the slot"),
        (
            vec![group("a", 0, 2, &[]), group("b", 1, 1, &[])],
            "`b` starts before",
        ),
        (vec![group("a", 0, 1, &[RED, RED])], "more `tiles`"),
        (tile("<img>"), "not base64"),
        (tile(""), "0 colours"),
        (tile("Af8A"), "length"),
        (tile(&fourth_of_three), "not listed"),
    ] {
        let folder = Folder::of(&[&run_with(0, &groups)]);
        folder
            .run("report a")
            .refuses(&["`cube`", "slot 0", reason]);
    }
}
