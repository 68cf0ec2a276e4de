//! Drawing pictures over each other: flipped, scaled, turned and tinted, by the nearest pixel.

use std::array;

use super::tileset::Tile;
use crate::build::pixels::Pixels;

/// A pixel is sampled just before its middle, so that a picture at half a pixel rounds up, whatever
/// the last bits of its position are.
const SAMPLE: f64 = 0.5 - 1e-6;

pub(super) struct Canvas {
    pub pixels: Pixels,
    /// Where its top left corner lies in the map.
    pub corner: [f64; 2],
}

/// What a layer, with the groups that it is in, does to all that it holds.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub offset: [f64; 2],
    /// Multiplies red, green, blue and alpha.
    pub tint: [f32; 4],
}

/// Where a tile goes: its middle, and where a pixel's step to the right and a step down lead.
pub(super) struct Placement {
    pub middle: [f64; 2],
    pub right: [f64; 2],
    pub down: [f64; 2],
}

impl Placement {
    /// Turns it clockwise round a point.
    pub fn turned(self, degrees: f64, pivot: [f64; 2]) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let turn = |[x, y]: [f64; 2]| [x * cos - y * sin, x * sin + y * cos];
        let arm = turn(array::from_fn(|axis| self.middle[axis] - pivot[axis]));
        Self {
            middle: array::from_fn(|axis| pivot[axis] + arm[axis]),
            right: turn(self.right),
            down: turn(self.down),
        }
    }
}

impl Canvas {
    pub fn draw_tile(&mut self, tile: &Tile, placement: &Placement, style: Style) {
        let Placement {
            middle,
            right,
            down,
        } = *placement;
        let area = tile.area;
        let (width, height) = (f64::from(area.width), f64::from(area.height));
        let reach =
            array::from_fn(|axis| (right[axis].abs() * width + down[axis].abs() * height) / 2.0);
        let determinant = right[0] * down[1] - right[1] * down[0];
        self.fill(middle, reach, style, |x, y| {
            let column = (x * down[1] - y * down[0]) / determinant + width / 2.0;
            let row = (y * right[0] - x * right[1]) / determinant + height / 2.0;
            let inside = column >= 0.0 && column < width && row >= 0.0 && row < height;
            inside.then(|| pixel(&tile.picture, area.x + column as u32, area.y + row as u32))
        });
    }

    /// Draws a picture from the map's origin, and again and again along each axis that `repeats`.
    pub fn draw_picture(&mut self, picture: &Pixels, repeats: [bool; 2], style: Style) {
        let size = [picture.width, picture.height];
        let half = size.map(|side| f64::from(side) / 2.0);
        let reach = array::from_fn(|axis| {
            if repeats[axis] {
                f64::INFINITY
            } else {
                half[axis]
            }
        });
        let wrap = |from_middle: f64, axis: usize| {
            ((from_middle + half[axis]).floor() as i64).rem_euclid(size[axis].into()) as u32
        };
        self.fill(half, reach, style, |x, y| {
            Some(pixel(picture, wrap(x, 0), wrap(y, 1)))
        });
    }

    /// Asks `colour` for each pixel within `reach` of `middle`, by its distance from there.
    fn fill(
        &mut self,
        middle: [f64; 2],
        reach: [f64; 2],
        style: Style,
        colour: impl Fn(f64, f64) -> Option<[u8; 4]>,
    ) {
        let middle: [f64; 2] =
            array::from_fn(|axis| middle[axis] + style.offset[axis] - self.corner[axis] - SAMPLE);
        let covered = |axis: usize, side: u32| {
            let edge = |distance: f64| ((middle[axis] + distance).ceil() as u32).min(side);
            edge(-reach[axis])..edge(reach[axis])
        };
        let (columns, rows) = (
            covered(0, self.pixels.width),
            covered(1, self.pixels.height),
        );
        let is_tinted = style.tint != [1.0; 4];
        for y in rows {
            for x in columns.clone() {
                let Some(mut above) = colour(f64::from(x) - middle[0], f64::from(y) - middle[1])
                else {
                    continue;
                };
                if is_tinted {
                    above = array::from_fn(|channel| {
                        (f32::from(above[channel]) * style.tint[channel]).round() as u8
                    });
                }
                let blended = over(above, pixel(&self.pixels, x, y));
                let offset = self.pixels.offset(x, y);
                self.pixels.rgba[offset..][..4].copy_from_slice(&blended);
            }
        }
    }
}

fn pixel(picture: &Pixels, x: u32, y: u32) -> [u8; 4] {
    picture.rgba.as_chunks().0[picture.offset(x, y) / 4]
}

/// One colour over another, neither of them premultiplied.
fn over(above: [u8; 4], below: [u8; 4]) -> [u8; 4] {
    match above[3] {
        0 => below,
        255 => above,
        alpha => {
            let (upper, lower) = (
                255 * u32::from(alpha),
                u32::from(255 - alpha) * u32::from(below[3]),
            );
            let both = upper + lower;
            let mix = |channel: usize| {
                (u32::from(above[channel]) * upper + u32::from(below[channel]) * lower + both / 2)
                    / both
            };
            [mix(0), mix(1), mix(2), (both + 127) / 255].map(|value| value as u8)
        }
    }
}
