//! Paints the game in pixels. Each of its pictures comes from the tiles in the device's slots.

mod canvas;
mod panels;
mod scene;

use memplan::{Arena, Reserved};

use self::canvas::{Canvas, Colour};
use crate::art::{Art, ArtError};
use crate::game::Game;

const WIDTH: i16 = 320;
const HEIGHT: i16 = 208;
const INK: Colour = [20, 16, 28];

/// The display's memory: the red, green and blue of each pixel, row by row.
pub struct Picture<'m> {
    pixels: &'m mut [Colour],
}

impl<'m> Picture<'m> {
    /// How many pixels it has across and down.
    pub const SIZE: (usize, usize) = (WIDTH as usize, HEIGHT as usize);
    /// How much memory it takes.
    pub const BYTES: usize = Self::SIZE.0 * Self::SIZE.1 * size_of::<Colour>();

    /// A picture in the first [`BYTES`](Self::BYTES) of `video`.
    pub fn new(video: &'m mut Reserved) -> Self {
        let (pixels, _) = video.bytes_mut()[..Self::BYTES].as_chunks_mut();
        Self { pixels }
    }

    /// Paints the game, or the title if there is none yet.
    pub fn paint(
        &mut self,
        game: Option<&Game>,
        art: &mut Art,
        frame: &Arena,
    ) -> Result<(), ArtError> {
        self.pixels.fill(INK);
        let pixels = &mut *self.pixels;
        let canvas = &mut Canvas { pixels, art, frame };
        let Some(game) = game else {
            return panels::title(canvas);
        };
        match canvas.art.percent_loaded() {
            Some(percent) => panels::loading(canvas, game, percent)?,
            None => scene::paint(canvas, game)?,
        }
        panels::status(canvas, game)?;
        panels::messages(canvas, game)?;
        panels::menus(canvas, &game.menus)
    }

    /// Its rows, from the top.
    pub fn rows(&self) -> impl Iterator<Item = &[[u8; 3]]> {
        self.pixels.chunks(Self::SIZE.0)
    }
}
