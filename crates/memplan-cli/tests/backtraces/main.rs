//! A Rust game with the feature `backtraces`, as `memplan report` tells of it.
//!
//! The game is built apart, since the feature must stay out of the workspace. `QUEST_PROFILE` picks
//! its Cargo profile, and `QUEST_RUSTFLAGS` its flags. For another system, `QUEST_FOLDER` names
//! where it has been built.

#![cfg(any(target_os = "linux", windows))]

mod built;
mod support;

use self::built::{BOTH, MAPPED, TAGGED};
use self::support::{Game, line};

const MIB: u64 = 1 << 20;

#[test]
fn the_report_names_a_leak_and_a_spike_inside_a_dependency() {
    for binary in BOTH {
        let report = Game::play(binary, "frames").report("");
        let first_holder = report.lines().find(|it| it.contains('%')).unwrap();
        assert!(
            first_holder.contains(&line("the spike")) && first_holder.ends_with("in indexmap"),
            "{report}"
        );
        assert!(report.contains("in frame 100"), "{report}");
        assert!(
            report.contains(&format!("{}` gains 4,096 B a frame", line("the leak"))),
            "{report}"
        );
        assert_eq!(report.matches("` gains ").count(), 1, "{report}");
        let churn = report
            .split_once("Churn")
            .unwrap()
            .1
            .lines()
            .nth(2)
            .unwrap();
        assert!(
            churn.contains(&line("the churn")) && churn.contains(" 20 "),
            "{report}"
        );
    }
}

#[test]
fn a_program_that_marks_no_frames_has_its_growth_by_the_second() {
    let report = Game::play(TAGGED, "no_frames").report("");
    let growth = report
        .lines()
        .find(|it| it.contains("` gains "))
        .expect(&report);
    assert!(
        growth.contains(&line("the leak")) && growth.contains("a second"),
        "{report}"
    );
}

#[test]
fn the_peak_has_its_own_holders_and_adds_up_to_the_regions_figure() {
    for (binary, row) in [(TAGGED, "untagged"), (MAPPED, "heap")] {
        let game = Game::play(binary, "phases");
        let peak = game.census("");
        assert_eq!(peak.held_by("first half"), Some((5 * MIB, 1)));
        assert!(peak.held_by("second half").unwrap().0 >= 4 * MIB);
        assert_eq!(game.region(row)["peak"], peak.total);
        assert_eq!(game.region(row)["used"], game.census("--at=end").total);
        assert_eq!(
            game.folded("").iter().map(|it| it.1).sum::<u64>(),
            peak.total
        );
    }
}

#[test]
fn recording_changes_no_figure() {
    for (binary, row) in [(TAGGED, "untagged"), (MAPPED, "heap")] {
        let figures = ["off", "sampled", "all"].map(|mode| {
            let region =
                Game::play_with(binary, "frames", &[("MEMPLAN_BACKTRACES", mode)]).region(row);
            [
                "used",
                "peak",
                "high_water",
                "frame_allocations",
                "timeline",
            ]
            .map(|it| region[it].clone())
        });
        assert_eq!([&figures[0]; 2], [&figures[1], &figures[2]]);
    }
}

#[test]
fn a_block_that_outlives_its_level_is_found() {
    for binary in BOTH {
        let census = Game::play(binary, "levels").census("--since=level 1;--at=unloaded");
        assert_eq!(census.held_by("outlives its level"), Some((1003, 1)));
        assert_eq!(census.sites.len(), 1);
    }
}

#[test]
fn blocks_stay_with_their_owners_on_any_number_of_threads() {
    for binary in BOTH {
        let game = Game::play(binary, "threads");
        let end = game.census("--at=end");
        assert_eq!(end.held_by("from a worker"), Some((300 * 40_000, 300)));
        assert_eq!(end.held_by("given away"), None);
        let (at_peak, _) = game.census("").held_by("from a worker").unwrap();
        assert!(
            (500 * 40_000..=600 * 40_000).contains(&at_peak),
            "{at_peak}"
        );
    }
}

#[test]
fn a_tag_has_a_census_at_its_own_peak() {
    let game = Game::play(TAGGED, "tags");
    assert_eq!(
        game.census("--region=audio").held_by("the tag's peak"),
        Some((600 << 10, 1))
    );
    assert_eq!(game.census("").held_by("the tag's peak"), None);
}

#[test]
fn a_refusal_names_the_line_that_asked_and_those_that_hold() {
    for binary in BOTH {
        let game = Game::play(binary, "refused");
        let is_warning = |line: &&str| line.starts_with("memplan: nothing enforces");
        let lines: Vec<_> = game.printed.lines().skip_while(is_warning).collect();
        assert!(
            lines[0].contains(&format!("{} asked for", line("asks too much"))),
            "{lines:?}"
        );
        assert!(lines[1].contains("700,000 B") && lines[1].ends_with(&line("holds the most")));
        assert!(lines[2].contains("200,000 B") && lines[2].ends_with(&line("holds the rest")));
        assert_eq!(
            game.census("--at=fault").held_by("holds the most"),
            Some((700_000, 1))
        );
    }
}

