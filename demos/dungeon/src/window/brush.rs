//! Paints the game as quads, one for each tile. No pixel is touched until the GPU draws them.

use dungeon::{ArtError, Colour, Lamp, Picture, Point, Surface};

use super::GpuArt;
use super::quads::{IN_GAME, LIT, Quads};

pub struct Brush<'b, 'a, 'm> {
    quads: &'b mut Quads<'a>,
    art: &'b mut GpuArt<'m>,
    corner: Point,
    zoom: i16,
}

impl<'b, 'a, 'm> Brush<'b, 'a, 'm> {
    /// Puts the game at `corner` of the page, at `zoom` times its size.
    pub fn new(
        quads: &'b mut Quads<'a>,
        art: &'b mut GpuArt<'m>,
        corner: Point,
        zoom: i16,
    ) -> Self {
        let brush = Self {
            quads,
            art,
            corner,
            zoom,
        };
        let end = brush.on_page(Picture::SIZE.0 as i16, Picture::SIZE.1 as i16);
        brush.quads.stage.edges = [corner.x, corner.y, end.x, end.y].map(f32::from);
        brush.quads.stage.zoom = zoom.into();
        brush
    }

    fn on_page(&self, x: i16, y: i16) -> Point {
        Point::new(self.corner.x + x * self.zoom, self.corner.y + y * self.zoom)
    }
}

impl Surface for Brush<'_, '_, '_> {
    fn fill(&mut self, at: Point, width: i16, height: i16, colour: Colour) {
        let (at, zoom) = (self.on_page(at.x, at.y), self.zoom);
        (self.quads.fill(at, width * zoom, height * zoom, colour)).flags |= IN_GAME;
    }

    fn stamp(
        &mut self,
        name: &str,
        frame: usize,
        at: Point,
        zoom: i16,
        tint: Colour,
    ) -> Result<(), ArtError> {
        for (offset, address, group) in self.art.tiles_of(name, frame)? {
            let origin = self.art.device().store().origin(address);
            let at = self.on_page(at.x + offset.x * zoom, at.y + offset.y * zoom);
            let quad = (self.quads).tile(origin, group.key_colour, at, zoom * self.zoom, tint);
            quad.flags |= IN_GAME;
        }
        Ok(())
    }

    fn light(&mut self, lamp: Lamp) {
        self.quads.stage.lamp = [lamp.centre.x, lamp.centre.y].map(i32::from);
        self.quads.stage.ring_width = Lamp::RING_WIDTH;
        for quad in self.quads.as_mut_slice() {
            quad.flags |= LIT;
        }
    }
}
