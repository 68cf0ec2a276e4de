use std::mem::MaybeUninit;

use memplan::{ArenaPair, Plan, Pool, Spec};
use serde_json::{Value, json};

use crate::support::*;

fn recommended(region: Value, headroom: &str) -> u64 {
    let folder = Folder::of(&[&capture([region])]);
    let fit = folder.json(&format!("fit a --headroom {headroom}"));
    fit["regions"][0]["recommended"].as_u64().unwrap()
}

/// Of 24 `[u8; 12]`s.
fn pool(peak_slots: u64) -> Value {
    let fields = json!({"budget": 288, "slot_size": 12, "declaration": "actors: Pool<Actor>"});
    with(region("actors", "Pool", 392, peak_slots * 12), fields)
}

#[test]
fn gives_lines_for_the_highest_peaks_of_all_runs() {
    let run = |frame, slots| {
        let tag = outside("physics", "tag", 1000);
        capture([
            region("frame", "Arena", 64 * KIB, frame),
            pool(slots),
            music(),
            tag,
        ])
    };
    let folder = Folder::of(&[&run(33_000, 4), &run(900, 10)]);
    let lines = [
        "frame: Arena = 36 * KIB,",
        "actors: Pool<Actor> = 11,",
        "#[at(MIB)] music: Reserved = MIB,",
    ];
    assert_eq!(folder.json("fit a b")["lines"], json!(lines));
    (folder.run("fit a b").omits("warning"))
        .says(0, &["physics tag - 1,000 1,120", "saves 28,876 B"]);
}

#[test]
fn sizes_a_pool_as_the_library_does() {
    for slots in [1, 7, 64, 65, 1000] {
        let fit = Folder::of(&[&capture([pool(slots)])]).json("fit a --headroom 0");
        let total = fit["assigned_after"].as_u64().unwrap() as usize;
        let spec = Spec::of::<Pool<[u8; 12]>>("actors", slots as usize);
        assert!(Plan::new("map", total).with(spec).check().is_ok());
        assert!(Plan::new("map", total - 12).with(spec).check().is_err());
    }
}

#[test]
fn an_arena_pair_fits_without_headroom() {
    for half in [1, 17, 40, 4097] {
        let budget = recommended(region("frame", "Arena", MIB, 2 * half), "0");
        let plan =
            Plan::new("map", MIB as usize).with(Spec::of::<ArenaPair>("frame", budget as usize));
        let mut buffer = vec![MaybeUninit::uninit(); plan.bytes_needed().unwrap()];
        let map = memplan::Map::over(&plan, &mut buffer).unwrap();
        let pair: ArenaPair = map.take("frame").unwrap();
        assert!(pair.try_alloc_slice(half as usize, 0u8).is_ok());
    }
}

#[test]
fn a_heap_gets_its_holes_and_tables() {
    let heap = |peak| region("heap", "Heap", MIB, peak);
    assert_eq!(
        recommended(with(heap(20_000), json!({"high_water": 32 * KIB})), "0"),
        40 * KIB
    );
    for (size, tables) in [(KIB, 112), (16 * KIB, 480), (64 * KIB, 1376), (MIB, 9400)] {
        let budget = recommended(heap(size * 4 / 5), "0");
        assert!((size + tables..size * 4 / 3).contains(&budget), "{budget}");
    }
    Folder::of(&[&capture([heap(500)])])
        .run("fit a")
        .says(0, &["1.25 times its peak"]);
}

#[test]
fn uses_counted_overflow_and_warns_of_what_no_longer_fits() {
    let into_pin = capture([region("room", "Arena", KIB, MIB + KIB), music()]);
    let past_end = capture([region("room", "Arena", KIB, 3 * MIB)]);
    let folder = Folder::of(&[&into_pin, &past_end]);
    (folder.run("fit a --headroom 0")).says(
        0,
        &[
            "counted overflow",
            "costs",
            "1025 * KIB",
            "`room` would run 1,024 B into `music`",
        ],
    );
    folder
        .run("fit b --headroom 0")
        .says(0, &["end 1,048,576 B past the total"]);
    assert_eq!(folder.json("fit b")["fits"], false);
}

#[test]
fn never_shrinks_a_region_that_failed() {
    let room = with(
        region("room", "Arena", 64 * KIB, KIB),
        json!({"failures": 1}),
    );
    assert_eq!(recommended(room.clone(), "0"), 64 * KIB);
    let folder = Folder::of(&[&with(capture([room]), fault("room", 99 * KIB))]);
    (folder.run("fit a --headroom 0")).says(
        0,
        &[
            ">=1,024",
            "= 100 * KIB",
            "ended in a fault",
            "lower bound",
            "MEMPLAN_OVERFLOW=1",
        ],
    );
}

#[test]
fn warns_of_other_maps_and_unused_regions() {
    let [room, ui] = [
        region("room", "Arena", KIB, 5),
        region("ui", "Stack", KIB, 0),
    ];
    let folder = Folder::of(&[&capture([room]), &capture([ui])]);
    (folder.run("fit a b").omits("room: Arena")).says(
        0,
        &[
            "ui: Stack = KIB,",
            "a is of a different map",
            "no run used `ui`",
        ],
    );
}

#[test]
fn a_declaration_that_is_not_one_field_becomes_a_comment() {
    let deep = format!("a: {}", "(".repeat(400) + &")".repeat(400));
    for (declaration, line) in [
        (
            "#[doc = \"x\"]\n#[align(64)] pub a: Arena",
            "#[doc = \"x\"] #[align(64)] pub a: Arena = 32,",
        ),
        (
            "a: Arena = 1 } } fn f() {",
            "// a: Arena = 1 } } fn f() { = 32,",
        ),
        ("a: Arena //", "// a: Arena // = 32,"),
        (&deep, &format!("// {deep} = 32,")),
    ] {
        let a = with(
            region("a", "Arena", KIB, 1),
            json!({"declaration": declaration}),
        );
        assert_eq!(Folder::of(&[&capture([a])]).json("fit a")["lines"][0], line);
    }
}

#[test]
fn reads_sizes_as_people_type_them() {
    let folder = Folder::of(&[&capture([])]);
    let headroom = |text| {
        folder
            .command("fit a --json")
            .arg(format!("--headroom={text}"))
            .output()
    };
    for (text, margin) in [
        ("64k", json!({"bytes": 64 * KIB})),
        ("64 KiB", json!({"bytes": 64 * KIB})),
        ("2MB", json!({"bytes": 2 * MIB})),
        ("1.5k", json!({"bytes": 1536})),
        ("0x1000", json!({"bytes": 4096})),
        ("2.5 %", json!({"percent": 2.5})),
    ] {
        let fit: Value = serde_json::from_slice(&headroom(text).unwrap().stdout).unwrap();
        assert_eq!(fit["headroom"], margin, "{text}");
    }
    for text in ["", "lots", "-5%", "nan%", "0.1", "0x", "99999999999 EB"] {
        Ran::from(headroom(text).unwrap()).says(2, &["--headroom"]);
    }
}
