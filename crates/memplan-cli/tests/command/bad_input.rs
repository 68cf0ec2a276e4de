use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const EVERY_COMMAND: [&str; 5] = [
    "report a --html html --svg svg --chrome chrome --ld ld",
    "fit a b --headroom 1e30%",
    "diff b a",
    "check a --baseline b",
    "check b --baseline a",
];

fn sample(name: &str) -> Value {
    let details = json!({
        "slot_size": 8, "timeline": [1, 2], "layout": {"blocks": [[0, 8], [8, 8, 0, null]], "owners": [{}], "omitted": 0},
    });
    let pool = with(
        with(region(name, "Pool", KIB, 64), details),
        sites(&[(name, 8, 8)]),
    );
    let heap = with(region("heap", "Heap", KIB, 64), json!({"high_water": 200}));
    let run = json!({"program": name, "moments": [{"frame": 1, "name": name}]});
    with(
        with(
            capture([pool, heap, music(), outside("x", name, 1)]),
            fault(name, 8),
        ),
        run,
    )
}

#[test]
fn each_bad_file_gets_one_line_with_its_name_and_the_cause() {
    let good = sample("actors");
    let text = good.to_string();
    let changed = |pointer, value| {
        let mut capture = good.clone();
        *capture.pointer_mut(pointer).unwrap() = value;
        capture.to_string()
    };
    let folder = Folder::of(&[&good]);
    for (contents, cause) in [
        (" \n".to_owned(), "empty"),
        (text[..text.len() / 2].to_owned(), "truncated"),
        ("\u{7f}ELF".to_owned(), "not JSON"),
        ("{\"traceEvents\": []}".to_owned(), "not a memplan capture"),
        ("[".repeat(100_000), "not a memplan capture"),
        (format!("booting\n{text}"), "other text comes before"),
        (format!("{text}{text}"), "trailing characters"),
        (
            r#"{"format": "memplan-capture", "version": 2}"#.to_owned(),
            "a version 2 capture",
        ),
        (changed("/frames", json!(-1)), "damaged"),
        (changed("/frames_per_sample", json!(0)), "power of two"),
        (
            changed("/regions/0/slot_size", json!(0)),
            "`slot_size` is 0",
        ),
        (changed("/regions/0/layout/owners", json!([])), "owner 0"),
        (changed("/regions/1/name", json!("actors")), "two regions"),
        (
            changed("/regions/1/placement/start", json!(16)),
            "starts before",
        ),
        (
            changed("/map/total", json!(MIB)),
            "`music` lies outside the map",
        ),
        (changed("/map", json!(null)), "no map"),
    ] {
        folder.write("bad", contents);
        for command in [
            "report bad",
            "fit a bad",
            "diff bad a",
            "check a --baseline bad",
        ] {
            folder.run(command).refuses(&["bad: ", cause]);
        }
    }
    folder.run("report .").refuses(&[".: a folder"]);
    folder.run("report absent").refuses(&["absent: "]);
}

#[test]
fn refuses_a_file_past_the_limit() {
    let folder = Folder::of(&[]);
    fs::File::create(folder.path("huge"))
        .unwrap()
        .set_len(256 * MIB + 1)
        .unwrap();
    folder
        .run("report huge")
        .refuses(&["huge: larger than 256 MiB"]);
}

#[cfg(unix)]
#[test]
fn refuses_a_stream_that_never_ends() {
    Folder::of(&[])
        .run("report /dev/zero")
        .refuses(&["larger than 256 MiB"]);
}

#[test]
fn reads_what_windows_shells_and_serial_ports_save() {
    let folder = Folder::of(&[&sample("héros")]);
    let expected = folder.run("report a").out;
    let text = format!("\u{feff}{:#}\n", sample("héros")).replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for bytes in [
        text.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        folder.write("saved", bytes);
        assert_eq!(folder.run("report saved").says(0, &["héros"]).out, expected);
    }
}

#[test]
fn text_from_a_capture_stays_text() {
    let folder = Folder::of(&[&sample(AWKWARD), &sample("plain")]);
    let mut outputs = Vec::new();
    for command in EVERY_COMMAND {
        for format in ["", " --json"] {
            // With colour forced, nothing is stripped on the way out.
            let mut command = folder.command(&format!("{command}{format}"));
            let ran = Ran::from(command.env("CLICOLOR_FORCE", "1").output().unwrap());
            assert!(ran.code < 2, "{}", ran.err);
            outputs.push(ran.out);
        }
    }
    outputs.extend(["svg", "chrome", "ld"].map(|name| folder.read(name)));
    for output in outputs {
        for active in ["a\u{1b}", "\u{9b}", "\u{202e}", "\u{ffff}"] {
            assert!(!output.contains(active), "{output}");
        }
    }
    assert!(roxmltree::Document::parse(&folder.read("svg")).is_ok());
    assert_eq!(folder.json("report a")["program"], AWKWARD);
}

#[test]
fn no_number_is_too_large_or_too_small() {
    fn numbers(value: &Value, pointer: String) -> Vec<String> {
        let under = |key: String, value| numbers(value, format!("{pointer}/{key}"));
        match value {
            Value::Object(fields) => fields
                .iter()
                .flat_map(|(key, it)| under(key.clone(), it))
                .collect(),
            Value::Array(items) => (items.iter().enumerate())
                .flat_map(|(at, it)| under(at.to_string(), it))
                .collect(),
            Value::Number(_) => vec![pointer],
            _ => Vec::new(),
        }
    }
    let good = sample("actors");
    let folder = Folder::of(&[&good, &good]);
    for pointer in numbers(&good, String::new()) {
        for extreme in [0, 1 << 63, u64::MAX] {
            let mut capture = good.clone();
            *capture.pointer_mut(&pointer).unwrap() = json!(extreme);
            folder.write("a", capture.to_string());
            for command in EVERY_COMMAND {
                let ran = folder.run(command);
                assert!(ran.code <= 2, "{pointer} = {extreme}: {}", ran.err);
            }
        }
    }
}
