//! Counts what each call site holds while a recorder runs.
//!
//! Walking a region finds only what is live, and a frame's blocks are gone long before the capture
//! is written. So each site's peak is kept as it happens. A block's header remembers its owner.

use memplan_engine::owners::{SiteCounts, SiteId, Table};

use crate::base::region::Region;
use crate::base::site::Site;
use crate::base::sync::{AtomicBool, Ordering::Relaxed};
use crate::checks::CountedSite;

/// Sites past what the table holds go uncounted.
const MOST_SITES: usize = if cfg!(feature = "std") { 8192 } else { 64 };

/// An account of the store, which knows its site. From `SITE_ALONE` up it is only a site, for a
/// block that has no account.
pub(super) type Owner = u16;
const SITE_ALONE: Owner = accounts::LIMIT as Owner;
pub(super) const UNCOUNTED: Owner = Owner::MAX;
const _: () = assert!(accounts::LIMIT + MOST_SITES < UNCOUNTED as usize);

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static SITES: Table<Line, MOST_SITES> = Table::new();
static COUNTS: SiteCounts<MOST_SITES, 0> = SiteCounts::new();

/// A line that has allocated in the regions of a name.
struct Line {
    region: &'static str,
    row: Option<u16>,
    site: Option<Site>,
}

/// A new recording starts from what is live.
pub(crate) fn count_sites(is_on: bool) {
    if is_on {
        for (index, line) in SITES.iter() {
            COUNTS.restart(index as SiteId);
            line.row.into_iter().for_each(accounts::restart);
        }
    }
    IS_COUNTING.store(is_on, Relaxed);
}

/// Call it before a request, with no lock held.
#[inline(always)]
pub(super) fn prepare() {
    if IS_COUNTING.load(Relaxed) {
        memplan_engine::threads::claim();
    }
}

/// Call it after a request, with no lock held.
#[inline(always)]
pub(super) fn note_level(region: &impl Region) {
    if IS_COUNTING.load(Relaxed) {
        accounts::note_level(region);
    }
}

#[inline(always)]
pub(super) fn enter(region: &'static str, site: Option<Site>, size: usize) -> Owner {
    match IS_COUNTING.load(Relaxed) {
        true => enter_counted(region, site, size).unwrap_or(UNCOUNTED),
        false => UNCOUNTED,
    }
}

#[inline(never)]
fn enter_counted(region: &'static str, site: Option<Site>, size: usize) -> Option<Owner> {
    let name = region.as_ptr().addr() ^ region.len().reverse_bits();
    let line = || {
        Some(Line {
            region,
            row: accounts::row_of(region),
            site,
        })
    };
    let (index, line) = SITES.find([Site::to_word(site).addr(), name], line)?;
    COUNTS.record(0, None, Some((index as SiteId, size)));
    let account = line
        .row
        .and_then(|row| accounts::enter(row, index as SiteId, size));
    Some(account.unwrap_or(SITE_ALONE + index as Owner))
}

#[inline(always)]
pub(super) fn adjust(owner: Owner, size: usize, new_size: usize) {
    if owner != UNCOUNTED {
        let site = match owner.checked_sub(SITE_ALONE) {
            Some(site) => site.into(),
            None => accounts::adjust(owner, size, new_size),
        };
        COUNTS.adjust((site, size), new_size);
    }
}

#[inline(always)]
pub(super) fn leave(owner: Owner, size: usize) {
    if owner != UNCOUNTED {
        let site = match owner.checked_sub(SITE_ALONE) {
            Some(site) => site.into(),
            None => accounts::leave(owner, size),
        };
        COUNTS.record(0, Some((site, size)), None);
    }
}

/// The plain site that a place of the store stands for, if it does. That may be no known line.
#[cfg(feature = "std")]
pub(crate) fn site_at(place: u32) -> Option<Option<Site>> {
    Some(
        SITES
            .get(place.checked_sub(accounts::FIRST_PLACE)? as usize)?
            .site,
    )
}

