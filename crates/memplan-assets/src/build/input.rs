//! From a manifest, a PNG or a folder to a builder.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::builder::{BlobSource, Label};
use super::error::ensure;
use super::{BuildError, Builder, ImageBuilder, manifest, png_file};
use crate::pack::{Form, PixelFormat};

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

pub(super) struct Asset {
    pub name: String,
    pub path: PathBuf,
    pub origin: Option<String>,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Image {
        frame: Option<(u32, u32)>,
        form: Option<Form>,
    },
    Blob {
        align: u32,
    },
}

enum Loaded {
    Image(ImageBuilder),
    Blob(BlobSource),
}

impl Builder {
    /// Reads a `.toml` manifest, a PNG, or all the PNGs below a folder. A PNG or a folder makes one
    /// group, which is named after it. `format` serves each group that states none.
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
        let mut builder = Self {
            groups: Vec::new(),
            sources,
        };
        for planned in groups {
            let group = builder.group(planned.name, planned.format);
            group.label.origin = planned.origin;
            for asset in loaded.by_ref().take(planned.assets.len()) {
                match asset? {
                    Loaded::Image(image) => group.images.push(image),
                    Loaded::Blob(blob) => group.blobs.push(blob),
                }
            }
        }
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
        let mut asset = Asset {
            name: String::new(),
            path: input.to_owned(),
            origin: None,
            kind: Kind::Image {
                frame: None,
                form: None,
            },
        };
        let (name, assets) = if is_folder {
            let folder = input.canonicalize().map_err(unreadable)?;
            (folder.file_name().map(name_of), plan.search(&asset)?)
        } else {
            ensure!(
                has_extension(input, "png"),
                "{}: expected a .toml manifest, a .png or a folder",
                input.display()
            );
            asset.name = input.file_name().map(name_of).unwrap_or_default();
            (input.file_stem().map(name_of), vec![asset])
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
        let mut assets = Vec::new();
        for entry in WalkDir::new(&folder.path)
            .follow_links(true)
            .sort_by_file_name()
        {
            let entry = entry.map_err(BuildError::new)?;
            // macOS keeps the attributes of `a.png` in `._a.png` on other file systems.
            let is_attributes = entry.file_name().as_encoded_bytes().starts_with(b"._");
            if !entry.file_type().is_file() || !has_extension(entry.path(), "png") || is_attributes
            {
                continue;
            }
            let relative = entry
                .path()
                .strip_prefix(&folder.path)
                .map_err(BuildError::new)?;
            ensure!(
                relative.to_str().is_some(),
                "{}: its name is not UTF-8",
                entry.path().display()
            );
            assets.push(Asset {
                name: name_of(Path::new(&folder.name).join(relative)),
                path: entry.into_path(),
                origin: folder.origin.clone(),
                kind: folder.kind,
            });
        }
        ensure!(
            !assets.is_empty(),
            "{}: there are no PNGs in this folder or below it",
            folder.path.display()
        );
        Ok(assets)
    }
}

impl Asset {
    fn load(&self) -> Result<Loaded, BuildError> {
        let label = |kind| Label {
            kind,
            name: self.name.clone(),
            origin: self.origin.clone(),
        };
        let loaded = match self.kind {
            Kind::Image { frame, form } => png_file::read(&self.path).map(|pixels| {
                let size = (pixels.width, pixels.height);
                let frame = frame.unwrap_or(size);
                Loaded::Image(ImageBuilder {
                    label: label("image"),
                    size,
                    rgba: pixels.rgba,
                    frame,
                    form,
                })
            }),
            Kind::Blob { align } => read_blob(&self.path).map(|bytes| {
                Loaded::Blob(BlobSource {
                    label: label("blob"),
                    bytes,
                    align,
                })
            }),
        };
        loaded.map_err(|error| {
            (self.origin.iter()).fold(error.at(self.path.display()), BuildError::at)
        })
    }
}

fn read_blob(path: &Path) -> Result<Vec<u8>, BuildError> {
    let metadata = fs::metadata(path).map_err(BuildError::new)?;
    ensure!(metadata.is_file(), "a blob must be a plain file");
    ensure!(
        u32::try_from(metadata.len()).is_ok(),
        "a blob must be under 4 GiB"
    );
    fs::read(path).map_err(BuildError::new)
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
