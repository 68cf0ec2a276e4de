use std::mem::MaybeUninit;

use memplan::{ArenaPair, Plan, Pool, Spec};
use memplan_engine::heap::tables_in;
use memplan_engine::journal::{Cursor, Entry};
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
    for (size, tables) in [(KIB, 112), (16 * KIB, 480), (64 * KIB, 1376), (MIB, 9400)] {
        let budget = recommended(heap(size * 4 / 5), "0");
        assert!((size + tables..size * 4 / 3).contains(&budget), "{budget}");
    }
    Folder::of(&[&capture([heap(500)])])
        .run("fit a")
        .says(0, &["1.25 times its peak"]);
}

#[test]
fn an_estimate_leaves_the_old_budgets_tables_behind() {
    for budget in [MIB, 64 * MIB, 1024 * MIB] {
        let high_water = tables_in(budget) + 48 * KIB;
        let fields = json!({"budget": budget, "high_water": high_water});
        let heap = with(outside("heap", "heap", 40 * KIB), fields);
        assert_eq!(recommended(heap.clone(), "0"), 62 * KIB);
        let folder = Folder::of(&[&capture([heap])]);
        assert_eq!(folder.json("fit a")["regions"][0]["is_estimate"], true);
        (folder.run("fit a")).says(0, &["high water", "`heap` is an estimate"]);
    }
}

/// A heap that made `entries`, and whose journal has `fields` too.
fn journaled(entries: &[Entry], fields: Value) -> Value {
    let (mut calls, mut cursor) = (String::new(), Cursor::default());
    for &entry in entries {
        cursor.write(entry, |character| calls.push(character.into()));
    }
    let journal = json!({
        "complete": true, "skewed": false, "on_page": false,
        "threads": 1, "swings": 0, "reach": 0, "calls": calls,
    });
    let heap = region("heap", "Heap", MIB, 100 * KIB);
    with(heap, json!({"journal": with(journal, fields)}))
}

fn alloc(at: u64, bytes: u64) -> Entry {
    Entry::Alloc {
        at,
        len: bytes / 16,
        align_log2: 4,
    }
}

/// A small block keeps a hole of 99 KiB from a request for 100.
fn pinned_hole() -> [Entry; 4] {
    [
        alloc(1, 99 * KIB),
        alloc(2, 2 * KIB),
        Entry::Free { at: 1 },
        alloc(3, 100 * KIB),
    ]
}

#[test]
fn a_replay_sees_the_holes_of_every_run() {
    let [holed, plain] = [&pinned_hole()[..], &[alloc(1, 100 * KIB)]]
        .map(|entries| capture([journaled(entries, json!({}))]));
    let folder = Folder::of(&[&holed, &plain]);
    let budget = |arguments| {
        folder.json(arguments)["regions"][0]["recommended"]
            .as_u64()
            .unwrap()
    };
    assert!((100..106).contains(&(budget("fit b --headroom 0") / KIB)));
    assert!((201..212).contains(&(budget("fit a b --headroom 0") / KIB)));
    assert!((301..318).contains(&(budget("fit a b --headroom 50%") / KIB)));
    folder.run("fit a b").omits("estimate").says(0, &["replay"]);
}

#[test]
fn a_cut_journal_or_threads_make_it_a_larger_estimate() {
    for (fields, reason, least) in [
        (json!({"complete": false}), "cut", 250 * KIB),
        (
            json!({"complete": false, "reach": 400 * KIB}),
            "cut",
            531 * KIB,
        ),
        (json!({"threads": 4}), "threads", 250 * KIB),
        (
            json!({"threads": 4, "swings": 400 * KIB}),
            "threads",
            625 * KIB,
        ),
    ] {
        let folder = Folder::of(&[&capture([journaled(&pinned_hole(), fields)])]);
        let heap = &folder.json("fit a --headroom 0")["regions"][0];
        assert_eq!(heap["estimated_because"], json!([reason]));
        let budget = heap["recommended"].as_u64().unwrap();
        assert!((least..least + least / 10).contains(&budget), "{heap}");
        folder.run("fit a").says(0, &["`heap` is an estimate"]);
    }
}

#[test]
fn a_damaged_journal_is_named_and_not_used() {
    let free = Entry::Free { at: 1 };
    let aligned = Entry::Alloc {
        at: 1,
        len: 1,
        align_log2: 64,
    };
    for heap in [
        journaled(&[], json!({"calls": "é"})),
        journaled(&[], json!({"calls": "~".repeat(20)})),
        journaled(&[], json!({"calls": "4"})),
        journaled(&[alloc(1, 16), free, free], json!({})),
        journaled(&[alloc(1, 16), alloc(1, 16)], json!({})),
        journaled(&[alloc(1, 0)], json!({})),
        journaled(&[alloc(1, 1 << 60)], json!({})),
        journaled(&[aligned], json!({})),
        // These never reach the peak.
        journaled(&[], json!({})),
        journaled(&[alloc(1, 99 * KIB)], json!({})),
    ] {
        (Folder::of(&[&capture([heap])]).run("fit a")).says(
            0,
            &["1.25 times its peak", "its journal in a capture is damaged"],
        );
    }
    let most = u64::MAX;
    let absurd = json!({"complete": false, "threads": most, "swings": most, "reach": most});
    for heap in [
        journaled(&[], absurd),
        journaled(&[alloc(1, 16 << 30)], json!({})),
    ] {
        (Folder::of(&[&capture([heap])]).run("fit a")).says(0, &["is an estimate"]);
    }
}

#[test]
fn warns_of_a_run_that_did_not_finish() {
    let fields = json!({"ending": "running", "unfinished": {"frames": 104, "cause": "unknown"}});
    let folder = Folder::of(&[&with(capture([region("room", "Arena", KIB, 5)]), fields)]);
    (folder.run("fit a")).says(0, &["warning", "did not finish, after 104 frames"]);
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
