//! What can go wrong with a device or a load.

use core::fmt;

use memplan::Full;
use memplan::report::Commas;

use super::{Label, StoreError};
use crate::pack::{PackError, PixelFormat};

/// Why a device or the loader refused or failed.
///
/// ```
#[doc = include_str!("example.txt")]
/// devices[0].bind("dungeon", 1)?;
/// assert_eq!(devices[0].erase(3), Err(SlotError::Unbound { slot: 3, bound: 1 }));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum SlotError {
    /// A store failed, or its device is away.
    Store(StoreError),
    /// The pack could not be read, or has no such group.
    Pack(PackError),
    /// The arena named `region` had `free` bytes, too few for the `requested` ones.
    Full {
        region: &'static str,
        requested: u64,
        free: u64,
    },
    /// The index has a newer `version` than this library reads. It was left as it is.
    NewerIndex { version: u16 },
    /// In the geometry or a store's shape, `part` does not divide `whole`.
    Indivisible {
        part: &'static str,
        part_size: u32,
        whole: &'static str,
        whole_size: u32,
    },
    /// More of `what` are `needed` than the `limit` allows.
    TooMany {
        what: &'static str,
        needed: u64,
        limit: u64,
    },
    /// Virtual `slot` would have to hold more tiles, padding included, or groups than it can.
    Overfull {
        slot: usize,
        tiles: u64,
        max_tiles: u32,
        groups: usize,
        max_groups: u8,
    },
    /// The `group` has tiles in another format than the `device`.
    Format {
        group: Label,
        found: PixelFormat,
        device: PixelFormat,
    },
    /// The game has `bound` slots, and `slot` is not among them.
    Unbound { slot: usize, bound: usize },
    /// The tiles from `address` on are not all in the running game's groups.
    NotInstalled { address: u32 },
    /// The device does not hold the tiles of `group` after they were sent.
    Unverified { group: Label },
    /// The device was bound to another game during a load for `game`.
    Rebound { game: Label },
}

impl fmt::Display for SlotError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let n = |number: &u32| Commas((*number).into());
        match self {
            Self::Store(error) => error.fmt(f),
            Self::Pack(error) => error.fmt(f),
            Self::Full {
                region,
                requested,
                free,
            } => write!(
                f,
                "region `{region}` is full: asset slots asked for {} B, and {} B are free",
                Commas(*requested),
                Commas(*free)
            ),
            Self::NewerIndex { version } => write!(
                f,
                "the slot index has version {version}, and this library reads up to {}: update it, or erase the index",
                super::index::VERSION
            ),
            Self::Indivisible {
                part,
                part_size,
                whole,
                whole_size,
            } => write!(
                f,
                "{whole} ({}) must be a positive multiple of {part} ({})",
                n(whole_size),
                n(part_size)
            ),
            Self::TooMany {
                what,
                needed,
                limit,
            } => write!(
                f,
                "{} {what} are needed, and there is room for {}",
                Commas(*needed),
                Commas(*limit)
            ),
            Self::Overfull {
                slot,
                tiles,
                max_tiles,
                groups,
                max_groups,
            } => write!(
                f,
                "slot {slot} needs {} tiles in {groups} groups, and holds at most {} tiles in {max_groups} groups",
                Commas(*tiles),
                n(max_tiles)
            ),
            Self::Format {
                group,
                found,
                device,
            } => write!(
                f,
                "group `{group}` is {found}, and the device holds {device}"
            ),
            Self::Unbound { slot, bound } => {
                write!(f, "slot {slot} is not bound: the game has {bound} slots")
            }
            Self::NotInstalled { address } => write!(
                f,
                "the tiles from {} on are not within one of this game's groups",
                n(address)
            ),
            Self::Unverified { group } => write!(
                f,
                "the device does not hold the tiles that were sent for group `{group}`"
            ),
            Self::Rebound { game } => write!(
                f,
                "the device was bound to another game during a load for `{game}`"
            ),
        }
    }
}

impl core::error::Error for SlotError {}

impl From<StoreError> for SlotError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<PackError> for SlotError {
    fn from(error: PackError) -> Self {
        Self::Pack(error)
    }
}

impl From<Full> for SlotError {
    fn from(
        Full {
            region,
            requested,
            free,
            ..
        }: Full,
    ) -> Self {
        Self::Full {
            region,
            requested,
            free,
        }
    }
}

impl SlotError {
    pub(super) fn is_absence(&self) -> bool {
        matches!(self, Self::Store(StoreError::Absent))
    }
}
