//! Reading packs: finding groups, images and blobs, drawing images, and decoding tiles.
//!
//! A *group* is a set of distinct 8x8 tiles, compressed as one stream that a device's [`Decoder`]
//! expands. An *image* is a grid of indices into one group. A *blob* is any other file. A [`Pack`]
//! reads all of them through one block cache, and checks each block as it comes in.
//!
//! ```
//! # use memplan_assets::{build::Builder, pack::PixelFormat};
//! # let mut builder = Builder::new();
//! # builder.group("cave", PixelFormat::Rgb565).image("wall", 16, 8, vec![255; 512]);
//! # let bytes = builder.build()?.into_bytes();
//! use core::mem::MaybeUninit;
//! use memplan::Arena;
//! use memplan_assets::pack::{Pack, TileBuffer};
//!
//! let mut memory = [MaybeUninit::uninit(); 4096];
//! let arena = Arena::new("assets", &mut memory);
//! let mut pack = Pack::open(&bytes[..], &arena, 4)?;
//!
//! let wall = pack.image("wall")?;
//! let mut screen = TileBuffer::new(&arena, 3, 1)?;
//! // This device holds the wall's group from tile 640 on.
//! pack.draw(&wall, 0, 640, &mut screen, (1, 0))?;
//! assert_eq!(screen.addresses(), [0, 640, 640]);
//! # Ok::<(), Box<dyn core::error::Error>>(())
//! ```

mod animation;
mod cache;
mod decoder;
mod draw;
mod entries;
mod error;
pub(crate) mod format;
pub(crate) mod indices;
mod reader;
mod storage;
mod tiles;
mod video;

pub use self::animation::{Animation, Step};
pub use self::cache::CacheStats;
pub use self::decoder::Decoder;
pub use self::entries::{Blob, Form, Group, GroupId, Image, Name, PixelFormat};
pub use self::error::PackError;
pub use self::format::{
    BLOCK_BYTES, MAX_ALIGN, MAX_ENTRIES, MAX_GROUP_TILES, MAX_IMAGE_TILES, MAX_NAME, MAX_SIDE,
    TILE_SIDE,
};
pub use self::reader::Pack;
#[cfg(feature = "build")]
pub(crate) use self::reader::numbers::Fingerprint;
#[doc(hidden)]
pub use self::reader::numbers::Listing;
pub use self::storage::{Flash, Storage};
pub use self::video::{Rect, TileBuffer, VideoBuffer};
