//! Memory outside the map, in the table and in a capture.

use std::{array, fmt, iter};

use memplan::report::SlotWriter;
use memplan::{External, Kind, Recorder, Region, Unmapped, Usage, end_frame};
use serde_json::{Value, json};

static CUBE: External = External::new("cube", Kind::Slots);
static VIDEO: External = External::new("video", Kind::Other("vram"));

struct Cube;

impl Region for Cube {
    fn usage(&self) -> Usage<'static> {
        CUBE.usage()
    }

    fn write_slots(&self, slots: &mut SlotWriter<'_, '_>) -> fmt::Result {
        let red = [[255, 0, 0, 255]; 64];
        let halves = array::from_fn(|at| [0, 0, if at < 32 { 0 } else { 255 }, 255]);
        let gradient = array::from_fn(|at| [at as u8; 4]);
        slots.slot(u32::MAX, Some("\"p\u{f6}ng\""), 2, |groups| {
            groups.group("ball", 0, 3, [red, halves, gradient, red])?;
            groups.group("endless", 16, 1 << 30, iter::repeat(red))
        })?;
        slots.slot(16, None::<&str>, 0, |_| Ok(()))
    }
}

fn set_used(external: &'static External, used: u64) {
    let mut usage = external.usage();
    usage.used = used;
    external.set(usage);
}

#[test]
#[cfg_attr(miri, ignore = "writes 32,768 tiles")]
fn an_external_has_a_row_a_timeline_and_tiles() {
    assert_eq!(Unmapped.rows().count(), 0);
    let recorder = Recorder::start("game", None).unwrap();
    for frame in [&[900, 100][..], &[500, 200], &[]] {
        frame.iter().for_each(|&used| set_used(&CUBE, used));
        end_frame();
    }
    set_used(&VIDEO, 7);
    let rows = Unmapped
        .rows()
        .map(|row| (row.usage.name, row.usage.used, row.usage.peak));
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [("cube", 200, 900), ("video", 7, 7)]
    );

    let mut text = String::new();
    recorder.finish_to(&mut text, &[&Cube]).unwrap();
    assert!(text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')));
    let cube = &serde_json::from_str::<Value>(&text).unwrap()["regions"][0];
    assert_eq!(cube["timeline"], json!([900, 500, 200]));
    assert_eq!(cube["slots"][0]["game"], "\"p\u{f6}ng\"");
    assert_eq!(
        cube["slots"][1],
        json!({"capacity": 16, "erasures": 0, "groups": []})
    );

    let tiles = |group: usize| {
        cube["slots"][0]["groups"][group]["tiles"]
            .as_array()
            .unwrap()
    };
    assert_eq!(tiles(0)[..2], ["Af8AAP8", "AgAAAP8AAP//AAAAAP////8"]);
    assert_eq!(tiles(0)[2].as_str().unwrap().len(), 407);
    assert_eq!((tiles(0).len(), tiles(1).len()), (3, 32_768 - 3));
}
