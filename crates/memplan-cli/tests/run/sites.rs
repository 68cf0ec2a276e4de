//! Call sites, the checks and the trace.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::support::{Folder, line_of};

/// The label of the site that held `bytes` at the end.
fn holder(folder: &Folder, bytes: u64) -> String {
    let sites = folder.heap()["sites"].take();
    let site = sites
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["bytes"] == bytes);
    site.unwrap_or_else(|| panic!("{sites}"))["site"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_site_is_the_caller_of_any_wrappers() {
    let folder = Folder::new();
    for options in ["-O0", "-O2 -fomit-frame-pointer", "-O1 -no-pie"] {
        folder.compile("sites", &format!("{options} -o sites"));
        folder.run("./sites wrappers").exits(0);
        for (bytes, comment) in [
            (1001, "direct"),
            (1002, "wrapped"),
            (13, "copied"),
            (1004, "printed"),
        ] {
            let label = holder(&folder, bytes);
            let is_right =
                label.starts_with("wrappers at ") && label.ends_with(&line_of("sites", comment));
            assert!(is_right, "{options}: {comment}: {label}");
        }
    }
}

#[test]
fn a_block_belongs_to_the_last_call_that_resized_it() {
    let folder = Folder::with("sites");
    folder.run("./sites resized").exits(0);
    for (bytes, comment) in [(3001, "moved"), (3002, "shrunk"), (3003, "not resized")] {
        assert!(holder(&folder, bytes).ends_with(&line_of("sites", comment)));
    }
    assert_eq!(folder.heap()["used"], 3001 + 3002 + 3003);
}

#[test]
fn without_backtraces_the_figures_stay_and_the_sites_are_said_to_be_missing() {
    let folder = Folder::with("sites");
    let figures = || ["used", "peak", "high_water"].map(|it| folder.heap()[it].take());
    folder.run("./sites resized").exits(0);
    let with_sites = figures();
    let ran = folder.run("--backtraces off ./sites resized");
    ran.exits(0).says(&[
        "(site not recorded) asked for",
        "Call sites and leaks were not recorded",
    ]);
    assert!(!ran.err.contains("sites.c"), "{}", ran.err);
    assert_eq!(figures(), with_sites);
    folder
        .run("--backtraces off --checked ./sites twice")
        .says(&["double free: a block of 40 B from (site not recorded)"]);
}

#[test]
fn without_debug_information_a_site_is_a_symbol_or_an_offset() {
    let folder = Folder::new();
    // Stripped, `wrappers` is short enough to pass for one, so `main` gets all four of its blocks.
    let all_four = 1001 + 1002 + 13 + 1004;
    for (options, bytes, start) in [
        ("-g0", 1002, "wrappers (sites+0x"),
        ("-s", all_four, "sites+0x"),
    ] {
        folder.compile("sites", &format!("{options} -o sites"));
        folder.run("./sites wrappers").exits(0);
        assert!(holder(&folder, bytes).starts_with(start));
    }
}

#[test]
fn libraries_that_were_closed_and_deleted_keep_their_sites() {
    let folder = Folder::with("sites");
    folder.compile("plugin", "-shared -fPIC -DSIZE=7001 -o first.so");
    folder.compile("plugin", "-shared -fPIC -DSIZE=7002 -g0 -o second.so");
    folder.run("./sites plugins").exits(0);
    assert!(holder(&folder, 7001).ends_with(&line_of("plugin", "in a plugin")));
    assert!(holder(&folder, 7002).starts_with("load (second.so+0x"));
}

#[test]
fn a_double_free_names_both_calls() {
    let folder = Folder::with("sites");
    let [made, freed] = ["made once", "freed again"].map(|it| line_of("sites", it));
    let ran = folder.run("--checked ./sites twice");
    ran.says(&[
        "double free: a block of 40 B",
        &made,
        "freed again by",
        &freed,
    ]);
    assert_eq!(ran.status.signal(), Some(libc::SIGABRT));
    assert_eq!(folder.capture()["ending"], "fault");
    folder
        .run("./sites at_once")
        .says(&["double free or invalid pointer: at_once at"]);
}

#[test]
fn an_overrun_by_one_byte_names_the_block_freed_or_not() {
    let folder = Folder::with("sites");
    for (case, finder) in [
        ("overrun", "found by overrun at"),
        ("overrun_kept", "found at exit"),
    ] {
        let ran = folder.run(&format!("--checked ./sites {case}"));
        ran.says(&[
            "overrun: a block of 13 B",
            &line_of("sites", "too small"),
            finder,
        ]);
        folder.shell("memplan check run.json").exits(1);
    }
}

#[test]
fn a_write_after_free_names_the_block_and_the_byte() {
    let folder = Folder::with("sites");
    folder.run("--checked ./sites churn").exits(0);
    for (case, made, finder) in [
        ("late", "scribbled early", "found by churn at"),
        ("late_aligned", "scribbled aligned", "found by churn at"),
        ("late_moved", "left behind", "found by churn at"),
        ("late_at_exit", "scribbled at exit", "found at exit"),
    ] {
        let ran = folder.run(&format!("--checked ./sites {case}"));
        ran.says(&[
            "write after free: something wrote to byte 20 of a block of 40 B",
            &line_of("sites", made),
            finder,
        ]);
        let signal = (case != "late_at_exit").then_some(libc::SIGABRT);
        assert_eq!(ran.status.signal(), signal, "{case}");
        folder.shell("memplan check run.json").exits(1);
    }
}

#[test]
fn a_freed_block_is_not_taken_for_an_earlier_one_in_its_place() {
    Folder::with("sites")
        .run("--checked ./sites realigned")
        .says(&[
            "something wrote to byte 20 of a block of 1,016 B",
            &line_of("sites", "scribbled realigned"),
        ]);
}

#[test]
fn the_trace_has_every_call_of_the_last_program() {
    let folder = Folder::with("sites");
    folder.run("--trace calls env ./sites traced").exits(0);
    let expected = "a 0 1 16\nr 0 5000\nf 0\n".repeat(20_000) + "a 0 7 64\n";
    assert!(fs::read_to_string(folder.path("calls")).unwrap() == expected);
}
