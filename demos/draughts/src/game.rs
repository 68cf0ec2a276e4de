//! A game that the search plays against itself.

use std::fmt;

use crate::memory::Memory;
use crate::position::{Move, Position, Side};
use crate::search::best_move;

/// How a game ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The other side could not move.
    Won(Side),
    /// One piece each was left, a position came up three times, or the game grew too long.
    Drawn,
}

/// A finished game. It displays as its moves, its last position and its outcome.
pub struct Game {
    /// Each position in turn, and the move that was played in it.
    pub turns: Vec<(Position, Move)>,
    /// The position after the last of them.
    pub last: Position,
    /// How it ended.
    pub outcome: Outcome,
}

impl Game {
    /// The most turns that a game lasts, counting both sides'.
    pub const LONGEST: usize = 200;

    /// Plays on from `position`, with both sides searching `depth` moves ahead.
    pub fn play(memory: &impl Memory, mut position: Position, depth: u8) -> Self {
        let mut turns = Vec::new();
        let outcome = loop {
            match best_move(memory, &position, depth).best {
                None => break Outcome::Won(position.turn().opponent()),
                Some(_) if is_drawn(&position, &turns) => break Outcome::Drawn,
                Some(chosen) => {
                    turns.push((position, chosen));
                    position = position.after(chosen);
                }
            }
        };
        Self {
            turns,
            last: position,
            outcome,
        }
    }
}

fn is_drawn(position: &Position, turns: &[(Position, Move)]) -> bool {
    let is_one_each = position.own.is_power_of_two() && position.enemy.is_power_of_two();
    let times_before = turns
        .iter()
        .filter(|(earlier, _)| earlier == position)
        .count();
    is_one_each || times_before == 2 || turns.len() == Game::LONGEST
}

impl fmt::Display for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.turns.chunks(16) {
            let moves = line
                .iter()
                .map(|(position, chosen)| position.notation(*chosen));
            writeln!(f, "{}", Vec::from_iter(moves).join(" "))?;
        }
        writeln!(f, "\n{}", self.last)?;
        match self.outcome {
            Outcome::Won(side) => write!(f, "{side:?} wins after {} turns.", self.turns.len()),
            Outcome::Drawn => write!(f, "Drawn after {} turns.", self.turns.len()),
        }
    }
}
