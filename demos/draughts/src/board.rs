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
        (set != 0).then(|| {
            let square = lowest(set);
            set ^= square;
            square
        })
    })
}

fn lowest(set: Squares) -> Squares {
    set & set.wrapping_neg()
}

fn highest(set: Squares) -> Squares {
    set & 1 << (set | 1).ilog2()
}

/// The rank of one square, from 0 to 7. The remainder spares its callers a bounds check.
pub fn rank(square: Squares) -> u32 {
    square.trailing_zeros() / 8 % 8
}

/// The same squares, with the ranks counted from the other side.
pub fn mirror(set: Squares) -> Squares {
    set.swap_bytes()
}

/// By square and direction, the squares from there to the edge of the board.
static RAYS: [[Squares; 4]; 64] = {
    let mut rays = [[0; 4]; 64];
    let mut index = 0;
    while index < 64 {
        let square: Squares = 1 << index;
        let (below, above) = (square - 1, !(square - 1) ^ square);
        let (file, rank) = (FILE_A << (index % 8), FIRST_RANK << (index / 8 * 8));
        rays[index] = [file & above, rank & below, rank & above, file & below];
        index += 1;
    }
    rays
};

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

    /// The first of the `pieces` that lies this way from `square`, if any does.
    #[inline(always)]
    pub fn nearest(self, square: Squares, pieces: Squares) -> Squares {
        let ahead = pieces & RAYS[square.trailing_zeros() as usize % 64][self as usize];
        match self {
            Self::Forward | Self::Right => lowest(ahead),
            Self::Left | Self::Back => highest(ahead),
        }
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
