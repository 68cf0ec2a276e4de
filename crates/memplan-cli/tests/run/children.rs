//! Children: counted without `--children`, and followed with it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Folder, line_of};

/// What `hog` in `children.c` takes.
const HOG: u64 = 5 << 20;
const WAYS: [&str; 8] = [
    "by_fork",
    "by_fork_and_exec",
    "by_vfork",
    "by_system_call",
    "by_clone",
    "by_spawn",
    "by_system",
    "by_popen",
];

fn column(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|it| it[field].clone()).collect()
}

fn row(capture: &Value, name: &str) -> Value {
    let mut rows = capture["regions"].as_array().unwrap().iter();
    rows.find(|it| it["name"] == name).expect(name).clone()
}

#[test]
fn a_child_is_counted_once_however_it_was_started() {
    let folder = Folder::with("children");
    for way in WAYS {
        let ran = folder.run(&format!("--backtraces off --budget 1M ./children {way}"));
        ran.exits(0).says(&[
            "Leaving out its unmeasured children",
            "1 child process went unmeasured",
            "--children",
        ]);
        assert!(!ran.err.contains("It needs a budget"), "{way}");
        let process = &folder.capture()["process"];
        assert_eq!(process["unmeasured_children"], 1, "{way}");
        assert_eq!(column(&process["children"], "status"), json!([0]), "{way}");
    }
    folder
        .run("./children hog")
        .exits(0)
        .says(&["It needs a budget"]);
    assert_eq!(folder.capture()["process"]["unmeasured_children"], 0);
}

#[test]
fn a_child_is_held_to_the_budget_however_it_was_started() {
    let folder = Folder::with("children");
    for way in WAYS {
        let ran = folder.run(&format!(
            "--children --backtraces off --budget 1M ./children {way}"
        ));
        ran.exits(0).says(&["was blown in `children:1`"]);
        let capture = folder.capture();
        assert_eq!(
            column(&capture["regions"], "failures"),
            json!([0, 1]),
            "{way}"
        );
        assert_eq!(capture["faults"][0]["region"], "children:1");
        assert_eq!(capture["process"]["unmeasured_children"], 0, "{way}");
        assert_eq!(
            column(&capture["process"]["children"], "status"),
            json!([0]),
            "{way}"
        );
    }
    folder.shell("memplan check run.json").exits(1);
}

#[test]
fn a_launchers_report_leads_with_the_largest_and_its_need_is_enough() {
    let folder = Folder::with("children");
    for shell in ["sh", "bash"] {
        folder.executable(
            "launch",
            format!("#!/bin/{shell}\n./children hog\n./children idle\nexit\n"),
        );
        folder
            .run("./launch")
            .says(&["2 child processes went unmeasured", "`children`"]);
        let site = line_of("children", "hog");
        (folder.run("--children ./launch").exits(0))
            .says(&["Who held the peak of `children:1`", &site]);
        let capture = folder.capture();
        let names = json!(["malloc", "children:1", "children:2"]);
        assert_eq!(column(&capture["regions"], "name"), names);
        let game = row(&capture, "children:1");
        assert!(game["timeline"].as_array().unwrap().contains(&json!(HOG)));
        let needs = &capture["process"]["needs"];
        assert_eq!(needs, &capture["process"]["children"][0]["needs"]);
        folder
            .run(&format!("--children --budget {needs} ./launch"))
            .says(&["It needs a budget"]);
    }
}

#[test]
fn rows_are_named_by_their_place_in_the_family_and_not_by_who_came_first() {
    let folder = Folder::with("children");
    let script =
        "mkfifo turn; { read it <turn; ./children hog; :; } & ./children idle; echo >turn; wait";
    folder.run(&format!("--children sh -c '{script}'")).exits(0);
    let capture = folder.capture();
    assert_eq!(row(&capture, "children:1")["peak"], HOG);
    assert_eq!(row(&capture, "children:2")["peak"], 0);
}

