//! Runs the programs in `tests/programs`.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::Value;

use crate::program::{Library, Program, expect_success};

fn passes_with_both_libraries(name: &str) {
    for library in [Library::Static, Library::Shared] {
        expect_success(&Program::build(name, library).run(&[]));
    }
}

/// For a program that backtraces would contradict: they change messages, and call `malloc`.
fn passes_without_backtraces(name: &str) {
    for library in [Library::Static, Library::Shared] {
        let program = Program::build(name, library);
        let output = program
            .command(&[])
            .env("MEMPLAN_BACKTRACES", "off")
            .output();
        expect_success(&output.unwrap());
    }
}

#[test]
fn regions_keep_exact_budgets() {
    passes_with_both_libraries("regions");
}

#[test]
fn mistakes_give_errors() {
    passes_without_backtraces("mistakes");
}

#[test]
fn the_malloc_family_works_on_heaps_and_stacks() {
    passes_with_both_libraries("malloc");
}

#[test]
fn faults_and_reports_name_their_lines() {
    passes_without_backtraces("reports");
}

#[test]
fn offset_allocators_place_spans_and_refuse_stale_ones() {
    expect_success(&Program::build("offsets", Library::Shared).run(&[]));
}

#[test]
fn tags_count_and_limit_the_malloc_family() {
    let output = Program::build("tags", Library::Static).run(&[]);
    expect_success(&output);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[test]
fn the_call_stack_has_a_budget_that_never_unwinds() {
    expect_success(&Program::build("call_stack", Library::Shared).run(&[]));
}

#[test]
fn handlers_may_read_the_stack_at_fault_and_share_a_capture() {
    let program = Program::build("handlers", Library::Shared);
    expect_success(&program.run(&["threads"]));
    if memplan::CHECKED {
        expect_success(&program.run(&["rewind"]));
        expect_success(&program.run(&["reset"]));
    }
}

#[test]
fn neither_a_frame_nor_a_forked_child_waits_for_a_writer() {
    passes_with_both_libraries("forked");
}

#[test]
fn a_refusal_is_safe_from_cancellation_and_fork() {
    let program = Program::build("refused", Library::Shared);
    expect_success(&program.run(&[]));
    expect_success(&program.run(&["handler"]));
}

#[test]
fn the_real_malloc_can_be_replaced() {
    passes_with_both_libraries("replaced");
}

#[test]
fn early_blocks_keep_their_contents_beside_another_allocator() {
    let program = Program::build("replaced", Library::Static);
    let mut command = Command::new(program.folder.path().join("program"));
    command
        .env("LD_PRELOAD", program.add_library("other_allocator"))
        .env_remove("MEMPLAN_OVERFLOW");
    expect_success(&command.output().unwrap());
}

#[test]
fn a_heap_for_malloc_only_has_short_headers() {
    passes_with_both_libraries("malloc_only");
}

#[test]
fn a_static_glibc_serves_regions_and_is_named_if_malloc_is_replaced() {
    expect_success(&Program::build("malloc", Library::AllStatic).run(&[]));
    let (_, linked) = Program::try_build("replaced", Library::AllStatic, &[]);
    let said = String::from_utf8_lossy(&linked.stderr);
    assert!(
        !linked.status.success() && said.contains("link without -static"),
        "{said}"
    );
}

#[test]
fn a_bound_heap_stands_in_for_glibcs() {
    for library in [Library::Static, Library::Shared] {
        let program = Program::build("stand_in", library);
        program.add_library("deep_plugin");
        for case in [
            "statistics",
            "deep_binding",
            "errno_on_success",
            "cancellation",
            "fork_during_refusals",
            "idle_thread",
            "brief_threads",
        ] {
            expect_success(&program.run(&[case]));
            expect_success(&program.run(&[case, "malloc-only"]));
        }
    }
}

#[test]
fn a_map_calls_no_malloc() {
    passes_without_backtraces("no_malloc");
}

#[test]
fn a_capture_has_frames_moments_faults_and_lines() {
    let program = Program::build("capture", Library::Shared);
    let output = program.run(&["game.json"]);
    expect_success(&output);
    let file = fs::read(program.folder.path().join("game.json")).unwrap();
    for (bytes, ending) in [(&output.stdout, "running"), (&file, "finished")] {
        let capture: Value = serde_json::from_slice(bytes).unwrap();
        assert_eq!(
            (&capture["ending"], &capture["frames"]),
            (&ending.into(), &10.into())
        );
        assert_eq!(capture["moments"][0]["name"], "entered crypt");
        assert_eq!(capture["faults"][0]["region"], "frame");
        let regions = capture["regions"].as_array().unwrap();
        let region = |name: &str| {
            regions
                .iter()
                .find(|region| region["name"] == name)
                .unwrap()
        };
        assert_eq!(
            [
                &region("frame")["peak"],
                &region("scripts")["peak"],
                &region("nodes")["peak"]
            ],
            [1000, 320, 32]
        );
        assert_eq!(region("frame")["timeline"][0], 100);
        let names_line = region("scripts")
            .to_string()
            .contains(&program.site("the script"));
        assert_eq!(names_line, memplan::CHECKED, "{}", region("scripts"));
    }
}

#[test]
fn a_capture_of_several_maps_is_reached_through_any_of_them() {
    let program = Program::build("banks", Library::Shared);
    let output = program.run(&["fw.json"]);
    expect_success(&output);
    let streamed: Value = serde_json::from_slice(&output.stderr).unwrap();
    assert_eq!(streamed["ending"], "finished");
    let file = fs::read(program.folder.path().join("fw.json")).unwrap();
    for bytes in [&output.stdout, &file] {
        let capture: Value = serde_json::from_slice(bytes).unwrap();
        let [frame, heap] = [0, 1].map(|index| &capture["regions"][index]);
        assert_eq!(capture["other_maps"][0]["name"], "sram");
        assert_eq!(heap["other_placement"]["start"], 0x2400_0000);
        assert_eq!(frame["timeline"], serde_json::json!([100, 200]));
        assert_eq!(heap["timeline"], serde_json::json!([1024, 2048]));
        assert!(heap["layout"]["blocks"][0].is_array(), "{heap}");
    }
}

#[test]
fn corruption_is_reported_and_aborts() {
    let program = Program::build("corruption", Library::Shared);
    let double_free = if memplan::CHECKED {
        "double free"
    } else {
        "foreign pointer"
    };
    let mut cases = vec![
        ("free twice", double_free),
        ("free twice on a stack", double_free),
        ("free a local", "foreign pointer"),
        ("dealloc a local", "foreign pointer"),
        ("give a pool a local", "foreign pointer"),
        ("give a growing pool a local", "foreign pointer"),
    ];
    if memplan::CHECKED {
        cases.extend([
            ("overrun an arena", "overrun"),
            ("overrun a stack", "overrun"),
            ("overrun a pool", "overrun"),
            ("overrun a malloc", "overrun"),
            ("underrun a malloc", "smashed header"),
        ]);
    }
    for (case, damage) in cases {
        let output = program.run(&[case]);
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            output.status.signal(),
            Some(libc::SIGABRT),
            "{case}: {said}"
        );
        assert!(
            said.contains(damage) && !said.contains("panicked"),
            "{case}: {said}"
        );
        if memplan::CHECKED {
            let found_at = format!("found at {}\n", program.site(case));
            assert!(said.contains(&found_at), "{case}: {said}");
            assert_eq!(
                said.contains("block from "),
                damage != "foreign pointer",
                "{case}: {said}"
            );
        }
    }
}

#[test]
fn messages_describe_a_block_as_the_program_asked_for_it() {
    if !memplan::CHECKED {
        return;
    }
    let program = Program::build("worded.cpp", Library::Static);
    for (case, words) in [
        ("new", "wrote to byte 8 of the 8 B block"),
        ("aligned", "wrote to byte 65 of the 64 B block"),
        ("grown", "wrote to byte 70,000 of the 70,000 B block"),
        ("shrunk", "wrote to byte 5 of the 5 B block"),
        ("freed", "wrote to byte 3 of the 40 B block"),
        ("twice", "already freed the 40 B block"),
        ("inside", "a pointer to byte 32 of the 100 B block"),
        ("stack", "wrote to byte 10 of the 10 B block"),
        ("allowance", "spec a larger `allowance`"),
    ] {
        for arguments in [&[case][..], &[case, "malloc-only"]] {
            let said = String::from_utf8(program.run(arguments).stderr).unwrap();
            assert!(said.contains(words), "{arguments:?}: {said}");
        }
    }
}
