//! How a device's store is divided.

use super::{Label, SlotError, index};
use crate::pack::{Group, PixelFormat};

/// The number and size of a device's slots. Start from the preset and change what differs.
///
/// ```
/// use memplan_assets::slots::Geometry;
///
/// let mut geometry = Geometry::SIFTEO;
/// geometry.tiles_per_slot = 256;
/// assert_eq!(geometry.store_bytes(), 8 * 256 * 128);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// The format of every tile on the device.
    pub format: PixelFormat,
    /// The most tiles in a slot.
    pub tiles_per_slot: u32,
    /// The most groups in a slot.
    pub groups_per_slot: u8,
    /// Each group takes a multiple of this many tiles.
    pub group_padding: u32,
    /// The physical slots, in all banks together.
    pub slots: u8,
    /// The banks. All of a game's slots lie in one.
    pub banks: u8,
    /// The most slots that a game may bind.
    pub slots_per_game: u8,
}

impl Geometry {
    /// The Sifteo Cubes' geometry: 8 slots of 4,096 tiles or 24 groups, in 2 banks.
    pub const SIFTEO: Self = Self {
        format: PixelFormat::Rgb565,
        tiles_per_slot: 4096,
        groups_per_slot: 24,
        group_padding: 16,
        slots: 8,
        banks: 2,
        slots_per_game: 4,
    };

    /// The size of the store for tiles.
    pub const fn store_bytes(&self) -> u32 {
        self.bytes(self.tiles_per_slot)
            .saturating_mul(self.slots as u32)
    }

    /// The least size of the store for the index, in RAM or a file. Flash may need more, and
    /// [`Device::open`](super::Device::open) then says how much.
    pub const fn index_bytes(&self) -> u32 {
        2 * index::least_records(self) * index::RECORD as u32
    }

    pub(super) const fn bytes(&self, tiles: u32) -> u32 {
        tiles.saturating_mul(self.format.tile_bytes() as u32)
    }

    pub(super) fn padded(&self, tiles: u32) -> u64 {
        u64::from(tiles).next_multiple_of(self.group_padding.into())
    }

    /// Whether one group can end and the next begin inside an erase block.
    pub(super) fn shares_blocks(&self, erase_size: u32) -> bool {
        !self.bytes(self.group_padding).is_multiple_of(erase_size)
    }

    pub(super) fn holds(&self, tiles: u64, groups: usize) -> bool {
        tiles <= self.tiles_per_slot.into() && groups <= self.groups_per_slot.into()
    }

    pub(super) fn admit(&self, slot: usize, tiles: u64, groups: usize) -> Result<(), SlotError> {
        if self.holds(tiles, groups) {
            return Ok(());
        }
        Err(SlotError::Overfull {
            slot,
            tiles,
            max_tiles: self.tiles_per_slot,
            groups,
            max_groups: self.groups_per_slot,
        })
    }

    pub(super) fn admit_format(&self, name: Label, group: &Group) -> Result<(), SlotError> {
        if group.format == self.format {
            return Ok(());
        }
        Err(SlotError::Format {
            group: name,
            found: group.format,
            device: self.format,
        })
    }

    pub(super) fn slots_per_bank(&self) -> usize {
        usize::from(self.slots / self.banks)
    }

    pub(super) fn check(&self) -> Result<(), SlotError> {
        divides(
            "the group padding",
            self.group_padding,
            "a slot's tiles",
            self.tiles_per_slot,
        )?;
        divides(
            "the number of banks",
            self.banks.into(),
            "the number of slots",
            self.slots.into(),
        )?;
        let tiles = u64::from(self.tiles_per_slot) * u64::from(self.slots);
        let bytes = tiles * self.format.tile_bytes() as u64;
        at_most("bytes of tiles", bytes, u64::from(u32::MAX) - 1)?;
        at_most(
            "slots for a game in one bank",
            self.slots_per_game.into(),
            self.slots_per_bank() as u64,
        )
    }
}

pub(super) fn divides(
    part: &'static str,
    part_size: u32,
    whole: &'static str,
    whole_size: u32,
) -> Result<(), SlotError> {
    if whole_size != 0 && whole_size.is_multiple_of(part_size) {
        return Ok(());
    }
    Err(SlotError::Indivisible {
        part,
        part_size,
        whole,
        whole_size,
    })
}

pub(super) fn at_most(what: &'static str, needed: u64, limit: u64) -> Result<(), SlotError> {
    if needed <= limit {
        return Ok(());
    }
    Err(SlotError::TooMany {
        what,
        needed,
        limit,
    })
}