#[test]
fn a_forked_child_starts_with_its_parents_blocks_and_an_exec_drops_them() {
    let folder = Folder::with("children");
    folder.run("--children ./children inherit").exits(0);
    let capture = folder.capture();
    for name in ["children:1", "children:2", "children:3"] {
        let peak = row(&capture, name)["peak"].as_u64().unwrap();
        assert!(peak.abs_diff(HOG + (1 << 20)) < 200_000, "{name}: {peak}");
    }
    assert!(row(&capture, "children:4")["high_water"].as_u64().unwrap() < 100_000);
    let out = folder
        .shell("memplan report run.json --region children:2 --top 2")
        .out;
    let holders = out.split("Steady growth").next().unwrap();
    for (bytes, line) in [("5,242,880", "hog"), ("1,048,576", "inherited")] {
        let site = line_of("children", line);
        assert!(
            holders
                .lines()
                .any(|it| it.contains(bytes) && it.contains(&site)),
            "{out}"
        );
    }
}

#[test]
fn a_moment_means_the_same_in_a_child_that_starts_after_another() {
    let folder = Folder::with("children");
    let script = "mkfifo in out; memplan moment early; ./children linger <in >out & \
        { read it; memplan moment held; exec 3>&-; read it; } 3>in <out; wait";
    folder.run(&format!("--children sh -c '{script}'")).exits(0);
    for (moment, total) in [("early", 0), ("held", HOG)] {
        let ran = folder.shell(&format!("memplan report run.json --json --at {moment}"));
        let report: Value = serde_json::from_str(&ran.exits(0).out).unwrap();
        let region = &report["holders"]["regions"][0];
        assert_eq!(
            (&region["name"], &region["census"]["total"]),
            (&json!("children:1"), &json!(total))
        );
    }
}

#[test]
fn a_child_that_dies_is_reported_though_its_launcher_succeeds() {
    let folder = Folder::with("children");
    for command in [
        "sh -c './children crash; true'",
        "./children crash_in_shell",
    ] {
        for option in ["", "--children"] {
            let ran = folder.run(&format!("--backtraces off {option} {command}"));
            ran.exits(0).says(&["1 child process ended by signal 11"]);
            assert_eq!(
                folder.capture()["process"]["children"][0]["signal"],
                libc::SIGSEGV
            );
        }
    }
}

#[test]
fn a_child_that_cannot_be_measured_runs_and_is_named_with_the_reason() {
    let folder = Folder::with("own_malloc");
    folder.compile("children", "-static -o static");
    let ran =
        folder.run("--children --budget 1M sh -c './own_malloc; ./static linger </dev/null; :'");
    ran.exits(0).says(&[
        "2 child processes went",
        "`own_malloc` (it brings its own",
        "`static` (it is statically",
    ]);
    assert_eq!(ran.out, "ready\ndone\n");
    assert_eq!(
        column(&folder.capture()["regions"], "name"),
        json!(["malloc"])
    );
}

#[test]
fn children_see_the_environment_and_descriptors_that_they_would_have() {
    let folder = Folder::new();
    let script =
        r#"env; ls /proc/self/fd; awk "BEGIN { system(\"env; echo \$0 \047a  b\047\") }"; :"#;
    for preload in ["", "LD_PRELOAD=libm.so.6"] {
        let plain = folder.shell(&format!("{preload} sh -c '{script}'")).out;
        assert!(plain.ends_with("sh a  b\n"), "{plain}");
        for option in ["", "--children"] {
            let ran = folder.shell(&format!(
                "{preload} memplan run --backtraces off {option} sh -c '{script}'"
            ));
            assert_eq!(ran.exits(0).out, plain, "{option}");
        }
    }
}

#[test]
fn a_child_that_is_killed_at_birth_is_one_child() {
    let folder = Folder::with("children");
    folder.run("--children ./children kill_at_birth").exits(0);
    let capture = folder.capture();
    let count = |list: &Value, field, value: Value| {
        list.as_array()
            .unwrap()
            .iter()
            .filter(|it| it[field] == value)
            .count()
    };
    let children = &capture["process"]["children"];
    assert_eq!(children.as_array().unwrap().len(), 40);
    assert_eq!(count(children, "signal", json!(libc::SIGKILL)), 20);
    assert_eq!(count(&capture["regions"], "peak", json!(HOG)), 20);
}

