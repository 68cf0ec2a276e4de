//! Cutting images into tiles, and numbering the distinct ones.

use std::collections::HashMap;

use memplan::report::Commas;

use super::error::ensure;
use super::{BuildError, ImageBuilder};
use crate::pack::format::TILE_PIXELS;
use crate::pack::{
    MAX_ENTRIES, MAX_GROUP_TILES, MAX_IMAGE_TILES, MAX_SIDE, PixelFormat, Rect, TILE_SIDE,
};

/// Pixels in the group's format, as little-endian numbers.
pub(super) type Tile = [u32; TILE_PIXELS];

/// Stands for a transparent RGB565 pixel until the key colour is known.
const CLEAR: u32 = 1 << 16;
const MAGENTA: u16 = 0xf81f;

/// How an image divides into frames, and each frame into tiles.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub columns: u32,
    pub rows: u32,
    pub frames: u32,
    pub frames_across: u32,
}

impl Grid {
    pub fn of(image: &ImageBuilder) -> Result<Self, BuildError> {
        let ((width, height), (frame_width, frame_height)) = (image.size, image.frame);
        check_size(width, height)?;
        let expected = 4 * u64::from(width * height);
        let found = image.rgba.len() as u64;
        ensure!(
            found == expected,
            "{width}x{height} pixels take {} B of RGBA, but it has {}",
            Commas(expected),
            Commas(found)
        );
        ensure!(
            width.is_multiple_of(frame_width) && height.is_multiple_of(frame_height),
            "its {width}x{height} pixels do not divide into frames of {frame_width}x{frame_height}"
        );
        let grid = Self {
            columns: frame_width.div_ceil(TILE_SIDE),
            rows: frame_height.div_ceil(TILE_SIDE),
            frames: (width / frame_width) * (height / frame_height),
            frames_across: width / frame_width,
        };
        check_frames(grid.frames.into())?;
        check_tiles(grid.frames * grid.columns * grid.rows)?;
        Ok(grid)
    }
}

/// Refuses an image that no pack could hold.
pub(super) fn check_size(width: u32, height: u32) -> Result<(), BuildError> {
    let sides = 1..=MAX_SIDE;
    ensure!(
        sides.contains(&width) && sides.contains(&height),
        "it is {width}x{height}, and a side has from 1 to {} pixels",
        Commas(MAX_SIDE.into())
    );
    check_tiles(width.div_ceil(TILE_SIDE) * height.div_ceil(TILE_SIDE))
}

pub(super) fn check_frames(frames: u64) -> Result<(), BuildError> {
    ensure!(
        frames <= MAX_ENTRIES as u64,
        "it has {} frames, and the limit is 65,535",
        Commas(frames)
    );
    Ok(())
}

fn check_tiles(tiles: u32) -> Result<(), BuildError> {
    ensure!(
        tiles <= MAX_IMAGE_TILES,
        "it covers {} tiles, and the limit is {}",
        Commas(tiles.into()),
        Commas(MAX_IMAGE_TILES.into())
    );
    Ok(())
}

/// The tiles of each frame in turn, row by row, padded with transparent pixels.
pub(super) fn cut(
    image: &ImageBuilder,
    grid: Grid,
    format: PixelFormat,
) -> impl Iterator<Item = Tile> {
    let (pixels, _) = image.rgba.as_chunks::<4>();
    let (width, height) = image.frame;
    let tile = move |left: u32, top: u32, column: u32, row: u32| {
        std::array::from_fn(|pixel| {
            let x = column * TILE_SIDE + pixel as u32 % TILE_SIDE;
            let y = row * TILE_SIDE + pixel as u32 / TILE_SIDE;
            let inside = (x < width && y < height)
                .then(|| pixels[((top + y) * image.size.0 + left + x) as usize]);
            convert(inside.unwrap_or([0; 4]), format)
        })
    };
    let frames = Rect::sized(grid.frames_across, grid.frames / grid.frames_across);
    frames.cells().flat_map(move |(across, down)| {
        let cells = Rect::sized(grid.columns, grid.rows).cells();
        cells.map(move |(column, row)| tile(across * width, down * height, column, row))
    })
}

fn convert(rgba: [u8; 4], format: PixelFormat) -> u32 {
    let [red, green, blue, alpha] = rgba.map(u32::from);
    let nearest = |channel: u32, most: u32| (channel * most + 127) / 255;
    match format {
        PixelFormat::Rgba8 => u32::from_le_bytes(rgba),
        PixelFormat::Rgb565 if alpha < 128 => CLEAR,
        PixelFormat::Rgb565 => nearest(red, 31) << 11 | nearest(green, 63) << 5 | nearest(blue, 31),
    }
}

/// A group's tiles, in the order in which they first appear.
#[derive(Default)]
pub(super) struct TileSet {
    pub tiles: Vec<Tile>,
    numbers: HashMap<Tile, u32>,
}

impl TileSet {
    /// The number of `tile`, which is added if it is new.
    pub fn share(&mut self, tile: Tile) -> Result<u32, BuildError> {
        match self.numbers.get(&tile) {
            Some(&number) => Ok(number),
            None => self.append(tile),
        }
    }

    /// Adds `tile` even if it is there already, as a pinned image needs.
    pub fn append(&mut self, tile: Tile) -> Result<u32, BuildError> {
        ensure!(
            self.tiles.len() < MAX_GROUP_TILES as usize,
            "it takes its group past {} tiles, which is the limit; split the group",
            Commas(MAX_GROUP_TILES.into())
        );
        let number = self.tiles.len() as u32;
        self.tiles.push(tile);
        self.numbers.entry(tile).or_insert(number);
        Ok(number)
    }

    /// Gives transparent RGB565 pixels, if there are any, the first unused colour from magenta on.
    pub fn apply_key_colour(&mut self) -> Result<Option<u16>, BuildError> {
        let pixels = self.tiles.as_flattened_mut();
        let mut used = vec![false; CLEAR as usize + 1];
        pixels.iter().for_each(|&pixel| used[pixel as usize] = true);
        if !used[CLEAR as usize] {
            return Ok(None);
        }
        let key = (MAGENTA..=u16::MAX)
            .chain(0..MAGENTA)
            .find(|&colour| !used[usize::from(colour)]);
        let key = key.ok_or_else(|| {
            BuildError::new("it uses all 65,536 colours, which leaves none for transparency; use the format rgba8")
        })?;
        (pixels.iter_mut().filter(|pixel| **pixel == CLEAR)).for_each(|pixel| *pixel = key.into());
        Ok(Some(key))
    }
}
