//! Each rule, on a small position.

use draughts::{Inline, Position, perft};

use crate::{moves_of, position};

/// The legal moves, sorted.
fn moves(position: Position) -> String {
    let list = moves_of(&position);
    let mut names = Vec::from_iter(list.iter().map(|&legal| position.notation(legal)));
    names.sort();
    names.join(" ")
}

/// The board after the move called `name`, with the same side to move again.
fn after(position: Position, name: &str) -> Position {
    let mut list = moves_of(&position).into_iter();
    let chosen = list.find(|&legal| position.notation(legal) == name);
    position.after(chosen.expect("a legal move")).passed()
}

#[test]
fn the_counts_from_the_start_are_the_published_ones() {
    let counts = [0, 1, 2, 3, 4, 5, 6].map(|depth| perft(&Inline, &Position::START, depth).value);
    assert_eq!(counts, [1, 8, 64, 708, 7538, 85090, 931312]);
}

#[test]
fn a_man_steps_forwards_or_sideways() {
    let start = position("d4", "f6");
    assert_eq!(moves(start), "d4-c4 d4-d5 d4-e4");
    assert_eq!(moves(start.passed()), "f6-e6 f6-f5 f6-g6");
}

#[test]
fn nothing_wraps_round_the_edge() {
    assert_eq!(moves(position("h4", "a5")), "h4-g4 h4-h5");
    assert_eq!(moves(position("g4", "h4")), "g4-f4 g4-g5");
    assert_eq!(moves(position("b4", "a4")), "b4-b5 b4-c4");
    assert!(!moves(position("Kc4", "h4 a4")).contains('x'));
}

#[test]
fn capturing_is_compulsory() {
    let start = position("d4 a2", "d5 c4 e4");
    assert_eq!(moves(start), "d4xb4 d4xd6 d4xf4");
    assert_eq!(after(start, "d4xd6"), position("d6 a2", "c4 e4"));
}

#[test]
fn a_man_does_not_capture_backwards() {
    assert_eq!(moves(position("d4", "d3")), "d4-c4 d4-d5 d4-e4");
    assert_eq!(moves(position("d4", "e4 f3")), "d4xf4");
}

#[test]
fn the_move_must_take_the_most_pieces_and_a_king_counts_as_one() {
    assert_eq!(moves(position("a2 h2", "Ka3 h3 h5")), "h2xh6");
    assert_eq!(moves(position("a2 h2", "a3 a5 Kh3")), "a2xa6");
    assert_eq!(moves(position("Ka1 h2", "a5 h3 g4")), "h2xf4");
    assert_eq!(moves(position("a2 h2", "Ka3 h3")), "a2xa4 h2xh4");
}

#[test]
fn a_king_flies_until_something_is_in_its_way() {
    let start = position("Kb1 b4 d1", "a1 a4 b5 b6 c4 d4");
    assert_eq!(moves(start), "b1-b2 b1-b3 b1-c1 d1-c1 d1-d2 d1-e1");
    assert_eq!(moves_of(&position("Kd4", "h8")).len(), 14);
}

#[test]
fn a_king_captures_a_lone_piece_from_afar_and_lands_anywhere_behind_it() {
    assert_eq!(moves(position("Ka8", "a4")), "a8xa1 a8xa2 a8xa3");
    assert!(!moves(position("Ka8", "a4 a3")).contains('x'));
    assert!(!moves(position("Ka8 a6", "a4")).contains('x'));
}

#[test]
fn a_king_must_land_where_it_can_go_on() {
    assert_eq!(moves(position("Ka1", "a3 g6")), "a1xh6");
}

#[test]
fn a_capture_does_not_turn_straight_back() {
    assert_eq!(moves(position("Kd4", "b4 g4")), "d4xa4 d4xh4");
}

#[test]
fn a_captured_piece_is_gone_at_once() {
    // The last jump, westwards along the third rank, crosses c3.
    let start = position("Kc1", "c3 d5 e4 b3");
    assert_eq!(moves(start), "c1xa3");
    assert_eq!(after(start, "c1xa3"), position("Ka3", ""));
}

#[test]
fn a_king_may_come_round_to_where_it_began() {
    let start = position("Ka1", "a2 b3 c2 b1");
    assert!(moves(start).split(' ').any(|name| name == "x"));
    assert_eq!(after(start, "x"), position("Ka1", ""));
}

#[test]
fn each_route_is_a_move() {
    assert_eq!(moves(position("Ka1", "a4 a7")), "a1xa8 a1xa8");
}

#[test]
fn a_man_is_crowned_on_the_far_rank() {
    assert_eq!(after(position("c7", "h2"), "c7-c8"), position("Kc8", "h2"));
    let black = after(position("c7", "h2").passed(), "h2-h1");
    assert_eq!(black, position("c7", "Kh1").passed());
}

#[test]
fn a_man_that_reaches_the_far_rank_in_a_capture_goes_on_as_a_man() {
    // A king on e8 could go on to take e4.
    let start = position("c6", "c7 Kd8 e4");
    assert_eq!(moves(start), "c6xe8");
    assert_eq!(after(start, "c6xe8"), position("Ke8", "e4"));
}

#[test]
fn a_bad_diagram_is_refused_with_its_cause() {
    let refusal = |diagram: &str| diagram.parse::<Position>().unwrap_err();
    assert_eq!(refusal("w b"), "a diagram has 64 squares, not 2");
    assert_eq!(refusal(&"?".repeat(64)), "`?` is not a piece");
}
