//! What each call site holds, and its own peak, whenever that was.

use crate::level::at_least_zero;
use crate::optimiser::apart;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, raise_to};

/// The number of a site.
pub type SiteId = u32;

/// What one site holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holding {
    /// The bytes that it holds now.
    pub bytes: u64,
    /// The most that it has held.
    pub peak: u64,
    /// How many blocks it has made or resized.
    pub allocations: u64,
    /// How many it holds now.
    pub blocks: u64,
}

/// A block, as the figures see it: its site and its size.
pub type Held = (SiteId, usize);

/// The figures of `N` sites. A site past those is not counted.
///
/// A thread in one of the first `SLOTS` slots keeps its recent changes to itself, as it does for a
/// [`Level`](crate::level::Level), with up to [`SLACK`] bytes of each site. Any bits are valid, and
/// zeroes are an empty one.
#[repr(C)]
pub struct SiteCounts<const N: usize, const SLOTS: usize> {
    settled: [Counters; N],
    recent: [[Recent; RECENT]; SLOTS],
    slots_used: AtomicUsize,
}

/// How far a site's peak can be too low, for each other thread.
pub const SLACK: usize = 16 << 10;
const RECENT: usize = 256;

/// `bytes` and `blocks` may be below zero, and wrap.
#[repr(C)]
struct Counters {
    bytes: AtomicUsize,
    blocks: AtomicUsize,
    allocations: AtomicUsize,
    peak: AtomicUsize,
}

/// One thread's unsettled changes for one site.
#[repr(C)]
struct Recent {
    bytes: AtomicUsize,
    blocks: AtomicUsize,
    allocations: AtomicUsize,
    /// One more than the site's number, or 0.
    site: AtomicUsize,
}

/// For a counter that only this thread writes.
#[inline(always)]
fn add(counter: &AtomicUsize, amount: usize) {
    counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
}

impl<const N: usize> SiteCounts<N, 0> {
    /// Figures that every thread updates at once.
    #[allow(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self {
            settled: [const {
                Counters {
                    bytes: AtomicUsize::new(0),
                    blocks: AtomicUsize::new(0),
                    allocations: AtomicUsize::new(0),
                    peak: AtomicUsize::new(0),
                }
            }; N],
            recent: [],
            slots_used: AtomicUsize::new(0),
        }
    }

    /// The figures of `site`.
    pub fn get(&self, site: SiteId) -> Holding {
        (self.settled.get(site as usize)).map_or_else(Holding::default, |it| it.read().finish())
    }
}

impl<const N: usize, const SLOTS: usize> SiteCounts<N, SLOTS> {
    /// The one event. A block that is resized belongs from then on to the call that resized it, and
    /// counts as one of its allocations. `slot` is the caller's own, or any larger number.
    #[inline(always)]
    pub fn record(&self, slot: usize, old: Option<Held>, new: Option<Held>) {
        if let Some((site, size)) = old {
            self.change(slot, site, size.wrapping_neg(), false);
        }
        if let Some((site, size)) = new {
            self.change(slot, site, size, true);
        }
    }

    /// A block that is still being built has grown or shrunk in place. That is no new allocation.
    pub fn adjust(&self, (site, size): Held, new_size: usize) {
        if let Some(settled) = self.settled.get(site as usize) {
            settled.add(new_size.wrapping_sub(size), 0, 0, 0);
        }
    }

    #[inline(always)]
    fn change(&self, slot: usize, site: SiteId, bytes: usize, is_new: bool) {
        if !self.try_change(slot, site, bytes, is_new) && (site as usize) < N {
            self.settle(slot, site as usize, bytes, is_new);
        }
    }

    /// Like [`record`](Self::record) for one block that is made or freed, if that needs no more than
    /// this thread's recent changes. Returns whether it did.
    #[inline(always)]
    pub fn try_record(&self, slot: usize, (site, size): Held, is_new: bool) -> bool {
        self.try_change(
            slot,
            site,
            if is_new { size } else { size.wrapping_neg() },
            is_new,
        )
    }

    #[inline(always)]
    fn try_change(&self, slot: usize, site: SiteId, bytes: usize, is_new: bool) -> bool {
        let site = site as usize;
        let (Some(settled), Some(recent)) = (self.settled.get(site), self.recent.get(slot)) else {
            return false;
        };
        let recent = &recent[site % RECENT];
        let held = apart(recent.bytes.load(Relaxed)).wrapping_add(bytes);
        if recent.site.load(Relaxed) != site + 1 || held > SLACK {
            return false;
        }
        recent.bytes.store(held, Relaxed);
        add(&recent.blocks, if is_new { 1 } else { usize::MAX });
        if is_new {
            add(&recent.allocations, 1);
            let level = settled.bytes.load(Relaxed).wrapping_add(held);
            if level as isize > settled.peak.load(Relaxed) as isize {
                settled.peak.fetch_max(level, Relaxed);
            }
        }
        true
    }

