//! `version-1.pack` was written by the first release. Every later one must read it, and
//! `version-2.pack` too.

use memplan_assets::build::Builder;
use memplan_assets::include_pack;
use memplan_assets::pack::{Form, PixelFormat};

use crate::support::{paint, position, render, steps, with_pack};

pub static VERSION_1: &[u8] = include_pack!("version-1.pack", 64);
pub static VERSION_2: &[u8] = include_pack!("version-2.pack");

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

#[test]
fn version_2_still_reads() {
    with_pack(VERSION_2, |pack| {
        assert_eq!(pack.verify(), Ok(()));
        assert_eq!(
            render(pack, "hero", 3),
            paint(2, 2, |x, y| position(6 + x, y))
        );
        assert_eq!(
            steps(pack, "hero/walk"),
            (vec![(1, 20), (2, 30), (3, 40), (2, 30)], true)
        );
        assert_eq!(steps(pack, "hero/fall"), (vec![(1, 20), (0, 10)], false));
        assert_eq!(
            pack.animation("hero/fall").unwrap().image,
            pack.image("hero").unwrap()
        );
        let cry = pack.blob("cry").unwrap();
        assert_eq!(pack.blob_in_place(&cry), Ok(&b"aargh"[..]));
    });
}

/// So that a game on the first release still reads it.
#[test]
fn a_pack_without_animations_is_version_1() {
    assert_eq!(build()[..12], VERSION_1[..12]);
    with_pack(VERSION_1, |pack| assert_eq!(pack.animation_count(), 0));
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
