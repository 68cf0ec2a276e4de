//! A picture in memory.

use super::BuildError;
use super::error::ensure;
use super::tiles::check_size;
use crate::pack::Rect;

pub(super) struct Pixels {
    pub width: u32,
    pub height: u32,
    pub rgba: Vec<u8>,
}

impl Pixels {
    pub fn transparent(width: u32, height: u32) -> Result<Self, BuildError> {
        check_size(width, height)?;
        Ok(Self {
            width,
            height,
            rgba: vec![0; 4 * (width * height) as usize],
        })
    }

    pub fn check_holds(&self, area: Rect) -> Result<(), BuildError> {
        let Rect {
            x,
            y,
            width,
            height,
        } = area;
        ensure!(
            x.saturating_add(width) <= self.width && y.saturating_add(height) <= self.height,
            "its {width}x{height} pixels at ({x}, {y}) reach outside the picture's {}x{}",
            self.width,
            self.height
        );
        Ok(())
    }

    /// Where a pixel starts in `rgba`.
    pub fn offset(&self, x: u32, y: u32) -> usize {
        4 * (y * self.width + x) as usize
    }

    /// Copies `area` of `source`, so that its top left corner is `at` a pixel here.
    pub fn copy(&mut self, source: &Self, area: Rect, at: (u32, u32)) {
        let len = 4 * area.width as usize;
        for row in 0..area.height {
            let (from, to) = (
                source.offset(area.x, area.y + row),
                self.offset(at.0, at.1 + row),
            );
            self.rgba[to..][..len].copy_from_slice(&source.rgba[from..][..len]);
        }
    }
}
