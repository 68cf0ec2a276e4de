//! Runs the real binary, with its real budgets and global heap.

use std::process::{Command, Output};

const REGIONS: [&str; 10] = [
    "frame", "room", "ui", "actors", "sprites", "heap", "assets", "tiles", "video", "music",
];
/// A debug build is too slow for hundreds of games.
const SEEDS: u64 = if cfg!(debug_assertions) { 12 } else { 400 };

fn run(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_dungeon"))
        .arg("--headless")
        .args(arguments)
        .output()
        .unwrap()
}

fn play(seed: u64, rooms: u16) -> String {
    let output = run(&["--seed", &seed.to_string(), "--rooms", &rooms.to_string()]);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && errors.is_empty(),
        "seed {seed}: {errors}"
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The last column of the region's row in the map.
fn failures<'a>(output: &'a str, region: &str) -> Option<&'a str> {
    let row = output
        .lines()
        .rfind(|line| line.split_whitespace().next() == Some(region))?;
    row.split_whitespace().last()
}

#[test]
fn a_seed_decides_the_whole_output() {
    assert_eq!(play(7, 2), play(7, 2));
    assert!(play(7, 2).lines().skip(1).ne(play(8, 2).lines().skip(1)));
}

#[test]
fn every_game_ends_without_blowing_a_budget() {
    for seed in 0..SEEDS {
        let output = play(seed, 8);
        for region in REGIONS {
            assert_eq!(
                failures(&output, region),
                Some("0"),
                "{region} in\n{output}"
            );
        }
        assert!(
            output.contains("The hero escapes") || output.contains("kills the hero"),
            "{output}"
        );
    }
}

#[test]
fn a_game_loads_its_art_and_leaves_its_pools_empty() {
    let output = play(1, 3);
    let used = |region: &str| {
        let row = output.lines().rfind(|line| line.starts_with(region));
        row.and_then(|row| row.split_whitespace().nth(5))
    };
    assert_eq!([used("actors"), used("sprites")], [Some("0"); 2]);
    // Three kinds of room of 32 tiles each, and what the bootstrap loaded.
    assert_eq!(used("display"), Some("34,816"), "{output}");
}

#[test]
fn the_comparison_plays_the_same_game_on_both() {
    // In this game a scroll burns several monsters, whose slots differ the second time.
    let output = run(&["--compare", "--seed", "1", "--rooms", "8"]);
    assert!(output.status.success(), "{output:?}");
    let table = String::from_utf8(output.stdout).unwrap();
    let story = play(1, 8);
    let ending = story.lines().find(|line| line.starts_with("The hero"));
    assert!(table.contains(ending.unwrap()), "{table}");
    for contender in ["memplan", "bumpalo"] {
        let row = table.lines().find(|line| line.starts_with(contender));
        let peak = row.and_then(|row| row.split_whitespace().nth(2)).unwrap();
        let peak: usize = peak.replace(',', "").parse().unwrap();
        // At least one search of the smallest room, and never two frames together.
        assert!((6 * 48 * 14..40 * 1024).contains(&peak), "{table}");
    }
}

#[test]
fn a_dungeon_without_rooms_is_refused() {
    let output = run(&["--rooms", "0"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--rooms"));
}
