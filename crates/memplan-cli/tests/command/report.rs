use std::process::Stdio;

use serde_json::json;

use crate::support::*;

#[test]
fn shows_faults_first_and_then_the_run() {
    let heap = with(
        region("heap", "Heap", 16 * KIB, 900),
        sites(&[("src/a.rs:1", 100, 64), ("src/b.rs:2", 800, 0)]),
    );
    let moments = json!({"moments": [{"frame": 1, "name": "entered crypt"}], "moments_omitted": 4});
    let folder = Folder::of(&[&with(with(capture([heap]), fault("heap", 64)), moments)]);
    folder.run("report a").omits("\u{1b}").says(
        0,
        &[
            "fatal fault: full in `heap`, frame 2, at src/level.rs:88",
            "second line",
            "game: 3 frames of a checked build, ended by a fault",
            "heap heap 0x000000 0x004000 16,384 0 900",
            "1 entered crypt and 4 more",
            "800 1 heap src/b.rs:2 100 1 heap src/a.rs:1",
            "64 1 heap src/a.rs:1",
        ],
    );
    let report = folder.json("report a");
    assert_eq!(report["regions"][0]["peak"], 900);
    assert_eq!(report["leaks"][0]["site"], "src/a.rs:1");
    (folder.run("report a --top 1")).says(0, &["src/b.rs:2 and 1 more"]);
    assert_eq!(
        folder.json("report a --top 1")["sites"],
        json!([report["sites"][0]])
    );
}

#[test]
fn lets_unknown_kinds_and_fields_through() {
    let vram = with(
        outside("vram", "texture-heap", 5),
        json!({"tiling": "linear"}),
    );
    let folder = Folder::of(&[&capture([region("slots", "Asset", KIB, 9), music(), vram])]);
    (folder.run("report a")).says(
        0,
        &["slots asset 0x0", "music reserved", "vram texture-heap -"],
    );
}

#[test]
fn writes_several_files_and_leaves_nothing_else() {
    let folder = Folder::of(&[&capture([music()])]);
    folder.write("m.svg", "stale");
    (folder.run("report a --html m.html --svg m.svg --chrome m.json --ld m.ld"))
        .says(0, &["wrote m.ld"]);
    assert!(folder.read("m.svg").starts_with("<svg"));
    assert_eq!(folder.path("").read_dir().unwrap().count(), 5);
}

#[test]
fn writes_nothing_if_one_output_is_refused() {
    let folder = Folder::of(&[
        &capture([music()]),
        &with(capture([]), json!({"map": null})),
    ]);
    let input = folder.read("a");
    std::fs::hard_link(folder.path("a"), folder.path("link")).unwrap();
    for (arguments, cause) in [
        ("a --svg ./a", "this is the input"),
        ("a --svg link", "this is the input"),
        ("a --svg ./out", "named for two outputs"),
        ("a --svg absent/m.svg", "cannot write there"),
        ("a --svg .", "a folder"),
        ("b --svg m.svg", "has no map"),
    ] {
        folder
            .run(&format!("report {arguments} --html out"))
            .refuses(&[cause]);
    }
    assert_eq!(folder.read("a"), input);
    assert!(!folder.path("out").exists());
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let folder = Folder::of(&[&with(capture([]), fault("room", 1))]);
    for (arguments, code) in [("report a", 0), ("check a", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder
            .command(arguments)
            .stdout(Stdio::from(writer))
            .output();
        assert_eq!(Ran::from(output.unwrap()).says(code, &[]).err, "");
    }
}

#[test]
fn advice_suits_the_programs_language() {
    let process = json!({"process": {"status": 0, "canaries": false}});
    for (fields, advice, foreign) in [
        (
            json!({"language": "rust"}),
            "`backtraces` feature",
            "install",
        ),
        (
            json!({"language": "c"}),
            "`install --backtraces`",
            "feature",
        ),
        (
            json!({"language": "c"}),
            "`install --checked`",
            "debug build",
        ),
        (
            with(process, json!({"checked": true})),
            "memplan run --backtraces all",
            "feature",
        ),
        (
            json!({}),
            "feature (in C, `install --backtraces`)",
            "memplan run",
        ),
    ] {
        let release = with(capture([]), json!({"checked": false}));
        let folder = Folder::of(&[&with(release, fields)]);
        (folder.run("report a").omits(foreign)).says(0, &[advice]);
    }
}
