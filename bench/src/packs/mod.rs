//! The packs section: how small packs are, and how fast their tiles decode.

mod art;

use std::fs;
use std::mem::MaybeUninit;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use memplan::report::Commas;
use memplan::{Arena, KIB};
use memplan_assets::build::Builder;
use memplan_assets::pack::{Decoder, Group, Pack, PackError, PixelFormat};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::TINFLStatus;
use miniz_oxide::inflate::core::inflate_flags::TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF;
use miniz_oxide::inflate::core::{DecompressorOxide, decompress};

use crate::Options;
use crate::harness::{Round, barrier, geometric_mean, race, time};
use crate::table::Table;
use crate::targets::Targets;

const RACE_BUDGET: Duration = Duration::from_millis(400);
const BEST_DEFLATE: u8 = 10;
/// The size of a packet on a slow link.
const PIECE: usize = 64;

/// Images that are packed as one group.
struct Set {
    name: String,
    builder: Builder,
    /// What stir, the Sifteo SDK's packer, takes for its pixels and indices.
    stir_bytes: Option<u64>,
}

struct Measured {
    tiles: u32,
    pack_bytes: u64,
    deflate_bytes: u64,
    /// Decoded MB/s: of inflating, of decoding at once, and of decoding in pieces.
    speeds: [f64; 3],
}

pub fn run(options: &Options, targets: &mut Targets) -> Result<()> {
    let sets = match &options.art {
        Some(folder) => read_sets(folder, options.stir.as_deref())?,
        None => (art::generate().into_iter())
            .map(|(name, builder)| Set {
                name: name.to_owned(),
                builder,
                stir_bytes: None,
            })
            .collect(),
    };
    let mut sizes = Table::new(
        "Packs: bytes in the whole file, beside deflate of the tiles alone",
        ["set", "tiles", "pack", "deflate", "stir", "pack / stir"],
    );
    let mut speeds = Table::new(
        "Packs: decoded MB/s, beside miniz_oxide inflating the same tiles in one call",
        ["set", "inflate", "decoder", "ratio", "in 64 B pieces"],
    );
    let (mut size_ratios, mut speed_ratios) = (Vec::new(), Vec::new());
    for set in &sets {
        let measured = measure(set).with_context(|| set.name.clone())?;
        let size_ratio = (set.stir_bytes).map(|stir| measured.pack_bytes as f64 / stir as f64);
        let ours = [
            measured.tiles.into(),
            measured.pack_bytes,
            measured.deflate_bytes,
        ];
        let stir = [
            set.stir_bytes.map(|bytes| Commas(bytes).to_string()),
            size_ratio.map(|ratio| format!("{ratio:.3}")),
        ];
        let cells = ours.map(|figure| Commas(figure).to_string()).into_iter();
        sizes.row(
            &set.name,
            cells.chain(stir.map(|cell| cell.unwrap_or("-".to_owned()))),
        );
        size_ratios.extend(size_ratio);

        let [inflate, whole, pieces] = measured.speeds;
        let ratio = whole / inflate;
        speeds.row(
            &set.name,
            [
                format!("{inflate:.0}"),
                format!("{whole:.0}"),
                format!("{ratio:.2}"),
                format!("{pieces:.0}"),
            ],
        );
        speed_ratios.push(ratio);
    }
    println!("{sizes}\n{speeds}");
    if let Some(worst) = size_ratios.iter().copied().reduce(f64::max) {
        targets.at_most(
            "pack size over stir's, mean",
            geometric_mean(&size_ratios),
            0.7,
            "x",
        );
        targets.at_most("pack size over stir's, worst set", worst, 1.0, "x");
    }
    let slowest = speed_ratios.iter().copied().fold(f64::INFINITY, f64::min);
    targets.at_least(
        "decoding speed over inflate's, mean",
        geometric_mean(&speed_ratios),
        0.8,
        "x",
    );
    targets.at_least(
        "decoding speed over inflate's, worst set",
        slowest,
        0.8,
        "x",
    );
    Ok(())
}