#[test]
#[cfg(windows)]
fn the_debug_information_that_a_fault_reads_is_in_no_figure() {
    let system = Game::play("quest-tagged", "refused").region("system");
    assert!(system["peak"].as_u64().unwrap() < 1 << 20, "{system}");
}

#[test]
fn a_forbidden_allocation_names_its_line_and_the_holders() {
    for binary in BOTH {
        let printed = Game::play(binary, "forbidden").printed;
        let lines: Vec<_> = printed.lines().collect();
        assert!(lines[0].ends_with(&line("must not")), "{printed}");
        assert!(lines[1].ends_with(&line("held meanwhile")), "{printed}");
    }
}

#[test]
fn samples_are_said_to_be_estimates_and_large_blocks_are_exact() {
    for binary in BOTH {
        let game = Game::play_with(binary, "crowd", &[("MEMPLAN_BACKTRACES", "sampled")]);
        let peak = game.census("");
        assert_eq!(peak.held_by("one large"), Some((MIB + 1, 1)));
        let (bytes, blocks) = peak.held_by("many small").unwrap();
        assert!(
            bytes.abs_diff(30_000_000) < 500_000 && blocks.abs_diff(100_000) < 2000,
            "{bytes} {blocks}"
        );
        assert!(game.report("").contains("stimate"));
    }
}

#[test]
fn no_block_gets_the_backtrace_of_another() {
    for binary in BOTH {
        let game = Game::play(binary, "maze");
        let mut blocks = 0;
        for (stack, bytes) in game
            .folded("--at=end")
            .iter()
            .filter(|it| it.0.contains("xmalloc"))
        {
            let turn = |frame: &str| {
                ["left", "right", "aligned"]
                    .iter()
                    .position(|it| frame.contains(&format!("maze::{it}")))
            };
            let size = (stack.split(';').filter_map(turn))
                .fold(1, |size, turn| 1 + (size * 3 + turn as u64) % 1009);
            assert!(
                bytes % size == 0 && stack.contains("main"),
                "{bytes} B: {stack}"
            );
            blocks += bytes / size;
        }
        assert_eq!(blocks, 20_000);
    }
}

#[test]
fn coroutines_whose_stacks_come_and_go_have_backtraces() {
    let end = Game::play(TAGGED, "coroutines").census("--at=end");
    assert_eq!(end.held_by("in a coroutine"), Some((64 * 90, 64)));
}

#[test]
fn a_deep_backtrace_is_whole_and_a_deeper_one_is_marked_as_cut() {
    let stacks = Game::play(TAGGED, "deep").folded("--at=end");
    let of = |size| &stacks.iter().find(|it| it.1 == size).unwrap().0;
    assert_eq!(of(3001).matches(";quest::maze::dive").count(), 301);
    assert!(!of(3001).contains("backtrace::trace"), "{}", of(3001));
    assert!(of(3001).contains("main") && !of(3001).contains("cut"));
    assert!(of(3002).matches("maze::dive").count() > 256);
    assert!(of(3002).split(';').next().unwrap().contains("cut"));
}

#[test]
fn past_its_memory_it_folds_small_owners_and_the_sums_stay_true() {
    let whole = Game::play(TAGGED, "wide").census("");
    let game = Game::play_with(TAGGED, "wide", &[("MEMPLAN_BACKTRACES_MEMORY", "1")]);
    let peak = game.census("");
    assert_eq!((peak.total, peak.unattributed), (whole.total, 0));
    assert_eq!(peak.held_by("comes late"), Some((MIB + 2, 1)));
    assert!(game.report("").contains("folded"));
}

#[test]
fn a_wrong_setting_is_named_and_off_reads_as_not_recorded() {
    let game = Game::play_with(TAGGED, "levels", &[("MEMPLAN_BACKTRACES", "some")]);
    assert!(
        game.printed
            .contains("MEMPLAN_BACKTRACES is ignored: expected all, sampled or off")
    );
    let report = Game::play_with(TAGGED, "levels", &[("MEMPLAN_BACKTRACES", "off")]).report("");
    assert!(report.contains("not recorded"), "{report}");
}

#[test]
fn arenas_and_pools_of_a_checked_build_have_censuses_too() {
    let game = Game::play_with(MAPPED, "levels", &[("MEMPLAN_BACKTRACES", "off")]);
    assert_eq!(game.region("frame")["peak_frame"], 1);
    if game.capture()["checked"] == true {
        let frame = game.census("--region=frame");
        assert_eq!((frame.total, frame.unattributed), (7008, 7));
        assert_eq!(frame.held_by("odd bytes"), Some((3001, 1)));
        assert_eq!(frame.held_by("aligned words"), Some((4000, 1)));
        assert_eq!(
            game.census("--region=actors").held_by("actors"),
            Some((96, 3))
        );
        assert_eq!(
            game.census("--region=actors;--at=end").held_by("actors"),
            Some((64, 2))
        );
    }
}
