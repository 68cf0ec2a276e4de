//! Packs the art that `programs/assets.c` reads.

use memplan_assets::build::{Builder, Built};
use memplan_assets::pack::{Form, PixelFormat};

use crate::program::{Library, Program, expect_success};

/// Pixels that RGB565 keeps exactly: each tile's red is its column, and green counts within a tile.
fn tiles(columns: u32) -> Vec<u8> {
    let widen = |value: u32, most: u32| ((value * 255 + most / 2) / most) as u8;
    let pixel = |x: u32, y: u32| [widen(x / 8, 31), widen(y * 8 + x % 8, 63), 0, 255];
    let row = |y| (0..8 * columns).flat_map(move |x| pixel(x, y));
    (0..8).flat_map(row).collect()
}

fn art(has_bat: bool) -> Built {
    let mut builder = Builder::new();
    let cave = builder.group("cave", PixelFormat::Rgb565);
    cave.image("wall", 160, 8, tiles(20)).form(Form::Compressed);
    if has_bat {
        cave.image("bat", 8, 8, tiles(1));
    }
    let title = builder.group("title", PixelFormat::Rgb565);
    (title.image("logo", 16, 8, tiles(2)).frames(8, 8)).form(Form::Pinned);
    title.blob("tune", *b"CDEFG", 64);
    builder.build().unwrap()
}

#[test]
fn packs_are_read_and_loaded_into_slots() {
    let (built, newer) = (art(false), art(true));
    let files = [
        ("art.h", built.c_header("art").unwrap().into_bytes()),
        ("art.pack", built.into_bytes()),
        ("newer.pack", newer.into_bytes()),
    ];
    let program = Program::build_beside("assets", Library::Shared, &files);
    let animated = "/../memplan-assets/tests/pack/version-2.pack";
    expect_success(&program.run(&[&format!("{}{animated}", env!("CARGO_MANIFEST_DIR"))]));
}
