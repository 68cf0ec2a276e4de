//! Generated art of three kinds, for when no real art is given.

use fastrand::Rng;
use memplan_assets::build::Builder;
use memplan_assets::pack::PixelFormat;

pub fn generate() -> [(&'static str, Builder); 3] {
    [("sprites", sprites()), ("map", map()), ("shaded", shaded())]
}

/// Symmetric creatures of three colours each, on a transparent ground.
fn sprites() -> Builder {
    picture(256, |x, y| {
        let creature = y / 16 * 16 + x / 16;
        let (across, down) = ((x % 16).min(15 - x % 16), y % 16);
        match noise([creature, across / 2, down / 2]) % 5 {
            shade @ 0..3 if across > 0 && down > 0 => colour(creature % 12 * 3 + shade),
            _ => [0; 4],
        }
    })
}

/// A level, laid out in patches from a few textures.
fn map() -> Builder {
    picture(512, |x, y| {
        let texture = noise([x / 48, y / 32, 0]) % 24;
        colour(texture * 2 + noise([texture, x % 16 / 2, y % 16]) % 3)
    })
}

/// Lit ripples, with thousands of colours.
fn shaded() -> Builder {
    picture(256, |x, y| {
        let light = 0.6 + 0.4 * ((x as f32 - 90.0).hypot(y as f32 - 140.0) / 11.0).sin();
        let [red, green, blue] =
            [x, 255 - y, (x + y) / 2].map(|level| (level as f32 * light) as u8);
        [red, green, blue, 255]
    })
}

fn picture(side: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) -> Builder {
    let rgba: Vec<u8> = (0..side * side)
        .flat_map(|index| pixel(index % side, index / side))
        .collect();
    let mut builder = Builder::new();
    builder
        .group("art", PixelFormat::Rgb565)
        .image("picture", side, side, rgba);
    builder
}

fn noise(place: [u32; 3]) -> u32 {
    Rng::with_seed(
        place
            .into_iter()
            .fold(0, |seed, part| seed << 20 | u64::from(part)),
    )
    .u32(..)
}

fn colour(number: u32) -> [u8; 4] {
    let [red, green, blue, _] = noise([number, 1, 1]).to_le_bytes();
    [red, green, blue, 255]
}
