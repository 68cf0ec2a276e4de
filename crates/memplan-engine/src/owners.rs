//! Who holds what: a table that gives each owner a number, and the figures for each number.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::level::at_least_zero;
use crate::optimiser::apart;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::steps::{self, FREE};
use crate::sync::{AtomicU8, AtomicUsize, raise_to};

/// What a block remembers of its owner.
pub type OwnerId = u32;

/// Finds a value by a key of two words. It takes no lock, and entries are never removed.
///
/// Two threads that add one key at once may get an entry each.
pub struct Table<V, const N: usize>([Entry<V>; N]);

struct Entry<V> {
    /// Free, being written, or `READY`, after which the rest never changes.
    state: AtomicU8,
    content: UnsafeCell<MaybeUninit<([usize; 2], V)>>,
}

const READY: u8 = 2;
/// A key that is not found in this many steps counts as one too many.
const MOST_PROBES: usize = 64;

// SAFETY: one thread writes an entry, before any can read it.
unsafe impl<V: Send + Sync, const N: usize> Sync for Table<V, N> {}

impl<V> Entry<V> {
    #[inline(always)]
    fn get(&self) -> Option<&([usize; 2], V)> {
        // SAFETY: a ready entry has been written, with release ordering, and never is again.
        (self.state.load(Acquire) == READY)
            .then(|| unsafe { (*self.content.get()).assume_init_ref() })
    }
}

impl<V, const N: usize> Table<V, N> {
    /// An empty table, which is all zeroes. `N` is a power of two.
    #[allow(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self(
            [const {
                Entry {
                    state: AtomicU8::new(FREE),
                    content: UnsafeCell::new(MaybeUninit::uninit()),
                }
            }; N],
        )
    }

    /// The index and value of `key`, which `make` gives if it is new. `None` if that gives none, or
    /// the table is too full.
    #[inline(always)]
    pub fn find(&self, key: [usize; 2], make: impl FnOnce() -> Option<V>) -> Option<(usize, &V)> {
        let at_home = self.at_home(key).map(|value| (Self::home(key), value));
        at_home.or_else(|| self.probe(Self::home(key), key, make))
    }

    /// The value of `key`, if that is in the first place that it could be, as most are.
    #[inline(always)]
    pub fn at_home(&self, key: [usize; 2]) -> Option<&V> {
        let (found, value) = self.0[Self::home(key)].get()?;
        (found[0] == key[0] && found[1] == key[1]).then_some(value)
    }

    #[inline(always)]
    fn home(key: [usize; 2]) -> usize {
        const SCATTER: usize = (0x9E37_79B9_7F4A_7C15_u64 >> (64 - usize::BITS)) as usize;
        (key[0] ^ key[1].rotate_left(13)).wrapping_mul(SCATTER) >> (usize::BITS - N.ilog2())
    }

    #[inline(never)]
    fn probe(
        &self,
        home: usize,
        key: [usize; 2],
        make: impl FnOnce() -> Option<V>,
    ) -> Option<(usize, &V)> {
        let mut indices = (home..home + MOST_PROBES).map(|index| index % N).peekable();
        while let Some(index) = indices.next_if(|&index| self.0[index].state.load(Relaxed) != FREE)
        {
            if let Some((_, value)) = self.0[index].get().filter(|(found, _)| *found == key) {
                return Some((index, value));
            }
        }
        indices.peek()?;
        let value = make()?;
        let index = indices.find(|&index| steps::try_lock(&self.0[index].state))?;
        // SAFETY: this thread took the entry, and no other reads it before it is ready.
        unsafe { (*self.0[index].content.get()).write((key, value)) };
        self.0[index].state.store(READY, Release);
        Some((index, &self.0[index].get()?.1))
    }

    /// Each value, with its index.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &V)> + Clone {
        let entries = self.0.iter().enumerate();
        entries.filter_map(|(index, entry)| Some((index, &entry.get()?.1)))
    }
}

/// What one owner holds and has done.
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

/// A block, as the figures see it: its owner and its size.
pub type Held = (OwnerId, usize);

/// The figures of `N` owners. An owner past those is not counted.
///
/// A thread in one of the first `SLOTS` slots keeps its recent changes to itself, as it does for a
/// [`Level`](crate::level::Level), with up to [`SLACK`] bytes of each owner. Any bits are valid, and
/// zeroes are an empty one.
#[repr(C)]
pub struct Owners<const N: usize, const SLOTS: usize> {
    settled: [Counters; N],
    recent: [[Recent; RECENT]; SLOTS],
    slots_used: AtomicUsize,
}

/// How far an owner's peak can be too low, for each other thread.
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

/// One thread's unsettled changes for one owner.
#[repr(C)]
struct Recent {
    bytes: AtomicUsize,
    blocks: AtomicUsize,
    allocations: AtomicUsize,
    /// One more than the owner's number, or 0.
    owner: AtomicUsize,
}

/// For a counter that only this thread writes.
#[inline(always)]
fn add(counter: &AtomicUsize, amount: usize) {
    counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
}

impl<const N: usize> Owners<N, 0> {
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

