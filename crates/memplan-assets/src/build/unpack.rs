//! From a pack back to files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::path::{Component, Path, PathBuf};

use memplan::{Arena, KIB};

use super::error::ensure;
use super::input::has_extension;
use super::pixels::Pixels;
use super::{BuildError, output, png_file};
use crate::pack::{Blob, Decoder, Group, Image, Pack, PackError, TILE_SIDE, VideoBuffer};

const CACHE_BLOCKS: usize = 32;
const WORKING_BYTES: usize = 128 * KIB;

type TilePixels = [[u8; 4]; 64];

enum Content {
    Image(Image),
    Blob(Blob),
}

/// Writes each image of the pack at `file` as a PNG of its original size, and each blob as it was,
/// at its name below `folder`. Gives the paths, relative to `folder`.
///
/// Nothing is written outside `folder`. Checksums and names are checked before anything is written.
///
/// ```
/// # let temporary = tempfile::tempdir()?;
/// # let (file, folder) = (temporary.path().join("art.pack"), temporary.path().join("art"));
/// # let mut builder = memplan_assets::build::Builder::new();
/// # builder.group("cave", Default::default()).image("rock/wall", 8, 8, [255; 256]);
/// # std::fs::write(&file, builder.build()?.bytes())?;
/// let written = memplan_assets::build::unpack(&file, &folder)?;
/// assert_eq!(written, [std::path::Path::new("rock/wall.png")]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn unpack(
    file: impl AsRef<Path>,
    folder: impl AsRef<Path>,
) -> Result<Vec<PathBuf>, BuildError> {
    let (file, folder) = (file.as_ref(), folder.as_ref());
    ensure!(!file.is_dir(), "{}: a folder, not a pack", file.display());
    let in_file = |error: PackError| BuildError::new(error).at(file.display());
    let storage = File::open(file).map_err(|error| BuildError::new(error).at(file.display()))?;
    let mut memory = vec![MaybeUninit::uninit(); WORKING_BYTES];
    let arena = Arena::new("unpack", &mut memory);
    let mut decoder = Decoder::new(&arena).map_err(BuildError::new)?;
    let mut pack = Pack::open(storage, &arena, CACHE_BLOCKS).map_err(in_file)?;
    let contents = list(&mut pack).map_err(in_file)?;
    let paths = paths(&contents).map_err(|error| error.at(file.display()))?;
    let itself = file.canonicalize().ok();
    for path in &paths {
        check_way(folder, path)?;
        let target = folder.join(path);
        let is_pack = itself.is_some() && target.canonicalize().ok() == itself;
        ensure!(
            !is_pack,
            "{}: this is the pack, and it will not be overwritten",
            target.display()
        );
    }

    let (mut decoded, mut tiles) = (None, Vec::new());
    for ((_, content), path) in contents.iter().zip(&paths) {
        let bytes = match content {
            Content::Image(image) => {
                if decoded.replace(image.group) != Some(image.group) {
                    tiles = decode(&mut pack, &mut decoder, &image.group).map_err(in_file)?;
                }
                png_file::encode(&render(&mut pack, image, &tiles).map_err(in_file)?)?
            }
            Content::Blob(blob) => {
                let mut bytes = vec![0; blob.len as usize];
                pack.read_blob(blob, 0, &mut bytes).map_err(in_file)?;
                bytes
            }
        };
        let target = folder.join(path);
        let parent = target.parent().unwrap_or(folder);
        fs::create_dir_all(parent).map_err(|error| BuildError::new(error).at(parent.display()))?;
        output::replace(&target, &bytes)?;
    }
    Ok(paths)
}

