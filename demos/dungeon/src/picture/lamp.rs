//! The light that the hero carries.

use super::Colour;
use crate::grid::Point;

/// A light that dims in rings.
#[derive(Clone, Copy)]
pub struct Lamp {
    /// The pixel that it hangs over.
    pub centre: Point,
}

impl Lamp {
    /// The light in each ring, from the centre outwards. The last has no end.
    pub const RINGS: [Colour; 5] = [
        [255, 250, 236],
        [238, 228, 222],
        [208, 200, 210],
        [176, 170, 194],
        [144, 140, 176],
    ];
    /// In pixels.
    pub const RING_WIDTH: u32 = 40;

    pub(super) fn light_at(self, at: Point) -> Colour {
        let square = |a: i16, b: i16| u32::from(a.abs_diff(b)).pow(2);
        let distance = (square(at.x, self.centre.x) + square(at.y, self.centre.y)).isqrt();
        Self::RINGS[((distance / Self::RING_WIDTH) as usize).min(Self::RINGS.len() - 1)]
    }
}
