//! What a C program leaves when it never finishes its capture.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use serde_json::{Value, json};

use crate::program::{Library, Program};

#[test]
fn every_ending_replaces_the_last_runs_capture_and_says_how_far_it_got() {
    let exit = json!({"frames": 40, "cause": "exit"});
    let signal = |number| json!({"frames": 40, "cause": "signal", "signal": number});
    // The exit status or the signal, what the capture says, and whether its figures reach the end.
    let endings = [
        ("mended", Ok(0), Value::Null, true),
        ("exit", Ok(3), exit.clone(), true),
        ("late-child", Ok(0), Value::Null, true),
        ("abort", Err(libc::SIGABRT), signal(libc::SIGABRT), true),
        ("crash", Err(libc::SIGSEGV), signal(libc::SIGSEGV), true),
        (
            "crash-then-exit",
            Err(libc::SIGSEGV),
            signal(libc::SIGSEGV),
            true,
        ),
        ("child-finishes", Ok(0), Value::Null, true),
        ("map-freed", Ok(0), exit.clone(), false),
        ("last-thread", Ok(0), exit.clone(), true),
        (
            "kill",
            Err(libc::SIGKILL),
            json!({"frames": 40, "cause": "unknown"}),
            false,
        ),
        ("return", Ok(0), exit, false),
    ];
    let program = Program::build("unfinished", Library::Static);
    for malloc in ["plain", "bound"] {
        for (ending, status, unfinished, is_whole) in &endings {
            let output = program.run(&[malloc, ending]);
            let case = format!(
                "{malloc} {ending}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            let ended = output
                .status
                .code()
                .ok_or_else(|| output.status.signal().unwrap());
            assert_eq!(ended, *status, "{case}");
            assert_eq!(output.stdout.is_empty(), *ending != "last-thread", "{case}");

            let text = fs::read(program.folder.path().join("run.json")).unwrap();
            let capture: Value = serde_json::from_slice(&text).unwrap();
            assert_eq!(capture["unfinished"], *unfinished, "{case}");
            assert_eq!(
                capture["ending"] == "finished",
                unfinished.is_null(),
                "{case}"
            );
            assert_eq!(capture["language"], "c");
            assert!(!is_whole || capture["frames"] == 40, "{case}");
        }
    }
}
