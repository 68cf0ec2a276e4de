//! What a pack says of its groups, images, blobs and animations. C knows each by its number.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use memplan_assets::pack::{GroupId, Listing, MAX_NAME, PixelFormat};

use super::pack::{Pack, reader};
use crate::status::{Outcome, Status, give, span_at, status_of};
use crate::text::{self, Text};

/// A table of a pack: its sets of tiles.
pub const MEMPLAN_GROUPS: u32 = 0;
/// A table of a pack: its grids of tiles.
pub const MEMPLAN_IMAGES: u32 = 1;
/// A table of a pack: its other files.
pub const MEMPLAN_BLOBS: u32 = 2;
/// A table of a pack: its series of frames.
pub const MEMPLAN_ANIMATIONS: u32 = 3;

/// A format of pixels: 16 bits, little-endian, with red at the top. A tile of 8x8 takes 128 B.
pub const MEMPLAN_RGB565: u32 = 0;
/// A format of pixels: a byte each of red, green, blue and alpha. A tile of 8x8 takes 256 B.
pub const MEMPLAN_RGBA8: u32 = 1;

/// Room for any name in a pack, and its terminator.
pub const MEMPLAN_NAME_BYTES: usize = 256;

const _: () = assert!(MEMPLAN_NAME_BYTES > MAX_NAME);

/// A set of tiles that a device installs as a whole.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Group {
    /// A hash of its content, by which a device knows it.
    pub id: [u8; 16],
    /// `MEMPLAN_RGB565` or `MEMPLAN_RGBA8`.
    pub format: u32,
    /// How many tiles it holds.
    pub tiles: u32,
    /// Their size when they are compressed.
    pub stream_bytes: u32,
    /// The RGB565 colour that stands for transparency, or -1.
    pub key_colour: i32,
    /// Room for later versions, which reads as zero.
    pub spare: [u32; 4],
}

/// One or more frames, each a grid of one group's tiles.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Image {
    /// The number of its group.
    pub group: u32,
    /// The width of a frame in pixels.
    pub width: u32,
    /// The height of a frame in pixels.
    pub height: u32,
    /// The width of a frame in tiles.
    pub columns: u32,
    /// The height of a frame in tiles.
    pub rows: u32,
    /// How many frames it has.
    pub frames: u32,
    /// If it is pinned, the first of its consecutive tiles in its group. Otherwise -1.
    pub first_tile: i32,
    /// Room for later versions, which reads as zero.
    pub spare: [u32; 4],
}

/// A file that is stored as it is.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Blob {
    /// The number of its group.
    pub group: u32,
    /// Where it starts in the pack.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment.
    pub align: u32,
    /// Room for later versions, which reads as zero.
    pub spare: [u32; 4],
}

/// A series of an image's frames, each with a duration.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Animation {
    /// The number of its image.
    pub image: u32,
    /// How many steps it has.
    pub steps: u32,
    /// How long all of them take.
    pub milliseconds: u32,
    /// Whether it starts again after the last, rather than staying there.
    pub is_looping: bool,
    /// Room for later versions, which reads as zero.
    pub spare: [u32; 4],
}

impl Group {
    pub(super) fn identity(&self) -> GroupId {
        GroupId::from_bytes(self.id)
    }
}

pub(super) fn format_numbered(format: u32) -> Outcome<PixelFormat> {
    match format {
        MEMPLAN_RGB565 => Ok(PixelFormat::Rgb565),
        MEMPLAN_RGBA8 => Ok(PixelFormat::Rgba8),
        _ => Err(Status::BadArgument.because(format_args!("{format} is no format of pixels"))),
    }
}

fn listing(table: u32) -> Outcome<Listing> {
    match table {
        MEMPLAN_GROUPS => Ok(Listing::Groups),
        MEMPLAN_IMAGES => Ok(Listing::Images),
        MEMPLAN_BLOBS => Ok(Listing::Blobs),
        MEMPLAN_ANIMATIONS => Ok(Listing::Animations),
        _ => Err(Status::BadArgument.because(format_args!("a pack has no table {table}"))),
    }
}

/// How many entries a table has, such as `MEMPLAN_IMAGES`. Returns 0 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_count(pack: Option<&Pack>, table: u32) -> u32 {
    let count = || -> Outcome<u32> { Ok(reader(pack)?.count_in(listing(table)?)) };
    count().unwrap_or(0)
}

