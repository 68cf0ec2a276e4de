//! A small game that shows each of memplan's regions at work.
//!
//! | region | kind | read |
//! |---|---|---|
//! | `frame` | `Arena`, reset each frame | `scratch.rs`, `path.rs`, `screen.rs`, `view.rs` |
//! | `room` | `Arena`, reached through `Kept` handles | `room/mod.rs` |
//! | `ui` | `Stack`, with a mark for each open menu | `menu.rs` |
//! | `actors`, `sprites` | `Pool` | `game/turn.rs`, `sprite.rs` |
//! | `heap` | the global allocator | `journal.rs`, `pack.rs` |
//! | `assets` | `Arena`, for the pack's cache and the decoder | `art.rs` |
//! | `tiles` | `Reserved`, as the store behind the asset slots | `art.rs` |
//! | `video` | `Reserved` | `picture/pixels.rs` |
//! | `music` | `Reserved` | `music.rs` |
//!
//! The binary declares the map, in `memory.rs`, and runs the loop: each frame it gives the [`Game`]
//! one [`Input`] and [`draw`]s the result. This library installs no allocator, so that tests can run
//! it over bytes of their own.

#![forbid(unsafe_code)]

mod actor;
mod art;
pub mod autopilot;
mod game;
mod grid;
mod item;
mod journal;
mod menu;
mod music;
mod pack;
mod path;
mod picture;
mod room;
mod scratch;
mod screen;
mod sprite;
#[cfg(test)]
mod testing;
mod view;

pub use actor::Actor;
pub use art::{Art, ArtError, GEOMETRY};
pub use game::{Game, Input, Regions};
pub use grid::{Direction, Point};
pub use journal::Moment;
pub use picture::{Colour, Lamp, Picture, Surface, paint};
pub use scratch::Scratch;
pub use screen::Screen;
pub use sprite::Sprite;
pub use view::draw;
