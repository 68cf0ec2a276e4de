//! The state of a game, and what one input does to it.

mod inventory;
mod stairs;
#[cfg(test)]
mod tests;
mod turn;

use fastrand::Rng;
use memplan::{Arena, Handle, Pool, Reserved, Stack};

use crate::actor::{Actor, Species};
use crate::grid::Direction;
use crate::item::Item;
use crate::journal::{Journal, Moment};
use crate::menu::Menus;
use crate::music::Music;
use crate::pack::Pack;
use crate::room::{Room, RoomKind};
use crate::scratch::Scratch;
use crate::sprite::{self, Sprite};

pub use self::inventory::FIRE_RANGE;

/// What the player does in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Walks, attacks whoever is in the way, or moves a menu's cursor.
    Move(Direction),
    /// Lets a turn pass.
    Wait,
    /// Opens the pack.
    Pack,
    /// Takes the stairs, or a menu's choice.
    Confirm,
    /// Closes one menu.
    Back,
}

/// The regions that a game keeps from frame to frame.
pub struct Regions<'m> {
    /// Reset at every flight of stairs.
    pub room: &'m mut Arena<'static>,
    /// The open menus.
    pub ui: &'m mut Stack<'static>,
    /// The hero and the monsters.
    pub actors: &'m mut Pool<'static, Actor>,
    /// Whatever is drawn over the scenery.
    pub sprites: &'m mut Pool<'static, Sprite>,
    /// The tune's samples.
    pub music: &'m mut Reserved<'static>,
}

impl Regions<'_> {
    /// Lends them to one game, so that another can follow it.
    pub fn reborrow(&mut self) -> Regions<'_> {
        Regions {
            room: self.room,
            ui: self.ui,
            actors: self.actors,
            sprites: self.sprites,
            music: self.music,
        }
    }
}

/// An item on the floor, where its sprite is.
pub(crate) struct Loot {
    pub item: Item,
    pub sprite: Handle<Sprite>,
}

/// One descent, from the first room to escape or death.
pub struct Game<'m> {
    pub(crate) room_arena: &'m mut Arena<'static>,
    pub(crate) actors: &'m mut Pool<'static, Actor>,
    pub(crate) sprites: &'m mut Pool<'static, Sprite>,
    pub(crate) menus: Menus<'m>,
    pub(crate) music: Music<'m>,
    pub(crate) room: Room,
    pub(crate) loot: Vec<Loot>,
    pub(crate) pack: Pack,
    pub(crate) journal: Journal,
    pub(crate) depth: u16,
    pub(crate) rooms: u16,
    hero: Handle<Actor>,
    /// The last stairs are sealed until this handle goes stale.
    lich: Option<Handle<Actor>>,
    rng: Rng,
    turns: u32,
    kills: u32,
    is_over: bool,
}

impl<'m> Game<'m> {
    /// Puts the hero in the first of `rooms` rooms.
    pub fn new(seed: u64, rooms: u16, regions: Regions<'m>, frame: &impl Scratch) -> Self {
        let mut rng = Rng::with_seed(seed);
        let room = Room::generate(RoomKind::Hall, &mut rng, regions.room, frame);
        let hero = Actor::new(&Species::HERO, room.entrance, 0, regions.sprites);
        let mut game = Self {
            hero: regions.actors.insert(hero),
            room_arena: regions.room,
            actors: regions.actors,
            sprites: regions.sprites,
            menus: Menus::new(regions.ui),
            music: Music::render(regions.music),
            room,
            loot: Vec::new(),
            pack: Pack::new(),
            journal: Journal::default(),
            depth: 1,
            rooms: rooms.max(1),
            lich: None,
            rng,
            turns: 0,
            kills: 0,
            is_over: false,
        };
        game.populate(RoomKind::Hall);
        game
    }

    /// Plays one frame.
    pub fn update(&mut self, input: Input, frame: &impl Scratch) {
        self.music.advance_one_frame();
        sprite::fade(self.sprites);
        match input {
            _ if self.is_over => {}
            _ if self.menus.top().is_some() => self.operate_menu(input, frame),
            Input::Move(direction) => self.walk_or_attack(direction, frame),
            Input::Wait => self.end_turn(frame),
            Input::Pack => self.open_pack(),
            Input::Confirm => self.take_stairs(frame),
            Input::Back => {}
        }
    }

    /// Whether the hero has escaped or died.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// The story since the last call. Call it every frame, or the moments pile up on the heap.
    pub fn take_moments(&mut self) -> impl Iterator<Item = Moment> {
        self.journal.moments.drain(..)
    }

    /// Shows the map's monitor, and so the recorder, what the game's regions hold now.
    pub fn publish(&self) {
        self.room_arena.publish();
        self.menus.stack.publish();
        self.actors.publish();
        self.sprites.publish();
    }

    pub(crate) fn hero(&self) -> &Actor {
        &self.actors[self.hero]
    }

    pub(crate) fn monsters(&self) -> impl Iterator<Item = (Handle<Actor>, &Actor)> {
        self.actors.iter().filter(|&(actor, _)| actor != self.hero)
    }

    fn end(&mut self, ending: Moment) {
        self.journal.say(ending.to_string());
        self.journal.moments.push(ending);
        self.is_over = true;
    }
}

/// The pools outlive the game, and whatever stayed in them would be reported as a leak.
impl Drop for Game<'_> {
    fn drop(&mut self) {
        self.actors.clear();
        self.sprites.clear();
    }
}
