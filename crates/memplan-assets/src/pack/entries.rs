//! What a pack's directory says about its groups, images and blobs.

use core::fmt;
use core::ops::Deref;

use super::PackError;
use super::format::{
    CHECKSUM_BYTES, Fields, MAX_ALIGN, MAX_GROUP_TILES, MAX_IMAGE_TILES, MAX_NAME, MAX_SIDE,
    TILE_PIXELS, TILE_SIDE,
};

/// A hash of a group's content. Equal groups have equal identities, whatever their names or packs.
///
/// ```
/// let id = memplan_assets::pack::GroupId::from_bytes([0xab; 16]);
/// assert_eq!(id.to_string(), "ab".repeat(16));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId([u8; 16]);

impl GroupId {
    /// The identity that [`to_bytes`](Self::to_bytes) gave these bytes for.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The identity in a form that can be stored.
    pub const fn to_bytes(self) -> [u8; 16] {
        self.0
    }
}

impl fmt::Display for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GroupId({self})")
    }
}

/// How a decoded tile stores its 64 pixels, which run row by row from the top left.
///
/// ```
/// assert_eq!(memplan_assets::pack::PixelFormat::Rgb565.tile_bytes(), 128);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "build",
    derive(serde::Deserialize),
    serde(rename_all = "lowercase")
)]
#[non_exhaustive]
pub enum PixelFormat {
    /// A little-endian `u16` with red in its top five bits. The group's key colour is transparent.
    #[default]
    Rgb565 = 0,
    /// A byte each of red, green, blue and alpha, not premultiplied.
    Rgba8 = 1,
}

impl PixelFormat {
    /// The size of a decoded tile.
    pub const fn tile_bytes(self) -> usize {
        TILE_PIXELS * self.pixel_bytes()
    }

    pub(crate) const fn pixel_bytes(self) -> usize {
        match self {
            Self::Rgb565 => 2,
            Self::Rgba8 => 4,
        }
    }

    pub(crate) fn rgba(self, tile: &[u8], key_colour: Option<u16>) -> [[u8; 4]; TILE_PIXELS] {
        let mut pixels = [[0; 4]; TILE_PIXELS];
        for (pixel, stored) in pixels.iter_mut().zip(tile.chunks_exact(self.pixel_bytes())) {
            match self {
                Self::Rgba8 => pixel.copy_from_slice(stored),
                Self::Rgb565 => *pixel = widen(Fields(stored).u16(), key_colour),
            }
        }
        pixels
    }
}

fn widen(colour: u16, key_colour: Option<u16>) -> [u8; 4] {
    if Some(colour) == key_colour {
        return [0; 4];
    }
    let channel =
        |shift: u16, most: u16| (((colour >> shift & most) * 255 + most / 2) / most) as u8;
    [channel(11, 31), channel(5, 63), channel(0, 31), 255]
}

impl fmt::Display for PixelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Rgb565 => "rgb565",
            Self::Rgba8 => "rgba8",
        })
    }
}

/// A set of tiles that a device installs as a whole.
///
/// ```
#[doc = include_str!("example.txt")]
/// let cave = pack.group("cave")?;
/// assert_eq!((cave.tiles, cave.key_colour), (1, None));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// The hash of its content.
    pub id: GroupId,
    /// The format of its decoded tiles.
    pub format: PixelFormat,
    /// How many tiles it holds.
    pub tiles: u32,
    /// The size of its compressed tile stream: zero if it has no tiles.
    pub stream_bytes: u32,
    /// The RGB565 value that stands for transparency, if any pixel is transparent.
    pub key_colour: Option<u16>,
    pub(crate) stream_offset: u32,
}

impl Group {
    pub(super) fn parse(mut fields: Fields<'_>) -> Result<Self, PackError> {
        const DAMAGED: PackError = PackError::Damaged("a group's record");
        let id = GroupId(fields.bytes());
        let (format, key_colour) = match (fields.u8(), fields.u8(), fields.u16()) {
            (0, 0, 0) => (PixelFormat::Rgb565, None),
            (0, 1, key) => (PixelFormat::Rgb565, Some(key)),
            (1, 0, 0) => (PixelFormat::Rgba8, None),
            _ => return Err(DAMAGED),
        };
        let group = Self {
            id,
            format,
            key_colour,
            tiles: fields.u32(),
            stream_offset: fields.u32(),
            stream_bytes: fields.u32(),
        };
        let valid = match group.tiles {
            0 => group.stream_bytes == 0,
            tiles => tiles <= MAX_GROUP_TILES && group.stream_bytes as usize > CHECKSUM_BYTES,
        };
        valid.then_some(group).ok_or(DAMAGED)
    }

    /// The pixels of one of this group's decoded tiles, as RGBA.
    pub fn rgba(&self, tile: &[u8]) -> [[u8; 4]; TILE_PIXELS] {
        self.format.rgba(tile, self.key_colour)
    }
}

