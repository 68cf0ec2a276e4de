//! Whatever is drawn over the scenery. Sprites come and go in any order, which suits a pool.

use memplan::Pool;

use crate::grid::Point;

const SPARK_FRAMES: u8 = 2;

/// From back to front.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Bones,
    Loot,
    Sparks,
    Actors,
}

/// A glyph at a place in the room.
pub struct Sprite {
    pub(crate) at: Point,
    pub(crate) glyph: char,
    pub(crate) layer: Layer,
    /// `None` for a sprite that stays until it is removed.
    frames_left: Option<u8>,
}

impl Sprite {
    pub(crate) fn new(at: Point, glyph: char, layer: Layer) -> Self {
        let frames_left = (layer == Layer::Sparks).then_some(SPARK_FRAMES);
        Self {
            at,
            glyph,
            layer,
            frames_left,
        }
    }
}

/// Ages the sparks, and frees those whose time is up.
pub fn fade(sprites: &mut Pool<Sprite>) {
    sprites.retain(|_, sprite| {
        sprite.frames_left = sprite.frames_left.map(|frames| frames - 1);
        sprite.frames_left != Some(0)
    });
}