    /// The figures of `owner`.
    pub fn get(&self, owner: OwnerId) -> Holding {
        (self.settled.get(owner as usize)).map_or_else(Holding::default, |it| it.read().finish())
    }
}

impl<const N: usize, const SLOTS: usize> Owners<N, SLOTS> {
    /// The one event. A block that is resized belongs from then on to the call that resized it, and
    /// counts as one of its allocations. `slot` is the caller's own, or any larger number.
    #[inline(always)]
    pub fn record(&self, slot: usize, old: Option<Held>, new: Option<Held>) {
        if let Some((owner, size)) = old {
            self.change(slot, owner, size.wrapping_neg(), false);
        }
        if let Some((owner, size)) = new {
            self.change(slot, owner, size, true);
        }
    }

    /// A block that is still being built has grown or shrunk in place. That is no new allocation.
    pub fn adjust(&self, (owner, size): Held, new_size: usize) {
        if let Some(settled) = self.settled.get(owner as usize) {
            settled.add(new_size.wrapping_sub(size), 0, 0, 0);
        }
    }

    #[inline(always)]
    fn change(&self, slot: usize, owner: OwnerId, bytes: usize, is_new: bool) {
        if !self.try_change(slot, owner, bytes, is_new) && (owner as usize) < N {
            self.settle(slot, owner as usize, bytes, is_new);
        }
    }

    /// Like [`record`](Self::record) for one block that is made or freed, if that needs no more than
    /// this thread's recent changes. Returns whether it did.
    #[inline(always)]
    pub fn try_record(&self, slot: usize, (owner, size): Held, is_new: bool) -> bool {
        self.try_change(
            slot,
            owner,
            if is_new { size } else { size.wrapping_neg() },
            is_new,
        )
    }

    #[inline(always)]
    fn try_change(&self, slot: usize, owner: OwnerId, bytes: usize, is_new: bool) -> bool {
        let owner = owner as usize;
        let (Some(settled), Some(recent)) = (self.settled.get(owner), self.recent.get(slot)) else {
            return false;
        };
        let recent = &recent[owner % RECENT];
        let held = apart(recent.bytes.load(Relaxed)).wrapping_add(bytes);
        if recent.owner.load(Relaxed) != owner + 1 || held > SLACK {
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
    fn settle(&self, slot: usize, owner: usize, bytes: usize, is_new: bool) {
        let (blocks, allocations) = if is_new { (1, 1) } else { (usize::MAX, 0) };
        let Some(recent) = self.recent.get(slot).map(|it| &it[owner % RECENT]) else {
            return self.settled[owner].add(bytes, blocks, allocations, 0);
        };
        raise_to(&self.slots_used, slot + 1);
        let before = recent.owner.load(Relaxed).wrapping_sub(1);
        // An owner that is new here borrows nothing, so that one seen only once keeps an exact peak.
        let keep = if before == owner { SLACK / 2 } else { 0 };
        let held = recent.bytes.load(Relaxed);
        recent.bytes.store(0, Relaxed);
        let bytes = match self.settled.get(before) {
            Some(_) if before == owner => bytes.wrapping_add(held),
            Some(evicted) => {
                evicted.add(held, take(&recent.blocks), take(&recent.allocations), 0);
                bytes
            }
            None => bytes,
        };
        self.settled[owner].add(bytes.wrapping_sub(keep), 0, 0, keep);
        recent.owner.store(owner + 1, Relaxed);
        recent.bytes.store(keep, Relaxed);
        add(&recent.blocks, blocks);
        add(&recent.allocations, allocations);
    }

    /// Fills `holdings` with the figures of the first owners.
    pub fn read(&self, holdings: &mut [Holding]) {
        for (holding, settled) in holdings.iter_mut().zip(&self.settled) {
            *holding = settled.read();
        }
        for recent in self.all_recent() {
            if let Some(holding) = holdings.get_mut(recent.owner.load(Relaxed).wrapping_sub(1)) {
                let sum =
                    |total: u64, part: &AtomicUsize| total.wrapping_add(part.load(Relaxed) as u64);
                holding.bytes = sum(holding.bytes, &recent.bytes);
                holding.blocks = sum(holding.blocks, &recent.blocks);
                holding.allocations = sum(holding.allocations, &recent.allocations);
            }
        }
        holdings.iter_mut().for_each(|it| *it = it.finish());
    }

    /// Makes the peak of `owner` what it holds now, and its count of allocations zero.
    pub fn restart(&self, owner: OwnerId) {
        if let Some(settled) = self.settled.get(owner as usize) {
            settled.peak.store(settled.bytes.load(Relaxed), Relaxed);
            settled.allocations.store(0, Relaxed);
        }
    }

    /// Forgets all about the first `owners`, which are the only ones used. No thread may be counting.
    pub fn clear(&self, owners: usize) {
        let settled = self.settled.iter().take(owners);
        let settled = settled.flat_map(|it| [&it.bytes, &it.blocks, &it.allocations, &it.peak]);
        let recent =
            (self.all_recent()).flat_map(|it| [&it.bytes, &it.blocks, &it.allocations, &it.owner]);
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
