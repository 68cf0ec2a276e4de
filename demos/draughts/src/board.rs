//! Sets of squares, and the four ways across the board.

use std::iter;

/// One bit a square: eight times the rank, plus the file.
pub type Squares = u64;

pub const FIRST_RANK: Squares = 0xFF;
pub const FAR_RANK: Squares = FIRST_RANK << 56;
const FILE_A: Squares = 0x0101_0101_0101_0101;
const FILE_H: Squares = FILE_A << 7;

/// Each square of `set`, as a set of its own.
pub fn each(mut set: Squares) -> impl Iterator<Item = Squares> {
    iter::from_fn(move || {
        let lowest = set & set.wrapping_neg();
        set ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

/// The rank of one square, from 0 to 7.
pub fn rank(square: Squares) -> u32 {
    square.trailing_zeros() / 8
}

/// The same squares, with the ranks counted from the other side.
pub fn mirror(set: Squares) -> Squares {
    set.swap_bytes()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Left,
    Right,
    Back,
}

impl Direction {
    pub const OF_MEN: [Self; 3] = [Self::Forward, Self::Left, Self::Right];
    pub const OF_KINGS: [Self; 4] = [Self::Forward, Self::Left, Self::Right, Self::Back];

    pub fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Back,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
            Self::Back => Self::Forward,
        }
    }

    /// Moves every square of `set` one step. Those that leave the board are lost.
    #[inline(always)]
    pub fn step(self, set: Squares) -> Squares {
        self.shift(set, 1) & self.reachable()
    }

    /// The squares of `set`, and all that they reach by sliding over `empty` ones.
    #[inline(always)]
    pub fn slide(self, mut set: Squares, empty: Squares) -> Squares {
        // The squares that end a free run of `distance`, which doubles each time.
        let mut open = empty & self.reachable();
        for distance in [1, 2, 4] {
            set |= open & self.shift(set, distance);
            open &= self.shift(open, distance);
        }
        set
    }

    /// Sideways, this spills into the next rank.
    #[inline(always)]
    fn shift(self, set: Squares, distance: u32) -> Squares {
        match self {
            Self::Forward => set << (8 * distance),
            Self::Left => set >> distance,
            Self::Right => set << distance,
            Self::Back => set >> (8 * distance),
        }
    }

    /// Where a step can end.
    #[inline(always)]
    fn reachable(self) -> Squares {
        match self {
            Self::Left => !FILE_H,
            Self::Right => !FILE_A,
            Self::Forward | Self::Back => !0,
        }
    }
}
