//! All the room that is left in a texture, as its maximal free rectangles.
//!
//! They overlap. Any rectangle that is free lies inside one of them, so a search of them is exact.

use alloc::vec;
use alloc::vec::Vec;
use core::mem;

/// The texels from `start` up to `end`, each a column and a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rectangle {
    pub(super) start: [u32; 2],
    end: [u32; 2],
}

impl Rectangle {
    pub(super) fn new(start: [u32; 2], [width, height]: [u32; 2]) -> Self {
        let end = [start[0] + width, start[1] + height];
        Self { start, end }
    }

    pub(super) fn area(self) -> u64 {
        u64::from(self.end[0] - self.start[0]) * u64::from(self.end[1] - self.start[1])
    }

    fn overlaps(self, other: Self) -> bool {
        (0..2).all(|axis| self.start[axis] < other.end[axis] && other.start[axis] < self.end[axis])
    }

    /// Whether they overlap, or meet at an edge or a corner.
    #[inline]
    fn meets(self, other: Self) -> bool {
        self.start[1] <= other.end[1]
            && other.start[1] <= self.end[1]
            && self.start[0] <= other.end[0]
            && other.start[0] <= self.end[0]
    }

    fn contains(self, other: Self) -> bool {
        (0..2)
            .all(|axis| self.start[axis] <= other.start[axis] && other.end[axis] <= self.end[axis])
    }

    /// What is left of it on each of the four sides of `hole`, which overlaps it.
    fn around(self, hole: Self) -> impl Iterator<Item = Self> {
        (0..2).flat_map(move |axis| {
            let (mut before, mut after) = (self, self);
            before.end[axis] = hole.start[axis];
            after.start[axis] = hole.end[axis];
            [before, after]
                .into_iter()
                .filter(move |it| it.start[axis] < it.end[axis])
        })
    }
}

#[derive(Clone)]
pub(super) struct FreeSpace {
    /// The maximal free rectangles, but for `pending`.
    free: Vec<Rectangle>,
    /// Taken, and not yet cut out. An atlas that is never searched does not pay for the cutting.
    pending: Vec<Rectangle>,
}

impl FreeSpace {
    pub(super) fn new(size: [u32; 2]) -> Self {
        Self {
            free: vec![Rectangle::new([0, 0], size)],
            pending: Vec::new(),
        }
    }

    /// `rectangle` must be free, and not empty.
    pub(super) fn take(&mut self, rectangle: Rectangle) {
        self.pending.push(rectangle);
    }

    /// Where `size` fits most snugly, if it fits anywhere.
    pub(super) fn find(&mut self, [width, height]: [u32; 2]) -> Option<Rectangle> {
        self.cut_out_pending();
        let fits = self.free.iter().filter_map(|&Rectangle { start, end }| {
            let across = (end[0] - start[0]).checked_sub(width)?;
            let down = (end[1] - start[1]).checked_sub(height)?;
            Some((across.min(down), across.max(down), start[1], start[0]))
        });
        let (_, _, row, column) = fits.min()?;
        Some(Rectangle::new([column, row], [width, height]))
    }

    /// Works from the top down and sets aside what it has passed, so that each cut looks only at
    /// the free rectangles that reach its row or lie below it.
    fn cut_out_pending(&mut self) {
        let mut pending = mem::take(&mut self.pending);
        pending.sort_unstable_by_key(|hole| [hole.start[1], hole.start[0]]);
        let mut passed = Vec::new();
        for (index, row) in pending
            .chunk_by(|a, b| a.start[1] == b.start[1])
            .enumerate()
        {
            if index > 0 {
                passed.extend(
                    self.free
                        .extract_if(.., |free| free.end[1] < row[0].start[1]),
                );
            }
            row.iter().for_each(|&hole| self.cut_out(hole));
        }
        self.free.append(&mut passed);
    }

    /// Each piece that a cut leaves meets the hole. So does any rectangle that contains the piece,
    /// and only those need to be compared with it.
    fn cut_out(&mut self, hole: Rectangle) {
        let near: Vec<_> = self.free.extract_if(.., |free| free.meets(hole)).collect();
        let first_near = self.free.len();
        self.free
            .extend(near.iter().filter(|free| !free.overlaps(hole)));
        let cut = near.iter().filter(|free| free.overlaps(hole));
        let mut pieces: Vec<_> = cut.flat_map(|free| free.around(hole)).collect();
        // From the largest, so that a piece comes after any that contains it.
        pieces.sort_unstable_by_key(|piece| piece.area());
        for piece in pieces.into_iter().rev() {
            if !self.free[first_near..].iter().any(|it| it.contains(piece)) {
                self.free.push(piece);
            }
        }
    }
}
