//! A display as lines and columns of characters.

use core::ops::Range;

use embedded_graphics::geometry::AnchorPoint;
use embedded_graphics::mono_font::{MonoFont, MonoTextStyle, ascii};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Baseline, Text};

use super::line::Line;

// Only the blue is darker than mid grey, so a one-bit display keeps every contrast with it.
pub(super) const BLUE: Rgb888 = Rgb888::new(0x00, 0x00, 0xaa);
pub(super) const WHITE: Rgb888 = Rgb888::new(0xff, 0xff, 0xff);
pub(super) const CYAN: Rgb888 = Rgb888::new(0x77, 0xdd, 0xff);
pub(super) const YELLOW: Rgb888 = Rgb888::new(0xff, 0xee, 0x55);

/// Each font, with the smallest display that it suits.
const FONTS: [(&MonoFont<'_>, Size); 4] = [
    (&ascii::FONT_10X20, Size::new(600, 440)),
    (&ascii::FONT_7X13, Size::new(380, 260)),
    (&ascii::FONT_6X10, Size::new(240, 190)),
    (&ascii::FONT_5X8, Size::new(160, 120)),
];
const SMALLEST_FONT: &MonoFont<'_> = &ascii::FONT_4X6;

pub(super) struct Grid<'d, D> {
    display: &'d mut D,
    font: &'static MonoFont<'static>,
    /// Of one character, with the space between lines.
    cell: Size,
    /// The top left of the first cell.
    origin: Point,
    pub(super) columns: usize,
    pub(super) lines: usize,
}

impl<'d, D: DrawTarget<Color: From<Rgb888>>> Grid<'d, D> {
    pub(super) fn cleared(display: &'d mut D) -> Result<Self, D::Error> {
        display.clear(BLUE.into())?;
        let Rectangle { top_left, size } = display.bounding_box();
        let font = FONTS
            .into_iter()
            .find(|(_, least)| size.width >= least.width && size.height >= least.height)
            .map_or(SMALLEST_FONT, |(font, _)| font);
        let cell = font.character_size + Size::new(0, 1);
        let inside =
            size.saturating_sub(Size::new(2 + size.width / 160 * 4, size.height / 120 * 4));
        let columns = (inside.width / cell.width).min(Line::CAPACITY as u32);
        let lines = inside.height / cell.height;
        Ok(Self {
            display,
            font,
            cell,
            origin: top_left + (size - cell.component_mul(Size::new(columns, lines))) / 2,
            columns: columns as usize,
            lines: lines as usize,
        })
    }

    /// Draws as much of `text` as is inside the grid.
    pub(super) fn text(
        &mut self,
        line: usize,
        column: usize,
        text: &Line,
        color: Rgb888,
    ) -> Result<(), D::Error> {
        if line < self.lines {
            let text = &text[..text.len().min(self.columns.saturating_sub(column))];
            let corner = self.area(line, column..column).top_left + Size::new(0, 1);
            let style = MonoTextStyle::new(self.font, color.into());
            Text::with_baseline(text, corner, style, Baseline::Top).draw(self.display)?;
        }
        Ok(())
    }

    /// Fills a whole line, and half a cell to each side.
    pub(super) fn band(&mut self, line: usize, color: Rgb888) -> Result<(), D::Error> {
        let area = self.area(line, 0..self.columns);
        let size = area.size + Size::new(self.cell.width, 0);
        self.fill(area.resized(size, AnchorPoint::Center), color)
    }

    /// A bar that is solid up to `used` and chequered up to `peak`, over a line that shows its
    /// length. `scale` turns that length into those two.
    pub(super) fn bar(
        &mut self,
        line: usize,
        columns: Range<usize>,
        scale: impl Fn(u32) -> [u32; 2],
        color: Rgb888,
    ) -> Result<(), D::Error> {
        let area = self.area(line, columns);
        let inset = self.cell.height / 5;
        let Size { width, height } = area.size - Size::new(0, 2 * inset);
        let corner = area.top_left + Size::new(0, inset);
        let [used, peak] = scale(width).map(|part| Rectangle::new(corner, Size::new(part, height)));
        let dots = peak.points().filter(|point| (point.x + point.y) % 2 == 0);
        self.display
            .draw_iter(dots.map(|point| Pixel(point, color.into())))?;
        self.fill(used, color)?;
        let floor = Rectangle::new(corner + Size::new(0, height - 1), Size::new(width, 1));
        self.fill(floor, color)
    }

    fn area(&self, line: usize, columns: Range<usize>) -> Rectangle {
        let cells = |across: usize, down: usize| {
            self.cell
                .component_mul(Size::new(across as u32, down as u32))
        };
        Rectangle::new(
            self.origin + cells(columns.start, line),
            cells(columns.len(), 1),
        )
    }

    fn fill(&mut self, area: Rectangle, color: Rgb888) -> Result<(), D::Error> {
        let area = area.intersection(&self.display.bounding_box());
        self.display.fill_solid(&area, color.into())
    }
}
