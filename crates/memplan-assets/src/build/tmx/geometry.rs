//! Where a map's cells and objects lie, in Tiled's pixels.

use std::ops::Range;

use tiled::{Map, Orientation, RenderOrder, StaggerAxis, StaggerIndex};

use crate::build::BuildError;
use crate::build::error::ensure;
use crate::pack::MAX_SIDE;

/// The shape of a map's cells. Each pair is across, then down.
pub(super) struct Geometry {
    pub cell: [i64; 2],
    shape: Shape,
}

#[derive(Clone, Copy)]
enum Shape {
    Rectangles(RenderOrder),
    /// With how far across the top corner of the first one lies.
    Diamonds {
        origin: i64,
    },
    /// Lines of cells follow each other along `axis`, `pitch` pixels apart. Every other one is
    /// shifted by half a cell: those whose numbers leave the remainder `shifted`.
    Staggered {
        axis: usize,
        pitch: i64,
        tip: i64,
        shifted: i64,
    },
}

impl Geometry {
    pub fn of(map: &Map) -> Result<Self, BuildError> {
        let (width, height) = (map.tile_width, map.tile_height);
        ensure!(
            [width, height]
                .iter()
                .all(|side| (1..=MAX_SIDE).contains(side)),
            "its cells are {width}x{height}, and a side has from 1 to 32,768 pixels"
        );
        let mut cell = [width, height].map(i64::from);
        let shape = match map.orientation {
            Orientation::Orthogonal => Shape::Rectangles(map.render_order),
            Orientation::Isometric => Shape::Diamonds {
                origin: i64::from(map.height) * cell[0] / 2,
            },
            Orientation::Staggered | Orientation::Hexagonal => {
                cell = cell.map(|side| side & !1);
                let axis = usize::from(map.stagger_axis == StaggerAxis::Y);
                let side = map
                    .hex_side_length
                    .filter(|_| map.orientation == Orientation::Hexagonal);
                let side = i64::from(side.unwrap_or(0));
                let tip = (cell[axis] - side) / 2;
                Shape::Staggered {
                    axis,
                    pitch: tip + side,
                    tip,
                    shifted: (map.stagger_index == StaggerIndex::Odd).into(),
                }
            }
            Orientation::Oblique => {
                return Err(BuildError::new(
                    "an oblique map cannot be packed; export it as an image",
                ));
            }
        };
        Ok(Self { cell, shape })
    }

    /// The top left corner and the size of the box round these columns and rows.
    pub fn bounds(&self, cells: &[Range<i64>; 2]) -> ([i64; 2], [i64; 2]) {
        let [width, height] = self.cell;
        let [x, y] = cells.each_ref().map(|range| range.start);
        let count = cells.each_ref().map(|range| range.end - range.start);
        let mut corner = [x * width, y * height];
        let mut size = [count[0] * width, count[1] * height];
        match self.shape {
            Shape::Rectangles(_) => {}
            Shape::Diamonds { origin } => {
                corner = [
                    (x - y - count[1]) * width / 2 + origin,
                    (x + y) * height / 2,
                ];
                size = self.cell.map(|side| (count[0] + count[1]) * side / 2);
            }
            Shape::Staggered {
                axis, pitch, tip, ..
            } => {
                corner[axis] = cells[axis].start * pitch;
                size[axis] = count[axis].saturating_mul(pitch).saturating_add(tip);
                if count[axis] > 1 {
                    size[1 - axis] += self.cell[1 - axis] / 2;
                }
            }
        }
        (corner, size)
    }

    /// The bottom left corner of the box round a cell, where its tile stands.
    pub fn foot(&self, cell: [i64; 2]) -> [i64; 2] {
        let ([x, y], [width, height]) = (cell, self.cell);
        let mut corner = [x * width, y * height];
        match self.shape {
            Shape::Rectangles(_) => {}
            Shape::Diamonds { origin } => {
                corner = [
                    ((x - y - 1) * width + 1).div_euclid(2) + origin,
                    ((x + y) * height + 1).div_euclid(2),
                ];
            }
            Shape::Staggered {
                axis,
                pitch,
                shifted,
                ..
            } => {
                corner[axis] = cell[axis] * pitch;
                if cell[axis].rem_euclid(2) == shifted {
                    corner[1 - axis] += self.cell[1 - axis] / 2;
                }
            }
        }
        [corner[0], corner[1] + height]
    }

    /// Sorts tiles, by their feet, into the order in which they cover each other.
    pub fn drawing_order(&self, [x, y]: [i64; 2]) -> [i64; 2] {
        match self.shape {
            Shape::Rectangles(RenderOrder::RightUp) => [-y, x],
            Shape::Rectangles(RenderOrder::LeftDown) => [y, -x],
            Shape::Rectangles(RenderOrder::LeftUp) => [-y, -x],
            _ => [y, x],
        }
    }

    /// An isometric map measures an object's position along its slanted axes.
    pub fn object_position(&self, x: f64, y: f64) -> [f64; 2] {
        let [width, height] = self.cell.map(|side| side as f64);
        match self.shape {
            Shape::Diamonds { origin } => [
                (x - y) / height * width / 2.0 + origin as f64,
                (x + y) / 2.0,
            ],
            _ => [x, y],
        }
    }

    /// Which point of its box an object hangs from if its tileset does not say, as a share of each side.
    pub fn object_anchor(&self) -> [f64; 2] {
        match self.shape {
            Shape::Diamonds { .. } => [0.5, 1.0],
            _ => [0.0, 1.0],
        }
    }
}
