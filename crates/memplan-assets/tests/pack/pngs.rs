//! PNGs of every colour type, depth and interlacing.

use std::fs;

use memplan_assets::build::{BuildError, Builder};
use memplan_assets::pack::PixelFormat;
use png::chunk::IDAT;
use png::{BitDepth, ColorType};

use crate::support::{Rgba, assert_says, paint, render, with_pack};

const WIDTH: u32 = 13;
const HEIGHT: u32 = 11;
const ROUNDS: u32 = 500;

/// The first column and row of each pass of Adam7, and its steps.
const INTERLACED: &[[u32; 4]] = &[
    [0, 0, 8, 8],
    [4, 0, 8, 8],
    [0, 4, 4, 8],
    [2, 0, 4, 4],
    [0, 2, 2, 4],
    [1, 0, 2, 2],
    [0, 1, 1, 2],
];
const PLAIN: &[[u32; 4]] = &[[0, 0, 1, 1]];

#[derive(Clone, Copy, Debug)]
struct Kind {
    colour: ColorType,
    depth: u32,
    interlaced: bool,
    /// Whether a tRNS chunk makes the colour of the top left pixel transparent.
    keyed: bool,
}

impl Kind {
    fn samples(self, x: u32, y: u32) -> Vec<u32> {
        let channels = 0..self.colour.samples() as u32;
        channels
            .map(|channel| (x * 7919 + y * 4057 + channel * 9973) % (1 << self.depth))
            .collect()
    }

    fn rgba(self, x: u32, y: u32) -> Rgba {
        let samples = self.samples(x, y);
        let byte = |channel: usize| match self.depth {
            16 => (samples[channel] >> 8) as u8,
            depth => (samples[channel] * 255 / ((1 << depth) - 1)) as u8,
        };
        let alpha = if self.keyed && samples == self.samples(0, 0) {
            0
        } else {
            255
        };
        match self.colour {
            ColorType::Grayscale => [byte(0), byte(0), byte(0), alpha],
            ColorType::GrayscaleAlpha => [byte(0), byte(0), byte(0), byte(1)],
            ColorType::Rgb => [byte(0), byte(1), byte(2), alpha],
            ColorType::Rgba => [0, 1, 2, 3].map(byte),
            ColorType::Indexed => [samples[0] as u8, !(samples[0] as u8), 9, alpha],
        }
    }

    fn scanlines(self) -> Vec<u8> {
        let mut lines = Vec::new();
        for &[left, top, across, down] in if self.interlaced { INTERLACED } else { PLAIN } {
            for y in (top..HEIGHT).step_by(down as usize) {
                let samples = (left..WIDTH)
                    .step_by(across as usize)
                    .flat_map(|x| self.samples(x, y));
                let bits: Vec<_> = samples
                    .flat_map(|sample| {
                        (0..self.depth)
                            .rev()
                            .map(move |bit| (sample >> bit & 1) as u8)
                    })
                    .collect();
                lines.push(0);
                lines.extend(bits.chunks(8).map(|bits| {
                    (0..8)
                        .rev()
                        .zip(bits)
                        .map(|(place, bit)| bit << place)
                        .sum::<u8>()
                }));
            }
        }
        lines
    }

    fn file(self) -> Vec<u8> {
        let mut info = png::Info::with_size(WIDTH, HEIGHT);
        info.color_type = self.colour;
        info.bit_depth = BitDepth::from_u8(self.depth as u8).unwrap();
        info.interlaced = self.interlaced;
        let mut key: Vec<u8> = (self.samples(0, 0).into_iter())
            .flat_map(|sample| (sample as u16).to_be_bytes())
            .collect();
        if self.colour == ColorType::Indexed {
            info.palette = Some(
                (0..=255u8)
                    .take(1 << self.depth)
                    .flat_map(|index| [index, !index, 9])
                    .collect(),
            );
            key = vec![0];
        }
        info.trns = self.keyed.then_some(key.into());
        let mut file = Vec::new();
        let mut writer = png::Encoder::with_info(&mut file, info)
            .unwrap()
            .write_header()
            .unwrap();
        writer
            .write_chunk(
                IDAT,
                &miniz_oxide::deflate::compress_to_vec_zlib(&self.scanlines(), 1),
            )
            .unwrap();
        drop(writer);
        file
    }
}

fn pack_png(file: &[u8]) -> Result<Vec<u8>, BuildError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    fs::write(&path, file).unwrap();
    let built = Builder::from_path(path, PixelFormat::Rgba8)?.build()?;
    Ok(with_pack(built.bytes(), |pack| render(pack, "a.png", 0)))
}

