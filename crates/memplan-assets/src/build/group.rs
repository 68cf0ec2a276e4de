//! Packing one group.

use sha2::{Digest, Sha256};

use super::builder::BlobSource;
use super::error::ensure;
use super::tiles::{Grid, Tile, TileSet, cut};
use super::{BuildError, GroupBuilder, ImageBuilder, indices, stream};
use crate::pack::{Form, GroupId, MAX_ALIGN, PixelFormat};

pub(super) struct PackedGroup<'a> {
    pub source: &'a GroupBuilder,
    pub id: GroupId,
    pub tiles: u32,
    pub key_colour: Option<u16>,
    pub stream: Vec<u8>,
    pub images: Vec<PackedImage<'a>>,
}

pub(super) struct PackedImage<'a> {
    pub source: &'a ImageBuilder,
    pub grid: Grid,
    pub form: Form,
    pub first_tile: u32,
    pub data: Vec<u8>,
}

pub(super) fn pack(group: &GroupBuilder) -> Result<PackedGroup<'_>, BuildError> {
    for blob in &group.blobs {
        check_align(blob).map_err(|error| blob.label.blame(error))?;
    }
    // Pinned images go first, so that the others can share their tiles.
    let mut sources: Vec<_> = group.images.iter().collect();
    sources.sort_by_key(|image| image.form != Some(Form::Pinned));
    let mut set = TileSet::default();
    let numbered = (sources.iter())
        .map(|image| {
            number(image, group.format, &mut set).map_err(|error| image.label.blame(error))
        })
        .collect::<Result<Vec<_>, _>>()?;
    let key_colour = match group.format {
        PixelFormat::Rgb565 => {
            (set.apply_key_colour()).map_err(|error| group.label.blame(error))?
        }
        PixelFormat::Rgba8 => None,
    };
    let tiles = set.tiles.len() as u32;
    let id = identify(group, key_colour, &set.tiles);
    let images = sources
        .into_iter()
        .zip(numbered)
        .map(|(source, (grid, numbers))| {
            let (form, data) = indices::encode(&numbers, grid, tiles, source.form);
            PackedImage {
                source,
                grid,
                form,
                first_tile: numbers[0],
                data,
            }
        });
    let (stream, images) = rayon::join(
        || stream::compress(&set.tiles, group.format, id),
        || images.collect(),
    );
    Ok(PackedGroup {
        source: group,
        id,
        tiles,
        key_colour,
        stream,
        images,
    })
}

fn check_align(blob: &BlobSource) -> Result<(), BuildError> {
    ensure!(
        blob.align.is_power_of_two() && blob.align <= MAX_ALIGN,
        "its alignment is {}, but must be a power of two up to {MAX_ALIGN}",
        blob.align
    );
    Ok(())
}

fn number(
    image: &ImageBuilder,
    format: PixelFormat,
    set: &mut TileSet,
) -> Result<(Grid, Vec<u32>), BuildError> {
    let grid = Grid::of(image)?;
    let numbers = cut(image, grid, format).map(|tile| match image.form {
        Some(Form::Pinned) => set.append(tile),
        _ => set.share(tile),
    });
    Ok((grid, numbers.collect::<Result<_, _>>()?))
}

/// Hashes the decoded content, so that a better compressor leaves identities as they are.
fn identify(group: &GroupBuilder, key_colour: Option<u16>, tiles: &[Tile]) -> GroupId {
    let mut hasher = Sha256::new();
    hasher.update([group.format as u8, key_colour.is_some().into()]);
    hasher.update(key_colour.unwrap_or(0).to_le_bytes());
    hasher.update((tiles.len() as u32).to_le_bytes());
    hasher.update(stream::tile_bytes(tiles, group.format));
    for blob in &group.blobs {
        hasher.update((blob.bytes.len() as u32).to_le_bytes());
        hasher.update(&blob.bytes);
    }
    let digest = hasher.finalize();
    GroupId::from_bytes(std::array::from_fn(|index| digest[index]))
}
