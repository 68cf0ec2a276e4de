//! Plants each kind of regression in a threaded game, in Rust and in C, and has `check` catch it.

#![cfg(can_preload)]

#[path = "../backtraces/built.rs"]
mod built;
#[path = "../run/support.rs"]
#[allow(dead_code, reason = "the tests of `run` use the rest")]
mod support;

use self::built::{BOTH, BUILT, MAPPED, TAGGED};
use self::support::{Folder, line_of};

/// A game, and five baselines of it.
struct Game {
    folder: Folder,
    /// The command that records it in `$capture`, less its last argument.
    command: String,
}

impl Game {
    fn rust(binary: &str, backtraces: &str) -> Self {
        let game = BUILT.join(binary).display().to_string();
        let command =
            format!("MEMPLAN_BACKTRACES={backtraces} MEMPLAN_CAPTURE=$capture '{game}' jobs");
        Self::with_baselines(Folder::new(), command)
    }

    fn c() -> Self {
        Self::with_baselines(
            Folder::with("jobs"),
            "memplan run -o $capture ./jobs".into(),
        )
    }

    fn with_baselines(folder: Folder, command: String) -> Self {
        let script = format!("for n in 1 2 3 4 5; do capture=good$n.json; {command} || exit; done");
        folder.shell(&script).exits(0);
        Self { folder, command }
    }

    /// Plays it with `change`, over the last run's capture.
    fn play(&self, change: &str) -> &Self {
        (self.folder).shell(&format!("capture=run.json; {} {change}", self.command));
        self
    }

    #[track_caller]
    fn check(&self, flags: &str, status: i32, phrases: &[&str]) {
        let script = format!("memplan check run.json {flags} --baseline good*.json >&2");
        self.folder.shell(&script).exits(status).says(phrases);
    }

    #[track_caller]
    fn passes(&self) {
        self.check("--strict", 0, &["passed"]);
    }

    #[track_caller]
    fn fails_only_strict(&self, phrases: &[&str]) {
        self.check("", 0, &[&["--strict would fail"], phrases].concat());
        self.check("--strict", 1, phrases);
    }
}

/// `jobs.rs:12`, for the line that ends in `comment`.
fn rust_line(comment: &str) -> String {
    let mut lines = include_str!("../backtraces/game/src/jobs.rs").lines();
    let index = lines.position(|it| it.ends_with(comment)).unwrap();
    format!("jobs.rs:{}", index + 1)
}

#[test]
fn a_rust_game_with_backtraces() {
    for binary in BOTH {
        let game = Game::rust(binary, "all");
        game.play("").passes();
        let leak = rust_line("a leak under the spike");
        game.play("leak")
            .fails_only_strict(&["gains 4,096 B a frame", &leak]);
        let churn = rust_line("more allocations");
        game.play("churn")
            .fails_only_strict(&["allocations a frame, up from", &churn]);
    }
}

#[test]
fn a_rust_game_without_backtraces() {
    let game = Game::rust(TAGGED, "off");
    game.play("").passes();
    game.play("leak")
        .fails_only_strict(&["`loading` gains 4,096 B a frame"]);
    game.play("churn")
        .fails_only_strict(&["`physics` made 2,0"]);
    game.play("short")
        .fails_only_strict(&["ended after 3 frames"]);
    game.play("own_allocator")
        .fails_only_strict(&["no region accounts for"]);
}

#[test]
fn a_rust_game_that_dies_cannot_pass_on_the_last_runs_capture() {
    let game = Game::rust(MAPPED, "off");
    for change in ["abort", "exit"] {
        game.play("").passes();
        game.play(change)
            .check("", 1, &["did not finish", "after 40 frames"]);
    }
}

#[test]
fn a_c_game_under_run() {
    let game = Game::c();
    game.play("").passes();
    game.play("slow").passes();
    let leak = line_of("jobs", "a leak under the spike");
    game.play("leak")
        .check("--strict", 1, &[&leak, "B more at the end"]);
    let churn = line_of("jobs", "more allocations");
    game.play("churn")
        .fails_only_strict(&["allocations in all, up from", &churn]);
    game.play("short")
        .fails_only_strict(&["the run ended after"]);
    game.play("status")
        .fails_only_strict(&["exited with status 3"]);
    game.play("abort").check("", 1, &["ended in a signal"]);
}

#[test]
fn a_c_game_whose_memory_run_does_not_see() {
    let folder = Folder::with("jobs");
    folder.executable("launch", "#!/bin/sh\n./jobs large\nexit 0\n");
    for (arguments, flags, phrase) in [
        ("--budget 1M ./launch", "--strict", "went unmeasured"),
        ("--budget 1M --children ./launch", "", "fault"),
        ("./jobs own_allocator", "--strict", "no region accounts for"),
        ("./jobs statics", "--strict", "no region accounts for"),
    ] {
        folder.run(arguments);
        let ran = folder.shell(&format!("memplan check run.json {flags} >&2"));
        ran.exits(1).says(&[phrase, "failed"]);
    }
}

#[test]
fn a_c_game_whose_launcher_hides_its_ending() {
    let folder = Folder::with("jobs");
    folder.executable("launch", "#!/bin/sh\n./jobs $1\nexit 0\n");
    let game = Game::with_baselines(folder, "memplan run -o $capture --children ./launch".into());
    game.play("").passes();
    game.play("abort")
        .fails_only_strict(&["a child ended in a signal", "jobs"]);
    game.play("status")
        .fails_only_strict(&["a child exited with status 3"]);
}
