//! Walks the game tree. Every position that it reaches is a state from the [`Memory`].

use std::borrow::Borrow;

use crate::board::Squares;
use crate::memory::Memory;
use crate::position::{Move, Position};

/// The deepest search that may be asked for.
pub const MAX_DEPTH: u8 = 20;

/// The longest line that a search follows: past its depth it plays only captures.
pub const MAX_PLIES: usize = MAX_DEPTH as usize + 32;

/// The score of a side that has lost, before it is adjusted for how soon.
const LOST: i32 = -100_000;

/// What a walk found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// How many positions it made.
    pub nodes: u64,
    /// From [`perft`], the leaves. From [`best_move`], the score for the side to move; a man is 100.
    pub value: i64,
    /// The move that [`best_move`] chose, if there was any.
    pub best: Option<Move>,
}

/// Counts the lines of exactly `depth` moves, playing each to its end.
pub fn perft(memory: &impl Memory, root: &Position, depth: u8) -> Answer {
    let mut walk = Walk { memory, nodes: 0 };
    Answer {
        value: walk.leaves(root, depth),
        nodes: walk.nodes,
        best: None,
    }
}

/// Searches `depth` moves ahead with alpha-beta, and then for as long as captures are forced.
pub fn best_move(memory: &impl Memory, root: &Position, depth: u8) -> Answer {
    let mut walk = Walk { memory, nodes: 0 };
    let mut best = None;
    let window = (2 * LOST, -2 * LOST);
    let score = walk.expand(root, root.capturers(), depth, window, |better| {
        best = Some(better)
    });
    Answer {
        nodes: walk.nodes,
        value: score.into(),
        best,
    }
}

struct Walk<'a, M> {
    memory: &'a M,
    nodes: u64,
}

impl<'a, M: Memory> Walk<'a, M> {
    #[inline(always)]
    fn play(&mut self, position: &Position, chosen: Move) -> impl Borrow<Position> + use<'a, M> {
        self.nodes += 1;
        self.memory.state(position.after(chosen))
    }

    #[inline(always)]
    fn leaves(&mut self, position: &Position, depth: u8) -> i64 {
        if depth == 0 {
            // Otherwise the compiler sees that nothing reads a leaf, and does not make it.
            std::hint::black_box(position);
            return 1;
        }
        self.leaves_below(position, depth)
    }

    fn leaves_below(&mut self, position: &Position, depth: u8) -> i64 {
        let mut moves = self.memory.move_list();
        position.list_moves(&mut moves);
        let mut leaves = 0;
        for &chosen in moves.iter() {
            let next = self.play(position, chosen);
            leaves += self.leaves(next.borrow(), depth - 1);
        }
        leaves
    }

    /// The score for the side to move. It is exact if it lies within `window`.
    #[inline(always)]
    fn score(&mut self, position: &Position, depth: u8, window: (i32, i32)) -> i32 {
        let capturers = position.capturers();
        if depth == 0 && position.own != 0 && capturers == 0 {
            return position.balance();
        }
        self.expand(position, capturers, depth, window, ignore)
    }

    /// Like `score`, but it always tries the moves, and tells `on_better` of each new best one.
    fn expand(
        &mut self,
        position: &Position,
        capturers: Squares,
        depth: u8,
        (alpha, beta): (i32, i32),
        mut on_better: impl FnMut(Move),
    ) -> i32 {
        let mut moves = self.memory.move_list();
        position.list_moves_given(capturers, &mut moves);
        if moves.is_empty() {
            // A loss with more depth to spare comes sooner, and so is worse.
            return LOST - i32::from(depth);
        }
        let mut best = i32::MIN;
        for &chosen in moves.iter() {
            let next = self.play(position, chosen);
            let floor = alpha.max(best);
            let score = -self.score(next.borrow(), depth.saturating_sub(1), (-beta, -floor));
            if score > best {
                best = score;
                on_better(chosen);
                if score >= beta {
                    break;
                }
            }
        }
        best
    }
}

fn ignore(_: Move) {}
