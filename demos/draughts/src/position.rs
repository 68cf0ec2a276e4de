//! The state of a game, and what a move does to it.

use std::fmt;
use std::str::FromStr;

use crate::board::{FAR_RANK, FIRST_RANK, Squares, each, mirror, rank};

const KING: i32 = 400;
/// By rank: a man is worth more as it nears its crown.
const MAN: [i32; 8] = [100, 100, 102, 105, 110, 120, 150, KING];

/// One of the two players.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Starts at the bottom of a diagram, and moves first.
    White,
    /// Starts at the top.
    Black,
}

impl Side {
    /// The other player.
    pub fn opponent(self) -> Self {
        match self {
            Self::White => Self::Black,
            Self::Black => Self::White,
        }
    }

    /// Turns squares as this side sees them into squares as White does, or back.
    fn view(self, set: Squares) -> Squares {
        match self {
            Self::White => set,
            Self::Black => mirror(set),
        }
    }
}

/// A move, as the side that makes it sees the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The squares that it leaves and ends on. Empty for a king that comes round to where it began.
    pub(crate) ends: Squares,
    pub(crate) captured: Squares,
}

impl Move {
    /// A move that captures nothing.
    pub(crate) fn step(from: Squares, to: Squares) -> Self {
        Self {
            ends: from | to,
            captured: 0,
        }
    }
}

/// The pieces, and whose turn it is.
///
/// The board is mirrored after each move, so that the side to move always plays up it. As text it
/// is eight lines, White's last: `w` and `b` are men, `W` and `B` are kings, and `.` is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub(crate) own: Squares,
    pub(crate) enemy: Squares,
    pub(crate) kings: Squares,
    /// Each move keeps it up to date.
    balance: i32,
    turn: Side,
}

impl Position {
    /// Where every game begins.
    pub const START: Self = Self {
        own: FIRST_RANK << 8 | FIRST_RANK << 16,
        enemy: FAR_RANK >> 8 | FAR_RANK >> 16,
        kings: 0,
        balance: 0,
        turn: Side::White,
    };

    /// The side to move.
    pub fn turn(&self) -> Side {
        self.turn
    }

    /// What the pieces of the side to move are worth, less the other's. A man starts at 100.
    pub fn balance(&self) -> i32 {
        self.balance
    }

    /// The position after `chosen`, which must be one of this position's moves.
    #[inline(always)]
    pub fn after(&self, chosen: Move) -> Self {
        let Move { ends, captured } = chosen;
        let mut next = *self;
        for victim in each(captured) {
            next.balance += self.worth(victim, 7 - rank(victim));
        }
        next.enemy ^= captured;
        next.kings &= !captured;
        next.own ^= ends;

        let (from, to) = (ends & self.own, ends & next.own);
        if from & !self.kings == 0 {
            next.kings ^= ends;
        } else {
            next.kings |= to & FAR_RANK;
            next.balance += MAN[rank(to) as usize] - MAN[rank(from) as usize];
        }
        next.passed()
    }

    /// The same board, with the other side to move.
    #[inline(always)]
    pub fn passed(&self) -> Self {
        Self {
            own: mirror(self.enemy),
            enemy: mirror(self.own),
            kings: mirror(self.kings),
            balance: -self.balance,
            turn: self.turn.opponent(),
        }
    }

    /// A move of this position as text: `a3-a4`, or `a4xa6`. A round trip is just `x`.
    pub fn notation(&self, chosen: Move) -> String {
        let name = |square: Squares| {
            let square = self.turn.view(square);
            let file = char::from(b'a' + square.trailing_zeros() as u8 % 8);
            format!("{file}{}", rank(square) + 1)
        };
        let [from, to] = [self.own, !self.own].map(|end| each(chosen.ends & end).map(name));
        let sign = if chosen.captured == 0 { "-" } else { "x" };
        from.chain([sign.into()]).chain(to).collect()
    }

    pub(crate) fn empty(&self) -> Squares {
        !(self.own | self.enemy)
    }

    /// The value of the piece on `square`, which has advanced to `rank`.
    fn worth(&self, square: Squares, rank: u32) -> i32 {
        match square & self.kings {
            0 => MAN[rank as usize],
            _ => KING,
        }
    }

    fn own_worth(&self) -> i32 {
        each(self.own)
            .map(|piece| self.worth(piece, rank(piece)))
            .sum()
    }
}

/// The squares in the order in which a diagram is read.
fn reading_order() -> impl Iterator<Item = Squares> {
    (0..64).map(|index| mirror(1 << index))
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let board = match self.turn {
            Side::White => *self,
            Side::Black => self.passed(),
        };
        for (count, square) in (1..).zip(reading_order()) {
            let piece = match [board.own, board.enemy, board.kings].map(|set| set & square != 0) {
                [true, _, false] => 'w',
                [true, _, true] => 'W',
                [_, true, false] => 'b',
                [_, true, true] => 'B',
                _ => '.',
            };
            write!(f, "{piece}{}", if count % 8 == 0 { '\n' } else { ' ' })?;
        }
        Ok(())
    }
}

impl FromStr for Position {
    type Err = String;

    /// Reads a diagram, with White to move.
    fn from_str(diagram: &str) -> Result<Self, String> {
        let pieces = || diagram.split_whitespace().flat_map(str::chars);
        if pieces().count() != 64 {
            return Err(format!(
                "a diagram has 64 squares, not {}",
                pieces().count()
            ));
        }
        if let Some(unknown) = pieces().find(|&piece| !"wWbB.".contains(piece)) {
            return Err(format!("`{unknown}` is not a piece"));
        }
        let squares_of = |kinds: &str| {
            let found = pieces()
                .zip(reading_order())
                .filter(|(piece, _)| kinds.contains(*piece));
            found.map(|(_, square)| square).sum()
        };
        let mut position = Self {
            own: squares_of("wW"),
            enemy: squares_of("bB"),
            kings: squares_of("WB"),
            ..Self::START
        };
        position.balance = position.own_worth() - position.passed().own_worth();
        Ok(position)
    }
}
