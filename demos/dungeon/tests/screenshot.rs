//! `--screenshot`, from the sources of the art to the pixels of the file.

use std::collections::HashSet;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const WIDTH: usize = 960;
const HEIGHT: usize = 624;
const ZOOM: usize = 3;

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn run(path: &Path, frame: u32) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dungeon"));
    command.args([
        "--rooms",
        "1",
        "--frame",
        &frame.to_string(),
        "--screenshot",
    ]);
    command.arg(path).output().unwrap()
}

fn screenshot(name: &str, frame: u32) -> Vec<[u8; 3]> {
    let path = scratch(name);
    let output = run(&path, frame);
    assert!(output.status.success(), "{output:?}");
    let file = Cursor::new(fs::read(&path).unwrap());
    fs::remove_file(path).unwrap();
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    assert_eq!(reader.info().size(), (WIDTH as u32, HEIGHT as u32));
    let mut pixels = vec![[0; 3]; WIDTH * HEIGHT];
    reader.next_frame(pixels.as_flattened_mut()).unwrap();
    pixels
}

fn lines(source: &str) -> impl Iterator<Item = &str> {
    (source.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[test]
fn the_title_shows_every_pixel_of_its_source() {
    let pixels = screenshot("title.png", 0);
    for (y, row) in lines(include_str!("../art/title.txt")).enumerate() {
        for (x, key) in row.char_indices().filter(|&(_, key)| key != '.') {
            let entry =
                lines(include_str!("../art/palette.txt")).find(|line| line.starts_with(key));
            let colour = u32::from_str_radix(&entry.unwrap()[2..8], 16).unwrap();
            let shown = pixels[(24 + 2 * y) * ZOOM * WIDTH + (32 + 2 * x) * ZOOM];
            let mut channels = colour.to_be_bytes().into_iter().skip(1).zip(shown);
            // RGB565 rounds each channel.
            assert!(channels.all(|(a, b)| a.abs_diff(b) <= 4), "{x}, {y}");
        }
    }
}

#[test]
fn a_room_appears_only_once_its_group_has_loaded() {
    let colours = |frame| HashSet::<_>::from_iter(screenshot("room.png", frame)).len();
    let (loading, loaded) = (colours(2), colours(30));
    assert!(loading < 20 && loaded > 60, "{loading} and {loaded}");
}

#[test]
fn a_frame_past_the_end_gives_the_last() {
    assert!(screenshot("late.png", 100_000) == screenshot("later.png", u32::MAX));
}

#[test]
fn a_file_that_cannot_be_written_is_named() {
    let output = run(&scratch("missing/title.png"), 0);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("missing/title.png"));
}
