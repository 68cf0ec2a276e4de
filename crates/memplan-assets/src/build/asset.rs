//! One file that goes into a pack, and reading it by its format.

use std::path::{Path, PathBuf};

use super::builder::{BlobSource, Label};
use super::sheet::{Cut, Sheet};
use super::{BuildError, ImageBuilder, png_file, text};
use crate::pack::Form;

pub(super) struct Asset {
    pub name: String,
    pub path: PathBuf,
    pub origin: Option<String>,
    pub kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    Image(ImageSettings),
    Blob { align: u32 },
}

#[derive(Clone, Default)]
pub(super) struct ImageSettings {
    pub format: FileFormat,
    pub cut: Cut,
    /// The layers of a map to draw, or none for all that are visible.
    #[cfg_attr(not(feature = "tiled"), expect(dead_code))]
    pub layers: Vec<String>,
    pub form: Option<Form>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum FileFormat {
    #[default]
    Png,
    AsepriteSheet,
    TiledTileset,
    TiledMap,
}

pub(super) enum Loaded {
    /// With the other files that it was read from.
    Image(ImageBuilder, Vec<PathBuf>),
    Blob(BlobSource),
}

impl FileFormat {
    pub fn of(path: &Path) -> Option<Self> {
        // Tiled's JSON is recognised only so that its error can say what to do.
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "png" => Some(Self::Png),
            "json" => Some(Self::AsepriteSheet),
            "tsx" | "tsj" => Some(Self::TiledTileset),
            "tmx" | "tmj" => Some(Self::TiledMap),
            _ => None,
        }
    }

    /// A name keeps no extension but `.png`, since the image is unpacked as a PNG.
    pub fn image_name(self, path: &str) -> String {
        match path.rsplit_once('.') {
            Some((stem, _)) if self != Self::Png => stem.to_owned(),
            _ => path.to_owned(),
        }
    }
}

impl Asset {
    pub fn load(&self) -> Result<Loaded, BuildError> {
        match self.kind {
            Kind::Image(ref settings) => self.load_image(settings),
            Kind::Blob { align } => Ok(Loaded::Blob(BlobSource {
                label: self.label("blob"),
                bytes: text::read_file(&self.path).map_err(|error| self.at_origin(error))?,
                align,
            })),
        }
    }

    fn load_image(&self, settings: &ImageSettings) -> Result<Loaded, BuildError> {
        let (sheet, files) = self.read_sheet(settings)?;
        let animations = sheet.animations.into_iter().map(|(name, timeline)| {
            let mut label = self.label("animation");
            label.name.extend(name.map(|name| format!("/{name}")));
            (label, timeline)
        });
        let image = ImageBuilder {
            label: self.label("image"),
            size: (sheet.pixels.width, sheet.pixels.height),
            rgba: sheet.pixels.rgba,
            frame: sheet.frame,
            form: settings.form,
            animations: animations.collect(),
        };
        Ok(Loaded::Image(image, files))
    }

    fn read_sheet(&self, settings: &ImageSettings) -> Result<(Sheet, Vec<PathBuf>), BuildError> {
        let path = &self.path;
        let at_origin = |error| self.at_origin(error);
        let (picture, files) = match settings.format {
            FileFormat::Png => png_file::read(path).map(|picture| (picture, Vec::new())),
            #[cfg(feature = "aseprite")]
            FileFormat::AsepriteSheet => return super::aseprite::read(path).map_err(at_origin),
            #[cfg(feature = "tiled")]
            FileFormat::TiledTileset => return super::tmx::read_tileset(path).map_err(at_origin),
            #[cfg(feature = "tiled")]
            FileFormat::TiledMap => super::tmx::read_map(path, &settings.layers),
            #[cfg(not(feature = "aseprite"))]
            FileFormat::AsepriteSheet => Err(needs_feature(path, "aseprite")),
            #[cfg(not(feature = "tiled"))]
            FileFormat::TiledTileset | FileFormat::TiledMap => Err(needs_feature(path, "tiled")),
        }
        .map_err(at_origin)?;
        let sheet = settings.cut.apply(picture);
        Ok((
            sheet.map_err(|error| self.label("image").blame(error))?,
            files,
        ))
    }

    fn label(&self, kind: &'static str) -> Label {
        Label {
            kind,
            name: self.name.clone(),
            origin: self.origin.clone(),
            file: Some(self.path.clone()),
        }
    }

    fn at_origin(&self, error: BuildError) -> BuildError {
        self.origin.iter().fold(error, BuildError::at)
    }
}

#[cfg(not(all(feature = "aseprite", feature = "tiled")))]
fn needs_feature(path: &Path, feature: &str) -> BuildError {
    BuildError::new(format_args!(
        "turn on the feature `{feature}` of memplan-assets to pack this"
    ))
    .at(path.display())
}
