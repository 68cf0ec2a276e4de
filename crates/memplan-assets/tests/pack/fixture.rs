//! `version-1.pack` was written by the first release. Every later one must read it.

use memplan_assets::build::Builder;
use memplan_assets::include_pack;
use memplan_assets::pack::{Form, PixelFormat};

use crate::support::{paint, render, with_pack};

pub static VERSION_1: &[u8] = include_pack!("version-1.pack", 64);

/// 20x3 tiles of striped bricks, with holes and a padded edge, in colours that RGB565 keeps.
fn wall() -> Vec<u8> {
    paint(157, 24, |x, y| {
        let brick = match x / 8 {
            0..4 => x / 8,
            4..8 => 4 + y / 8,
            column => (column * column + y / 8 * 5) % 23,
        };
        let bits = (brick * 37 + 11) >> (x % 8 / 2 + y % 8 / 3);
        let [red, green, blue] = [1, 2, 4].map(|bit| if bits & bit == 0 { 0 } else { 255 });
        if bits % 8 == 0 {
            [0; 4]
        } else {
            [red, green, blue, 255]
        }
    })
}

fn glow(width: u32) -> Vec<u8> {
    paint(width, 8, |x, y| {
        [x as u8 * 15, y as u8 * 31, 40, (x * y) as u8]
    })
}

fn build() -> Vec<u8> {
    let mut builder = Builder::new();
    let cave = builder.group("cave", PixelFormat::Rgb565);
    cave.image("wall", 157, 24, wall()).form(Form::Compressed);
    cave.image("flat wall", 157, 24, wall()).form(Form::Flat);
    cave.blob("drip", *b"plink", 64);
    let light = builder.group("light", PixelFormat::Rgba8);
    light
        .image("glow", 16, 8, glow(16))
        .frames(8, 8)
        .form(Form::Pinned);
    builder.build().unwrap().into_bytes()
}

#[test]
fn version_1_still_reads() {
    with_pack(VERSION_1, |pack| {
        assert_eq!(pack.verify(), Ok(()));
        assert_eq!(render(pack, "wall", 0), wall());
        assert_eq!(render(pack, "flat wall", 0), wall());
        assert_eq!(render(pack, "glow", 0), glow(8));
        let drip = pack.blob("drip").unwrap();
        assert_eq!(pack.blob_in_place(&drip), Ok(&b"plink"[..]));
    });
}

/// Otherwise an update of memplan would make every device load everything again.
#[test]
fn the_same_art_still_has_the_same_identities() {
    let ids = |bytes| {
        with_pack(bytes, |pack| {
            ["cave", "light"].map(|name| pack.group(name).unwrap().id)
        })
    };
    assert_eq!(ids(&build()), ids(VERSION_1));
}

#[test]
fn the_number_of_threads_does_not_change_the_bytes() {
    let with_threads = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(build)
    };
    assert_eq!(with_threads(1), with_threads(4));
}
