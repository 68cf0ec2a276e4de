//! The lines that held the most when a fault came.

use core::fmt;

use crate::base::CHECKED;
use crate::base::report::{SiteTotal, write_sites};
use crate::base::site::Site;

/// Whether this build can know who holds a block. If not, none of this takes room or code.
pub(super) const ARE_KNOWN: bool = CHECKED || cfg!(feature = "backtraces");

const MOST: usize = if ARE_KNOWN { 3 } else { 0 };

/// Up to three, in arrays of their own to keep an error small. It displays as a line for each, each
/// after a newline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Largest {
    sites: [Option<Site>; MOST],
    bytes: [u64; MOST],
    blocks: [u32; MOST],
    are_estimates: bool,
}

impl Largest {
    /// `totals` has the largest first.
    pub(super) fn of(totals: impl IntoIterator<Item = SiteTotal>, are_estimates: bool) -> Self {
        let mut largest = Self {
            are_estimates,
            ..Self::default()
        };
        for (index, total) in totals.into_iter().take(largest.sites.len()).enumerate() {
            largest.sites[index] = total.site;
            largest.bytes[index] = total.bytes;
            largest.blocks[index] = total.blocks.try_into().unwrap_or(u32::MAX);
        }
        largest
    }

    pub(super) fn totals(self) -> impl Iterator<Item = SiteTotal> + Clone {
        let totals = (0..self.sites.len()).map(move |index| SiteTotal {
            site: self.sites[index],
            bytes: self.bytes[index],
            blocks: self.blocks[index].into(),
        });
        totals.take_while(|total| total.blocks > 0)
    }
}

impl fmt::Display for Largest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !ARE_KNOWN || self.totals().next().is_none() {
            return Ok(());
        }
        f.write_str("\n")?;
        write_sites(f, self.totals())?;
        match self.are_estimates {
            true => f.write_str("\n  those are estimates, from samples"),
            false => Ok(()),
        }
    }
}