    #[inline(never)]
    fn settle(&self, slot: usize, site: usize, bytes: usize, is_new: bool) {
        let (blocks, allocations) = if is_new { (1, 1) } else { (usize::MAX, 0) };
        let Some(recent) = self.recent.get(slot).map(|it| &it[site % RECENT]) else {
            return self.settled[site].add(bytes, blocks, allocations, 0);
        };
        raise_to(&self.slots_used, slot + 1);
        let before = recent.site.load(Relaxed).wrapping_sub(1);
        // A site that is new here borrows nothing, so that one seen only once keeps an exact peak.
        let keep = if before == site { SLACK / 2 } else { 0 };
        let held = recent.bytes.load(Relaxed);
        recent.bytes.store(0, Relaxed);
        let bytes = match self.settled.get(before) {
            Some(_) if before == site => bytes.wrapping_add(held),
            Some(evicted) => {
                evicted.add(held, take(&recent.blocks), take(&recent.allocations), 0);
                bytes
            }
            None => bytes,
        };
        self.settled[site].add(bytes.wrapping_sub(keep), 0, 0, keep);
        recent.site.store(site + 1, Relaxed);
        recent.bytes.store(keep, Relaxed);
        add(&recent.blocks, blocks);
        add(&recent.allocations, allocations);
    }

    /// Fills `holdings` with the figures of the first sites.
    pub fn read(&self, holdings: &mut [Holding]) {
        for (holding, settled) in holdings.iter_mut().zip(&self.settled) {
            *holding = settled.read();
        }
        for recent in self.all_recent() {
            if let Some(holding) = holdings.get_mut(recent.site.load(Relaxed).wrapping_sub(1)) {
                let sum =
                    |total: u64, part: &AtomicUsize| total.wrapping_add(part.load(Relaxed) as u64);
                holding.bytes = sum(holding.bytes, &recent.bytes);
                holding.blocks = sum(holding.blocks, &recent.blocks);
                holding.allocations = sum(holding.allocations, &recent.allocations);
            }
        }
        holdings.iter_mut().for_each(|it| *it = it.finish());
    }

    /// Makes the peak of `site` what it holds now, and its count of allocations zero.
    pub fn restart(&self, site: SiteId) {
        if let Some(settled) = self.settled.get(site as usize) {
            settled.peak.store(settled.bytes.load(Relaxed), Relaxed);
            settled.allocations.store(0, Relaxed);
        }
    }

    /// Forgets all about the first `sites`, which are the only ones used. No thread may be counting.
    pub fn clear(&self, sites: usize) {
        let settled = self.settled.iter().take(sites);
        let settled = settled.flat_map(|it| [&it.bytes, &it.blocks, &it.allocations, &it.peak]);
        let recent =
            (self.all_recent()).flat_map(|it| [&it.bytes, &it.blocks, &it.allocations, &it.site]);
        settled
            .chain(recent)
            .for_each(|word| word.store(0, Relaxed));
    }

    fn all_recent(&self) -> impl Iterator<Item = &Recent> {
        (self.recent.iter().take(self.slots_used.load(Relaxed))).flatten()
    }
}

fn take(counter: &AtomicUsize) -> usize {
    let count = counter.load(Relaxed);
    counter.store(0, Relaxed);
    count
}

impl Counters {
    /// `held` is what the caller has kept to itself, which counts towards the peak.
    fn add(&self, bytes: usize, blocks: usize, allocations: usize, held: usize) {
        let level = self.bytes.fetch_add(bytes, Relaxed).wrapping_add(bytes);
        raise_to(&self.peak, at_least_zero(level.wrapping_add(held)));
        for (counter, amount) in [(&self.blocks, blocks), (&self.allocations, allocations)] {
            if amount != 0 {
                counter.fetch_add(amount, Relaxed);
            }
        }
    }

    fn read(&self) -> Holding {
        let [bytes, peak, allocations, blocks] =
            [&self.bytes, &self.peak, &self.allocations, &self.blocks]
                .map(|it| it.load(Relaxed) as u64);
        Holding {
            bytes,
            peak,
            allocations,
            blocks,
        }
    }
}

impl Holding {
    /// A reading that raced with a thread may have come out below zero.
    fn finish(self) -> Self {
        let [bytes, blocks] = [self.bytes, self.blocks].map(|it| at_least_zero(it as usize) as u64);
        let peak = self.peak.max(bytes);
        Self {
            bytes,
            blocks,
            peak,
            ..self
        }
    }
}
