//! Leaving one room and filling the next.

use super::{Game, Loot};
use crate::actor::{Actor, Species};
use crate::grid::Point;
use crate::item::Item;
use crate::journal::Moment;
use crate::room::{Room, RoomKind};
use crate::scratch::Scratch;
use crate::sprite::{Layer, Sprite};

/// Danger rises by one a room and stops here, which bounds what the pools must hold.
const GREATEST_DANGER: u8 = 7;
const ITEMS_PER_ROOM: u8 = 3;
/// Nothing starts this close to the entrance.
const SAFE_DISTANCE: u16 = 6;

impl Game<'_> {
    pub(super) fn take_stairs(&mut self, frame: &impl Scratch) {
        if self.hero().at != self.room.stairs {
            self.journal.say("There are no stairs here.");
        } else if self.lich.is_some_and(|lich| self.actors.contains(lich)) {
            self.journal
                .say("The stairs are sealed while the lich lives.");
        } else if self.depth == self.rooms {
            self.end(Moment::Escaped {
                turns: self.turns,
                kills: self.kills,
            });
        } else {
            self.descend(frame);
        }
    }

    fn descend(&mut self, frame: &impl Scratch) {
        // Only the hero comes along.
        let (hero, hero_sprite) = (self.hero, self.hero().sprite);
        self.actors.retain(|actor, _| actor == hero);
        self.sprites.retain(|sprite, _| sprite == hero_sprite);
        self.loot.clear();

        self.depth += 1;
        let kind = RoomKind::ALL[usize::from(self.rng.u8(..RoomKind::ALL.len() as u8))];
        self.room = Room::generate(kind, &mut self.rng, self.room_arena, frame);

        let full_health = Species::HERO.health + 4 * u16::from(self.danger());
        let hero = &mut self.actors[hero];
        hero.move_to(self.room.entrance, self.sprites);
        hero.full_health = full_health;
        hero.heal(full_health / 4);
        self.populate(kind);
    }

    pub(super) fn populate(&mut self, kind: RoomKind) {
        let danger = self.danger();
        if self.depth == self.rooms {
            let lich = Actor::new(&Species::LICH, self.room.stairs, danger, self.sprites);
            self.lich = Some(self.actors.insert(lich));
        }
        for _ in 0..self.rng.u8(4..=6) + danger * 3 / 2 {
            let (species, at) = (Species::random_in(kind, &mut self.rng), self.vacant_spot());
            self.actors
                .insert(Actor::new(species, at, danger, self.sprites));
        }
        for _ in 0..ITEMS_PER_ROOM {
            let at = self.vacant_spot();
            self.drop_loot(at);
        }

        let title = &self.room_arena[self.room.title];
        self.journal.say(format!("{title} lies ahead."));
        self.journal.moments.push(Moment::Entered {
            depth: self.depth,
            kind,
            monsters: self.monsters().count(),
            health: self.hero().health,
        });
    }

    pub(super) fn drop_loot(&mut self, at: Point) {
        let item = Item::random(self.danger(), &mut self.rng);
        let sprite = self
            .sprites
            .insert(Sprite::new(at, item.glyph(), Layer::Loot));
        self.loot.push(Loot { item, sprite });
    }

    fn vacant_spot(&mut self) -> Point {
        let size = self.room.size;
        loop {
            let at = Point::new(self.rng.i16(0..size.width), self.rng.i16(0..size.height));
            if at.distance(self.room.entrance) > SAFE_DISTANCE && self.is_vacant(at) {
                return at;
            }
        }
    }

    fn danger(&self) -> u8 {
        (self.depth - 1).min(GREATEST_DANGER.into()) as u8
    }
}
