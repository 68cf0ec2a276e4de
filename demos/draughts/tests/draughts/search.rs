//! Alpha-beta, whole games, and the race.

use std::time::Duration;

use allocator_api2::alloc::System;
use draughts::*;
use memplan::{Arena, GrowingPool, KIB, Stack};

use crate::{moves_of, position};

/// The score, from every line in full.
fn minimax(position: &Position, depth: u8) -> i64 {
    let moves = moves_of(position);
    let is_forced = moves
        .iter()
        .any(|&legal| position.notation(legal).contains('x'));
    if depth == 0 && !is_forced {
        return position.balance().into();
    }
    let score = |&chosen| -minimax(&position.after(chosen), depth.saturating_sub(1));
    moves
        .iter()
        .map(score)
        .max()
        .expect("neither side is near losing")
}

#[test]
fn pruning_changes_no_score() {
    let game = Game::play(&Inline, Position::START, 2);
    for (position, _) in game.turns.iter().take(40).step_by(5) {
        assert_eq!(best_move(&Inline, position, 3).value, minimax(position, 3));
    }
}

#[test]
fn the_running_balance_is_that_of_the_board() {
    let game = Game::play(&Inline, position("a6 c5 e2 f3 h2", "b3 d4 g6 e7 h6"), 2);
    assert!(
        game.turns
            .iter()
            .any(|(position, _)| position.to_string().contains(['W', 'B']))
    );
    for (position, _) in &game.turns {
        let read_afresh: Position = position.to_string().parse().unwrap();
        match position.turn() {
            Side::White => assert_eq!(*position, read_afresh),
            Side::Black => assert_eq!(*position, read_afresh.passed()),
        }
    }
}

#[test]
fn it_gives_up_a_man_to_take_two() {
    let start = position("d1 d2 d3", "c4 d5 e4 h7");
    let game = Game::play(&Inline, start, 1);
    let (before, offer) = game.turns[0];
    assert_eq!(before.notation(offer), "d3-d4");
    let pieces = |letter| game.turns[3].0.to_string().matches(letter).count();
    assert_eq!((pieces('w'), pieces('b')), (2, 2));
}

#[test]
fn games_end_as_the_rules_say() {
    let end = |white, black| {
        let game = Game::play(&Inline, position(white, black), 2);
        (game.outcome, game.turns.len())
    };
    assert_eq!(end("d4", "d5"), (Outcome::Drawn, 0));
    assert_eq!(end("d4 a2", "d5"), (Outcome::Won(Side::White), 1));
    assert_eq!(end("a2", "a3 a4 b2 c2"), (Outcome::Won(Side::Black), 0));
}

#[test]
fn a_game_is_drawn_when_a_position_comes_up_for_the_third_time() {
    let game = Game::play(&Inline, Position::START, 2);
    let earlier = game
        .turns
        .iter()
        .filter(|(position, _)| *position == game.last);
    assert_eq!((game.outcome, earlier.count()), (Outcome::Drawn, 2));
}

#[test]
fn every_memory_gives_the_same_answers_and_the_regions_end_empty() {
    let mut buffers = [32 * KIB; 2].map(Box::new_uninit_slice);
    let [chunks, lists] = &mut buffers;
    let (search, moves) = (Arena::new("search", chunks), Stack::new("moves", lists));
    let regions = Regions {
        states: GrowingPool::new("states", &search, MAX_PLIES),
        moves: &moves,
    };
    // These kings have more moves than a new list has room for.
    let kings = position("Ka1 Kb2 Kc3 Kd4 Ke5 Kf6", "Kh8");
    assert!(moves_of(&kings).len() > 64);
    let jobs = [
        Job::Perft(Position::START, 3),
        Job::Search(Position::START, 4),
        Job::Search(kings, 2),
    ];
    let engines: [(_, &dyn Engine); _] = [
        ("regions", &regions),
        ("boxes", &Boxes(System)),
        ("inline", &Inline),
    ];
    let race = Race::run(&engines, &jobs, Duration::ZERO).unwrap();
    assert_eq!((race.answers[0].nodes, race.answers[0].value), (780, 708));
    assert_eq!((regions.states.len(), moves.used()), (0, 0));
    assert!(regions.states.peak() >= 4 * size_of::<Position>() && moves.peak() >= 4 * KIB);
}

#[test]
fn an_engine_that_answers_differently_stops_the_race() {
    struct Lazy;

    impl Engine for Lazy {
        fn run(&self, _: &Job) -> Answer {
            Answer::default()
        }
    }

    let engines: [(_, &dyn Engine); _] = [("inline", &Inline), ("lazy", &Lazy)];
    let outcome = Race::run(&engines, &[Job::Perft(Position::START, 1)], Duration::ZERO);
    assert!(outcome.unwrap_err().to_string().starts_with("`lazy` gave"));
}
