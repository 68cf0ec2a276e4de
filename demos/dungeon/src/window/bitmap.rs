//! Pixels that embedded-graphics draws, on their way to the atlas.

use std::convert::Infallible;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use memplan_gpu::{Atlas, GpuError, Sprite, Wgpu};

pub struct Bitmap {
    size: Size,
    rgba: Vec<[u8; 4]>,
}

impl Bitmap {
    pub fn transparent(width: u32, height: u32) -> Self {
        Self {
            size: Size::new(width, height),
            rgba: vec![[0; 4]; (width * height) as usize],
        }
    }

    pub fn upload(self, atlas: &mut Atlas<Wgpu>) -> Result<Sprite, GpuError> {
        atlas.try_upload(self.size.into(), self.rgba.as_flattened())
    }
}

impl OriginDimensions for Bitmap {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Bitmap {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        let Size { width, height } = self.size;
        for Pixel(at, colour) in pixels {
            let (x, y) = (at.x as u32, at.y as u32);
            if x < width && y < height {
                self.rgba[(y * width + x) as usize] = [colour.r(), colour.g(), colour.b(), 255];
            }
        }
        Ok(())
    }
}