/// The sets that `stir` lists, one `PATH BYTES` a line, or else the whole folder as one.
fn read_sets(folder: &Path, stir: Option<&Path>) -> Result<Vec<Set>> {
    let set = |name: &str, stir_bytes| {
        let builder = Builder::from_path(folder.join(name), PixelFormat::Rgb565)?;
        Ok(Set {
            name: name.to_owned(),
            builder,
            stir_bytes,
        })
    };
    let Some(stir) = stir else {
        return Ok(vec![set(".", None)?]);
    };
    let list = fs::read_to_string(stir).with_context(|| stir.display().to_string())?;
    let lines = (1..)
        .zip(list.lines())
        .filter(|(_, line)| !line.trim().is_empty());
    let sets = lines.map(|(number, line)| {
        let (name, bytes) = (line.trim().rsplit_once(char::is_whitespace))
            .and_then(|(name, bytes)| Some((name.trim(), bytes.parse().ok()?)))
            .with_context(|| {
                format!(
                    "{}:{number}: expected a path and a number of bytes",
                    stir.display()
                )
            })?;
        set(name, Some(bytes))
    });
    let sets = sets.collect::<Result<Vec<_>>>()?;
    ensure!(!sets.is_empty(), "{}: it lists no sets", stir.display());
    Ok(sets)
}

fn measure(set: &Set) -> Result<Measured> {
    let bytes = set.builder.build()?.into_bytes();
    let mut memory = vec![MaybeUninit::uninit(); 256 * KIB];
    let arena = Arena::new("packs", &mut memory);
    let mut pack = Pack::open(&bytes[..], &arena, 4)?;
    let (_, group) = pack.group_at(0)?;
    let mut stream = vec![0; group.stream_bytes as usize];
    pack.read_stream(&group, 0, &mut stream)?;
    let mut tiles = vec![0; group.tiles as usize * group.format.tile_bytes()];
    decode(
        &mut Decoder::new(&arena)?,
        &group,
        &stream,
        stream.len(),
        &mut tiles,
    );
    let deflated = compress_to_vec(&tiles, BEST_DEFLATE);

    let mut contestants = vec![inflating(&deflated, tiles.len())];
    for piece in [stream.len(), PIECE] {
        let (mut decoder, mut out, stream) = (Decoder::new(&arena)?, tiles.clone(), &stream);
        contestants.push(Box::new(move || {
            time(|| decode(&mut decoder, &group, stream, piece, &mut out))
        }));
    }
    let fastest = race(RACE_BUDGET, contestants);
    Ok(Measured {
        tiles: group.tiles,
        pack_bytes: bytes.len() as u64,
        deflate_bytes: deflated.len() as u64,
        speeds: std::array::from_fn(|index| {
            tiles.len() as f64 / fastest[index].as_secs_f64() / 1e6
        }),
    })
}

fn decode(decoder: &mut Decoder<'_>, group: &Group, stream: &[u8], piece: usize, out: &mut [u8]) {
    let mut done = 0;
    decoder.start(group);
    for piece in stream.chunks(piece) {
        let fed = decoder.feed(piece, |tile| {
            out[done..][..tile.len()].copy_from_slice(tile);
            done += tile.len();
            Ok::<_, PackError>(())
        });
        fed.expect("the stream was just built");
    }
    assert_eq!(done, barrier(out).len());
}

/// miniz_oxide at its fastest: no checksum, no window, and all of its input and output at hand.
fn inflating(deflated: &[u8], len: usize) -> Round<'_> {
    let (mut inflater, mut out) = (DecompressorOxide::new(), vec![0; len]);
    Box::new(move || {
        time(|| {
            inflater.init();
            let flags = TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF;
            let (status, ..) = decompress(&mut inflater, deflated, barrier(&mut out), 0, flags);
            assert_eq!(status, TINFLStatus::Done);
        })
    })
}
