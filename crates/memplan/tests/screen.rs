//! The error screen, read back from its pixels.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use embedded_graphics::mono_font::{MonoFont, MonoTextStyle, ascii};
use embedded_graphics::pixelcolor::{BinaryColor, Gray2, Rgb565, Rgb888};
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Baseline, Text};
use memplan::{Arena, Fault, KIB, MIB, Map, Plan, Spec, draw_fault};

const SIZES: [(u32, u32, &MonoFont<'_>); 5] = [
    (128, 64, &ascii::FONT_4X6),
    (160, 128, &ascii::FONT_5X8),
    (320, 240, &ascii::FONT_6X10),
    (480, 272, &ascii::FONT_7X13),
    (640, 480, &ascii::FONT_10X20),
];

/// A display that refuses pixels outside itself.
struct Canvas<C> {
    area: Rectangle,
    pixels: Vec<C>,
}

impl<C: PixelColor + From<Rgb888>> Canvas<C> {
    fn new(top_left: Point, width: u32, height: u32) -> Self {
        Self {
            area: Rectangle::new(top_left, Size::new(width, height)),
            pixels: vec![Rgb888::BLACK.into(); (width * height) as usize],
        }
    }

    fn showing(fault: &Fault<'_>, width: u32, height: u32) -> Self {
        let mut canvas = Self::new(Point::new(-7, 30), width, height);
        draw_fault(fault, &mut canvas).unwrap();
        canvas
    }

    fn index(&self, point: Point) -> usize {
        let offset = point - self.area.top_left;
        (offset.y * self.area.size.width as i32 + offset.x) as usize
    }

    /// Whether `text` is somewhere on it: light on the background, or highlighted.
    fn reads(&self, text: &str, font: &MonoFont<'_>, is_highlighted: bool) -> bool {
        let size = font
            .character_size
            .component_mul(Size::new(text.len() as u32, 1));
        let mut glyphs = Canvas::<BinaryColor>::new(Point::zero(), size.width, size.height);
        let style = MonoTextStyle::new(font, BinaryColor::On);
        Text::with_baseline(text, Point::zero(), style, Baseline::Top)
            .draw(&mut glyphs)
            .unwrap();
        let mut pattern: Vec<_> = glyphs.area.points().zip(glyphs.pixels).collect();
        pattern.sort_by_key(|(_, color)| color.is_off());

        let background = C::from(Rgb888::new(0, 0, 0xaa));
        let corners = self.area.size.saturating_sub(size - Size::new(1, 1));
        Rectangle::new(self.area.top_left, corners)
            .points()
            .any(|corner| {
                pattern.iter().all(|&(point, color)| {
                    (self.pixels[self.index(corner + point)] == background)
                        == (color.is_on() == is_highlighted)
                })
            })
    }
}

impl<C> Dimensions for Canvas<C> {
    fn bounding_box(&self) -> Rectangle {
        self.area
    }
}

impl<C: PixelColor + From<Rgb888>> DrawTarget for Canvas<C> {
    type Color = C;
    type Error = Point;

    fn draw_iter<I: IntoIterator<Item = Pixel<C>>>(&mut self, pixels: I) -> Result<(), Point> {
        for Pixel(point, color) in pixels {
            if !self.area.contains(point) {
                return Err(point);
            }
            let index = self.index(point);
            self.pixels[index] = color;
        }
        Ok(())
    }
}

/// Overfills `arena`, and runs `inspect` in the handler.
fn on_fault(arena: &Arena<'_>, inspect: fn(&Fault<'_>)) {
    thread_local! {
        static INSPECT: RefCell<Option<fn(&Fault<'_>)>> = const { RefCell::new(None) };
    }
    INSPECT.set(Some(inspect));
    memplan::set_fault_handler(|fault| {
        INSPECT.with_borrow(|inspect| inspect.unwrap()(fault));
        INSPECT.set(None);
    });
    let _ = catch_unwind(AssertUnwindSafe(|| arena.alloc_slice(40 * KIB, 0u8).len()));
    assert!(INSPECT.take().is_none(), "the inspection did not pass");
}

/// As `on_fault`, for the last region of a map.
fn on_fault_after(others: usize, name: &'static str, inspect: fn(&Fault<'_>)) {
    let names = (0..others).map(|number| &*format!("zone{number}").leak());
    let plan = names
        .chain([name])
        .fold(Plan::new("Game", MIB), |plan, name| {
            plan.with(Spec::of::<Arena>(name, 16 * KIB))
        });
    let map = Map::from_os(&plan).unwrap();
    on_fault(&map.take(name).unwrap(), inspect);
}

#[test]
fn every_size_shows_the_problem_and_the_map_in_its_own_font() {
    on_fault_after(1, "room", |fault| {
        for (width, height, font) in SIZES {
            let canvas = Canvas::<Rgb565>::showing(fault, width, height);
            for word in ["`room`", "screen.rs:", "40,960", "free", "zone0"] {
                assert!(canvas.reads(word, font, false), "{word} at {width}");
            }
            assert!(canvas.reads("16,384", font, true), "at {width}");
        }
    });
}

#[test]
fn the_faulting_region_outlasts_those_that_do_not_fit() {
    on_fault_after(30, "room", |fault| {
        for (width, height, font) in SIZES {
            let canvas = Canvas::<BinaryColor>::showing(fault, width, height);
            assert!(canvas.reads("room", font, true), "at {width}");
            assert!(canvas.reads(" more", font, false), "at {width}");
        }
    });
}

#[test]
fn a_region_without_a_map_has_its_own_row_and_odd_names_become_question_marks() {
    let mut buffer = [MaybeUninit::uninit(); KIB];
    on_fault(&Arena::new("a\u{1b}é\n部b", &mut buffer), |fault| {
        let canvas = Canvas::<Gray2>::showing(fault, 320, 240);
        assert!(canvas.reads("a????b", &ascii::FONT_6X10, true));
    });
}

#[test]
fn a_problem_too_long_for_the_screen_leaves_room_for_its_region() {
    on_fault_after(3, "long name ".repeat(80).leak(), |fault| {
        let canvas = Canvas::<BinaryColor>::showing(fault, 128, 64);
        assert!(canvas.reads("..", &ascii::FONT_4X6, false));
        assert!(canvas.reads("long name", &ascii::FONT_4X6, true));
    });
}

#[test]
fn nothing_is_drawn_outside_a_display_of_any_size() {
    on_fault_after(3, "room", |fault| {
        for width in [0, 1, 5, 6, 17, 64, 129, 1300] {
            for height in [0, 1, 7, 15, 32, 200] {
                let mut canvas = Canvas::<BinaryColor>::new(Point::new(3, 3), width, height);
                assert_eq!(draw_fault(fault, &mut canvas), Ok(()), "{width}x{height}");
            }
        }
    });
}
