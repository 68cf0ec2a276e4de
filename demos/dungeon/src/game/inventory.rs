//! The pack's menus, three deep, and what the items do.

use std::mem;

use super::{Game, Input};
use crate::grid::Direction;
use crate::item::{Item, Pocket};
use crate::journal::Moment;
use crate::menu::Choice;
use crate::scratch::Scratch;

/// How far a scroll's fire reaches, walls or no walls.
pub const FIRE_RANGE: u16 = 4;
const FIRE_DAMAGE: u16 = 12;
const POTION_HEALTH: u16 = 20;

impl Game<'_> {
    pub(super) fn open_pack(&mut self) {
        let pockets = [Pocket::Potions, Pocket::Scrolls, Pocket::Gear];
        self.menus.open("Pack", pockets.map(Choice::Open));
    }

    pub(super) fn operate_menu(&mut self, input: Input, frame: &impl Scratch) {
        match (input, self.menus.selected()) {
            (Input::Move(Direction::Up), _) => self.menus.move_cursor(-1),
            (Input::Move(Direction::Down), _) => self.menus.move_cursor(1),
            (Input::Back, _) => self.menus.close(),
            (Input::Confirm, Some(choice)) => self.choose(choice, frame),
            _ => {}
        }
    }

    fn choose(&mut self, choice: Choice, frame: &impl Scratch) {
        match choice {
            Choice::Open(pocket) => {
                let items = self
                    .pack
                    .items
                    .iter()
                    .filter(|item| item.pocket() == pocket);
                self.menus.open(choice, items.copied().map(Choice::Inspect));
            }
            Choice::Inspect(item) => self
                .menus
                .open(item, [Choice::Use(item), Choice::Discard(item)]),
            Choice::Use(item) => {
                self.take_from_pack(item);
                self.use_item(item, frame);
                self.end_turn(frame);
            }
            Choice::Discard(item) => {
                self.take_from_pack(item);
                self.journal.say(format!("You throw the {item} away."));
            }
        }
    }

    fn take_from_pack(&mut self, item: Item) {
        self.pack.remove(item);
        // The item's menu and its pocket's are now out of date.
        self.menus.close();
        self.menus.close();
    }

    fn use_item(&mut self, item: Item, frame: &impl Scratch) {
        self.journal.say(format!("You use the {item}."));
        let replaced = match item {
            Item::Potion => return self.actors[self.hero].heal(POTION_HEALTH),
            Item::Scroll => return self.burn_monsters(frame),
            Item::Weapon(grade) => Item::Weapon(mem::replace(&mut self.pack.weapon, grade)),
            Item::Armour(grade) => Item::Armour(mem::replace(&mut self.pack.armour, grade)),
        };
        self.pack.items.push(replaced);
        self.journal.moments.push(Moment::Equipped(item));
    }

    fn burn_monsters(&mut self, frame: &impl Scratch) {
        let centre = self.hero().at;
        let in_range = self
            .monsters()
            .filter(|(_, monster)| monster.at.distance(centre) <= FIRE_RANGE);
        let burnt = frame.alloc_iter(in_range.map(|(monster, _)| monster));
        // By place, since the order of a pool's slots depends on what it held before.
        burnt.sort_unstable_by_key(|&monster| {
            let at = self.actors[monster].at;
            (at.y, at.x)
        });
        for &mut monster in burnt {
            self.wound_monster(monster, FIRE_DAMAGE);
        }
    }

    pub(super) fn pick_up_loot(&mut self) {
        let here = self.hero().at;
        self.loot.retain(|loot| {
            let is_taken = self.sprites[loot.sprite].at == here && !self.pack.is_full();
            if is_taken {
                self.sprites.remove(loot.sprite);
                self.pack.items.push(loot.item);
                self.journal.say(format!("You pick up the {}.", loot.item));
            }
            !is_taken
        });
    }
}
