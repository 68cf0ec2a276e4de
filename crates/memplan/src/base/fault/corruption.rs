//! The error of memory that was damaged or misused.

use core::error::Error;
use core::fmt;

use crate::base::region::Block;
use crate::base::report::Commas;
use crate::base::site::Site;

/// Damage to a region, or a call that would have caused some.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let room = memplan::Arena::new("room", &mut buffer);
/// let name = room.alloc_layout(core::alloc::Layout::new::<[u8; 8]>());
/// if memplan::CHECKED {
///     unsafe { name.add(8).write(0) }; // one past the end
///     let corruption = room.verify().unwrap_err();
///     assert_eq!((corruption.damage, corruption.offset), (memplan::Damage::Overrun, Some(8)));
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Corruption {
    /// The region's name.
    pub region: &'static str,
    /// What is wrong.
    pub damage: Damage,
    /// Where, in bytes from the start of the region as a release build lays it out. It is negative
    /// for damage before the first block, and `None` for a pointer from outside the region.
    pub offset: Option<i64>,
    /// The block that was damaged or misused, if one is known.
    pub block: Option<Block>,
    /// The call that noticed, which is often not the one at fault.
    pub found_at: Option<Site>,
}

/// The kinds of [`Corruption`]. A release build notices only the last two.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{Arena, Damage};
///
/// let mut frame = Arena::new("frame", &mut buffer);
/// let flag = frame.alloc_layout(core::alloc::Layout::new::<u8>());
/// frame.reset();
/// if memplan::CHECKED {
///     unsafe { flag.write(1) }; // too late
///     assert_eq!(frame.verify().unwrap_err().damage, Damage::WriteAfterFree);
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Damage {
    /// Something wrote past the end of a block.
    Overrun,
    /// Something wrote just before the start of a block.
    Underrun,
    /// Something wrote over the record in front of a block.
    SmashedHeader,
    /// Something wrote past the end of the region.
    SmashedGuard,
    /// Something wrote to a block after it was freed or rewound over.
    WriteAfterFree,
    /// A block was freed or resized after it had been freed.
    DoubleFree,
    /// A pointer was freed or resized that is not the start of a block of this region.
    ForeignPointer,
    /// A block was freed or resized with a size that is not its own.
    WrongSize {
        /// The size that the caller gave.
        given: u64,
    },
    /// A stack was told to pop a block that is not on top.
    OutOfOrder {
        /// The line that made the block that is.
        on_top: Option<Site>,
    },
    /// The region's free lists or tables were written over.
    Bookkeeping,
}

impl Corruption {
    pub(crate) fn new(region: &'static str, damage: Damage, offset: usize) -> Self {
        Self {
            offset: Some(offset as i64),
            ..Self::in_region(region, damage)
        }
    }

    /// The error with which an allocator of your own reports damage. Set what else is known.
    pub const fn in_region(region: &'static str, damage: Damage) -> Self {
        Self {
            region,
            damage,
            offset: None,
            block: None,
            found_at: None,
        }
    }

    /// The offset from the start of the block, which is negative for damage in front of it.
    pub fn offset_in_block(&self) -> Option<i64> {
        Some(self.offset? - self.block?.offset as i64)
    }
}

impl Damage {
    /// A few words that name it.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Overrun => "overrun",
            Self::Underrun => "underrun",
            Self::SmashedHeader => "smashed header",
            Self::SmashedGuard => "smashed end guard",
            Self::WriteAfterFree => "write after free",
            Self::DoubleFree => "double free",
            Self::ForeignPointer => "foreign pointer",
            Self::WrongSize { .. } => "wrong size",
            Self::OutOfOrder { .. } => "pop out of order",
            Self::Bookkeeping => "damaged free list",
        }
    }
}

impl fmt::Display for Corruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "region `{}`: {}", self.region, self.damage.as_str())?;
        if let Some(offset) = self.offset {
            let sign = if offset < 0 { "-" } else { "" };
            write!(f, " at offset {sign}{}", Commas(offset.unsigned_abs()))?;
        }
        let at = Commas(self.offset_in_block().unwrap_or(0).unsigned_abs());
        match (self.damage, self.block) {
            (Damage::Overrun | Damage::WriteAfterFree, _) => {
                write!(f, ": something wrote to byte {at} of ")?
            }
            (Damage::Underrun, _) => write!(f, ": something wrote {at} B before ")?,
            (Damage::SmashedHeader, _) => {
                f.write_str(": something wrote over the record in front of ")?
            }
            (Damage::SmashedGuard, _) => {
                f.write_str(": something wrote past the end of the region")?
            }
            (Damage::DoubleFree, _) => f.write_str(": it has already freed ")?,
            (Damage::ForeignPointer, Some(_)) => {
                write!(f, ": it was given a pointer to byte {at} of ")?
            }
            (Damage::ForeignPointer, None) => {
                f.write_str(": it was given a pointer to none of its blocks")?
            }
            (Damage::WrongSize { given }, _) => {
                write!(f, ": it was told {} B for ", Commas(given))?
            }
            (Damage::OutOfOrder { .. }, Some(_)) => {
                f.write_str(": a newer block or mark lies above ")?
            }
            (Damage::OutOfOrder { .. }, None) => f.write_str(": the block is not on top")?,
            (Damage::Bookkeeping, _) => f.write_str(": most likely a write to freed memory")?,
        }
        if let Some(block) = self.block {
            write!(f, "{block}")?;
        }
        if let Damage::OutOfOrder { on_top: Some(site) } = self.damage {
            write!(f, "\n  on top is the block from {site}")?;
        }
        self.found_at
            .map_or(Ok(()), |site| write!(f, "\n  found at {site}"))
    }
}

impl Error for Corruption {}
