//! A grid of characters in frame memory.

use std::fmt::{self, Write};

use crate::grid::{Point, Size};
use crate::scratch::Scratch;

/// One frame's picture. It borrows the frame arena, so it cannot be shown after the reset.
#[derive(Hash)]
pub struct Screen<'frame> {
    size: Size,
    cells: &'frame mut [char],
}

impl<'frame> Screen<'frame> {
    pub(crate) fn blank(size: Size, frame: &'frame impl Scratch) -> Self {
        Self {
            size,
            cells: frame.alloc_slice(size.area(), ' '),
        }
    }

    /// Writes rightwards from `at`, as far as the edge.
    pub(crate) fn put(&mut self, at: Point, glyphs: impl IntoIterator<Item = char>) {
        let row_end = self.size.index(Point::new(self.size.width, at.y));
        for (cell, glyph) in self.cells[self.size.index(at)..row_end]
            .iter_mut()
            .zip(glyphs)
        {
            *cell = glyph;
        }
    }
}

impl fmt::Display for Screen<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in self.cells.chunks(self.size.width as usize) {
            let length = row
                .iter()
                .rposition(|&cell| cell != ' ')
                .map_or(0, |last| last + 1);
            for &cell in &row[..length] {
                f.write_char(cell)?;
            }
            f.write_char('\n')?;
        }
        Ok(())
    }
}