/// The images, with those of a group together, and then the blobs.
fn list(pack: &mut Pack<'_, File>) -> Result<Vec<(String, Content)>, PackError> {
    pack.verify()?;
    let images = (0..pack.image_count()).map(|index| pack.image_at(index));
    let mut images = images.collect::<Result<Vec<_>, _>>()?;
    images.sort_by_key(|(_, image)| image.group.stream_offset);
    let mut contents: Vec<_> = (images.iter())
        .map(|&(name, image)| (name.to_string(), Content::Image(image)))
        .collect();
    for index in 0..pack.blob_count() {
        let (name, blob) = pack.blob_at(index)?;
        contents.push((name.to_string(), Content::Blob(blob)));
    }
    Ok(contents)
}

fn paths(contents: &[(String, Content)]) -> Result<Vec<PathBuf>, BuildError> {
    let mut taken = HashSet::new();
    let path = |(name, content): &(String, Content)| {
        let mut path = PathBuf::from(name);
        let is_plain = |part| matches!(part, Component::Normal(_));
        ensure!(
            !name.is_empty() && path.components().all(is_plain),
            "the name `{name}` is no path inside a folder, so nothing was written"
        );
        if matches!(content, Content::Image(_)) && !has_extension(&path, "png") {
            path.as_mut_os_string().push(".png");
        }
        ensure!(
            taken.insert(path.clone()),
            "two assets would be written to `{}`",
            path.display()
        );
        Ok(path)
    };
    contents.iter().map(path).collect()
}

/// Refuses a path that goes through a link, which could lead anywhere.
fn check_way(folder: &Path, path: &Path) -> Result<(), BuildError> {
    for step in path
        .ancestors()
        .skip(1)
        .filter(|step| !step.as_os_str().is_empty())
    {
        let step = folder.join(step);
        ensure!(
            !step.is_symlink(),
            "{}: a link, which could lead out of the folder",
            step.display()
        );
    }
    Ok(())
}

fn decode(
    pack: &mut Pack<'_, File>,
    decoder: &mut Decoder<'_>,
    group: &Group,
) -> Result<Vec<TilePixels>, PackError> {
    let mut stream = vec![0; group.stream_bytes as usize];
    pack.read_stream(group, 0, &mut stream)?;
    let mut tiles = Vec::new();
    decoder.start(group);
    decoder.feed(&stream, |tile| {
        tiles.push(group.rgba(tile));
        Ok::<_, PackError>(())
    })?;
    Ok(tiles)
}

/// Puts the frames back where they lay in their sheet.
fn render(
    pack: &mut Pack<'_, File>,
    image: &Image,
    tiles: &[TilePixels],
) -> Result<Pixels, PackError> {
    let width = image.width * image.frames_across;
    let height = image.height * (image.frames / image.frames_across);
    let mut sheet = Pixels {
        width,
        height,
        rgba: vec![0; 4 * (width * height) as usize],
    };
    for frame in 0..image.frames {
        let left = frame % image.frames_across * image.width;
        let top = frame / image.frames_across * image.height;
        let mut canvas = Canvas {
            sheet: &mut sheet,
            image,
            tiles,
            left,
            top,
        };
        pack.draw(image, frame, 0, &mut canvas, (0, 0))?;
    }
    Ok(sheet)
}

/// One frame's part of a sheet.
struct Canvas<'a> {
    sheet: &'a mut Pixels,
    image: &'a Image,
    tiles: &'a [TilePixels],
    left: u32,
    top: u32,
}

impl VideoBuffer for Canvas<'_> {
    fn size(&self) -> (u32, u32) {
        (self.image.columns(), self.image.rows())
    }

    fn set(&mut self, column: u32, row: u32, address: u32) {
        let (x, y) = (column * TILE_SIDE, row * TILE_SIDE);
        let shown = TILE_SIDE.min(self.image.width - x) as usize;
        let lines = self.tiles[address as usize].chunks(TILE_SIDE as usize);
        for (line, y) in lines.zip(y..self.image.height) {
            let start = self.sheet.offset(self.left + x, self.top + y);
            self.sheet.rgba[start..][..4 * shown].copy_from_slice(line[..shown].as_flattened());
        }
    }
}
