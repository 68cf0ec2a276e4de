//! Turkish draughts (Dama), with one search that runs on any [`Memory`].
//!
//! # The rules
//!
//! - Each side has 16 men, on its second and third ranks. White moves first.
//! - A man steps forwards or sideways, and captures by jumping in those directions.
//! - A king moves any distance along a rank or file. It captures a lone piece at any distance, and
//!   lands on any free square behind it.
//! - Capturing is compulsory, and the move must take the most pieces. A king counts as one piece.
//! - A piece leaves the board as soon as it is jumped, which may open the way to another.
//! - A capture may not turn straight back.
//! - A side that cannot move has lost. One piece against one is a draw.
//!
//! Where the rule books differ, these are the choices:
//!
//! - A man that reaches the far rank in a capture goes on as a man, and is crowned when it stops.
//! - Each route of a capture is a move of its own, even if another leads to the same position.
//! - A [`Game`] is also drawn when a position comes up for the third time, or after
//!   [`Game::LONGEST`] turns. The search knows of no draws.

#![forbid(unsafe_code)]

mod board;
mod game;
mod memory;
mod moves;
mod position;
mod race;
mod search;

pub use game::{Game, Outcome};
pub use memory::{Boxes, Inline, Memory, MoveList, Regions};
pub use position::{Move, Position, Side};
pub use race::{Disagreement, Engine, Job, Race};
pub use search::{Answer, MAX_DEPTH, MAX_PLIES, best_move, perft};