/// The lines that have allocated in the regions called `region`, in order of file and line.
pub(crate) fn counted_sites(region: &str) -> impl Iterator<Item = CountedSite> {
    let site_of = |index: u16| SITES.get(index.into()).and_then(|line| line.site);
    let line_of = move |&index: &u16| site_of(index).map(|site| (site.file(), site.line()));
    let (mut indices, mut len) = ([0; MOST_SITES], 0);
    for (index, line) in SITES.iter() {
        if line.region == region && COUNTS.get(index as SiteId).peak > 0 {
            indices[len] = index as u16;
            len += 1;
        }
    }
    indices[..len].sort_unstable_by_key(line_of);
    let mut next = 0;
    core::iter::from_fn(move || {
        let same = indices[next..len]
            .chunk_by(|a, b| line_of(a) == line_of(b))
            .next()?;
        next += same.len();
        let mut sum = CountedSite::default();
        sum.total.site = site_of(same[0]);
        for holding in same.iter().map(|&index| COUNTS.get(index.into())) {
            sum.total.bytes += holding.bytes;
            sum.total.blocks += holding.blocks;
            sum.peak += holding.peak;
            sum.allocations += holding.allocations;
        }
        Some(sum)
    })
}

/// The sites' accounts in the store, from which censuses are taken.
#[cfg(feature = "std")]
mod accounts {
    use memplan_engine::owners::{Amount, Context, Row, SiteId};

    use super::Owner;
    use crate::base::frame::frame_number;
    pub(super) use crate::base::holders::rows::of_plain as row_of;
    pub(super) use crate::base::holders::store::PLAIN_ACCOUNTS as LIMIT;
    use crate::base::holders::{rows, store};
    use crate::base::region::Region;

    /// Past those of return addresses.
    pub(super) const FIRST_PLACE: u32 = 1 << 19;

    pub(super) fn restart(row: Row) {
        store::get()
            .into_iter()
            .for_each(|store| store.peak(row).restart());
    }

    #[inline(never)]
    pub(super) fn note_level(region: &impl Region) {
        let usage = region.usage();
        if let Some((store, row)) = store::get().zip(row_of(usage.name)) {
            store.peak(row).note(usage.used as usize, frame_number);
        }
    }

    pub(super) fn enter(region: Row, site: SiteId, size: usize) -> Option<Owner> {
        let context = Context {
            region,
            tag: rows::current_tag(),
            frame: frame_number(),
        };
        Some(store::get()?.made_at((FIRST_PLACE + site, site), context, size)? as Owner)
    }

    /// Returns its site, as `leave` does.
    pub(super) fn adjust(account: Owner, size: usize, new_size: usize) -> SiteId {
        store::get().map_or(0, |store| {
            store.grow(account.into(), new_size.saturating_sub(size));
            let bytes = size.saturating_sub(new_size);
            store.subtract(account.into(), Amount { bytes, blocks: 0 })
        })
    }

    #[inline(never)]
    pub(super) fn leave(account: Owner, bytes: usize) -> SiteId {
        store::get().map_or(0, |store| {
            store.subtract(account.into(), Amount { bytes, blocks: 1 })
        })
    }
}

/// Without std there is no store.
#[cfg(not(feature = "std"))]
mod accounts {
    pub(super) const LIMIT: usize = 0;

    pub(super) fn row_of(_region: &str) -> Option<u16> {
        None
    }

    pub(super) fn restart(_row: u16) {}

    pub(super) fn note_level<R>(_region: &R) {}

    pub(super) fn enter(_row: u16, _site: u32, _size: usize) -> Option<u16> {
        None
    }

    pub(super) fn adjust(_account: u16, _size: usize, _new_size: usize) -> u32 {
        0
    }

    pub(super) fn leave(_account: u16, _size: usize) -> u32 {
        0
    }
}
