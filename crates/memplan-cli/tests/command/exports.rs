use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_drawing_is_to_scale_and_its_labels_are_apart() {
    let small = (0..30).map(|index| region(&format!("r{index}"), "Arena", KIB, 10));
    let folder = Folder::of(&[&capture(small.chain([music()]))]);
    folder.run("report a --svg map.svg").says(0, &[]);
    let svg = folder.read("map.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let numbers = |tag: &str, name: &str, (key, value): (&str, &str)| -> Vec<f64> {
        (document.descendants())
            .filter(|node| node.has_tag_name(tag) && node.attribute(key) == Some(value))
            .map(|node| node.attribute(name).unwrap().parse().unwrap())
            .collect()
    };
    let heights = numbers("rect", "height", ("fill-opacity", "0.35"));
    assert_eq!(heights.len(), 32);
    assert!(
        (heights[31] / heights[0] - 1024.0).abs() < 2.0,
        "{heights:?}"
    );
    let baselines = numbers("text", "y", ("text-anchor", "start"));
    assert!(
        baselines.windows(2).all(|pair| pair[1] - pair[0] >= 14.0),
        "{baselines:?}"
    );
}

#[test]
fn the_trace_has_counters_and_moments() {
    let frame = with(
        region("frame", "Arena", KIB, 9),
        json!({"timeline": [5, 5, 9]}),
    );
    let run =
        json!({"frames": 11, "frames_per_sample": 4, "moments": [{"frame": 7, "name": "crypt"}]});
    let folder = Folder::of(&[&with(capture([frame]), run)]);
    folder.run("report a --chrome trace").says(0, &[]);
    let trace: Value = serde_json::from_str(&folder.read("trace")).unwrap();
    let events: Vec<_> = (trace["traceEvents"].as_array().unwrap().iter())
        .map(|event| json!([event["ph"], event["ts"], event["args"]["bytes"]]))
        .collect();
    let expected = json!([
        ["M", null, null],
        ["C", 0, 5],
        ["C", 8000, 9],
        ["C", 11000, 9],
        ["i", 7000, null]
    ]);
    assert_eq!(json!(events), expected);
}

#[test]
fn the_linker_reads_the_memory_block() {
    let names = [
        "frame", "a b", "a_b", "a-b", "ORIGIN", "o", "len", "2d", "", "add", "fx", "é", AWKWARD,
    ];
    let regions = names.map(|name| region(name, "Arena", KIB, 0));
    let folder = Folder::of(&[&with(capture(regions), json!({"program": AWKWARD}))]);
    folder.run("report a --ld memory.ld").says(0, &[]);
    let script = folder.read("memory.ld");
    let written: Vec<_> = (script.lines())
        .filter_map(|line| Some(line.split_once(" : ORIGIN")?.0.trim()))
        .collect();
    assert_eq!(
        written[..7],
        ["frame", "a_b_1", "a_b", "a_b_3", "_ORIGIN", "_o", "_len"]
    );
    assert_eq!(written.len(), names.len());

    let version = Command::new("ld").arg("--version").output();
    if !version.is_ok_and(|output| output.stdout.starts_with(b"GNU ld")) {
        return eprintln!("GNU ld is not installed, so the script was not linked");
    }
    let assertions = written
        .iter()
        .zip((0..).step_by(1024))
        .map(|(name, start)| {
            format!("ASSERT(ORIGIN({name}) == {start} && LENGTH({name}) == 1024, \"{name}\")\n")
        });
    folder.write("test.ld", script.clone() + &assertions.collect::<String>());
    let mut ld = Command::new("ld");
    ld.args(["-T", "test.ld", "-r", "-b", "binary", "a", "-o", "linked"]);
    let linked = Ran::from(ld.current_dir(folder.path("")).output().unwrap());
    assert_eq!(linked.says(0, &[]).err, "");
}

#[test]
fn the_page_of_two_captures_is_written_over_neither() {
    let [old, new] = [9, 20].map(|peak| capture([region("frame", "Arena", KIB, peak)]));
    let folder = Folder::of(&[&old, &new]);
    for input in ["a", "b"] {
        (folder.run(&format!("diff a b --html {input}"))).refuses(&["this is the input"]);
    }
    (folder.run("diff a b --html page")).says(0, &["frame arena 9 20 +11", "wrote page"]);
    assert!(
        folder
            .read("page")
            .contains(r#"["frame","arena","9","20","+11",""]"#)
    );
}
