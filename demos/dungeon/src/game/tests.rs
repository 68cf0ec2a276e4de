use super::*;
use crate::testing::bytes;
use crate::{autopilot, draw};

/// Gives `test` a new game, and a frame arena, over bytes of their own.
fn with_game(seed: u64, rooms: u16, test: impl FnOnce(&mut Game, &mut Arena)) {
    let mut frame = Arena::new("frame", bytes());
    let regions = Regions {
        room: &mut Arena::new("room", bytes()),
        ui: &mut Stack::new("ui", bytes()),
        actors: &mut Pool::new("actors", bytes()),
        sprites: &mut Pool::new("sprites", bytes()),
        music: &mut Reserved::new("music", bytes()),
    };
    test(&mut Game::new(seed, rooms, regions, &frame), &mut frame);
}

#[test]
fn the_autopilot_nests_menus_and_leaves_the_stack_empty() {
    with_game(1, 3, |game, frame| {
        let mut deepest = 0;
        while !game.is_over() {
            frame.reset();
            game.update(autopilot::choose(game, frame), frame);
            let open = game.menus.iter().count();
            assert_eq!(game.menus.stack.used() == 0, open == 0);
            deepest = deepest.max(open);
        }
        assert_eq!((deepest, game.menus.stack.used()), (3, 0));
    });
}

#[test]
fn a_potion_is_drunk_through_three_menus() {
    with_game(1, 3, |game, frame| {
        game.actors[game.hero].health = 5;
        for input in [Input::Pack, Input::Confirm, Input::Confirm] {
            game.update(input, frame);
        }
        let screen = draw(game, frame).to_string();
        for label in [">Potions", ">healing potion", ">Drink"] {
            assert!(screen.contains(label), "{screen}");
        }
        game.update(Input::Confirm, frame);
        assert_eq!((game.hero().health, game.pack.items.len()), (25, 0));
    });
}

#[test]
fn the_last_stairs_open_when_the_lich_dies() {
    with_game(1, 1, |game, frame| {
        game.actors[game.hero].at = game.room.stairs;
        game.update(Input::Confirm, frame);
        assert!(!game.is_over());

        game.wound_monster(game.lich.unwrap(), u16::MAX);
        game.update(Input::Confirm, frame);
        assert!(matches!(
            game.take_moments().last(),
            Some(Moment::Escaped { kills: 1, .. })
        ));
    });
}

#[test]
fn the_lich_hunts_down_a_hero_who_waits() {
    with_game(1, 1, |game, frame| {
        let (hero, lich) = (game.hero, game.lich.unwrap());
        game.actors
            .retain(|actor, _| actor == hero || actor == lich);
        let to_stairs = game.room.distances_to_stairs(game.room_arena);
        let within_hearing = game
            .room
            .size
            .points()
            .find(|&at| to_stairs.at(at) == Some(10));
        game.actors[hero].at = within_hearing.unwrap();

        for _ in 0..60 {
            frame.reset();
            game.update(Input::Wait, frame);
        }
        assert!(matches!(
            game.take_moments().last(),
            Some(Moment::Died { killer: "lich", .. })
        ));
    });
}

#[test]
fn mashing_keys_keeps_actors_apart_and_on_the_floor() {
    let moves = Direction::ALL.map(Input::Move);
    let others = [Input::Wait, Input::Pack, Input::Confirm, Input::Back];
    for seed in 0..4 {
        with_game(seed, 2, |game, frame| {
            let mut rng = Rng::with_seed(seed);
            for _ in 0..1000 {
                frame.reset();
                let keys = if rng.bool() { moves } else { others };
                game.update(keys[usize::from(rng.u8(..4))], frame);
                draw(game, frame);
                for actor in game.actors.values() {
                    assert!(game.room.is_floor(actor.at, game.room_arena));
                    assert_eq!(
                        game.actors
                            .values()
                            .filter(|other| other.at == actor.at)
                            .count(),
                        1
                    );
                }
            }
        });
    }
}
