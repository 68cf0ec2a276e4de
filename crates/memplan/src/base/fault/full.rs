//! The error of a request that was refused.

use core::error::Error;
use core::fmt;

use super::largest::{self, Largest};
use super::{Fault, IS_MAP_IN_C, Problem, handler};
use crate::base::CHECKED;
use crate::base::fault::Unmet;
use crate::base::holders;
use crate::base::hooks;
use crate::base::region::{Region, Usage};
use crate::base::report::{Commas, SiteTotal, Sites};
use crate::base::site::{Call, Site};
use crate::base::sync::{Ordering::Relaxed, abort_on_unwind};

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
    /// The line that asked, or through an allocator trait, the line that entered the current tag.
    /// With the feature `backtraces` it is the user's innermost line in the request's backtrace.
    pub site: Option<Site>,
    /// The bytes asked for.
    pub requested: u64,
    /// The bytes of the budget that were not in use. Padding or fragmentation can keep a smaller
    /// request from fitting.
    pub free: u64,
    /// The region's budget, or the soft one if that is the shortage.
    pub budget: u64,
    /// What ran out.
    pub shortage: Shortage,
    /// Whether `site` is from the backtrace of the request.
    is_traced: bool,
    largest: Largest,
}

/// What a [`Full`] region ran out of.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{Arena, GrowingPool, Shortage};
///
/// let level = Arena::new("level", &mut buffer);
/// let sounds = GrowingPool::new("sounds", &level, 10);
/// let full = sounds.try_boxed([0u8; 8000]).unwrap_err();
/// assert_eq!(full.shortage, Shortage::Parent);
/// ```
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
    /// Bytes that a GPU frame may still read. The request may fit once that frame has ended.
    InFlight,
    /// Nothing: a test asked for this failure with `fail_allocation`.
    Planned,
    /// The [soft budget](crate::Tag::with_soft_budget) of a tag. The request was met.
    SoftBudget,
}

impl Shortage {
    pub(super) fn is_of_tag(self) -> bool {
        matches!(self, Self::Tag | Self::SoftBudget)
    }
}

impl Full {
    /// The error with which an allocator of your own refuses `requested` bytes to its caller.
    ///
    /// ```should_panic
    /// use memplan::{Full, Kind, Region, Usage};
    ///
    /// struct Voices;
    ///
    /// impl Region for Voices {
    ///     fn usage(&self) -> Usage<'static> {
    ///         Usage::new("voices", Kind::Other("dsp"), 512)
    ///     }
    /// }
    ///
    /// Full::new(&Voices, 600).raise(&Voices);
    /// ```
    #[cold]
    #[track_caller]
    pub fn new(region: &dyn Region, requested: u64) -> Self {
        Self {
            requested,
            ..Self::of(region, Unmet::oversized(0), Call::direct())
        }
    }

    /// Does what a plain verb does when `region` is full: tells the handler, and panics.
    #[cold]
    #[track_caller]
    pub fn raise(self, region: &dyn Region) -> ! {
        handler::tell(&Fault::unmapped(region, Problem::Full(self), true));
        panic!("{self}")
    }

    /// Tells the handler of a refusal, outside any map, that the caller will survive. Never unwinds.
    pub(crate) fn report(self, region: &dyn Region) {
        abort_on_unwind(|| handler::tell(&Fault::unmapped(region, Problem::Full(self), false)));
    }

    // These are inlined so that `region` is called directly. Its vtable would link `verify` and the rest.
    #[inline(always)]
    pub(crate) fn of(region: &dyn Region, unmet: Unmet, call: Call) -> Self {
        Self::brief(region.usage(), unmet, call).with_largest_sites(region)
    }

    /// Like [`of`](Self::of), for a refusal that the handler hears of and the caller may survive.
    /// Finding the largest sites walks every block, which is wasted on one that is only counted.
    #[inline(always)]
    pub(crate) fn for_handler(region: &dyn Region, unmet: Unmet, call: Call) -> Self {
        /// As many as a capture lists.
        const ALWAYS_WALKED: u64 = 32;
        let usage = region.usage();
        let full = Self::brief(usage, unmet, call);
        if usage.failures > ALWAYS_WALKED && handler::is_default() {
            return full;
        }
        full.with_largest_sites(region)
    }

    #[inline(always)]
    pub(super) fn brief(usage: Usage<'static>, unmet: Unmet, call: Call) -> Self {
        Self {
            region: usage.name,
            site: call.site().or(hooks::current_tag().map(|(_, site)| site)),
            requested: unmet.size as u64,
            free: usage.budget.saturating_sub(usage.used),
            budget: usage.budget,
            shortage: unmet.shortage,
            is_traced: false,
            largest: Largest::default(),
        }
    }

    #[inline(always)]
    pub(super) fn with_largest_sites(self, region: &dyn Region) -> Self {
        match largest::ARE_KNOWN {
            true => self.with_holders_of(region),
            false => self,
        }
    }

    fn with_holders_of(mut self, region: &dyn Region) -> Self {
        let Some(culprits) = holders::culprits(region) else {
            self.largest = Largest::of(Sites::of(region), false);
            return self;
        };
        self.largest = Largest::of(culprits.largest, culprits.are_estimates);
        // A line that is known says more than a function's name, unless it only entered a tag.
        let is_known =
            self.site.is_some() && self.site != hooks::current_tag().map(|(_, site)| site);
        if let Some(asker) = culprits.asker.filter(|it| it.line() > 0 || !is_known) {
            (self.site, self.is_traced) = (Some(asker), true);
        }
        self
    }

    /// The call sites that held the most of the region, up to three. It needs a checked build, or
    /// the feature `backtraces`.
    pub fn largest_sites(&self) -> impl Iterator<Item = SiteTotal> + Clone + use<> {
        self.largest.totals()
    }
}

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_tag = self.shortage.is_of_tag();
        let noun = if is_tag { "tag" } else { "region" };
        let (state, are) = match self.shortage {
            Shortage::SoftBudget => ("has passed its soft budget", "were"),
            _ => ("is full", "are"),
        };
        write!(f, "{noun} `{}` {state}: ", self.region)?;
        match self.site {
            Some(site) if is_tag && !self.is_traced => write!(f, "code under {site}")?,
            Some(site) => write!(f, "{site}")?,
            None => f.write_str("a collection or library")?,
        }
        let (requested, free) = (Commas(self.requested), Commas(self.free));
        let budget = Commas(self.budget);
        write!(
            f,
            " asked for {requested} B, and {free} of {budget} B {are} free"
        )?;
        f.write_str(match self.shortage {
            Shortage::Budget if self.requested <= self.free => ", but not in one aligned piece",
            Shortage::Budget | Shortage::Tag | Shortage::SoftBudget => "",
            Shortage::Parent => ", but its parent has no room for another chunk",
            // No other build has these, so it need not carry their words.
            Shortage::Allowance | Shortage::Planned if !CHECKED => "",
            Shortage::Allowance if CHECKED && IS_MAP_IN_C.load(Relaxed) => {
                ", but the checks have no room for another record: give the region's spec a larger \
                 `allowance`, and the map the buffer that `memplan_bytes_needed` asks for"
            }
            Shortage::Allowance => {
                ", but the checks have no room for another record: give the region a larger \
                 `#[allowance(BYTES)]` in its map, or a larger buffer"
            }
            Shortage::InFlight => ", and more will be once the GPU's frames have ended",
            Shortage::Planned => ", but `fail_allocation` planned for this one to fail",
        })?;
        self.largest.fmt(f)
    }
}

impl Error for Full {}
