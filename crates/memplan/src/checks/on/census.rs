//! Counts what each call site holds while a recorder runs.
//!
//! Walking a region finds only what is live, and a frame's blocks are gone long before the capture
//! is written. So each site's peak is kept as it happens. A block's header remembers its counter.

use core::ptr;
use core::{slice, str};

use crate::base::site::Site;
use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
use crate::base::sync::{AtomicBool, AtomicPtr, AtomicUsize, claim_once, raise_to};
use crate::checks::CountedSite;

/// Sites past what the table holds go uncounted.
const COUNTERS: usize = if cfg!(feature = "std") { 8192 } else { 64 };
const MOST_PROBES: usize = 64;

/// The number of a counter, from 1. Zero is none.
pub(super) type Ticket = u16;

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static TABLE: [Counter; COUNTERS] = [const { Counter::new() }; COUNTERS];

/// Claimed once, for good. Two threads may claim one each for the same site, so readers add them up.
struct Counter {
    is_claimed: AtomicBool,
    /// The region's name. It is stored last, with release ordering, and vouches for the next two.
    name: AtomicPtr<u8>,
    name_len: AtomicUsize,
    site: AtomicPtr<()>,
    bytes: AtomicUsize,
    blocks: AtomicUsize,
    peak: AtomicUsize,
    allocations: AtomicUsize,
}

impl Counter {
    const fn new() -> Self {
        Self {
            is_claimed: AtomicBool::new(false),
            name: AtomicPtr::new(ptr::null_mut()),
            name_len: AtomicUsize::new(0),
            site: AtomicPtr::new(ptr::null_mut()),
            bytes: AtomicUsize::new(0),
            blocks: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            allocations: AtomicUsize::new(0),
        }
    }

    fn key(&self) -> Option<(&'static str, Option<Site>)> {
        let name = ptr::NonNull::new(self.name.load(Acquire))?;
        // SAFETY: once the name is set, these are the parts of two `'static` references, or a null site.
        unsafe {
            let name = str::from_utf8_unchecked(slice::from_raw_parts(
                name.as_ptr(),
                self.name_len.load(Relaxed),
            ));
            Some((name, Site::from_word(self.site.load(Relaxed))))
        }
    }

    /// Whether this counter is for these very references, claiming it if it is free.
    fn serves(&self, region: &'static str, site: Option<Site>) -> bool {
        if let Some((name, own)) = self.key() {
            return ptr::eq(name, region) && Site::to_word(own) == Site::to_word(site);
        }
        let is_new = claim_once(&self.is_claimed);
        if is_new {
            self.site.store(Site::to_word(site), Relaxed);
            self.name_len.store(region.len(), Relaxed);
            self.name.store(region.as_ptr().cast_mut(), Release);
        }
        is_new
    }
}

/// A new recording starts from what is live.
pub(crate) fn count_sites(is_on: bool) {
    if is_on {
        for counter in TABLE.iter().filter(|counter| counter.key().is_some()) {
            counter.peak.store(counter.bytes.load(Relaxed), Relaxed);
            counter.allocations.store(0, Relaxed);
        }
    }
    IS_COUNTING.store(is_on, Relaxed);
}

#[inline(always)]
pub(super) fn enter(region: &'static str, site: Option<Site>, size: usize) -> Ticket {
    if IS_COUNTING.load(Relaxed) {
        enter_counted(region, site, size)
    } else {
        0
    }
}

#[inline(never)]
fn enter_counted(region: &'static str, site: Option<Site>, size: usize) -> Ticket {
    let hash =
        (Site::to_word(site).addr() ^ region.as_ptr().addr() << 7).wrapping_mul(0x9E37_79B1) >> 16;
    let mut probes = (0..MOST_PROBES).map(|step| (hash + step) % COUNTERS);
    let Some(index) = probes.find(|&index| TABLE[index].serves(region, site)) else {
        return 0;
    };
    TABLE[index].allocations.fetch_add(1, Relaxed);
    TABLE[index].blocks.fetch_add(1, Relaxed);
    let ticket = index as Ticket + 1;
    resize(ticket, 0, size);
    ticket
}

#[inline(always)]
pub(super) fn resize(ticket: Ticket, size: usize, new_size: usize) {
    if let Some(counter) = counter_of(ticket) {
        let change = new_size.wrapping_sub(size);
        raise_to(
            &counter.peak,
            counter
                .bytes
                .fetch_add(change, Relaxed)
                .wrapping_add(change),
        );
    }
}

#[inline(always)]
pub(super) fn leave(ticket: Ticket, size: usize) {
    if let Some(counter) = counter_of(ticket) {
        counter.bytes.fetch_sub(size, Relaxed);
        counter.blocks.fetch_sub(1, Relaxed);
    }
}

#[inline(always)]
fn counter_of(ticket: Ticket) -> Option<&'static Counter> {
    TABLE.get(usize::from(ticket).wrapping_sub(1))
}

/// The lines that have allocated in the regions called `region`, in order of file and line.
pub(crate) fn counted_sites(region: &str) -> impl Iterator<Item = CountedSite> {
    let line_of = |site: Option<Site>| site.map(|site| (site.file(), site.line()));
    let counters = move || {
        let active = TABLE
            .iter()
            .filter(|counter| counter.peak.load(Relaxed) > 0);
        active.filter_map(move |counter| {
            Some((counter.key().filter(|key| key.0 == region)?.1, counter))
        })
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
        for (_, counter) in counters().filter(|&(other, _)| line_of(other) == line_of(site)) {
            sum.total.bytes += counter.bytes.load(Relaxed) as u64;
            sum.total.blocks += counter.blocks.load(Relaxed) as u64;
            sum.peak += counter.peak.load(Relaxed) as u64;
            sum.allocations += counter.allocations.load(Relaxed) as u64;
        }
        sum
    })
}
