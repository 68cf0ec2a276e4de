//! The index as it is held in RAM: the sum of its records.

use memplan::Arena;

use super::record::{Entry, Record, Rescue, SlotState};
use crate::slots::{Geometry, SlotError};

pub struct Table<'m> {
    pub geometry: Geometry,
    pub slots: &'m mut [SlotState],
    entries: &'m mut [Option<Entry>],
    /// Set if the last record is a rescue, which may then be unfinished.
    pub rescue: Option<Rescue>,
}

impl<'m> Table<'m> {
    pub fn new(arena: &'m Arena<'_>, geometry: Geometry) -> Result<Self, SlotError> {
        let slots = usize::from(geometry.slots);
        Ok(Self {
            geometry,
            slots: arena.try_alloc_slice(slots, SlotState::default())?,
            entries: arena.try_alloc_slice(slots * usize::from(geometry.groups_per_slot), None)?,
            rescue: None,
        })
    }

    pub fn clear(&mut self) {
        self.slots.fill(SlotState::default());
        self.rescue = None;
    }

    /// A slot's groups, each with its first tile in the slot.
    pub fn groups(&self, slot: usize) -> impl Iterator<Item = (u32, &Entry)> {
        let entries = &self.entries[slot * usize::from(self.geometry.groups_per_slot)..];
        entries[..self.slots[slot].groups.into()]
            .iter()
            .flatten()
            .scan(0, |next, entry| {
                let first = *next;
                *next += self.geometry.padded(entry.tiles) as u32;
                Some((first, entry))
            })
    }

    pub fn used(&self, slot: usize) -> u32 {
        self.groups(slot)
            .map(|(_, entry)| self.geometry.padded(entry.tiles) as u32)
            .sum()
    }

    /// Gives `None`, and changes nothing, for a record that cannot follow the earlier ones.
    pub fn apply(&mut self, record: Record) -> Option<()> {
        self.rescue = match record {
            Record::Slot(slot, state) => {
                *self
                    .slots
                    .get_mut(usize::from(slot))
                    .filter(|old| state.groups <= old.groups)? = state;
                None
            }
            Record::Group(slot, entry) => {
                let slot = usize::from(slot);
                let count = usize::from(self.slots.get(slot)?.groups);
                let tiles = u64::from(self.used(slot)) + self.geometry.padded(entry.tiles);
                self.geometry.holds(tiles, count + 1).then_some(())?;
                self.entries[slot * usize::from(self.geometry.groups_per_slot) + count] =
                    Some(entry);
                self.slots[slot].groups += 1;
                self.slots[slot].torn = false;
                None
            }
            Record::Rescue(rescue) => Some(rescue),
        };
        Some(())
    }

    /// The records that rebuild this table.
    pub fn snapshot(&self) -> impl Iterator<Item = Record> {
        let known = (0..)
            .zip(&*self.slots)
            .filter(|(_, state)| **state != SlotState::default());
        known.flat_map(|(slot, state): (u32, _)| {
            let groups = self
                .groups(slot as usize)
                .map(move |(_, entry)| Record::Group(slot as u8, *entry));
            groups.chain([Record::Slot(slot as u8, *state)])
        })
    }
}
