//! What the game is painted on, and the few ways to put art there.

use std::fmt::Display;

use memplan::Arena;

use super::{Lamp, WIDTH};
use crate::art::{ArtError, images};
use crate::grid::Point;

/// Red, green and blue.
pub type Colour = [u8; 3];

/// The frames of the font, in order. Anything else is drawn as a space.
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,/>";
pub const LETTER_WIDTH: i16 = 6;
pub const WHITE: Colour = [255; 3];

/// Pixels in memory, or a list for the GPU. What lies outside the picture is cut off.
pub trait Surface {
    /// Draws a rectangle.
    fn fill(&mut self, at: Point, width: i16, height: i16, colour: Colour);

    /// Draws a frame of an image at `zoom` times its size, seen through the colour `tint`.
    fn stamp(
        &mut self,
        name: &str,
        frame: usize,
        at: Point,
        zoom: i16,
        tint: Colour,
    ) -> Result<(), ArtError>;

    /// Tints all that has been drawn with the light that falls on it.
    fn light(&mut self, lamp: Lamp);
}

pub struct Canvas<'a> {
    pub surface: &'a mut dyn Surface,
    pub frame: &'a Arena<'a>,
}

impl Canvas<'_> {
    pub fn fill(&mut self, at: Point, width: i16, height: i16, colour: Colour) {
        self.surface.fill(at, width, height, colour);
    }

    pub fn image(&mut self, name: &str, frame: usize, at: Point) -> Result<(), ArtError> {
        self.surface.stamp(name, frame, at, 1, WHITE)
    }

    /// Writes in capitals, which are all that the font has.
    pub fn text(&mut self, text: impl Display, at: Point, tint: Colour) -> Result<(), ArtError> {
        let text = self.frame.alloc_fmt(format_args!("{text}"));
        for (column, letter) in (0..).zip(text.chars()) {
            if let Some(frame) = LETTERS.find(letter.to_ascii_uppercase()) {
                let at = Point::new(at.x + column * LETTER_WIDTH, at.y);
                self.surface.stamp(images::FONT, frame, at, 1, tint)?;
            }
        }
        Ok(())
    }

    pub fn centred_text(&mut self, text: &str, y: i16, tint: Colour) -> Result<(), ArtError> {
        let x = (WIDTH - text.len() as i16 * LETTER_WIDTH) / 2;
        self.text(text, Point::new(x, y), tint)
    }
}
