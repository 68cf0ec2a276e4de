//! The groups wanted in each slot, and what a device lacks of them.

use crate::pack::{Group, Pack, PackError, Storage};
use crate::slots::geometry::at_most;
use crate::slots::{Device, Geometry, Label, SlotError, Store};

#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub slot: usize,
    pub name: Label,
    pub group: Group,
}

/// A group's name, or its number in the pack.
pub(super) trait GroupKey {
    fn look_up<S: Storage>(&self, pack: &mut Pack<'_, S>) -> Result<(Label, Group), PackError>;
}

impl GroupKey for &str {
    fn look_up<S: Storage>(&self, pack: &mut Pack<'_, S>) -> Result<(Label, Group), PackError> {
        Ok((Label::new(self), pack.group(self)?))
    }
}

impl GroupKey for u32 {
    fn look_up<S: Storage>(&self, pack: &mut Pack<'_, S>) -> Result<(Label, Group), PackError> {
        let (name, group) = pack.group_at(*self)?;
        Ok((Label::new(&name), group))
    }
}

pub(super) struct Configuration<'m> {
    pub wanted: &'m mut [Option<Wanted>],
    pub len: usize,
}

impl Configuration<'_> {
    /// Looks the groups up, and refuses a list that an empty slot could not hold.
    pub fn set<S: Storage, K: GroupKey>(
        &mut self,
        pack: &mut Pack<'_, S>,
        geometry: &Geometry,
        slots: &[impl AsRef<[K]>],
    ) -> Result<(), SlotError> {
        at_most(
            "slots for one game",
            slots.len() as u64,
            geometry.slots_per_game.into(),
        )?;
        self.len = 0;
        for (slot, keys) in slots.iter().enumerate() {
            let (mut tiles, mut groups) = (0, 0);
            for key in keys.as_ref() {
                let (name, group) = key.look_up(pack)?;
                geometry.admit_format(name, &group)?;
                if self.of(slot).any(|wanted| wanted.group.id == group.id) {
                    continue;
                }
                (tiles, groups) = (tiles + geometry.padded(group.tiles), groups + 1);
                if groups <= geometry.groups_per_slot.into() {
                    at_most(
                        "groups in a load",
                        self.len as u64 + 1,
                        self.wanted.len() as u64,
                    )?;
                    self.wanted[self.len] = Some(Wanted { slot, name, group });
                    self.len += 1;
                }
            }
            geometry.admit(slot, tiles, groups)?;
        }
        Ok(())
    }

    /// The groups that `device` must still be sent, in order, and whether each one's slot must be
    /// erased for them.
    pub fn missing<T: Store, I: Store>(
        &self,
        device: &Device<'_, T, I>,
    ) -> impl Iterator<Item = (Wanted, bool)> {
        let geometry = device.geometry();
        let lacks = move |wanted: &Wanted| device.find_in(wanted.slot, wanted.group.id).is_none();
        (0..geometry.slots_per_game.into()).flat_map(move |slot| {
            let (tiles, groups) = self
                .of(slot)
                .filter(lacks)
                .fold(device.occupancy(slot), |(tiles, groups), wanted| {
                    (tiles + geometry.padded(wanted.group.tiles), groups + 1)
                });
            let erase = !geometry.holds(tiles, groups);
            self.of(slot)
                .filter(move |wanted| erase || lacks(wanted))
                .map(move |wanted| (wanted, erase))
        })
    }

    fn of(&self, slot: usize) -> impl Iterator<Item = Wanted> {
        self.wanted[..self.len]
            .iter()
            .flatten()
            .filter(move |wanted| wanted.slot == slot)
            .copied()
    }
}
