//! A frame as a list of rectangles, from back to front. The list is kept in the `video` region.

use std::fmt::{self, Display, Write};

use bytemuck::{Pod, Zeroable};
use dungeon::{Colour, Point};
use embedded_graphics::mono_font::{MonoTextStyle, ascii::FONT_8X13};
use embedded_graphics::pixelcolor::{Rgb888, RgbColor};
use embedded_graphics::text::{Baseline, Text};
use embedded_graphics::{Drawable, geometry};
use memplan::Reserved;
use memplan_assets::pack::TILE_SIDE;
use memplan_gpu::Sprite;

use super::bitmap::Bitmap;

pub const WHITE: Colour = [255; 3];
pub const GOLD: Colour = [255, 220, 96];
pub const GREY: Colour = [164, 162, 188];
pub const PANEL: Colour = [34, 30, 48];

/// The width and height of a letter.
pub const LETTER: [i16; 2] = [8, 13];
const FIRST_LETTER: char = '!';
const LAST_LETTER: char = '~';

// The flags, which `quads.wgsl` has too.
const FROM_TILES: u8 = 1;
const FROM_PICTURES: u8 = 2;
const HAS_KEY_COLOUR: u8 = 4;
pub const IN_GAME: u8 = 8;
pub const LIT: u8 = 16;

/// One instance.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Quad {
    /// Left, top, width and height on the page.
    rectangle: [i16; 4],
    first_texel: [u16; 2],
    zoom: u16,
    key_colour: u16,
    tint: Colour,
    pub flags: u8,
}

impl Quad {
    pub const ATTRIBUTES: [wgpu::VertexAttribute; 3] =
        wgpu::vertex_attr_array![0 => Sint16x4, 1 => Uint16x4, 2 => Uint8x4];
}

/// Where the game is on the page, for the quads that are [`IN_GAME`].
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Stage {
    /// Left, top, right and bottom.
    pub edges: [f32; 4],
    /// In the game's pixels.
    pub lamp: [i32; 2],
    pub zoom: f32,
    pub ring_width: u32,
}

pub struct Quads<'a> {
    room: &'a mut [Quad],
    len: usize,
    font: Sprite,
    pub stage: Stage,
}

impl<'a> Quads<'a> {
    /// `font` is where [`font`] lies in the atlas.
    pub fn new(video: &'a mut Reserved, font: Sprite) -> Self {
        Self {
            room: bytemuck::pod_align_to_mut(video.bytes_mut()).1,
            len: 0,
            font,
            stage: Stage::default(),
        }
    }

    pub fn as_slice(&self) -> &[Quad] {
        &self.room[..self.len]
    }

    pub fn as_mut_slice(&mut self) -> &mut [Quad] {
        &mut self.room[..self.len]
    }

    pub fn fill(&mut self, at: Point, width: i16, height: i16, colour: Colour) -> &mut Quad {
        let quad = (self.room.get_mut(self.len)).expect("`video` has room for a frame's quads");
        self.len += 1;
        *quad = Quad {
            rectangle: [at.x, at.y, width, height],
            zoom: 1,
            tint: colour,
            ..Quad::default()
        };
        quad
    }

    /// A tile of the slots, which starts at the texel `origin`.
    pub fn tile(
        &mut self,
        origin: [u32; 2],
        key_colour: Option<u16>,
        at: Point,
        zoom: i16,
        tint: Colour,
    ) -> &mut Quad {
        let quad = self.texels(origin, [TILE_SIDE; 2], at, zoom, tint);
        quad.key_colour = key_colour.unwrap_or(0);
        quad.flags = FROM_TILES | key_colour.map_or(0, |_| HAS_KEY_COLOUR);
        quad
    }

    pub fn picture(&mut self, sprite: Sprite, at: Point, zoom: i16) {
        self.texels(sprite.origin, sprite.size, at, zoom, WHITE)
            .flags = FROM_PICTURES;
    }

    /// Gives the point where the text ends.
    pub fn text(&mut self, text: impl Display, at: Point, tint: Colour) -> Point {
        let mut pen = Pen {
            quads: self,
            at,
            tint,
        };
        write!(pen, "{text}").expect("a pen never fails");
        pen.at
    }

    fn texels(
        &mut self,
        origin: [u32; 2],
        size: [u32; 2],
        at: Point,
        zoom: i16,
        tint: Colour,
    ) -> &mut Quad {
        let [width, height] = size.map(|side| side as i16 * zoom);
        let quad = self.fill(at, width, height, tint);
        (quad.first_texel, quad.zoom) = (origin.map(|at| at as u16), zoom as u16);
        quad
    }
}

struct Pen<'p, 'a> {
    quads: &'p mut Quads<'a>,
    at: Point,
    tint: Colour,
}

impl Write for Pen<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let ([left, top], size) = (self.quads.font.origin, LETTER.map(|side| side as u32));
        for letter in text.chars() {
            if (FIRST_LETTER..=LAST_LETTER).contains(&letter) {
                let origin = [left + (letter as u32 - FIRST_LETTER as u32) * size[0], top];
                (self.quads.texels(origin, size, self.at, 1, self.tint)).flags = FROM_PICTURES;
            }
            self.at.x += LETTER[0];
        }
        Ok(())
    }
}

/// Every letter, in a row. The game's own font has only capitals.
pub fn font() -> Bitmap {
    let letters = String::from_iter(FIRST_LETTER..=LAST_LETTER);
    let mut row = Bitmap::transparent(letters.len() as u32 * LETTER[0] as u32, LETTER[1] as u32);
    let style = MonoTextStyle::new(&FONT_8X13, Rgb888::WHITE);
    let text = Text::with_baseline(&letters, geometry::Point::zero(), style, Baseline::Top);
    let Ok(_) = text.draw(&mut row);
    row
}
