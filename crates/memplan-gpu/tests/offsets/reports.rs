//! GPU regions in the table, in faults and in captures.

use std::cell::RefCell;

use memplan::{CHECKED, Recorder, Unmapped, Usage};
use memplan_gpu::{OffsetHeap, OffsetRing, OffsetStack};
use serde_json::{Value, json};

fn rows(name: &str) -> Vec<Usage<'static>> {
    let usages = Unmapped.rows().map(|row| row.usage);
    usages.filter(|usage| usage.name == name).collect()
}

#[test]
fn a_row_follows_its_region_and_is_used_again_by_the_next_of_its_name() {
    let figures = || {
        rows("terrain")
            .iter()
            .map(|row| (row.budget, row.used, row.peak, row.failures))
            .collect::<Vec<_>>()
    };
    let mut heap = OffsetHeap::new("terrain", 1000);
    let [first, _] = [300, 200].map(|size| heap.alloc(size, 4));
    heap.free(first).unwrap();
    heap.try_alloc(900, 4).unwrap_err();
    assert_eq!(figures(), [(1000, 200, 500, 1)]);
    drop(heap);
    assert_eq!(figures(), [(1000, 0, 500, 1)]);
    let mut smaller = OffsetHeap::new("terrain", 100);
    smaller.alloc(60, 4);
    smaller.try_alloc(60, 4).unwrap_err();
    assert_eq!(figures(), [(1000, 60, 500, 2)]);
    assert_eq!(
        (smaller.budget(), smaller.peak(), smaller.failures()),
        (100, 60, 1)
    );
}

#[test]
fn dropping_the_old_level_leaves_the_new_ones_figures() {
    let [old, _new] = [(); 2].map(|()| {
        let mut level = OffsetStack::new("reloaded", 1000);
        level.alloc(600, 4);
        level
    });
    drop(old);
    assert_eq!(rows("reloaded")[0].used, 600);
}

#[test]
fn a_fault_shows_the_table() {
    thread_local!(static SHOWN: RefCell<String> = const { RefCell::new(String::new()) });
    memplan::set_fault_handler(|fault| SHOWN.set(fault.to_string()));
    std::panic::catch_unwind(|| OffsetRing::new("particles", 64).alloc(65, 1)).unwrap_err();
    let shown = SHOWN.take();
    assert!(shown.starts_with("region `particles` is full"), "{shown}");
    assert!(
        shown
            .lines()
            .any(|line| line.starts_with("particles") && line.contains("gpu-ring")),
        "{shown}"
    );
}

#[test]
fn a_capture_has_the_timeline_and_the_blocks() {
    let mut stack = OffsetStack::new("captured", 4096);
    let recorder = Recorder::start("game", None).unwrap();
    let bottom = stack.mark();
    for size in [100, 900, 300] {
        stack.alloc(size, 4);
        stack.rewind(bottom).unwrap();
        memplan::end_frame();
    }
    stack.alloc_high(96, 4);
    let mut text = String::new();
    recorder.finish_to(&mut text, &[&stack]).unwrap();

    let capture: Value = serde_json::from_str(&text).unwrap();
    let regions = capture["regions"].as_array().unwrap();
    let region = regions
        .iter()
        .find(|region| region["name"] == "captured")
        .unwrap();
    assert_eq!(
        [&region["kind"], &region["peak"]],
        [&json!("gpu-stack"), &json!(900)]
    );
    assert_eq!(region["timeline"], json!([100, 900, 300]));
    assert_eq!(
        region["layout"]["blocks"][0].as_array().unwrap()[..2],
        [4000, 96]
    );
    assert_eq!(region["sites"][0]["bytes"] == 96, CHECKED);
    let site = region["layout"]["owners"][0]["site"].as_str();
    assert_eq!(site.is_some_and(|site| site.starts_with(file!())), CHECKED);
}
