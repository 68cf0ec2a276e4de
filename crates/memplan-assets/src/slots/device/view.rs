//! Asking what a device holds: as the running game, or as a tool that sees every slot.

use super::Device;
use crate::pack::{GroupId, PixelFormat};
use crate::slots::geometry::at_most;
use crate::slots::{Label, SlotError, Store};

/// A whole group, and where it lies.
///
/// ```
#[doc = include_str!("../example.txt")]
/// loader.bootstrap(&mut pack, &mut devices, "dungeon", &[&["cave"]])?;
/// let cave = devices[0].find(pack.group("cave")?.id).expect("it was just loaded");
/// let mut tile = [0; 128];
/// devices[0].read_tiles(cave.address, &mut tile)?;
/// assert_eq!(cave.rgba(&tile)[0], [255; 4]);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installed {
    /// The group's identity.
    pub id: GroupId,
    /// The start of the name that it was installed under.
    pub name: Label,
    /// The device's address of its first tile, counted in tiles from the start of the store.
    pub address: u32,
    /// Its first tile, counted from the start of its slot.
    pub first_tile: u32,
    /// Its tiles, without padding.
    pub tiles: u32,
    /// The format of its tiles.
    pub format: PixelFormat,
    /// The colour that stands for transparent.
    pub key_colour: Option<u16>,
}

impl Installed {
    /// The pixels of one of its tiles, as RGBA. Unlike [`Group::rgba`](crate::pack::Group::rgba),
    /// it needs no pack.
    pub fn rgba(&self, tile: &[u8]) -> [[u8; 4]; 64] {
        self.format.rgba(tile, self.key_colour)
    }
}

/// The figures of a physical slot.
///
/// ```
#[doc = include_str!("../example.txt")]
/// loader.bootstrap(&mut pack, &mut devices, "dungeon", &[&["cave"]])?;
/// let slot = devices[0].slots().find(|slot| slot.game.is_some()).expect("one is bound");
/// assert_eq!((slot.used, slot.capacity), (16, 4096)); // one tile, padded
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Its number on the device.
    pub number: usize,
    /// Its bank.
    pub bank: usize,
    /// The tiles that it can hold.
    pub capacity: u32,
    /// The tiles that its groups take, padding included.
    pub used: u32,
    /// How often it has been emptied.
    pub erasures: u32,
    /// The game that it is bound to.
    pub game: Option<Label>,
    /// Which of that game's slots it is.
    pub virtual_slot: Option<usize>,
}

impl<T: Store, I: Store> Device<'_, T, I> {
    /// Where a group is, if it is whole and in one of the running game's slots.
    pub fn find(&self, id: GroupId) -> Option<Installed> {
        self.visible().find(|group| group.id == id)
    }

    /// Like [`find`](Self::find), in one virtual slot.
    pub fn find_in(&self, slot: usize, id: GroupId) -> Option<Installed> {
        self.groups(self.physical(slot).ok()?)
            .find(|group| group.id == id)
    }

    /// Fills `out` with the tiles from `address` on, which lie in one of the running game's groups.
    pub fn read_tiles(&mut self, address: u32, out: &mut [u8]) -> Result<(), SlotError> {
        let geometry = self.geometry();
        let end = u64::from(address) + out.len().div_ceil(geometry.format.tile_bytes()) as u64;
        self.guarded(|_| Ok(()))?;
        if !self
            .visible()
            .any(|group| group.address <= address && end <= (group.address + group.tiles).into())
        {
            return Err(SlotError::NotInstalled { address });
        }
        self.guarded(|device| Ok(device.tiles.read(geometry.bytes(address), out)?))
    }

    /// Every physical slot, whoever owns it. For tools.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let table = &self.index.table;
        table.slots.iter().enumerate().map(|(number, state)| Slot {
            number,
            bank: number / table.geometry.slots_per_bank(),
            capacity: table.geometry.tiles_per_slot,
            used: table.used(number),
            erasures: state.erasures,
            game: state.owner.map(|(game, _)| game),
            virtual_slot: state.owner.map(|(_, slot)| slot.into()),
        })
    }

    /// The groups of a physical slot in their order, whoever owns it. For tools.
    pub fn groups(&self, physical: usize) -> impl Iterator<Item = Installed> {
        let table = &self.index.table;
        let known = self.connected && physical < table.slots.len();
        known
            .then(|| table.groups(physical))
            .into_iter()
            .flatten()
            .map(move |(first_tile, entry)| Installed {
                id: entry.id,
                name: entry.name,
                address: physical as u32 * table.geometry.tiles_per_slot + first_tile,
                first_tile,
                tiles: entry.tiles,
                format: table.geometry.format,
                key_colour: entry.key_colour,
            })
    }

    /// Fills `out` with the tiles from `address` on as they lie, whoever owns them. For tools.
    pub fn read_raw(&mut self, address: u32, out: &mut [u8]) -> Result<(), SlotError> {
        let (offset, limit) = (
            self.geometry().bytes(address),
            self.geometry().store_bytes(),
        );
        at_most(
            "bytes of tiles",
            u64::from(offset) + out.len() as u64,
            limit.into(),
        )?;
        self.guarded(|device| Ok(device.tiles.read(offset, out)?))
    }

    /// The tiles and groups in one of the game's slots.
    pub(in crate::slots) fn occupancy(&self, slot: usize) -> (u64, usize) {
        let table = &self.index.table;
        self.physical(slot).map_or((0, 0), |slot| {
            (table.used(slot).into(), table.slots[slot].groups.into())
        })
    }

    fn visible(&self) -> impl Iterator<Item = Installed> {
        let slots = 0..self.game.map_or(0, |(_, slots)| slots);
        slots
            .filter_map(|slot| self.physical(slot).ok())
            .flat_map(|slot| self.groups(slot))
    }
}
