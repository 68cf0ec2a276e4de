//! Compressing a group's tiles: runs of pixels or of palette indices, and then deflate.

use std::collections::{HashMap, HashSet};

use miniz_oxide::deflate::compress_to_vec;

use super::tiles::Tile;
use crate::pack::format::{PALETTE_COLOURS, TILE_PIXELS, run, stream_hasher};
use crate::pack::{GroupId, PixelFormat};

const DEFLATE_LEVEL: u8 = 10;
const LONGEST_RUN: usize = 256;

pub(super) fn compress(tiles: &[Tile], format: PixelFormat, id: GroupId) -> Vec<u8> {
    if tiles.is_empty() {
        return Vec::new();
    }
    let (direct, indexed) = rayon::join(
        || compress_to_vec(&direct(tiles, format), DEFLATE_LEVEL),
        || compress_to_vec(&indexed(tiles, format), DEFLATE_LEVEL),
    );
    let mut stream = std::cmp::min_by_key(direct, indexed, Vec::len);
    let mut hasher = stream_hasher(id);
    hasher.update(&stream);
    stream.extend(hasher.finalize().to_le_bytes());
    stream
}

/// The tiles as a device holds them.
pub(super) fn tile_bytes(tiles: &[Tile], format: PixelFormat) -> Vec<u8> {
    let pixels = tiles.as_flattened().iter();
    pixels
        .flat_map(|&pixel| pixel_bytes(pixel, format))
        .collect()
}

fn pixel_bytes(pixel: u32, format: PixelFormat) -> impl Iterator<Item = u8> {
    pixel.to_le_bytes().into_iter().take(format.pixel_bytes())
}

fn write_runs(out: &mut Vec<u8>, kind: u8, items: &[u8], item_len: usize) {
    for items in items.chunks(LONGEST_RUN * item_len) {
        out.extend([kind, (items.len() / item_len - 1) as u8]);
        out.extend(items);
    }
}

fn direct(tiles: &[Tile], format: PixelFormat) -> Vec<u8> {
    let mut out = Vec::new();
    write_runs(
        &mut out,
        run::DIRECT,
        &tile_bytes(tiles, format),
        format.tile_bytes(),
    );
    out
}

/// Takes as many tiles at a time as one palette serves. A colour keeps its index for as long as it
/// can, so that deflate finds a pattern again after the palette has changed.
fn indexed(mut tiles: &[Tile], format: PixelFormat) -> Vec<u8> {
    let mut out = Vec::new();
    let mut palette: HashMap<u32, u8> = HashMap::new();
    while !tiles.is_empty() {
        let (count, colours) = leading_tiles(tiles);
        let (served, rest) = tiles.split_at(count);
        tiles = rest;

        palette.retain(|colour, _| colours.contains(colour));
        let kept: HashSet<u8> = palette.values().copied().collect();
        let mut free = (0..=u8::MAX).filter(|index| !kept.contains(index));
        let mut changes = Vec::new();
        let mut index_of = |&pixel: &u32| {
            *palette.entry(pixel).or_insert_with(|| {
                let index = free.next().expect("these tiles' colours fit the palette");
                changes.push(index);
                changes.extend(pixel_bytes(pixel, format));
                index
            })
        };
        let indices: Vec<u8> = served.as_flattened().iter().map(&mut index_of).collect();
        write_runs(&mut out, run::COLOURS, &changes, 1 + format.pixel_bytes());
        write_runs(&mut out, run::INDEXED, &indices, TILE_PIXELS);
    }
    out
}

/// How many of the first tiles fit one palette, and their colours.
fn leading_tiles(tiles: &[Tile]) -> (usize, HashSet<u32>) {
    let mut colours = HashSet::new();
    for (count, tile) in tiles.iter().enumerate() {
        let new: HashSet<u32> = tile
            .iter()
            .copied()
            .filter(|pixel| !colours.contains(pixel))
            .collect();
        if colours.len() + new.len() > PALETTE_COLOURS {
            return (count, colours);
        }
        colours.extend(new);
    }
    (tiles.len(), colours)
}
