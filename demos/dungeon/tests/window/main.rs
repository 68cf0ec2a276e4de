//! Plays the real window under Xvfb. What the GPU draws must be what the CPU paints of a game that
//! gets the same inputs.

#![cfg(target_os = "linux")]

mod desktop;

use std::collections::HashSet;
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::path::Path;
use std::process::{Child, Command};

use dungeon::{Art, Direction, Game, Input, Picture, Regions};
use memplan::{Arena, KIB, Pool, Reserved, Stack};

use self::desktop::{Desktop, Screenshot, wait_for};

const GAME: &str = env!("CARGO_BIN_EXE_dungeon");
const FAULT_BLUE: [u8; 3] = [0, 0, 0xaa];
const BAR_GREEN: [u8; 3] = [148, 204, 88];

/// The game's left edge, top edge and zoom in the window.
type Placing = [usize; 3];
const ALONE: Placing = [160, 36, 3];
const INSPECTED: Placing = [0, 0, 2];
const INSPECTED_AT_HALF_SIZE: Placing = [0, 0, 1];

fn bytes() -> &'static mut [MaybeUninit<u8>] {
    Box::leak(Box::new_uninit_slice(256 * KIB))
}

fn painted(game: Option<&Game>, art: &mut Art) -> Vec<[u8; 3]> {
    let mut video = Reserved::new("video", bytes());
    let mut picture = Picture::new(&mut video);
    (picture.paint(game, art, &Arena::new("frame", bytes()))).unwrap();
    picture.rows().flatten().copied().collect()
}

/// The CPU rounds colours down, twice, and the GPU to the nearest.
fn shows(screen: &Screenshot, picture: &[[u8; 3]], [left, top, zoom]: Placing) -> bool {
    picture.iter().enumerate().all(|(index, painted)| {
        let (x, y) = (index % Picture::SIZE.0, index / Picture::SIZE.0);
        let shown = screen.at(left + x * zoom, top + y * zoom);
        (0..3).all(|channel| shown[channel].abs_diff(painted[channel]) <= 2)
    })
}

fn colours_in_slot(screen: &Screenshot, slot: usize) -> usize {
    let row = |y| (4..260).map(move |x| screen.at(slot * 320 + x, y));
    HashSet::<_>::from_iter((437..693).flat_map(row)).len()
}

fn launch(game: &mut Command, folder: &Path) -> Child {
    game.env_remove("RUST_BACKTRACE")
        .env("MEMPLAN_CAPTURE", folder.join("capture.json"))
        .stdout(File::create(folder.join("output")).unwrap())
        .stderr(File::create(folder.join("errors")).unwrap())
        .spawn()
        .unwrap()
}

/// The game's exit status, and what it wrote to standard error.
fn ending(mut game: Child, folder: &Path) -> (Option<i32>, String) {
    let status = wait_for(|| game.try_wait().unwrap()).expect("the game ends");
    let errors = fs::read_to_string(folder.join("errors")).unwrap();
    (status.code(), errors)
}

