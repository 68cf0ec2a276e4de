//! Blows a budget, and saves the error screen that a console would show.
//!
//! ```sh
//! cargo run -p memplan --example error_screen -- error-screen.png 320 240
//! ```

use std::convert::Infallible;
use std::error::Error;
use std::fs::File;
use std::sync::Mutex;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use memplan::{Arena, CallStack, Heap, KIB, MIB, Pool, Stack, memory_map};

memory_map! {
    struct Memory: MIB {
        frame: Arena = 64 * KIB,
        room: Arena = 256 * KIB,
        ui: Stack = 16 * KIB,
        actors: Pool<[f32; 16]> = 32,
        scripts: Heap = 300 * KIB,
    }
}

/// A handler is a plain function, so it finds the display in a static.
static DISPLAY: Mutex<Display> = Mutex::new(Display {
    size: Size::zero(),
    pixels: Vec::new(),
});

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("error-screen.png".into());
    let width = arguments.next().map_or(Ok(320), |text| text.parse())?;
    let height = arguments.next().map_or(Ok(240), |text| text.parse())?;
    *DISPLAY.lock()? = Display::new(width, height);

    memplan::set_fault_handler(|fault| {
        if let Ok(mut display) = DISPLAY.lock() {
            let Ok(()) = memplan::draw_fault(fault, &mut *display);
        }
    });
    // A console would halt in its panic handler, with the screen showing.
    std::panic::catch_unwind(play).expect_err("the room is too small");
    DISPLAY.lock()?.save(&path)
}

fn play() {
    let mut memory = Memory::take().expect("it is taken once");
    let _stack = CallStack::sampled(64 * KIB, Some(memory.monitor()));
    for _ in 0..19 {
        memory.actors.insert([0.0; 16]);
    }
    let _script = memory.scripts.boxed([0u8; 20 * KIB]);
    memory.frame.alloc_slice(45 * KIB, 0u8);
    memory.frame.reset();
    memory.frame.alloc_slice(18 * KIB, 0u8);
    memory.publish();
    memplan::end_frame();

    memory.room.alloc_slice(244 * KIB, 0u8);
    memory.room.alloc_slice(40 * KIB, 0u8);
}

/// Stands in for a display driver.
struct Display {
    size: Size,
    pixels: Vec<[u8; 3]>,
}

impl Display {
    fn new(width: u32, height: u32) -> Self {
        Self {
            size: Size::new(width, height),
            pixels: vec![[0; 3]; width as usize * height as usize],
        }
    }

    fn save(&self, path: &str) -> Result<(), Box<dyn Error>> {
        let mut png = png::Encoder::new(File::create(path)?, self.size.width, self.size.height);
        png.set_color(png::ColorType::Rgb);
        Ok(png
            .write_header()?
            .write_image_data(self.pixels.as_flattened())?)
    }
}

impl OriginDimensions for Display {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Display {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(point, color) in pixels {
            if self.bounding_box().contains(point) {
                let index = point.y as usize * self.size.width as usize + point.x as usize;
                self.pixels[index] = [color.r(), color.g(), color.b()];
            }
        }
        Ok(())
    }
}
