//! From a manifest, one file of art or a folder to a builder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::asset::{Asset, FileFormat, ImageSettings, Kind, Loaded};
use super::error::ensure;
use super::{BuildError, Builder, folder, manifest};
use crate::pack::PixelFormat;

/// The files that make up a pack, before any of them is read.
pub(super) struct Plan {
    pub groups: Vec<PlannedGroup>,
    /// The input, and every folder that was searched.
    sources: Vec<PathBuf>,
}

pub(super) struct PlannedGroup {
    pub name: String,
    pub origin: Option<String>,
    pub format: PixelFormat,
    pub assets: Vec<Asset>,
}

impl Builder {
    /// Reads a `.toml` manifest, a PNG, or all the PNGs below a folder. With the feature `aseprite`
    /// it also reads a `.json` sheet, and with `tiled` a `.tsx` tileset or a `.tmx` map. All but a
    /// manifest make one group, which is named after them. `format` serves each group that states
    /// none.
    pub fn from_path(input: impl AsRef<Path>, format: PixelFormat) -> Result<Self, BuildError> {
        Self::from_path_with_progress(input, format, |_, _| ())
    }

    /// Like [`from_path`](Self::from_path). As each file is read, `progress` is told how many are,
    /// and how many there are in all.
    pub fn from_path_with_progress(
        input: impl AsRef<Path>,
        format: PixelFormat,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<Self, BuildError> {
        let Plan {
            groups,
            mut sources,
        } = Plan::of(input.as_ref(), format)?;
        let assets: Vec<_> = groups.iter().flat_map(|group| &group.assets).collect();
        sources.extend(assets.iter().map(|asset| asset.path.clone()));
        let done = AtomicUsize::new(0);
        let loaded: Vec<_> = (assets.par_iter().map(|asset| asset.load()))
            .inspect(|_| progress(done.fetch_add(1, Ordering::Relaxed) + 1, assets.len()))
            .collect();

        let mut loaded = loaded.into_iter();
        let mut referred_to = BTreeSet::new();
        let mut builder = Self {
            groups: Vec::new(),
            sources,
        };
        for planned in groups {
            let group = builder.group(planned.name, planned.format);
            group.label.origin = planned.origin;
            for asset in loaded.by_ref().take(planned.assets.len()) {
                match asset? {
                    Loaded::Image(image, files) => {
                        group.images.push(image);
                        referred_to.extend(files);
                    }
                    Loaded::Blob(blob) => group.blobs.push(blob),
                }
            }
        }
        builder.sources.extend(referred_to);
        Ok(builder)
    }

    /// The files and folders that [`from_path`](Self::from_path) read.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }
}

impl Plan {
    fn of(input: &Path, format: PixelFormat) -> Result<Self, BuildError> {
        let unreadable = |error| BuildError::new(error).at(input.display());
        let is_folder = fs::metadata(input).map_err(unreadable)?.is_dir();
        let mut plan = Self {
            groups: Vec::new(),
            sources: vec![input.to_owned()],
        };
        if !is_folder && has_extension(input, "toml") {
            return manifest::read(input, format, &mut plan).map(|()| plan);
        }
        let asset = |name, format| Asset {
            name,
            path: input.to_owned(),
            origin: None,
            kind: Kind::Image(ImageSettings {
                format,
                ..ImageSettings::default()
            }),
        };
        let (name, assets) = if is_folder {
            let folder = input.canonicalize().map_err(unreadable)?;
            let assets = plan.search(&asset(String::new(), FileFormat::Png))?;
            (folder.file_name().map(name_of), assets)
        } else {
            let format = FileFormat::of(input).ok_or_else(|| {
                BuildError::new("expected a .toml manifest, a .png, Aseprite's .json, Tiled's .tmx or .tsx, or a folder")
                    .at(input.display())
            })?;
            let name = format.image_name(&input.file_name().map(name_of).unwrap_or_default());
            (input.file_stem().map(name_of), vec![asset(name, format)])
        };
        let name = name.unwrap_or_else(|| "images".to_owned());
        plan.groups.push(PlannedGroup {
            name,
            origin: None,
            format,
            assets,
        });
        Ok(plan)
    }

    /// The PNGs below a folder, in the order of their paths, with its settings and under its name.
    pub fn search(&mut self, folder: &Asset) -> Result<Vec<Asset>, BuildError> {
        self.sources.push(folder.path.clone());
        let asset = |path: PathBuf| {
            let relative = path.strip_prefix(&folder.path).map_err(BuildError::new)?;
            ensure!(
                relative.to_str().is_some(),
                "{}: its name is not UTF-8",
                path.display()
            );
            Ok(Asset {
                name: name_of(Path::new(&folder.name).join(relative)),
                path,
                origin: folder.origin.clone(),
                kind: folder.kind.clone(),
            })
        };
        folder::pngs(&folder.path)?.into_iter().map(asset).collect()
    }
}

/// A path as a name: its parts joined by `/`, without any that would lead out of a folder.
pub(super) fn name_of(path: impl AsRef<Path>) -> String {
    let mut parts = Vec::new();
    for component in path.as_ref().components() {
        match component {
            Component::Normal(part) => parts.push(part.to_string_lossy()),
            Component::ParentDir => drop(parts.pop()),
            _ => {}
        }
    }
    parts.join("/")
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
