//! What the capture's file holds before the run has ended.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::support::Folder;

fn await_capture(folder: &Folder, is_wanted: impl Fn(&Value) -> bool) {
    let is_there = |_| {
        sleep(Duration::from_millis(10));
        is_wanted(&folder.capture())
    };
    assert!((0..6000).any(is_there), "{}", folder.capture());
}

#[test]
fn a_program_that_cannot_be_started_leaves_no_stale_capture() {
    let folder = Folder::with("own_malloc");
    for program in ["./missing", "./own_malloc", "env ./own_malloc"] {
        folder.run("--backtraces off true").exits(0);
        assert!(folder.capture()["unfinished"].is_null());
        assert!(!folder.run(program).status.success());
        assert!(folder.capture()["unfinished"].is_object(), "{program}");
    }
}

#[test]
fn a_killed_command_leaves_a_capture_that_says_how_far_it_got() {
    let folder = Folder::with("children");
    folder.run("--backtraces off true").exits(0);
    let mut command = folder.command("exec memplan run -o run.json ./children linger");
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    let mut run = command.spawn().unwrap();
    await_capture(&folder, |it| it["regions"][0]["peak"] == 5 << 20);
    assert!(folder.capture()["holders"].is_null());
    await_capture(&folder, |it| {
        // As a watcher does, to each new file.
        let file = std::fs::File::open(folder.path("run.json")).unwrap();
        file.lock_shared().unwrap();
        sleep(Duration::from_millis(200));
        it["holders"].is_object()
    });
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(folder.capture()["unfinished"]["frames"].as_u64().unwrap() > 1);
    let report = folder.shell("memplan report run.json").out;
    assert!(
        report.contains("did not finish") && !report.contains("It needs a budget"),
        "{report}"
    );
}

#[test]
fn a_pipe_gets_only_the_last_capture() {
    let ran = Folder::new().shell("memplan run -o /dev/stdout sleep 0.3 | cat");
    let capture: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(capture["ending"], "finished");
}
