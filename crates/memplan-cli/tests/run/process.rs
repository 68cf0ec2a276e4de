//! Endings, signals, descriptors, the environment and children.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde_json::json;

use crate::support::Folder;

/// What `process.c` allocates and frees at once.
const SPIKE: u64 = 123_456;

#[test]
fn every_ending_passes_through_and_leaves_a_capture() {
    let folder = Folder::with("process");
    for (case, code, signal) in [
        ("quit", Some(7), None),
        ("close_all", Some(0), None),
        ("crash", None, Some(libc::SIGSEGV)),
        ("killed", None, Some(libc::SIGKILL)),
    ] {
        let status = folder.run(&format!("./process {case}")).status;
        assert_eq!((status.code(), status.signal()), (code, signal));
        assert_eq!(
            folder.capture()["process"].get("signal"),
            Some(&json!(signal))
        );
        assert_eq!(folder.heap().get("budget"), Some(&json!(null)));
        assert_eq!(folder.heap()["peak"], SPIKE);
        assert!(
            folder.heap()["timeline"]
                .as_array()
                .unwrap()
                .contains(&json!(SPIKE))
        );
        folder
            .shell("memplan check run.json")
            .exits(signal.is_some().into());
    }
}

#[test]
fn children_are_outside_the_budget_and_the_capture() {
    let folder = Folder::with("process");
    folder.run("--budget 1M ./process children").exits(0);
    assert_eq!(folder.heap()["peak"], SPIKE);
}

#[test]
fn an_exec_is_followed() {
    let folder = Folder::with("process");
    folder.executable(
        "wrapper",
        "#!/bin/sh\nls >/dev/null\nexec env -i ./process \"$@\"\n",
    );
    folder.run("./wrapper replace").exits(0);
    assert_eq!(folder.capture()["program"], "process");
    assert_eq!(folder.heap()["peak"], SPIKE);
    assert!(folder.capture()["process"]["needs"].as_u64().unwrap() > 50 << 20);
}

#[test]
fn the_program_inherits_what_it_would_have() {
    let folder = Folder::new();
    for script in [
        "echo input | RUN cat",
        "RUN env",
        "LD_PRELOAD= RUN env",
        "LD_PRELOAD=libm.so.6 RUN env",
        "LD_PRELOAD=libm.so.6 RUN grep -c libm.so /proc/self/maps",
        "RUN ls /proc/self/fd 7</dev/null <&-",
        "RUN grep -E '^Sig(Ign|Blk)' /proc/self/status",
        "trap '' PIPE INT HUP; RUN grep -E '^Sig(Ign|Blk)' /proc/self/status",
        "{ { RUN yes; echo $? >&3; } | head -1 >/dev/null; } 3>&1",
        "RUN printf '%s\\n' --budget -o -- --help",
    ] {
        let [plain, measured] =
            ["", "memplan run"].map(|it| folder.shell(&script.replace("RUN", it)));
        measured.exits(0).says(&["needs a budget"]);
        assert_eq!(measured.out, plain.out, "{script}");
    }
}

/// The command, in a process group of its own, once the program is waiting.
fn waiting(folder: &Folder) -> (Child, Pid) {
    let mut command = folder.command("exec memplan run -o run.json ./process await_signal");
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.process_group(0).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    let id = Pid::from_child(&child);
    (child, id)
}

#[test]
fn a_signal_to_the_command_reaches_the_program() {
    let folder = Folder::with("process");
    let (mut child, id) = waiting(&folder);
    kill_process(id, Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(folder.capture()["ending"], "signal");
}

#[test]
fn the_command_stops_and_continues_with_the_program() {
    let folder = Folder::with("process");
    let (mut child, id) = waiting(&folder);
    kill_process(id, Signal::TSTP).unwrap();
    let (_, status) = waitpid(Some(id), WaitOptions::UNTRACED).unwrap().unwrap();
    assert_eq!(status.stopping_signal(), Some(libc::SIGTSTP));
    kill_process(id, Signal::CONT).unwrap();
    kill_process(id, Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(libc::SIGINT));
}

#[test]
fn noise_in_the_shared_memory_does_not_harm_the_command() {
    let folder = Folder::with("process");
    let ran = folder.run("--trace calls ./process scribble");
    assert!(matches!(ran.status.code(), Some(0 | 2)), "{}", ran.err);
}
