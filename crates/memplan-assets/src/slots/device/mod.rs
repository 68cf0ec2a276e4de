//! One device: its tiles, its index, and the game that runs on it.

mod append;
mod bind;
mod repair;
mod view;

use core::fmt;

use memplan::Arena;

use self::append::Append;
pub use self::view::{Installed, Slot};
use super::geometry::{at_most, divides};
use super::index::{Index, Record, SlotState};
use super::store::damage;
use super::{Geometry, Label, SlotError, Store, StoreError};

/// A store of tiles divided into slots, and the index that says what they hold.
///
/// A store's error disconnects the device. It then reports no groups until
/// [`reconnect`](Self::reconnect), or a [`Loader`](super::Loader), has checked it again.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::Arena;
/// use memplan_assets::slots::{Device, Geometry, RamStore};
///
/// let mut memory = [MaybeUninit::uninit(); 16 * 1024];
/// let arena = Arena::new("slots", &mut memory);
/// let geometry = Geometry::SIFTEO;
/// let [tiles, index] = [geometry.store_bytes(), geometry.index_bytes()]
///     .map(|len| RamStore::new(vec![0; len as usize]));
///
/// let mut device = Device::open(&arena, geometry, tiles, index)?;
/// device.bind("dungeon", 2)?;
/// assert_eq!(device.slots().filter(|slot| slot.game.is_some()).count(), 2);
/// # Ok::<(), memplan_assets::slots::SlotError>(())
/// ```
pub struct Device<'m, T, I = T> {
    tiles: T,
    index: Index<'m, I>,
    /// Tiles on their way to a store: whole words of both.
    page: &'m mut [u8],
    /// The running game, and how many slots it has.
    game: Option<(Label, usize)>,
    append: Option<Append>,
    connected: bool,
}

impl<'m, T: Store, I: Store> Device<'m, T, I> {
    /// Reads the index and checks the tiles against it. Stores without an index for this geometry
    /// give an empty device, and absent ones a disconnected device.
    pub fn open(
        arena: &'m Arena<'_>,
        geometry: Geometry,
        tiles: T,
        index: I,
    ) -> Result<Self, SlotError> {
        geometry.check()?;
        let shape = tiles.shape();
        for shape in [shape, index.shape()] {
            divides(
                "the write size",
                shape.write_size,
                "the largest word",
                1 << 16,
            )?;
            divides(
                "the write size",
                shape.write_size,
                "the erase size",
                shape.erase_size,
            )?;
        }
        divides(
            "the write size",
            shape.write_size,
            "the bytes of group padding",
            geometry.bytes(geometry.group_padding),
        )?;
        divides(
            "the erase size",
            shape.erase_size,
            "a slot's bytes",
            geometry.bytes(geometry.tiles_per_slot),
        )?;
        at_most(
            "bytes of tiles",
            geometry.store_bytes().into(),
            shape.capacity.into(),
        )?;
        let page = shape.write_size.max(index.shape().write_size).max(256);
        let mut device = Self {
            index: Index::new(arena, geometry, index, shape.erase_size)?,
            page: arena.try_alloc_slice(page as usize, 0)?,
            tiles,
            game: None,
            append: None,
            connected: false,
        };
        unless_absent(device.reconnect())?;
        Ok(device)
    }

    /// Starts again from what the stores hold: finishes an interrupted repair, forgets groups whose
    /// tiles have changed, and binds the running game.
    pub fn reconnect(&mut self) -> Result<(), SlotError> {
        (self.connected, self.append) = (false, None);
        self.tiles.read(0, &mut [])?;
        self.index.load()?;
        self.resume_repair()?;
        for slot in 0..self.index.table.slots.len() {
            self.verify(slot)?;
        }
        self.claim_slots()?;
        self.connected = true;
        Ok(())
    }

    /// Empties one of the game's slots. Its blocks are erased as new groups reach them.
    pub fn erase(&mut self, slot: usize) -> Result<(), SlotError> {
        let slot = self.physical(slot)?;
        self.append = None;
        self.guarded(|device| Ok(device.update(slot, emptied(device.index.table.slots[slot]))?))
    }

    /// Whether the index is known to describe the tiles.
    pub fn is_connected(&self) -> bool {
        self.connected
    }

    /// The geometry that the device was opened with.
    pub fn geometry(&self) -> Geometry {
        self.index.table.geometry
    }

    /// The store of tiles, for drawing straight from it.
    pub fn store(&self) -> &T {
        &self.tiles
    }

    /// Makes sure that the device is there, and with `verify`, that the game's tiles are too.
    pub(super) fn probe(&mut self, verify: bool) -> Result<(), SlotError> {
        if !self.connected {
            return self.reconnect();
        }
        self.guarded(|device| {
            device.tiles.read(0, &mut [])?;
            if verify {
                for slot in 0..device.game.map_or(0, |(_, slots)| slots) {
                    device.verify(device.physical(slot)?)?;
                }
            }
            Ok(())
        })
    }

    /// Cuts a physical slot back to the groups before its first damaged one.
    fn verify(&mut self, slot: usize) -> Result<(), StoreError> {
        let geometry = self.geometry();
        // A repair copies the padding too, so it must be able to read that.
        let may_need_repair = geometry.shares_blocks(self.tiles.shape().erase_size);
        let mut whole = 0;
        for (first, entry) in self.index.table.groups(slot) {
            let offset = geometry.bytes(slot as u32 * geometry.tiles_per_slot + first);
            let len = geometry.bytes(entry.tiles);
            let padding = geometry.bytes(geometry.padded(entry.tiles) as u32) - len;
            if damage::checksum(&mut self.tiles, offset, len)? != Some(entry.crc)
                || may_need_repair
                    && damage::checksum(&mut self.tiles, offset + len, padding)?.is_none()
            {
                break;
            }
            whole += 1;
        }
        let state = self.index.table.slots[slot];
        if whole == state.groups {
            return Ok(());
        }
        self.append = None;
        self.update(
            slot,
            SlotState {
                groups: whole,
                torn: true,
                ..state
            },
        )
    }

    fn update(&mut self, slot: usize, state: SlotState) -> Result<(), StoreError> {
        if self.index.table.slots[slot] == state && self.index.table.rescue.is_none() {
            return Ok(());
        }
        self.index.commit(Record::Slot(slot as u8, state))
    }

    /// Runs `work`, and disconnects if a store fails, since what it holds is then unknown.
    fn guarded(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), SlotError>,
    ) -> Result<(), SlotError> {
        if !self.connected {
            return Err(StoreError::Absent.into());
        }
        work(self).inspect_err(|error| {
            self.append = None;
            self.connected = !matches!(error, SlotError::Store(_));
        })
    }
}

impl<T, I> fmt::Debug for Device<'_, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("game", &self.game.map(|(game, _)| game))
            .field("is_connected", &self.connected)
            .finish_non_exhaustive()
    }
}

fn emptied(state: SlotState) -> SlotState {
    let erasures = state
        .erasures
        .saturating_add((state.groups > 0 || state.torn).into());
    SlotState {
        groups: 0,
        torn: false,
        erasures,
        ..state
    }
}

fn unless_absent(result: Result<(), SlotError>) -> Result<(), SlotError> {
    result.or_else(|error| {
        if error.is_absence() {
            Ok(())
        } else {
            Err(error)
        }
    })
}