#[test]
fn the_game_is_played_inspected_and_faulted_from_the_keyboard() {
    let desktop = Desktop::start("played");
    let running = launch(&mut desktop.command(GAME), &desktop.folder);

    let (assets, mut frame) = (Arena::new("assets", bytes()), Arena::new("frame", bytes()));
    let mut tiles = Reserved::new("tiles", bytes());
    let mut art = Art::new(&assets, &mut tiles).unwrap();
    let title = painted(None, &mut art);
    desktop.expect("the title", |screen| shows(screen, &title, ALONE));
    desktop.on_window("windowfocus --sync");

    desktop.press("i");
    desktop.expect("the inspector, with one slot filled", |screen| {
        let colours = [0, 1].map(|slot| colours_in_slot(screen, slot));
        shows(screen, &title, INSPECTED) && colours[0] > 20 && colours[1] == 1
    });

    let regions = Regions {
        room: &mut Arena::new("room", bytes()),
        ui: &mut Stack::new("ui", bytes()),
        actors: &mut Pool::new("actors", bytes()),
        sprites: &mut Pool::new("sprites", bytes()),
        music: &mut Reserved::new("music", bytes()),
    };
    let mut game = Game::new(1, 8, regions, &frame);
    art.update(&game).unwrap();
    while art.percent_loaded().is_some() {
        art.update(&game).unwrap();
    }
    let mut picture = painted(Some(&game), &mut art);
    desktop.press("Return");
    desktop.expect("the room, its tiles and the bars", |screen| {
        let is_bar = |y| screen.at(1094, y) == BAR_GREEN;
        let bars = (1..416).filter(|&y| is_bar(y) && !is_bar(y - 1)).count();
        shows(screen, &picture, INSPECTED) && colours_in_slot(screen, 1) > 5 && bars >= 9
    });
    desktop.on_window("windowsize 640 360");
    desktop.expect("a smaller game", |screen| {
        shows(screen, &picture, INSPECTED_AT_HALF_SIZE)
    });
    desktop.on_window("windowsize 1280 720");

    desktop.press("b");
    desktop.expect("the error screen", |screen| screen.at(0, 690) == FAULT_BLUE);
    desktop.on_window("windowsize 640 360");
    desktop.expect("the error screen, still up", |screen| {
        screen.at(0, 340) == FAULT_BLUE && screen.at(0, 690) != FAULT_BLUE
    });
    desktop.on_window("windowsize 1280 720");
    // The key that closes it is not a move.
    desktop.press("Right");
    desktop.press("i");
    desktop.expect("the game again", |screen| shows(screen, &picture, ALONE));

    for (key, input) in [
        ("Right", Input::Move(Direction::Right)),
        ("Up", Input::Move(Direction::Up)),
        ("Left", Input::Move(Direction::Left)),
        ("p", Input::Pack),
        ("Return", Input::Confirm),
        ("Escape", Input::Back),
        ("Down", Input::Move(Direction::Down)),
    ] {
        frame.reset();
        game.update(input, &frame);
        let before = std::mem::replace(&mut picture, painted(Some(&game), &mut art));
        assert!(picture != before, "{key} changes nothing");
        desktop.press(key);
        desktop.expect(key, |screen| shows(screen, &picture, ALONE));
    }

    desktop.press("q");
    let (status, errors) = ending(running, &desktop.folder);
    assert_eq!(status, Some(0), "{errors}");
    assert!(errors.contains("region `frame` is full"), "{errors}");

    let [output, capture] = ["output", "capture.json"]
        .map(|file| fs::read_to_string(desktop.folder.join(file)).unwrap());
    let figure = |region: &str, column: usize| -> Option<usize> {
        let row = output.lines().rfind(|line| line.starts_with(region))?;
        let figure = row.split_whitespace().nth(column)?;
        figure.replace(',', "").parse().ok()
    };
    let peak = |region| figure(region, 6);
    assert!(peak("system") > Some(100 * KIB), "{output}");
    // The game's log is on its own heap, and nothing else is.
    assert!(matches!(peak("heap"), Some(100..2000)), "{output}");
    for region in ["display", "staging", "quads", "pictures"] {
        assert!(peak(region) > Some(0), "{region} in\n{output}");
        assert!(capture.contains(&format!("\"name\":\"{region}\"")));
    }
    assert!(capture.contains("\"name\":\"hall\""));
}

#[test]
fn a_window_that_is_destroyed_ends_the_game_without_a_panic() {
    let desktop = Desktop::start("destroyed");
    let running = launch(&mut desktop.command(GAME), &desktop.folder);
    desktop.expect("the title", |screen| screen.at(640, 360) != [0; 3]);
    desktop.on_window("windowclose");
    let (status, errors) = ending(running, &desktop.folder);
    assert_eq!(status, Some(0), "{errors}");
}

#[test]
fn a_missing_display_or_adapter_is_named() {
    let desktop = Desktop::start("missing");
    let (mut no_display, mut no_adapter) = (desktop.command(GAME), desktop.command(GAME));
    no_display.env_remove("DISPLAY");
    for drivers in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"] {
        no_adapter.env(drivers, desktop.folder.join("none.json"));
    }
    for (mut game, cause) in [
        (no_display, "error: cannot open a window"),
        (no_adapter, "error: no Vulkan, Metal or Direct3D 12 adapter"),
    ] {
        let (status, errors) = ending(launch(&mut game, &desktop.folder), &desktop.folder);
        assert!(status == Some(1) && errors.contains(cause), "{errors}");
    }
}