/// Gives the number of a table's entry called `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pack_find(
    pack: Option<&Pack>,
    table: u32,
    name: Text,
    number: Option<&mut MaybeUninit<u32>>,
) -> Status {
    give(number, "number", || {
        let name = name.required("name")?;
        let found = reader(pack)?.number_in(listing(table)?, name);
        found.map_err(|error| Status::from(error).because(format_args!("`{name}`: {error}")))
    })
}

/// Writes as much of an entry's name as fits in `size` bytes, the terminator included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pack_get_name(
    pack: Option<&Pack>,
    table: u32,
    number: u32,
    buffer: *mut c_char,
    size: usize,
) -> Status {
    status_of(|| {
        let name = reader(pack)?.name_in(listing(table)?, number)?;
        // SAFETY: by the crate's contract the buffer has `size` bytes.
        let buffer = unsafe { span_at(buffer.cast(), size, "buffer")?.as_mut() };
        text::fill(buffer, name);
        Ok(())
    })
}

/// Describes a group.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_get_group(
    pack: Option<&Pack>,
    number: u32,
    group: Option<&mut MaybeUninit<Group>>,
) -> Status {
    give(group, "group", || {
        let (_, group) = reader(pack)?.group_at(number)?;
        Ok(Group {
            id: group.id.to_bytes(),
            format: group.format as u32,
            tiles: group.tiles,
            stream_bytes: group.stream_bytes,
            key_colour: group.key_colour.map_or(-1, i32::from),
            spare: [0; 4],
        })
    })
}

/// Describes an image.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_get_image(
    pack: Option<&Pack>,
    number: u32,
    image: Option<&mut MaybeUninit<Image>>,
) -> Status {
    give(image, "image", || {
        let mut reader = reader(pack)?;
        let (_, image) = reader.image_at(number)?;
        Ok(Image {
            group: reader.owner_in(Listing::Images, number)?,
            width: image.width,
            height: image.height,
            columns: image.columns(),
            rows: image.rows(),
            frames: image.frames,
            first_tile: image.first_tile(0).map_or(-1, |tile| tile as i32),
            spare: [0; 4],
        })
    })
}

/// Describes a blob.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_get_blob(
    pack: Option<&Pack>,
    number: u32,
    blob: Option<&mut MaybeUninit<Blob>>,
) -> Status {
    give(blob, "blob", || {
        let mut reader = reader(pack)?;
        let (_, blob) = reader.blob_at(number)?;
        Ok(Blob {
            group: reader.owner_in(Listing::Blobs, number)?,
            offset: blob.offset,
            size: blob.len,
            align: blob.align,
            spare: [0; 4],
        })
    })
}

/// Describes an animation.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_get_animation(
    pack: Option<&Pack>,
    number: u32,
    animation: Option<&mut MaybeUninit<Animation>>,
) -> Status {
    give(animation, "animation", || {
        let mut reader = reader(pack)?;
        let (_, animation) = reader.animation_at(number)?;
        Ok(Animation {
            image: reader.owner_in(Listing::Animations, number)?,
            steps: animation.steps,
            milliseconds: animation.milliseconds,
            is_looping: animation.looping,
            spare: [0; 4],
        })
    })
}

/// Gives the frame of its image that an animation shows when it has run for this long.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_animation_frame(
    pack: Option<&Pack>,
    animation: u32,
    milliseconds: u32,
    frame: Option<&mut MaybeUninit<u32>>,
) -> Status {
    give(frame, "frame", || {
        let mut reader = reader(pack)?;
        let (_, animation) = reader.animation_at(animation)?;
        Ok(reader.animation_frame(&animation, milliseconds)?)
    })
}

/// Gives the frame of one step of an animation, and its duration unless `milliseconds` is null.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_pack_animation_step(
    pack: Option<&Pack>,
    animation: u32,
    step: u32,
    frame: Option<&mut MaybeUninit<u32>>,
    milliseconds: Option<&mut MaybeUninit<u32>>,
) -> Status {
    give(frame, "frame", || {
        let mut reader = reader(pack)?;
        let (_, animation) = reader.animation_at(animation)?;
        let step = reader.animation_step(&animation, step)?;
        milliseconds.map(|out| out.write(step.milliseconds));
        Ok(step.frame)
    })
}