/// How an image stores its tile indices.
///
/// ```
#[doc = include_str!("example.txt")]
/// assert_eq!(pack.image("wall")?.form, memplan_assets::pack::Form::Flat);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "build",
    derive(serde::Deserialize),
    serde(rename_all = "lowercase")
)]
#[non_exhaustive]
pub enum Form {
    /// Its tiles are consecutive in the group, as sprite hardware wants them, so it stores none.
    Pinned = 0,
    /// Two bytes a tile, or three in a group of more than 65,536.
    Flat = 1,
    /// Patches of 16x16 tiles, each of which decodes without the others.
    Compressed = 2,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pinned => "pinned",
            Self::Flat => "flat",
            Self::Compressed => "compressed",
        })
    }
}

/// One or more frames, each a grid of indices into one group.
///
/// ```
#[doc = include_str!("example.txt")]
/// let wall = pack.image("wall")?;
/// assert_eq!((wall.width, wall.columns(), wall.frames), (16, 2, 1));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The group that holds its tiles.
    pub group: Group,
    /// The width of a frame in pixels, without padding.
    pub width: u32,
    /// The height of a frame in pixels, without padding.
    pub height: u32,
    /// How many frames it has.
    pub frames: u32,
    /// How its indices are stored.
    pub form: Form,
    /// How many frames lay side by side in the sheet that it was cut from.
    pub(crate) frames_across: u32,
    /// The first tile of a pinned image, or else where its indices start.
    pub(crate) start: u32,
}

impl Image {
    pub(super) fn parse(group: Group, mut fields: Fields<'_>) -> Result<Self, PackError> {
        const DAMAGED: PackError = PackError::Damaged("an image's record");
        let forms = [Form::Pinned, Form::Flat, Form::Compressed];
        let image = Self {
            group,
            form: *forms.get(usize::from(fields.u8())).ok_or(DAMAGED)?,
            width: fields.u16().into(),
            height: fields.u16().into(),
            frames: fields.u16().into(),
            frames_across: fields.u16().into(),
            start: fields.u32(),
        };
        let tiles = u64::from(image.columns() * image.rows()) * u64::from(image.frames);
        let valid = (1..=MAX_IMAGE_TILES.into()).contains(&tiles)
            && image.frames.is_multiple_of(image.frames_across)
            && image.width * image.frames_across <= MAX_SIDE
            && image.height * (image.frames / image.frames_across) <= MAX_SIDE
            && (image.form != Form::Pinned || u64::from(image.start) + tiles <= group.tiles.into());
        valid.then_some(image).ok_or(DAMAGED)
    }

    /// The width of a frame in tiles.
    pub const fn columns(&self) -> u32 {
        self.width.div_ceil(TILE_SIDE)
    }

    /// The height of a frame in tiles.
    pub const fn rows(&self) -> u32 {
        self.height.div_ceil(TILE_SIDE)
    }

    /// The index in its group of a frame's first tile, if the image is pinned and has that frame.
    pub fn first_tile(&self, frame: u32) -> Option<u32> {
        (self.form == Form::Pinned && frame < self.frames)
            .then(|| self.start + frame * self.columns() * self.rows())
    }
}

/// A file that is stored as it is.
///
/// ```
#[doc = include_str!("example.txt")]
/// let tune = pack.blob("tune")?;
/// assert_eq!(pack.blob_in_place(&tune)?, b"CDEFG");
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blob {
    /// The group that it belongs to.
    pub group: Group,
    /// Where it starts in the pack: a multiple of `align`.
    pub offset: u32,
    /// Its size in bytes.
    pub len: u32,
    /// Its alignment.
    pub align: u32,
}

impl Blob {
    pub(super) fn parse(group: Group, mut fields: Fields<'_>) -> Result<Self, PackError> {
        const DAMAGED: PackError = PackError::Damaged("a blob's record");
        let blob = Self {
            group,
            align: 1u32.checked_shl(fields.u8().into()).ok_or(DAMAGED)?,
            offset: fields.u32(),
            len: fields.u32(),
        };
        let valid = blob.align <= MAX_ALIGN && blob.offset.is_multiple_of(blob.align);
        valid.then_some(blob).ok_or(DAMAGED)
    }
}

/// The name of a group, image, blob or animation, held without a heap. It dereferences to `str`.
///
/// ```
#[doc = include_str!("example.txt")]
/// let (name, _) = pack.group_at(0)?;
/// assert_eq!(&*name, "cave");
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name {
    bytes: [u8; MAX_NAME],
    len: u8,
}

impl Name {
    pub(super) fn read(
        len: u8,
        fill: impl FnOnce(&mut [u8]) -> Result<(), PackError>,
    ) -> Result<Self, PackError> {
        let mut bytes = [0; MAX_NAME];
        let text = &mut bytes[..len.into()];
        fill(text)?;
        str::from_utf8(text).map_err(|_| PackError::Damaged("a name"))?;
        Ok(Self { bytes, len })
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len.into()]).expect("it was checked when it was read")
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
