//! A player. It only reads the game and presses keys, so a keyboard can take its place.

use crate::actor::Species;
use crate::game::{FIRE_RANGE, Game, Input};
use crate::grid::Direction;
use crate::item::Item;
use crate::menu::{Choice, Menu};
use crate::scratch::Scratch;

/// The input for this frame.
pub fn choose(game: &Game, frame: &impl Scratch) -> Input {
    match (game.menus.top(), errand(game)) {
        (Some(menu), Some(errand)) => steer(game, menu, errand),
        (Some(_), None) => Input::Back,
        (None, Some(_)) => Input::Pack,
        (None, None) => explore(game, frame),
    }
}

/// Something to do in the pack, as the choice to make in each of its menus.
type Errand = [Choice; 3];

fn errand(game: &Game) -> Option<Errand> {
    let (hero, pack) = (game.hero(), &game.pack);
    let threat: u32 = game
        .monsters()
        .filter(|(_, monster)| monster.at.distance(hero.at) <= FIRE_RANGE)
        .map(|(_, monster)| {
            if *monster.species == Species::LICH {
                3
            } else {
                1
            }
        })
        .sum();

    pack.items.iter().find_map(|&item| {
        let action = match item {
            Item::Potion if hero.health < hero.full_health / 3 => Choice::Use(item),
            Item::Scroll if threat >= 3 => Choice::Use(item),
            Item::Potion | Item::Scroll => return None,
            // Gear can wait until the fight is over.
            _ if threat > 0 => return None,
            Item::Weapon(grade) if grade > pack.weapon => Choice::Use(item),
            Item::Armour(grade) if grade > pack.armour => Choice::Use(item),
            Item::Weapon(_) | Item::Armour(_) => Choice::Discard(item),
        };
        Some([Choice::Open(item.pocket()), Choice::Inspect(item), action])
    })
}

fn steer(game: &Game, menu: &Menu, errand: Errand) -> Input {
    let choices = &game.menus.stack[menu.choices];
    match choices.iter().position(|choice| errand.contains(choice)) {
        Some(line) if line < menu.cursor => Input::Move(Direction::Up),
        Some(line) if line > menu.cursor => Input::Move(Direction::Down),
        Some(_) => Input::Confirm,
        None => Input::Back,
    }
}

/// Heads for the nearest monster or loot, and for the stairs once there is none.
fn explore(game: &Game, frame: &impl Scratch) -> Input {
    let (room, arena, here) = (&game.room, &*game.room_arena, game.hero().at);
    let monsters = game.monsters().map(|(_, monster)| monster.at);
    let loot = game.loot.iter().filter(|_| !game.pack.is_full());
    let targets = monsters.chain(loot.map(|loot| game.sprites[loot.sprite].at));

    let to_hero = room.distances_to(here, arena, frame);
    let Some(mut at) = targets.min_by_key(|&at| (to_hero.at(at), at.y, at.x)) else {
        let way = room.distances_to_stairs(arena).ways_from(here).next();
        return way.map_or(Input::Confirm, Input::Move);
    };

    // The target's path to the hero ends with the hero's first step towards it.
    while let Some(way) = to_hero.ways_from(at).find(|&way| at.step(way) != here) {
        at = at.step(way);
    }
    let way = Direction::ALL.into_iter().find(|&way| here.step(way) == at);
    way.map_or(Input::Wait, Input::Move)
}
