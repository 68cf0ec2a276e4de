use serde_json::{Value, json};

use super::{DTCM, SRAM, two_maps};
use crate::support::*;

fn changed(changes: &[(&str, Value)]) -> Value {
    let mut capture = two_maps();
    for (pointer, value) in changes {
        *capture.pointer_mut(pointer).unwrap() = value.clone();
    }
    capture
}

#[test]
fn each_map_has_its_table_its_picture_and_its_linker_entries() {
    let folder = Folder::of(&[&two_maps()]);
    let tables = [
        "Fast: 32,768 B, of which 16,384 B are unassigned",
        "frame arena 0x20000000 0x20004000",
        "On the device it starts at 0x20000100. Slow: 131,072 B, of which 8,192 B are unassigned",
        "level arena 0x24000000 0x24019000",
        "music reserved 0x24019000",
        "call stack",
    ];
    let ran = folder.run("report a --ld ld --svg svg");
    ran.says(0, &tables).omits("starts at 0x24");
    let report = folder.json("report a");
    assert_eq!(
        report["maps"],
        json!([report["map"], two_maps()["other_maps"][0]])
    );
    let placement = &report["regions"][1]["placement"];
    assert_eq!([&placement["map"], &placement["start"]], [1, SRAM]);

    let entries = "{
  /* Fast: ORIGIN = 0x20000000, LENGTH = 0x00008000 */
  frame : ORIGIN = 0x20000000, LENGTH = 0x00004000
  /* Slow: ORIGIN = 0x24000000, LENGTH = 0x00020000 */
  level : ORIGIN = 0x24000000, LENGTH = 0x00019000
  music : ORIGIN = 0x24019000, LENGTH = 0x00005000
}";
    assert!(folder.read("ld").contains(entries), "{}", folder.read("ld"));

    let svg = folder.read("svg");
    let svg = roxmltree::Document::parse(&svg).unwrap();
    let panels = svg.descendants().filter(|it| it.has_tag_name("g"));
    let names = panels.map(|panel| {
        let bold = panel
            .children()
            .filter(|it| it.has_attribute("font-weight"));
        let names = bold.filter(|it| it.attribute("text-anchor") == Some("start"));
        Vec::from_iter(names.filter_map(|it| it.text())).join("/")
    });
    let expected = [
        "Fast: 32 KiB/frame/(unassigned)",
        "Slow: 128 KiB/level/music/(unassigned)",
    ];
    assert_eq!(Vec::from_iter(names), expected);
}

#[test]
fn each_map_is_fitted_to_its_own_total() {
    let folder = Folder::of(&[&two_maps()]);
    let advice = [
        "Map `Fast` This saves 15,360 B",
        "frame: Arena = KIB, Map `Slow` This costs 20,480 B",
        "level: Arena = 120 * KIB,",
        "warning: in map `Slow`, these budgets do not fit: they end 12,288 B past",
    ];
    folder.run("fit a --headroom 0").says(0, &advice);
    let fit = folder.json("fit a --headroom 0");
    assert_eq!(
        json!([fit["saved"], fit["fits"], fit["maps"][0]["fits"]]),
        json!([-5120, false, true])
    );
    assert_eq!(fit["maps"][0]["lines"], json!(["frame: Arena = KIB,"]));
}

#[test]
fn a_region_of_any_map_is_compared_and_its_move_is_noted() {
    let grown = changed(&[("/regions/1/peak", json!(121 * KIB))]);
    let moved = changed(&[
        ("/regions/2/other_placement/map", json!(0)),
        ("/regions/2/other_placement/start", json!(DTCM + 16 * KIB)),
        ("/map/total", json!(64 * KIB)),
    ]);
    let renamed = changed(&[("/map/name", json!("Quick"))]);
    let folder = Folder::of(&[&two_maps(), &grown, &moved, &renamed]);
    (folder.run("check b --baseline a"))
        .says(1, &["`level` (arena) peaked at 123,904 B, up 1,024 B"]);
    for command in ["diff a c", "check c --baseline a"] {
        (folder.run(command)).says(0, &["`music` has moved from map `Slow` to `Fast`"]);
    }
    folder.run("diff a d").says(0, &[]).omits("moved");
}

#[test]
fn maps_that_cannot_be_are_refused() {
    let placement = two_maps()["regions"][0]["placement"].clone();
    let mut twice = two_maps();
    twice["regions"][1]["placement"] = placement;
    for (capture, cause) in [
        (twice, "`level` is placed twice"),
        (changed(&[("/map", json!(null))]), "but no `map`"),
        (changed(&[("/other_maps", json!([]))]), "no map for it"),
        (
            changed(&[("/other_maps/0/total", json!(KIB))]),
            "`level` lies outside",
        ),
        (
            changed(&[("/regions/1/name", json!("frame"))]),
            "two regions",
        ),
    ] {
        Folder::of(&[&capture]).run("report a").refuses(&[cause]);
    }
    let overlapping = Folder::of(&[&changed(&[("/map/total", json!(SRAM))])]);
    overlapping.run("report a --svg svg").says(0, &[]);
    (overlapping.run("report a --ld ld")).refuses(&["maps `Fast` and `Slow` overlap"]);
}

#[test]
fn a_joined_heap_is_judged_whole_and_sized_by_its_ranges() {
    let run = |peak| {
        capture([
            region("near", "Heap", KIB, 512),
            outside("both", "joined", peak),
        ])
    };
    let folder = Folder::of(&[&run(512), &run(528)]);
    (folder.run("check b --baseline a")).says(1, &["`both` (joined) peaked at 528 B"]);
    folder
        .run("fit a")
        .says(0, &["near heap", "each range of `both`"])
        .omits("both  ");
}

#[test]
fn the_holders_of_every_range_of_a_global_heap_are_shown() {
    let range = |name| {
        let census = json!({"frame": 0, "total": 16, "held": [0, 16, 1]});
        json!({
            "name": name, "kind": "heap", "global": true, "estimated": false,
            "owners": [0, 0, 0, 1, 1], "peak": census, "end": census, "moments": [], "faults": [],
            "history": {"clock": "frames", "samples": []},
        })
    };
    let holders = json!({
        "backtraces": "all", "own_memory": 0, "own_memory_limit": 0, "modules": [], "names": [],
        "places": [], "paths": [[0]], "moments": [], "moments_omitted": 0,
        "regions": [range("near"), range("far")],
    });
    let ranges = ["near", "far"].map(|name| region(name, "Heap", KIB, 16));
    let run = with(
        capture(ranges),
        json!({"language": "rust", "holders": holders}),
    );
    let ran = Folder::of(&[&run]).run("report a");
    ran.says(0, &["peak of `near`"]).says(0, &["peak of `far`"]);
}
