//! The hero and the monsters.

use fastrand::Rng;
use memplan::{Handle, Pool};

use crate::grid::Point;
use crate::room::RoomKind;
use crate::sprite::{Layer, Sprite};

#[derive(Debug, PartialEq, Eq)]
pub struct Species {
    pub name: &'static str,
    glyph: char,
    pub health: u16,
    strength: u16,
    /// From how many steps away it gives chase.
    pub hearing: u16,
    pub gait: Gait,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Gait {
    Steady,
    /// Flutters off course at times.
    Erratic,
    /// Rests every other turn.
    Slow,
}

impl Species {
    pub const HERO: Self = Self::new("hero", '@', 40, 4, 0, Gait::Steady);
    pub const LICH: Self = Self::new("lich", 'L', 36, 8, 12, Gait::Steady);
    const RAT: Self = Self::new("rat", 'r', 4, 2, 12, Gait::Steady);
    const BAT: Self = Self::new("bat", 'b', 3, 3, 24, Gait::Erratic);
    const SKELETON: Self = Self::new("skeleton", 's', 8, 4, 16, Gait::Steady);
    const OGRE: Self = Self::new("ogre", 'O', 14, 6, 9, Gait::Slow);

    const fn new(
        name: &'static str,
        glyph: char,
        health: u16,
        strength: u16,
        hearing: u16,
        gait: Gait,
    ) -> Self {
        Self {
            name,
            glyph,
            health,
            strength,
            hearing,
            gait,
        }
    }

    pub fn random_in(kind: RoomKind, rng: &mut Rng) -> &'static Self {
        match (kind, rng.u8(..6)) {
            (RoomKind::Hall | RoomKind::Cave, 0) => &Self::OGRE,
            (RoomKind::Hall, 1) | (RoomKind::Crypt, 0..=2) => &Self::SKELETON,
            (RoomKind::Cave, 1..=3) | (RoomKind::Crypt, 3) => &Self::BAT,
            _ => &Self::RAT,
        }
    }
}

/// Someone who walks and fights.
pub struct Actor {
    pub(crate) species: &'static Species,
    pub(crate) at: Point,
    pub(crate) health: u16,
    pub(crate) full_health: u16,
    pub(crate) strength: u16,
    pub(crate) sprite: Handle<Sprite>,
}

impl Actor {
    /// An actor, made tougher by `danger`, with a sprite of its own.
    pub(crate) fn new(
        species: &'static Species,
        at: Point,
        danger: u8,
        sprites: &mut Pool<Sprite>,
    ) -> Self {
        let toughen = |points: u16| points + points * u16::from(danger) / 5;
        let health = toughen(species.health);
        Self {
            species,
            at,
            health,
            full_health: health,
            strength: toughen(species.strength),
            sprite: sprites.insert(Sprite::new(at, species.glyph, Layer::Actors)),
        }
    }

    pub(crate) fn move_to(&mut self, at: Point, sprites: &mut Pool<Sprite>) {
        self.at = at;
        sprites[self.sprite].at = at;
    }

    pub(crate) fn heal(&mut self, points: u16) {
        self.health = self.full_health.min(self.health + points);
    }
}
