//! Counts what each call site holds while a recorder runs.
//!
//! Walking a region finds only what is live, and a frame's blocks are gone long before the capture
//! is written. So each site's peak is kept as it happens. A block's header remembers its owner.

use memplan_engine::owners::{OwnerId, Owners, Table};

use crate::base::site::Site;
use crate::base::sync::{AtomicBool, Ordering::Relaxed};
use crate::checks::CountedSite;

/// Sites past what the table holds go uncounted.
const MOST_OWNERS: usize = if cfg!(feature = "std") { 8192 } else { 64 };

/// An index into `SITES` and `OWNERS`, or `UNCOUNTED`.
pub(super) type Owner = u16;
pub(super) const UNCOUNTED: Owner = Owner::MAX;

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
/// A region's name, and a line that has allocated in it.
static SITES: Table<(&str, Option<Site>), MOST_OWNERS> = Table::new();
static OWNERS: Owners<MOST_OWNERS, 0> = Owners::new();

/// A new recording starts from what is live.
pub(crate) fn count_sites(is_on: bool) {
    if is_on {
        (SITES.iter()).for_each(|(owner, _)| OWNERS.restart(owner as OwnerId));
    }
    IS_COUNTING.store(is_on, Relaxed);
}

#[inline(always)]
pub(super) fn enter(region: &'static str, site: Option<Site>, size: usize) -> Owner {
    match IS_COUNTING.load(Relaxed) {
        true => enter_counted(region, site, size),
        false => UNCOUNTED,
    }
}

#[inline(never)]
fn enter_counted(region: &'static str, site: Option<Site>, size: usize) -> Owner {
    let name = region.as_ptr().addr() ^ region.len().reverse_bits();
    let found = SITES.find([Site::to_word(site).addr(), name], || Some((region, site)));
    let owner = found.map_or(UNCOUNTED, |(index, _)| index as Owner);
    OWNERS.record(0, None, Some((owner.into(), size)));
    owner
}

#[inline(always)]
pub(super) fn adjust(owner: Owner, size: usize, new_size: usize) {
    OWNERS.adjust((owner.into(), size), new_size);
}

#[inline(always)]
pub(super) fn leave(owner: Owner, size: usize) {
    OWNERS.record(0, Some((owner.into(), size)), None);
}

/// The lines that have allocated in the regions called `region`, in order of file and line.
pub(crate) fn counted_sites(region: &str) -> impl Iterator<Item = CountedSite> {
    let line_of = |site: Option<Site>| site.map(|site| (site.file(), site.line()));
    let counters = move || {
        let here = SITES.iter().filter(move |(_, key)| key.0 == region);
        here.map(|(owner, key)| (key.1, OWNERS.get(owner as OwnerId)))
            .filter(|(_, holding)| holding.peak > 0)
    };
    let first_after = move |last| {
        let sites = counters().map(|(site, _)| site);
        sites
            .filter(|&site| Some(line_of(site)) > last)
            .min_by_key(|&site| line_of(site))
    };
    let sites = core::iter::successors(first_after(None), move |&site| {
        first_after(Some(line_of(site)))
    });
    sites.map(move |site| {
        let mut sum = CountedSite::default();
        sum.total.site = site;
        for (_, holding) in counters().filter(|&(other, _)| line_of(other) == line_of(site)) {
            sum.total.bytes += holding.bytes;
            sum.total.blocks += holding.blocks;
            sum.peak += holding.peak;
            sum.allocations += holding.allocations;
        }
        sum
    })
}
