//! The error of a request that was refused.

use core::error::Error;
use core::fmt;

use crate::region::Region;
use crate::report::Commas;
use crate::site::{Call, Site};
use crate::source::Unmet;

/// A region could not meet a request. It is unchanged, and stays usable.
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 1024];
/// let room = memplan::Arena::new("room", &mut buffer);
/// let full = room.try_alloc_slice(2000, 0u8).unwrap_err();
/// assert_eq!((full.region, full.requested, full.free), ("room", 2000, 1024));
/// assert!(full.to_string().ends_with("asked for 2,000 B, and 1,024 of 1,024 B are free"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Full {
    /// The region's name.
    pub region: &'static str,
    /// The line that asked, unless the request came through an allocator trait.
    pub site: Option<Site>,
    /// The bytes asked for.
    pub requested: u64,
    /// The bytes of the budget that were not in use. Padding or fragmentation can keep a smaller
    /// request from fitting.
    pub free: u64,
    /// The region's budget.
    pub budget: u64,
    /// What ran out.
    pub shortage: Shortage,
}

/// What a [`Full`] region ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shortage {
    /// Its budget.
    Budget,
    /// A growing pool has budget left, but its parent has no room for another chunk.
    Parent,
    /// The budget has room, but the checks have none for another record.
    Allowance,
    /// The budget of a [`Tag`](crate::Tag). The site is the line that entered it, if it is current.
    Tag,
}

impl Full {
    pub(super) fn of(region: &dyn Region, unmet: Unmet, call: Call) -> Self {
        let usage = region.usage();
        Self {
            region: usage.name,
            site: call.site(),
            requested: unmet.size as u64,
            free: usage.budget.saturating_sub(usage.used),
            budget: usage.budget,
            shortage: unmet.shortage,
        }
    }

    /// The first line of the message.
    pub(super) fn headline(&self) -> impl fmt::Display {
        Headline(*self)
    }
}

struct Headline(Full);

impl fmt::Display for Headline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(full) = self;
        let is_tag = full.shortage == Shortage::Tag;
        let noun = if is_tag { "tag" } else { "region" };
        write!(f, "{noun} `{}` is full: ", full.region)?;
        match full.site {
            Some(site) if is_tag => write!(f, "code under {site}")?,
            Some(site) => write!(f, "{site}")?,
            None => f.write_str("a collection or library")?,
        }
        let [requested, free, budget] = [full.requested, full.free, full.budget].map(Commas);
        write!(
            f,
            " asked for {requested} B, and {free} of {budget} B are free"
        )?;
        f.write_str(match full.shortage {
            Shortage::Budget if full.requested <= full.free => ", but not in one aligned piece",
            Shortage::Budget | Shortage::Tag => "",
            Shortage::Parent => ", but its parent has no room for another chunk",
            Shortage::Allowance => {
                ", but the checks have no room for another record: give the region a larger \
                 `#[allowance(BYTES)]` in its map, or a larger buffer"
            }
        })
    }
}

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.headline().fmt(f)
    }
}

impl Error for Full {}
