//! Walking, chasing and fighting.

use memplan::Handle;

use super::Game;
use crate::actor::{Actor, Gait};
use crate::grid::{Direction, Point};
use crate::journal::Moment;
use crate::path::Distances;
use crate::scratch::Scratch;
use crate::sprite::{Layer, Sprite};

impl Game<'_> {
    pub(super) fn walk_or_attack(&mut self, direction: Direction, frame: &impl Scratch) {
        let ahead = self.hero().at.step(direction);
        if let Some(monster) = self.actor_at(ahead) {
            let strength = self.hero().strength + 2 * u16::from(self.pack.weapon);
            let damage = self.rng.u16(strength / 2..=strength);
            self.wound_monster(monster, damage);
        } else if self.is_vacant(ahead) {
            self.actors[self.hero].move_to(ahead, self.sprites);
        } else {
            // Bumping into a wall costs no turn.
            return;
        }
        self.end_turn(frame);
    }

    pub(super) fn end_turn(&mut self, frame: &impl Scratch) {
        self.turns += 1;
        self.pick_up_loot();

        let to_hero = self
            .room
            .distances_to(self.hero().at, self.room_arena, frame);
        // A list of handles leaves the pool free to change as each monster acts.
        let monsters = frame.alloc_iter(self.monsters().map(|(monster, _)| monster));
        // Nearest first, so that those behind can move up. No two stand on the same tile.
        monsters.sort_unstable_by_key(|&monster| {
            let at = self.actors[monster].at;
            (to_hero.at(at), at.y, at.x)
        });
        for &monster in &*monsters {
            if !self.is_over {
                self.chase(monster, to_hero);
            }
        }
    }

    fn chase(&mut self, monster: Handle<Actor>, to_hero: Distances) {
        let Actor { species, at, .. } = self.actors[monster];
        let Some(steps) = to_hero.at(at).filter(|&steps| steps <= species.hearing) else {
            return;
        };
        let way = match species.gait {
            Gait::Slow if self.turns.is_multiple_of(2) => None,
            Gait::Erratic if self.rng.u8(..3) == 0 => {
                Some(Direction::ALL[usize::from(self.rng.u8(..4))])
            }
            _ if steps == 1 => return self.attack_hero(monster),
            _ => to_hero
                .ways_from(at)
                .find(|&way| self.is_vacant(at.step(way))),
        };
        if let Some(next) = way
            .map(|way| at.step(way))
            .filter(|&next| self.is_vacant(next))
        {
            self.actors[monster].move_to(next, self.sprites);
        }
    }

    fn attack_hero(&mut self, monster: Handle<Actor>) {
        let (monster, hero) = self
            .actors
            .get_pair_mut(monster, self.hero)
            .expect("both are alive");
        let name = monster.species.name;
        let damage = self
            .rng
            .u16(1..=monster.strength)
            .saturating_sub(self.pack.armour.into());
        hero.health = hero.health.saturating_sub(damage);

        self.journal.say(match damage {
            0 => format!("Your armour stops the {name}."),
            _ => format!("The {name} hits you for {damage}."),
        });
        if hero.health == 0 {
            self.end(Moment::Died {
                turns: self.turns,
                killer: name,
            });
        }
    }

    pub(super) fn wound_monster(&mut self, handle: Handle<Actor>, damage: u16) {
        let monster = &mut self.actors[handle];
        monster.health = monster.health.saturating_sub(damage);
        let Actor {
            species,
            at,
            health,
            sprite,
            ..
        } = *monster;
        if health > 0 {
            self.journal
                .say(format!("You hit the {} for {damage}.", species.name));
            return;
        }

        self.actors.remove(handle);
        self.sprites.remove(sprite);
        self.sprites.insert(Sprite::new(at, '*', Layer::Sparks));
        self.kills += 1;
        self.journal.say(format!("You kill the {}.", species.name));
        if self.lich == Some(handle) {
            self.journal.moments.push(Moment::SlewTheLich);
        }
        // Never both: with its spark, a monster then accounts for two sprites at most.
        if self.rng.u8(..5) == 0 {
            self.drop_loot(at);
        } else {
            self.sprites.insert(Sprite::new(at, '~', Layer::Bones));
        }
    }

    pub(super) fn is_vacant(&self, at: Point) -> bool {
        self.room.is_floor(at, self.room_arena) && self.actor_at(at).is_none()
    }

    fn actor_at(&self, at: Point) -> Option<Handle<Actor>> {
        self.actors
            .iter()
            .find_map(|(handle, actor)| (actor.at == at).then_some(handle))
    }
}
