//! Finding a tile's pixels, and a tileset as a sheet.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use tiled::{Image, Tileset};

use crate::build::error::ensure;
use crate::build::pixels::Pixels;
use crate::build::sheet::{Cells, Sheet};
use crate::build::tiles::check_frames;
use crate::build::{BuildError, png_file};
use crate::pack::{Rect, Step};

/// Reads each picture once, and adds its path to a list.
pub(super) struct Pictures<'a> {
    files: &'a mut Vec<PathBuf>,
    /// By path and transparent colour.
    read: HashMap<(PathBuf, Option<[u8; 3]>), Rc<Pixels>>,
}

pub(super) struct Tile {
    pub picture: Rc<Pixels>,
    pub area: Rect,
}

impl<'a> Pictures<'a> {
    pub fn new(files: &'a mut Vec<PathBuf>) -> Self {
        Self {
            files,
            read: HashMap::new(),
        }
    }

    pub fn get(&mut self, image: &Image) -> Result<Rc<Pixels>, BuildError> {
        let clear =
            (image.transparent_colour).map(|colour| [colour.red, colour.green, colour.blue]);
        let key = (image.source.clone(), clear);
        if let Some(picture) = self.read.get(&key) {
            return Ok(picture.clone());
        }
        let mut picture = png_file::read(&image.source)?;
        if let Some([red, green, blue]) = clear {
            let pixels = picture.rgba.as_chunks_mut().0.iter_mut();
            pixels
                .filter(|pixel| **pixel == [red, green, blue, 255])
                .for_each(|pixel| *pixel = [0; 4]);
        }
        self.files.push(image.source.clone());
        Ok(self.read.entry(key).or_insert(picture.into()).clone())
    }

    pub fn tile(&mut self, tileset: &Tileset, id: u32) -> Result<Tile, BuildError> {
        let tile = match &tileset.image {
            Some(image) => self.tile_of_grid(tileset, image, id),
            None => self.tile_of_collection(tileset, id),
        };
        tile.and_then(|tile| {
            tile.ok_or_else(|| BuildError::new(format_args!("it has no tile {id}")))
        })
        .map_err(|error| error.at(format_args!("tileset `{}`", tileset.name)))
    }

    fn tile_of_grid(
        &mut self,
        tileset: &Tileset,
        image: &Image,
        id: u32,
    ) -> Result<Option<Tile>, BuildError> {
        let picture = self.get(image)?;
        let cells = cells(tileset, &picture)?;
        let (columns, rows) = cells.count(&picture);
        Ok((id < columns * rows).then(|| Tile {
            area: cells.area(id % columns, id / columns),
            picture,
        }))
    }

    fn tile_of_collection(
        &mut self,
        tileset: &Tileset,
        id: u32,
    ) -> Result<Option<Tile>, BuildError> {
        let Some(tile) = tileset.get_tile(id) else {
            return Ok(None);
        };
        let (Some(image), Some(part)) = (&tile.image, tile.image_rect) else {
            return Ok(None);
        };
        let picture = self.get(image)?;
        // A negative number becomes one that no picture holds.
        let or_whole = |side: i32, whole| if side == 0 { whole } else { side as u32 };
        let area = Rect {
            x: part.x as u32,
            y: part.y as u32,
            width: or_whole(part.width, picture.width),
            height: or_whole(part.height, picture.height),
        };
        (picture.check_holds(area)).map_err(|error| error.at(format_args!("tile {id}")))?;
        Ok(Some(Tile { picture, area }))
    }
}

fn cells(tileset: &Tileset, picture: &Pixels) -> Result<Cells, BuildError> {
    let cells = Cells {
        frame: (tileset.tile_width, tileset.tile_height),
        margin: tileset.margin,
        spacing: tileset.spacing,
    };
    let (columns, _) = cells.count(picture);
    ensure!(
        [0, columns].contains(&tileset.columns),
        "it was saved with {} columns, but its picture now has {columns}, so IDs would point at other tiles; open it in Tiled and save it",
        tileset.columns
    );
    Ok(cells)
}

/// Has a frame for each ID up to the highest, and an animation for each tile that has one.
pub(super) fn sheet(tileset: &Tileset, pictures: &mut Pictures<'_>) -> Result<Sheet, BuildError> {
    let mut sheet = match &tileset.image {
        Some(image) => {
            let picture = pictures.get(image)?;
            cells(tileset, &picture)?.cut(&picture)?
        }
        None => sheet_of_collection(tileset, pictures)?,
    };
    let mut tiles: Vec<_> = tileset.tiles().collect();
    tiles.sort_by_key(|&(id, _)| id);
    for (id, tile) in tiles {
        let Some(frames) = tile.animation.as_ref().filter(|frames| !frames.is_empty()) else {
            continue;
        };
        // Tiled stays for good on a frame that has no duration.
        let stop = frames.iter().position(|frame| frame.duration == 0);
        let steps = frames[..stop.map_or(frames.len(), |stop| stop + 1)]
            .iter()
            .map(|frame| Step {
                frame: frame.tile_id,
                milliseconds: frame.duration,
            });
        (sheet.animate(Some(id.to_string()), steps, stop.is_none()))
            .map_err(|error| error.at(format_args!("the animation of tile {id}")))?;
    }
    Ok(sheet)
}

/// A small tile stands in its frame's bottom left corner, as it does in a map's cell.
fn sheet_of_collection(
    tileset: &Tileset,
    pictures: &mut Pictures<'_>,
) -> Result<Sheet, BuildError> {
    let frames = tileset
        .tiles()
        .map(|(id, _)| u64::from(id) + 1)
        .max()
        .unwrap_or(0);
    check_frames(frames)?;
    let tiles = (0..frames as u32).map(|id| pictures.tile_of_collection(tileset, id));
    let tiles = tiles.collect::<Result<Vec<_>, _>>()?;
    let size = |tile: &Tile| (tile.area.width, tile.area.height);
    let mut sheet = Sheet::for_sizes(tiles.iter().map(|tile| tile.as_ref().map_or((0, 0), size)))?;
    for (id, tile) in (0..).zip(tiles) {
        if let Some(Tile { picture, area }) = tile {
            sheet.place(id, &picture, area, (0, sheet.frame.1 - area.height))?;
        }
    }
    Ok(sheet)
}
