//! Pixels, identities, streams and limits.

use std::mem::MaybeUninit;

use memplan::{Arena, KIB};
use memplan_assets::build::{Builder, GroupBuilder};
use memplan_assets::pack::PixelFormat::{Rgb565, Rgba8};
use memplan_assets::pack::{Decoder, PackError};

use crate::support::{assert_says, decode, one_image, paint, render, stream, with_pack};

fn first_tile(rgba: &[u8]) -> (Option<u16>, Vec<u16>) {
    with_pack(&one_image(Rgb565, rgba.len() as u32 / 4, 1, rgba), |pack| {
        let group = pack.group("group").unwrap();
        let tiles = decode(&group, &stream(pack, &group), 1).unwrap();
        let pixels = tiles[0].as_chunks().0.iter();
        (
            group.key_colour,
            pixels.map(|&pixel| u16::from_le_bytes(pixel)).collect(),
        )
    })
}

fn refusal(fill: impl FnOnce(&mut GroupBuilder)) -> String {
    let mut builder = Builder::new();
    fill(builder.group("group", Rgb565));
    builder.build().unwrap_err().to_string()
}

#[test]
fn channels_round_to_the_nearest_level() {
    let greys = paint(256, 1, |x, _| [x as u8, x as u8, x as u8, 255]);
    let shown = with_pack(&one_image(Rgb565, 256, 1, &greys), |pack| {
        render(pack, "image", 0)
    });
    let nearest = |value: u32, most: f64| {
        ((f64::from(value) * most / 255.0).round() * 255.0 / most).round() as u8
    };
    assert_eq!(
        shown,
        paint(256, 1, |x, _| [
            nearest(x, 31.0),
            nearest(x, 63.0),
            nearest(x, 31.0),
            255
        ])
    );
}

#[test]
fn low_alpha_and_padding_take_a_key_colour_that_is_not_in_use() {
    let (key, pixels) = first_tile(&[255, 0, 255, 128, 255, 0, 0, 127]);
    assert_eq!(key, Some(0xf820));
    assert_eq!(pixels[0], 0xf81f);
    assert_eq!(pixels[1..], [0xf820; 63]);
}

#[test]
fn a_group_of_every_colour_has_no_room_for_a_key() {
    let every = paint(256, 256, |x, y| {
        let colour = y << 8 | x;
        let level = |shift: u32, most: u32| ((colour >> shift & most) * 255 / most) as u8;
        [level(11, 31), level(5, 63), level(0, 31), 255]
    });
    let message = refusal(|group| {
        group.image("every", 256, 256, every);
        group.image("hole", 1, 1, [0; 4]);
    });
    assert_says(message, "group `group`: it uses all 65,536 colours");
}

#[test]
fn a_stream_decodes_alike_in_pieces_of_any_size() {
    let mut rng = fastrand::Rng::with_seed(1);
    // Noise; one palette; and palettes that change. Each is longer than the decoder's window.
    for (shades, bands) in [(255, 255), (5, 0), (9, 255)] {
        let rgba = paint(200, 176, |x, y| {
            [
                rng.u8(..shades),
                (x / 16) as u8 & bands,
                (y / 8) as u8 & bands,
                77,
            ]
        });
        with_pack(&one_image(Rgba8, 200, 176, &rgba), |pack| {
            assert_eq!(render(pack, "image", 0), rgba);
            let group = pack.group("group").unwrap();
            let stream = stream(pack, &group);
            let whole = decode(&group, &stream, usize::MAX).unwrap();
            assert_eq!(whole.len(), 550);
            for piece in [1, 3, 4097] {
                assert_eq!(decode(&group, &stream, piece).unwrap(), whole);
            }
        });
    }
}

#[test]
fn a_decoder_fits_48_kib_and_starts_again_after_an_error() {
    let mut memory = vec![MaybeUninit::uninit(); 48 * KIB];
    let arena = Arena::new("device", &mut memory);
    let mut decoder = Decoder::new(&arena).unwrap();
    with_pack(&one_image(Rgb565, 8, 8, &[255; 256]), |pack| {
        let group = pack.group("group").unwrap();
        let stream = stream(pack, &group);
        let refuse = |_: &[u8]| Err(PackError::Storage { offset: 7 });
        assert!(matches!(
            decoder.feed(&stream, refuse),
            Err(PackError::OutOfRange(_))
        ));
        for _ in 0..2 {
            decoder.start(&group);
            assert_eq!(
                decoder.feed(&stream, refuse),
                Err(PackError::Storage { offset: 7 })
            );
        }
    });
}

#[test]
fn identity_follows_content_and_not_names() {
    let id = |name: &str, format, shade: u8, blob: &[u8]| {
        let mut builder = Builder::new();
        let group = builder.group(name, format);
        group.image(name, 1, 1, [shade, 0, 0, 255]);
        group.blob("blob", blob, 1);
        builder.build().unwrap().groups()[0].id
    };
    let plain = id("a", Rgb565, 0, b"x");
    assert_eq!(plain, id("b", Rgb565, 0, b"x"));
    assert_ne!(plain, id("a", Rgba8, 0, b"x"));
    assert_ne!(plain, id("a", Rgb565, 99, b"x"));
    assert_ne!(plain, id("a", Rgb565, 0, b"y"));
}

#[test]
fn a_group_of_blobs_has_no_stream() {
    let mut builder = Builder::new();
    builder.group("sounds", Rgb565).blob("silence", [], 1);
    with_pack(builder.build().unwrap().bytes(), |pack| {
        let blob = pack.blob("silence").unwrap();
        assert_eq!(
            (blob.len, blob.group.tiles, blob.group.stream_bytes),
            (0, 0, 0)
        );
        assert_eq!(pack.group("art"), Err(PackError::NotFound("group")));
    });
}

#[test]
fn limits_are_refused_with_their_numbers() {
    assert_says(refusal(|group| _ = group.image("a", 0, 4, [])), "it is 0x4");
    assert_says(
        refusal(|group| _ = group.image("a", 32_769, 1, [])),
        "from 1 to 32,768 pixels",
    );
    assert_says(
        refusal(|group| _ = group.image("a", 8200, 8192, [])),
        "1,049,600 tiles, and the limit is 1,048,576",
    );
    assert_says(
        refusal(|group| _ = group.image("a", 1, 1, [0; 4]).frames(0, 1)),
        "frames of 0x1",
    );
    assert_says(
        refusal(|group| _ = group.image("a", 256, 256, vec![0; 1 << 18]).frames(1, 1)),
        "65,536 frames",
    );
    assert_says(
        refusal(|group| group.blob("a", [], 24)),
        "its alignment is 24",
    );
    assert_says(
        refusal(|group| group.blob("a".repeat(256), [], 1)),
        "from 1 to 255 bytes",
    );
}
