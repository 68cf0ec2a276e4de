//! Pixels, and the few ways to put art on them.

use std::fmt::Display;

use memplan::Arena;

use super::{HEIGHT, WIDTH};
use crate::art::{Art, ArtError, images};
use crate::grid::{Point, Size};

pub type Colour = [u8; 3];

/// The frames of the font, in order. Anything else is drawn as a space.
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,/>";
pub const LETTER_WIDTH: i16 = 6;
pub const WHITE: Colour = [255; 3];

pub struct Canvas<'a, 'm> {
    pub pixels: &'a mut [Colour],
    pub art: &'a mut Art<'m>,
    pub frame: &'a Arena<'a>,
}

impl Canvas<'_, '_> {
    pub fn fill(&mut self, at: Point, width: i16, height: i16, colour: Colour) {
        for offset in (Size { width, height }).points() {
            if let Some(pixel) = pixel_at(self.pixels, at.x + offset.x, at.y + offset.y) {
                *pixel = colour;
            }
        }
    }

    pub fn image(&mut self, name: &str, frame: usize, at: Point) -> Result<(), ArtError> {
        self.stamp(name, frame, at, 1, WHITE)
    }

    /// Draws a frame of an image at `zoom` times its size, seen through the colour `tint`.
    pub fn stamp(
        &mut self,
        name: &str,
        frame: usize,
        at: Point,
        zoom: i16,
        tint: Colour,
    ) -> Result<(), ArtError> {
        let dot = Size {
            width: zoom,
            height: zoom,
        };
        self.art.for_each_pixel(name, frame, |from, colour| {
            for offset in dot.points() {
                let (x, y) = (from.x * zoom + offset.x, from.y * zoom + offset.y);
                if let Some(pixel) = pixel_at(self.pixels, at.x + x, at.y + y) {
                    *pixel = tinted(colour, tint);
                }
            }
        })
    }

    /// Writes in capitals, which are all that the font has.
    pub fn text(&mut self, text: impl Display, at: Point, tint: Colour) -> Result<(), ArtError> {
        let text = self.frame.alloc_fmt(format_args!("{text}"));
        for (column, letter) in (0..).zip(text.chars()) {
            if let Some(frame) = LETTERS.find(letter.to_ascii_uppercase()) {
                let at = Point::new(at.x + column * LETTER_WIDTH, at.y);
                self.stamp(images::FONT, frame, at, 1, tint)?;
            }
        }
        Ok(())
    }

    pub fn centred_text(&mut self, text: &str, y: i16, tint: Colour) -> Result<(), ArtError> {
        let x = (WIDTH - text.len() as i16 * LETTER_WIDTH) / 2;
        self.text(text, Point::new(x, y), tint)
    }

    /// Tints every pixel with the light that falls on it.
    pub fn light(&mut self, light_at: impl Fn(Point) -> Colour) {
        let screen = Size {
            width: WIDTH,
            height: HEIGHT,
        };
        for (at, pixel) in screen.points().zip(&mut *self.pixels) {
            *pixel = tinted(*pixel, light_at(at));
        }
    }
}

fn pixel_at(pixels: &mut [Colour], x: i16, y: i16) -> Option<&mut Colour> {
    let is_inside = (0..WIDTH).contains(&x) && (0..HEIGHT).contains(&y);
    is_inside.then(|| &mut pixels[y as usize * WIDTH as usize + x as usize])
}

fn tinted(colour: Colour, tint: Colour) -> Colour {
    [0, 1, 2].map(|channel| (u16::from(colour[channel]) * u16::from(tint[channel]) / 255) as u8)
}
