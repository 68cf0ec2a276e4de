//! A picture that the CPU paints, pixel by pixel.

use memplan::{Arena, Reserved};

use super::{Colour, HEIGHT, Lamp, Surface, WIDTH, paint};
use crate::art::{Art, ArtError};
use crate::game::Game;
use crate::grid::{Point, Size};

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
        let (pixels, percent_loaded) = (&mut *self.pixels, art.percent_loaded());
        paint(&mut Brush { pixels, art }, game, percent_loaded, frame)
    }

    /// Its rows, from the top.
    pub fn rows(&self) -> impl Iterator<Item = &[[u8; 3]]> {
        self.pixels.chunks(Self::SIZE.0)
    }
}

struct Brush<'a, 'm> {
    pixels: &'a mut [Colour],
    art: &'a mut Art<'m>,
}

impl Surface for Brush<'_, '_> {
    fn fill(&mut self, at: Point, width: i16, height: i16, colour: Colour) {
        fill(self.pixels, at, width, height, colour);
    }

    fn stamp(
        &mut self,
        name: &str,
        frame: usize,
        at: Point,
        zoom: i16,
        tint: Colour,
    ) -> Result<(), ArtError> {
        self.art.for_each_pixel(name, frame, |from, colour| {
            let dot = Point::new(at.x + from.x * zoom, at.y + from.y * zoom);
            fill(self.pixels, dot, zoom, zoom, tinted(colour, tint));
        })
    }

    fn light(&mut self, lamp: Lamp) {
        let screen = Size {
            width: WIDTH,
            height: HEIGHT,
        };
        for (at, pixel) in screen.points().zip(&mut *self.pixels) {
            *pixel = tinted(*pixel, lamp.light_at(at));
        }
    }
}

fn fill(pixels: &mut [Colour], at: Point, width: i16, height: i16, colour: Colour) {
    for y in at.y.max(0)..(at.y + height).min(HEIGHT) {
        for x in at.x.max(0)..(at.x + width).min(WIDTH) {
            pixels[y as usize * WIDTH as usize + x as usize] = colour;
        }
    }
}

fn tinted(colour: Colour, tint: Colour) -> Colour {
    [0, 1, 2].map(|channel| (u16::from(colour[channel]) * u16::from(tint[channel]) / 255) as u8)
}
