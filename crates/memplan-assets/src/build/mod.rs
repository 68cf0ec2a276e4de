//! Making packs, in a tool, a test or a `build.rs`.
//!
//! ```
//! use memplan_assets::build::Builder;
//! use memplan_assets::pack::{Form, PixelFormat};
//!
//! let mut builder = Builder::new();
//! let cave = builder.group("cave", PixelFormat::Rgb565);
//! cave.image("wall", 16, 16, vec![200; 16 * 16 * 4]);
//! cave.image("bat", 32, 8, vec![255; 32 * 8 * 4]).frames(8, 8).form(Form::Pinned);
//! cave.blob("drip", *b"plink", 4);
//!
//! let built = builder.build()?;
//! assert_eq!(built.groups()[0].tiles, 5);
//! assert!(built.constants().contains("pub const BAT: &str = \"bat\";"));
//! # Ok::<(), memplan_assets::build::BuildError>(())
//! ```

#[cfg(feature = "aseprite")]
mod aseprite;
mod asset;
mod builder;
mod built;
mod error;
mod folder;
mod group;
mod indices;
mod input;
mod layout;
mod manifest;
mod names;
mod output;
mod pixels;
mod png_file;
mod script;
mod sheet;
mod stream;
mod text;
mod tiles;
#[cfg(feature = "tiled")]
mod tmx;
mod unpack;

pub use self::builder::{Builder, GroupBuilder, ImageBuilder};
pub use self::built::{Built, GroupSummary};
pub use self::error::BuildError;
pub use self::script::for_cargo;
pub use self::unpack::unpack;
