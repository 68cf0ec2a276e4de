//! The error of memory that was damaged or misused.

use core::error::Error;
use core::fmt;

use crate::report::Commas;
use crate::site::Site;

/// Damage to a region, or a call that would have caused some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Corruption {
    /// The region's name.
    pub region: &'static str,
    /// What is wrong.
    pub damage: Damage,
    /// Where, in bytes from the start of the region.
    pub offset: u64,
    /// The call that noticed, which is often not the one at fault.
    pub found_at: Option<Site>,
}

/// The kinds of [`Corruption`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Damage {
    /// The region's free lists or tables were written over.
    Bookkeeping,
    /// A stack was told to pop a block that is not on top.
    OutOfOrder,
}

impl Corruption {
    pub(crate) fn new(region: &'static str, damage: Damage, offset: usize) -> Self {
        Self {
            region,
            damage,
            offset: offset as u64,
            found_at: None,
        }
    }
}

impl fmt::Display for Corruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.damage {
            Damage::Bookkeeping => "its free lists or tables were written over",
            Damage::OutOfOrder => "a block was popped that is not on top",
        };
        write!(
            f,
            "region `{}`: {what}, at offset {}",
            self.region,
            Commas(self.offset)
        )?;
        self.found_at
            .map_or(Ok(()), |site| write!(f, "; found at {site}"))
    }
}

impl Error for Corruption {}
