//! What the hero carries. It is an ordinary `Vec`, which the global heap puts inside the map.

use crate::item::Item;

/// This bounds the longest menu, and so the `ui` budget.
const CAPACITY: usize = 10;

pub struct Pack {
    pub items: Vec<Item>,
    /// The grade of the weapon in hand.
    pub weapon: u8,
    /// The grade of the armour that is worn.
    pub armour: u8,
}

impl Pack {
    pub fn new() -> Self {
        Self {
            items: vec![Item::Potion],
            weapon: 0,
            armour: 0,
        }
    }

    pub fn is_full(&self) -> bool {
        self.items.len() >= CAPACITY
    }

    pub fn remove(&mut self, item: Item) {
        if let Some(index) = self.items.iter().position(|&carried| carried == item) {
            self.items.remove(index);
        }
    }
}
