//! Slots: which groups each device holds, and the loader that puts them there.
//!
//! A [`Device`] divides a [`Store`] into append-only slots, and keeps an index of them that
//! survives power loss. A [`Loader`] sends each device the groups that it lacks.
//!
//! ```
//! # use memplan_assets::{build::Builder, pack::{Pack, PixelFormat}};
//! # let mut builder = Builder::new();
//! # builder.group("title", PixelFormat::Rgb565).image("logo", 8, 8, vec![200; 256]);
//! # builder.group("cave", PixelFormat::Rgb565).image("wall", 8, 8, vec![255; 256]);
//! # let bytes = builder.build()?.into_bytes();
//! # let mut memory = vec![core::mem::MaybeUninit::uninit(); 128 * 1024];
//! # let arena = memplan::Arena::new("assets", &mut memory);
//! use memplan_assets::slots::{Device, Geometry, Link, Loader, RamStore};
//!
//! let mut pack = Pack::open(&bytes[..], &arena, 4)?;
//! let geometry = Geometry::SIFTEO;
//! let [tiles, index] = [geometry.store_bytes(), geometry.index_bytes()]
//!     .map(|len| RamStore::new(vec![0; len as usize]));
//! let mut devices = [Device::open(&arena, geometry, tiles, index)?];
//! let mut loader = Loader::new(&arena, geometry, 1, Link::new(30_000, 60))?;
//!
//! // Two slots: the title in one before the game starts, and rooms in the other as it runs.
//! loader.bootstrap(&mut pack, &mut devices, "dungeon", &[&["title"], &[]])?;
//! loader.start(&mut pack, &devices, &[&[], &["cave"]])?;
//! while !loader.poll(&mut pack, &mut devices, 256)?.is_done() {}
//!
//! let cave = devices[0].find(pack.group("cave")?.id).expect("it was just loaded");
//! let mut tile = [0; 128];
//! devices[0].read_tiles(cave.address, &mut tile)?;
//! assert_eq!((cave.address, tile), (4096, [255; 128]));
//! # Ok::<(), Box<dyn core::error::Error>>(())
//! ```

mod device;
mod error;
mod geometry;
mod index;
mod label;
mod loader;
mod store;

pub use self::device::{Device, Installed, Slot};
pub use self::error::SlotError;
pub use self::geometry::Geometry;
pub use self::label::Label;
pub use self::loader::{Link, Loader, Progress, State};
#[cfg(feature = "std")]
pub use self::store::FileStore;
pub use self::store::{NorStore, RamStore, Shape, Store, StoreError};
