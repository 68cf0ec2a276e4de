//! Collecting what goes into a pack.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::error::ensure;
use super::sheet::Timeline;
use super::{BuildError, Built, group, layout};
use crate::pack::{Form, MAX_ENTRIES, MAX_NAME, PixelFormat};

/// The groups of a pack that is to be built. The same content always gives the same bytes.
///
/// ```
/// use memplan_assets::{build::Builder, pack::PixelFormat};
///
/// let mut builder = Builder::new();
/// builder.group("title", PixelFormat::Rgb565).image("logo", 8, 8, [255; 256]);
/// assert!(builder.build()?.bytes().starts_with(b"MPAK"));
/// # Ok::<(), memplan_assets::build::BuildError>(())
/// ```
#[derive(Debug, Default)]
pub struct Builder {
    pub(super) groups: Vec<GroupBuilder>,
    pub(super) sources: Vec<PathBuf>,
}

/// The images and blobs of one group. Their names are unique in the whole pack.
///
/// ```
/// # let mut builder = memplan_assets::build::Builder::new();
/// let cave = builder.group("cave", memplan_assets::pack::PixelFormat::Rgba8);
/// cave.image("wall", 1, 1, [90, 80, 70, 255]);
/// cave.blob("drip", *b"plink", 4);
/// ```
#[derive(Debug)]
pub struct GroupBuilder {
    pub(super) label: Label,
    pub(super) format: PixelFormat,
    pub(super) images: Vec<ImageBuilder>,
    pub(super) blobs: Vec<BlobSource>,
}

/// One image, whose frames and form can still be chosen.
///
/// ```
/// # use memplan_assets::pack::{Form, PixelFormat};
/// # let mut builder = memplan_assets::build::Builder::new();
/// # let cave = builder.group("cave", PixelFormat::Rgb565);
/// cave.image("bat", 32, 8, vec![255; 32 * 8 * 4]).frames(8, 8).form(Form::Pinned);
/// ```
#[derive(Debug)]
pub struct ImageBuilder {
    pub(super) label: Label,
    pub(super) size: (u32, u32),
    pub(super) rgba: Vec<u8>,
    pub(super) frame: (u32, u32),
    pub(super) form: Option<Form>,
    pub(super) animations: Vec<(Label, Timeline)>,
}

#[derive(Debug)]
pub(super) struct BlobSource {
    pub label: Label,
    pub bytes: Vec<u8>,
    pub align: u32,
}

/// What something is called, and where it was asked for.
#[derive(Clone, Debug)]
pub(super) struct Label {
    pub kind: &'static str,
    pub name: String,
    /// A manifest's file and line.
    pub origin: Option<String>,
    /// The file that it was read from.
    pub file: Option<PathBuf>,
}

impl Builder {
    /// A builder without groups.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a group.
    pub fn group(&mut self, name: impl Into<String>, format: PixelFormat) -> &mut GroupBuilder {
        self.groups.push(GroupBuilder {
            label: Label::new("group", name.into()),
            format,
            images: Vec::new(),
            blobs: Vec::new(),
        });
        self.groups.last_mut().expect("one was just added")
    }

    /// Compresses the groups, in parallel, and lays the pack out.
    pub fn build(&self) -> Result<Built, BuildError> {
        self.build_with_progress(|_, _| ())
    }

    /// Like [`build`](Self::build). As each group is finished, `progress` is told how many are,
    /// and how many there are in all.
    pub fn build_with_progress(
        &self,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<Built, BuildError> {
        let groups = || self.groups.iter();
        check_names(groups().map(|group| &group.label))?;
        let images = || groups().flat_map(|group| &group.images);
        let blobs = groups()
            .flat_map(|group| &group.blobs)
            .map(|blob| &blob.label);
        check_names(images().map(|image| &image.label).chain(blobs))?;
        let animations = images().flat_map(|image| &image.animations);
        check_names(animations.map(|(label, _)| label))?;

        let done = AtomicUsize::new(0);
        progress(0, self.groups.len());
        let packed: Vec<_> = (self.groups.par_iter().map(group::pack))
            .inspect(|_| progress(done.fetch_add(1, Ordering::Relaxed) + 1, self.groups.len()))
            .collect();
        layout::lay_out(packed.into_iter().collect::<Result<_, _>>()?)
    }
}

impl GroupBuilder {
    /// Adds an image from its pixels, row by row, four bytes each.
    pub fn image(
        &mut self,
        name: impl Into<String>,
        width: u32,
        height: u32,
        rgba: impl Into<Vec<u8>>,
    ) -> &mut ImageBuilder {
        self.images.push(ImageBuilder {
            label: Label::new("image", name.into()),
            size: (width, height),
            rgba: rgba.into(),
            frame: (width, height),
            form: None,
            animations: Vec::new(),
        });
        self.images.last_mut().expect("one was just added")
    }

    /// Adds any bytes, to lie at a multiple of `align`, which is a power of two.
    pub fn blob(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>, align: u32) {
        let label = Label::new("blob", name.into());
        self.blobs.push(BlobSource {
            label,
            bytes: bytes.into(),
            align,
        });
    }
}

impl ImageBuilder {
    /// Cuts the image into frames of this many pixels, numbered row by row.
    pub fn frames(&mut self, width: u32, height: u32) -> &mut Self {
        self.frame = (width, height);
        self
    }

    /// Stores the image in this form, rather than in the smallest.
    pub fn form(&mut self, form: Form) -> &mut Self {
        self.form = Some(form);
        self
    }
}

impl Label {
    fn new(kind: &'static str, name: String) -> Self {
        Self {
            kind,
            name,
            origin: None,
            file: None,
        }
    }

    pub fn blame(&self, error: BuildError) -> BuildError {
        let error = error.at(format_args!("{} `{}`", self.kind, self.name));
        match &self.origin {
            Some(origin) => error.at(origin),
            None => error,
        }
    }
}

/// Says enough to tell it from another of the same name.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind, self.name)?;
        if let Some(file) = &self.file {
            write!(f, " from {}", file.display())?;
        }
        (self.origin.iter()).try_for_each(|origin| write!(f, " ({origin})"))
    }
}

fn check_names<'a>(labels: impl Iterator<Item = &'a Label>) -> Result<(), BuildError> {
    let mut taken = HashMap::new();
    let mut check = |label: &'a Label| {
        ensure!(
            (1..=MAX_NAME).contains(&label.name.len()),
            "a name has from 1 to {MAX_NAME} bytes"
        );
        if let Some(first) = taken.insert(&label.name, label) {
            return Err(BuildError::new(format_args!(
                "this name is taken by {first}; give it another `name`"
            )));
        }
        ensure!(
            taken.len() <= MAX_ENTRIES,
            "a pack holds at most 65,535 groups, as many images and blobs, and as many animations"
        );
        Ok(())
    };
    for label in labels {
        check(label).map_err(|error| label.blame(error))?;
    }
    Ok(())
}
