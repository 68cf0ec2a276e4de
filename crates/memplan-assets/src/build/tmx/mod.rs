//! The tilesets and maps of Tiled. The crate `tiled` reads them, and the rest draws what it read.

mod canvas;
mod geometry;
mod layer_data;
mod map;
mod tileset;
mod xml;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use tiled::{DefaultResourceCache, Loader, ResourceReader};

use self::tileset::Pictures;
use super::BuildError;
use super::pixels::Pixels;
use super::sheet::Sheet;

/// Gives a frame for each tile's ID, and the files that the tileset refers to.
pub(super) fn read_tileset(path: &Path) -> Result<(Sheet, Vec<PathBuf>), BuildError> {
    let (tileset, mut files) = load(path, |loader| loader.load_tsx_tileset(path))?;
    let sheet = tileset::sheet(&tileset, &mut Pictures::new(&mut files));
    Ok((sheet.map_err(|error| error.at(path.display()))?, files))
}

/// Draws these layers, or all that are visible, and gives the files that the map refers to.
pub(super) fn read_map(
    path: &Path,
    layers: &[String],
) -> Result<(Pixels, Vec<PathBuf>), BuildError> {
    let (map, mut files) = load(path, |loader| loader.load_tmx_map(path))?;
    let picture = map::draw(&map, layers, Pictures::new(&mut files));
    Ok((picture.map_err(|error| error.at(path.display()))?, files))
}

/// Serves the files that the loader asks for, and lists them.
struct Files(Vec<PathBuf>);

impl ResourceReader for Files {
    type Resource = Cursor<Vec<u8>>;
    type Error = BuildError;

    fn read_from(&mut self, path: &Path) -> Result<Self::Resource, BuildError> {
        self.0.push(path.to_owned());
        xml::read(path).map(Cursor::new)
    }
}

fn load<T>(
    path: &Path,
    parse: impl FnOnce(&mut Loader<DefaultResourceCache, Files>) -> tiled::Result<T>,
) -> Result<(T, Vec<PathBuf>), BuildError> {
    let mut loader = Loader::with_reader(Files(Vec::new()));
    let parsed = parse(&mut loader);
    let (cache, Files(mut files)) = loader.into_inner();
    files.retain(|file| file != path);
    match parsed {
        Ok(parsed) => Ok((parsed, files)),
        Err(tiled::Error::ResourceLoadingError { path: failed, err }) if failed == path => {
            Err(BuildError::new(err))
        }
        Err(tiled::Error::ResourceLoadingError { err, .. }) => {
            Err(BuildError::new(err).at(path.display()))
        }
        Err(error) => {
            // The error names no file. The cache has each one that was read to its end.
            let is_unfinished = |file: &&PathBuf| {
                !cache.tilesets.contains_key(*file) && !cache.templates.contains_key(*file)
            };
            let unfinished = files
                .iter()
                .rev()
                .filter(is_unfinished)
                .map(|file| file.display());
            Err(unfinished
                .fold(BuildError::new(error), BuildError::at)
                .at(path.display()))
        }
    }
}
