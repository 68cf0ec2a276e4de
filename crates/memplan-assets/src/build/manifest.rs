//! The TOML manifest.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::BuildError;
use super::asset::{Asset, FileFormat, ImageSettings, Kind};
use super::error::ensure;
use super::input::{Plan, PlannedGroup, name_of};
use super::sheet::{Cells, Cut};
use super::text::Text;
use crate::pack::{Form, PixelFormat, Rect};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(default)]
    group: Vec<GroupEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[group]] table")]
struct GroupEntry {
    name: Spanned<String>,
    format: Option<PixelFormat>,
    #[serde(default)]
    image: Vec<ImageEntry>,
    #[serde(default)]
    blob: Vec<BlobEntry>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { path = \"hero.png\" }"
)]
struct ImageEntry {
    path: Spanned<String>,
    name: Option<String>,
    frame: Option<Spanned<Vec<u32>>>,
    margin: Option<u32>,
    spacing: Option<u32>,
    frames: Option<Vec<Spanned<Vec<u32>>>>,
    layers: Option<Vec<String>>,
    form: Option<Form>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { path = \"theme.ogg\" }"
)]
struct BlobEntry {
    path: Spanned<String>,
    name: Option<String>,
    align: Option<u32>,
}

struct Source<'a>(Text<'a>);

/// Adds the groups of the manifest at `path` to `plan`.
pub(super) fn read(path: &Path, format: PixelFormat, plan: &mut Plan) -> Result<(), BuildError> {
    let source = Source(Text::read(path)?);
    let manifest: Manifest = toml::from_str(&source.0.contents).map_err(|error| {
        BuildError::new(error.message())
            .at(source.0.place(error.span().map_or(0, |span| span.start)))
    })?;
    ensure!(
        !manifest.group.is_empty(),
        "{}: the manifest has no groups; start one with [[group]]",
        source.0.place(0)
    );
    for group in manifest.group {
        let origin = source.place(&group.name);
        let name = group.name.into_inner();
        let mut assets = Vec::new();
        for image in group.image {
            assets.extend(source.images(image, plan)?);
        }
        assets.extend(group.blob.into_iter().map(|blob| {
            source.asset(
                &blob.path,
                blob.name,
                Kind::Blob {
                    align: blob.align.unwrap_or(1),
                },
            )
        }));
        ensure!(
            !assets.is_empty(),
            "{origin}: group `{name}` is empty; add a [[group.image]] or a [[group.blob]]"
        );
        let format = group.format.unwrap_or(format);
        plan.groups.push(PlannedGroup {
            name,
            origin: Some(origin),
            format,
            assets,
        });
    }
    Ok(())
}

impl Source<'_> {
    fn place<T>(&self, value: &Spanned<T>) -> String {
        self.0.place(value.span().start)
    }

    /// The image that an entry names, or all those in the folder that it names.
    fn images(&self, entry: ImageEntry, plan: &mut Plan) -> Result<Vec<Asset>, BuildError> {
        let place = self.place(&entry.path);
        let is_folder = self.locate(&entry.path).is_dir();
        let format = FileFormat::of(Path::new(entry.path.get_ref())).filter(|_| !is_folder);
        let format = format.unwrap_or(FileFormat::Png);
        let cut = self.cut(&entry)?;
        ensure!(
            cut == Cut::Whole || matches!(format, FileFormat::Png | FileFormat::TiledMap),
            "{place}: this file says where its frames are, so leave out `frame` and `frames`"
        );
        ensure!(
            entry.layers.is_none() || format == FileFormat::TiledMap,
            "{place}: only a .tmx map has `layers`"
        );
        ensure!(
            entry
                .layers
                .as_ref()
                .is_none_or(|layers| !layers.is_empty()),
            "{place}: `layers` is empty; leave it out to draw all that are visible"
        );
        let is_named = entry.name.is_some();
        let kind = Kind::Image(ImageSettings {
            format,
            cut,
            layers: entry.layers.unwrap_or_default(),
            form: entry.form,
        });
        let mut asset = self.asset(&entry.path, entry.name, kind);
        if is_folder {
            return plan.search(&asset).map_err(|error| error.at(place));
        }
        if !is_named {
            asset.name = format.image_name(&asset.name);
        }
        Ok(vec![asset])
    }

    fn cut(&self, entry: &ImageEntry) -> Result<Cut, BuildError> {
        let place = self.place(&entry.path);
        ensure!(
            entry.frame.is_some() || entry.margin.or(entry.spacing).is_none(),
            "{place}: `margin` and `spacing` need a `frame`"
        );
        let rectangle = |numbers: &Spanned<Vec<u32>>| match numbers.get_ref()[..] {
            [x, y, width @ 1..=u32::MAX, height @ 1..=u32::MAX] => Ok(Rect {
                x,
                y,
                width,
                height,
            }),
            _ => Err(BuildError::new(
                "each of `frames` is [x, y, width, height], with a size above 0",
            )
            .at(self.place(numbers))),
        };
        match (&entry.frame, &entry.frames) {
            (None, None) => Ok(Cut::Whole),
            (Some(frame), None) => match frame.get_ref()[..] {
                [width, height] => Ok(Cut::Evenly(Cells {
                    frame: (width, height),
                    margin: entry.margin.unwrap_or(0),
                    spacing: entry.spacing.unwrap_or(0),
                })),
                _ => Err(BuildError::new("a frame is [width, height]").at(self.place(frame))),
            },
            (None, Some(frames)) => frames
                .iter()
                .map(rectangle)
                .collect::<Result<_, _>>()
                .map(Cut::Rectangles),
            (Some(_), Some(_)) => {
                Err(BuildError::new("give `frame` or `frames`, not both").at(place))
            }
        }
    }

    fn asset(&self, path: &Spanned<String>, name: Option<String>, kind: Kind) -> Asset {
        Asset {
            name: name.unwrap_or_else(|| name_of(relative(path))),
            path: self.locate(path),
            origin: Some(self.place(path)),
            kind,
        }
    }

    fn locate(&self, path: &Spanned<String>) -> PathBuf {
        self.0
            .path
            .parent()
            .unwrap_or(Path::new(""))
            .join(relative(path))
    }
}

/// A manifest means the same on every system.
fn relative(path: &Spanned<String>) -> String {
    path.get_ref().replace('\\', "/")
}
