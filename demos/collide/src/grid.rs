//! Finds the bodies that overlap, without trying every pair.
//!
//! ```text
//!   . * >     A body in the cell `*` tries those after it in that cell, and those in the
//!   v v v     cells with arrows. Its other four neighbours try it.
//! ```

use std::ops::Range;

use crate::buckets::Buckets;
use crate::contact::Contact;
use crate::memory::{Item, Scratch};

/// The side of a cell. It must be at least a diameter.
const CELL: f32 = 2.0;

/// A copy of what the grid needs to know of a body.
#[derive(Clone, Copy)]
pub(crate) struct Place<Id> {
    pub(crate) position: [f32; 2],
    pub(crate) body: Id,
}

pub(crate) type Places<'a, Id, S> = Buckets<'a, Place<Id>, S>;

/// A square of cells.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) rows: usize,
}

impl Grid {
    pub(crate) fn covering(side: f32) -> Self {
        Self {
            rows: cell_at(side) + 1,
        }
    }

    /// Sorts `places` by row. An empty row follows the last.
    pub(crate) fn sort_by_row<'a, Id: Item, S: Scratch>(
        self,
        scratch: &'a S,
        places: &[Place<Id>],
    ) -> Places<'a, Id, S> {
        let row_of = |place: &Place<Id>| cell_at(place.position[1]);
        Buckets::sort(scratch, places.iter(), self.rows + 1, row_of)
    }

    /// The contacts whose first body is in `strip`, given every worker's places by row.
    pub(crate) fn contacts<'a, Id: Item, S: Scratch>(
        self,
        scratch: &'a S,
        strip: Range<usize>,
        by_row: &[Places<'_, Id, S>],
    ) -> S::Slice<'a, Contact<Id>> {
        // An empty cell at both ends of each row spares the walls a case of their own.
        let width = self.rows + 2;
        let cell_of = |place: &Place<Id>| {
            let [column, row] = place.position.map(cell_at);
            (row - strip.start) * width + column + 1
        };
        // The row below belongs to the next strip, and is only looked at.
        let places = (by_row.iter()).flat_map(|rows| rows.get(strip.start..strip.end + 1));
        let cells = Buckets::sort(scratch, places, (strip.len() + 1) * width, cell_of);

        let own = cells.get(0..strip.len() * width).iter().enumerate();
        scratch.collect(own.flat_map(|(index, place)| {
            let cell = cell_of(place);
            let beside = cells.after(index, cell + 2);
            let below = cells.get(cell + width - 1..cell + width + 2);
            (beside.iter().chain(below)).filter_map(|other| Contact::between(place, other))
        }))
    }
}

#[inline]
fn cell_at(coordinate: f32) -> usize {
    (coordinate / CELL) as u32 as usize
}