#[test]
fn children_that_are_killed_or_stopped_in_a_call_hold_nobody_up() {
    let folder = Folder::with("children");
    for case in ["kill_many", "stop_many"] {
        (folder.run(&format!("--backtraces off ./children {case}"))).exits(0);
        assert_eq!(folder.capture()["process"]["unmeasured_children"], 100);
    }
}

#[test]
fn a_child_in_another_namespace_is_counted_and_its_parent_is_still_heard() {
    let folder = Folder::with("children");
    let ran = folder.run("./children in_namespace");
    ran.exits(0).says(&[&line_of("children", "hog")]);
    assert_eq!(folder.capture()["process"]["unmeasured_children"], 1);
}

#[test]
fn a_child_that_a_handler_waits_for_keeps_its_name() {
    let folder = Folder::with("children");
    folder.run("./children reap_in_handler").exits(0);
    let names = column(&folder.capture()["process"]["children"], "program");
    assert_eq!(names, json!(vec!["true"; 50]));
}

#[test]
fn a_shell_command_that_looks_like_an_option_ends_as_it_would_have() {
    let folder = Folder::with("children");
    let ran = folder.run("--children ./children shell_option");
    assert_eq!(ran.out, folder.shell("./children shell_option").out);
}

#[test]
fn a_run_inside_a_run_keeps_its_own_program() {
    let folder = Folder::with("children");
    let inner = "memplan run --budget 1M ./children hog";
    let ran = folder.run(&format!("--children --backtraces off {inner}"));
    ran.exits(0).says(&["was blown", "1 child process went"]);
}

#[test]
fn children_leave_the_command_room_under_a_limit_on_address_space() {
    let folder = Folder::with("children");
    let script = "for it in $(seq 40); do /bin/true; done; exec ./children hog";
    let ran = folder.shell(&format!(
        "ulimit -v 400000; memplan run --children sh -c '{script}'"
    ));
    ran.exits(0)
        .says(&[&line_of("children", "hog"), "`ulimit -v` leaves no room"]);
}

#[test]
fn waiting_for_a_child_can_still_be_cancelled() {
    Folder::with("children")
        .run("./children cancel_wait")
        .exits(0);
}

#[test]
fn a_child_that_outlives_the_program_is_waited_for() {
    let folder = Folder::with("children");
    folder.run("--children ./children orphan").exits(0);
    let capture = folder.capture();
    assert_eq!(row(&capture, "children:1")["peak"], HOG);
    assert_eq!(capture["process"]["children"][0]["status"], 3);
    assert_eq!(capture["ending"], "finished");
}

#[test]
fn a_signal_ends_the_wait_and_the_child_goes_on_with_no_budget() {
    let folder = Folder::with("children");
    let script = "exec 3<&0; ./children linger <&3 &";
    let mut command = folder.command(&format!(
        "exec memplan run -o run.json --children --budget 8M sh -c '{script}'"
    ));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut run = command.spawn().unwrap();
    let (input, output) = (run.stdin.take(), run.stdout.take().unwrap());
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    kill_process(Pid::from_child(&run), Signal::TERM).unwrap();
    run.wait().unwrap();
    let capture = folder.capture();
    assert!(capture["unfinished"].is_object());
    assert_eq!(capture["process"]["children"][0]["running"], true);
    drop(input);
    assert_eq!(lines.next().unwrap(), "done");
}

#[test]
fn memory_from_outside_malloc_is_told_apart_from_the_heap_and_the_recording() {
    let folder = Folder::with("children");
    folder.run("./children idle").exits(0);
    let parts = &folder.capture()["resident"]["parts"];
    let part = |name: &str| parts[name].as_u64().unwrap();
    assert!(part("recording") > 0 && part("regions") > 0, "{parts}");
    assert!(
        part("statics") + part("mappings") + part("heap") < 256 << 10,
        "{parts}"
    );

    let warning = "Most of the program's memory was not measured";
    folder
        .run("./children mapper")
        .says(&["For malloc alone", warning]);
    let ran = folder.run("--children sh -c './children mapper; ./children mapper; :'");
    ran.says(&[
        "The largest process, `children:",
        "Most of the memory of `children:",
        warning,
    ]);
}
