//! Things to find.

use std::fmt;

use fastrand::Rng;

/// By grade. The hero starts with the first of each.
const WEAPONS: [&str; 5] = ["stick", "dagger", "mace", "sword", "runeblade"];
const ARMOUR: [&str; 5] = ["shirt", "jerkin", "mail coat", "breastplate", "dragon hide"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Potion,
    Scroll,
    Weapon(u8),
    Armour(u8),
}

/// The part of the pack that an item goes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pocket {
    Potions,
    Scrolls,
    Gear,
}

impl Item {
    /// Better gear lies where the danger is greater.
    pub fn random(danger: u8, rng: &mut Rng) -> Self {
        let grade = rng.u8(1..=1 + danger / 2).min(WEAPONS.len() as u8 - 1);
        match rng.u8(..8) {
            0..=2 => Self::Potion,
            3 => Self::Scroll,
            4 | 5 => Self::Weapon(grade),
            _ => Self::Armour(grade),
        }
    }

    pub fn pocket(self) -> Pocket {
        match self {
            Self::Potion => Pocket::Potions,
            Self::Scroll => Pocket::Scrolls,
            Self::Weapon(_) | Self::Armour(_) => Pocket::Gear,
        }
    }

    pub fn glyph(self) -> char {
        match self {
            Self::Potion => '!',
            Self::Scroll => '?',
            Self::Weapon(_) => '/',
            Self::Armour(_) => '[',
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Potion => "healing potion",
            Self::Scroll => "scroll of fire",
            Self::Weapon(grade) => WEAPONS[usize::from(grade)],
            Self::Armour(grade) => ARMOUR[usize::from(grade)],
        })
    }
}
