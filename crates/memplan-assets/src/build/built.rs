//! A finished pack.

use super::BuildError;
use super::names::{Names, c, rust};
use crate::pack::{GroupId, PixelFormat};

/// A finished pack, and what went into it.
///
/// ```
/// # let mut builder = memplan_assets::build::Builder::new();
/// # builder.group("title", Default::default()).image("logo", 8, 8, [255; 256]);
/// let built = builder.build()?;
/// assert_eq!(built.groups()[0].name, "title");
/// let pack: Vec<u8> = built.into_bytes();
/// # Ok::<(), memplan_assets::build::BuildError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Built {
    pub(super) bytes: Vec<u8>,
    pub(super) groups: Vec<GroupSummary>,
    pub(super) names: Names,
}

/// What one group of a finished pack holds and takes.
///
/// ```
/// # let mut builder = memplan_assets::build::Builder::new();
/// # builder.group("title", Default::default()).image("logo", 8, 8, [255; 256]);
/// for group in builder.build()?.groups() {
///     assert!(group.tiles <= 4096, "`{}` does not fit a slot", group.name);
/// }
/// # Ok::<(), memplan_assets::build::BuildError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GroupSummary {
    /// Its name.
    pub name: String,
    /// The hash of its content.
    pub id: GroupId,
    /// The format of its tiles.
    pub format: PixelFormat,
    /// How many tiles it holds.
    pub tiles: u32,
    /// The names of its images.
    pub images: Vec<String>,
    /// The names of its blobs.
    pub blobs: Vec<String>,
    /// The size of its compressed tiles.
    pub stream_bytes: usize,
    /// The size of its images' indices.
    pub index_bytes: usize,
    /// The size of its blobs.
    pub blob_bytes: usize,
}

impl Built {
    /// The pack.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The pack, without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Its groups, in the order of their names.
    pub fn groups(&self) -> &[GroupSummary] {
        &self.groups
    }

    /// Rust source with the modules `groups`, `images` and `blobs`, and `animations` if there are
    /// any. They hold a constant for each name: `images::HERO_WALK` for `hero/walk.png`.
    ///
    /// If two names would share a constant, the source is a `compile_error!` that names both.
    pub fn constants(&self) -> String {
        (self.try_constants())
            .unwrap_or_else(|clash| format!("compile_error!({:?});\n", clash.to_string()))
    }

    /// Like [`constants`](Self::constants), but two names that would share one are an error here.
    pub fn try_constants(&self) -> Result<String, BuildError> {
        rust::source(&self.names)
    }

    /// A header for C and C++ with the number of each group, image, blob and animation, as
    /// [`Pack::image_at`](crate::pack::Pack::image_at) and its like take them. With the prefix
    /// `art`, `hero/walk.png` is `ART_IMAGE_HERO_WALK`. Two names that would share a constant are
    /// an error.
    pub fn c_header(&self, prefix: &str) -> Result<String, BuildError> {
        c::header(&self.names, prefix)
    }
}
