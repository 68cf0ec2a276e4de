//! The rules, the search, and the program.

mod program;
mod rules;
mod search;

use allocator_api2::vec;
use draughts::{Move, Position};

/// White's pieces and Black's, such as `"d4 Ka1"`, where `K` marks a king. White is to move.
fn position(white: &str, black: &str) -> Position {
    let mut board = ['.'; 64];
    for (pieces, man) in [(white, 'w'), (black, 'b')] {
        for piece in pieces.split_whitespace() {
            let (letter, file, rank) = match *piece.as_bytes() {
                [b'K', file, rank] => (man.to_ascii_uppercase(), file, rank),
                [file, rank] => (man, file, rank),
                _ => panic!("`{piece}` is not a piece"),
            };
            board[usize::from((b'8' - rank) * 8 + (file - b'a'))] = letter;
        }
    }
    String::from_iter(board).parse().unwrap()
}

fn moves_of(position: &Position) -> vec::Vec<Move> {
    let mut moves = vec::Vec::new();
    position.list_moves(&mut moves);
    moves
}