#[test]
fn every_kind_of_png_keeps_its_pixels() {
    let types: [(_, &[u32], &[bool]); 5] = [
        (ColorType::Grayscale, &[1, 2, 4, 8, 16], &[false, true]),
        (ColorType::Indexed, &[1, 2, 4, 8], &[false, true]),
        (ColorType::Rgb, &[8, 16], &[false, true]),
        (ColorType::GrayscaleAlpha, &[8, 16], &[false]),
        (ColorType::Rgba, &[8, 16], &[false]),
    ];
    for (colour, depths, keys) in types {
        for (&depth, &keyed) in depths
            .iter()
            .flat_map(|depth| keys.iter().map(move |keyed| (depth, keyed)))
        {
            for interlaced in [false, true] {
                let kind = Kind {
                    colour,
                    depth,
                    interlaced,
                    keyed,
                };
                let expected = paint(WIDTH, HEIGHT, |x, y| kind.rgba(x, y));
                assert_eq!(pack_png(&kind.file()), Ok(expected), "{kind:?}");
            }
        }
    }
}

#[test]
fn a_damaged_png_is_named_with_its_fault() {
    let mut file = Kind {
        colour: ColorType::Rgb,
        depth: 8,
        interlaced: false,
        keyed: false,
    }
    .file();
    assert_says(
        pack_png(&file[..60]).unwrap_err(),
        "a.png: not a valid PNG: it ends too soon",
    );
    assert_says(
        pack_png(b"GIF89a, in disguise").unwrap_err(),
        "a.png: not a valid PNG",
    );
    file[17] = 1;
    assert_says(
        pack_png(&file).unwrap_err(),
        "a.png: not a valid PNG: a chunk fails its checksum",
    );
    let checksum = crc32fast::hash(&file[12..29]);
    file[29..33].copy_from_slice(&checksum.to_be_bytes());
    assert_says(pack_png(&file).unwrap_err(), "a.png: it is 65549x11");
}

/// A file's chunks, each with its type and without its length and checksum.
fn chunks(file: &[u8]) -> Vec<Vec<u8>> {
    let (mut rest, mut chunks) = (&file[8..], Vec::new());
    while let Some((&len, after)) = rest.split_first_chunk() {
        let (chunk, after) = after.split_at(4 + u32::from_be_bytes(len) as usize);
        chunks.push(chunk.to_vec());
        rest = &after[4..];
    }
    chunks
}

fn file_of(chunks: &[Vec<u8>]) -> Vec<u8> {
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for chunk in chunks {
        file.extend((chunk.len() as u32 - 4).to_be_bytes());
        file.extend(chunk);
        file.extend(crc32fast::hash(chunk).to_be_bytes());
    }
    file
}

#[test]
fn a_palette_of_a_wrong_size_is_named() {
    let kind = Kind {
        colour: ColorType::Indexed,
        depth: 8,
        interlaced: false,
        keyed: false,
    };
    let mut chunks = chunks(&kind.file());
    for len in [0, 1, 7, 767, 769, 771] {
        chunks[1].resize(4 + len, 0);
        assert_says(
            pack_png(&file_of(&chunks)).unwrap_err(),
            "a.png: not a valid PNG",
        );
    }
}

#[test]
fn damage_behind_good_checksums_never_panics() {
    let kinds = [
        (ColorType::Indexed, 2),
        (ColorType::Indexed, 8),
        (ColorType::Grayscale, 4),
        (ColorType::Grayscale, 16),
        (ColorType::Rgb, 8),
        (ColorType::Rgb, 16),
    ];
    let files = kinds.map(|(colour, depth)| {
        [false, true].map(|interlaced| {
            chunks(
                &Kind {
                    colour,
                    depth,
                    interlaced,
                    keyed: true,
                }
                .file(),
            )
        })
    });
    let files = files.as_flattened();
    let mut rng = fastrand::Rng::with_seed(18);
    let mut refused = 0;
    for _ in 0..ROUNDS {
        let mut chunks = rng.choice(files).unwrap().clone();
        for _ in 0..rng.u32(1..3) {
            let (one, other) = (rng.usize(..chunks.len()), rng.usize(..chunks.len()));
            let len = chunks[one].len();
            match rng.u32(..6) {
                0 => chunks[one].resize(rng.usize(4..len + 4), 1),
                1 => chunks.swap(one, other),
                2 => drop(chunks.remove(one)),
                3 => chunks.insert(other, rng.choice(files.concat()).unwrap()),
                4 => chunks[one][..4].copy_from_slice(
                    rng.choice([b"PLTE", b"tRNS", b"sBIT", b"bKGD", b"acTL", b"fcTL"])
                        .unwrap(),
                ),
                _ => chunks[one][rng.usize(..len)] = rng.u8(..17),
            }
        }
        if let Err(error) = pack_png(&file_of(&chunks)) {
            assert_says(error, "a.png: ");
            refused += 1;
        }
    }
    assert!((ROUNDS / 4..ROUNDS).contains(&refused), "{refused}");
}
