//! The caches of one heap, and what is done with them under its lock. Lengths are in granules.
//!
//! Groups are statics, which heaps lease. So a thread that ends, or a `fork`, can reach one without
//! knowing whether its heap has been moved or forgotten. Neither touches the heap's bytes.

use core::cell::UnsafeCell;

use super::depot::Depot;
use super::gate::Gate;
use super::sole::SoleUser;
use super::stock::{Packing, Stock};
use crate::heap::{GRANULE, RawHeap};
use crate::level::{Level, Share};
use crate::swing::Swing;
use crate::sync::Ordering::{Acquire, Relaxed};
use crate::sync::{AtomicBool, AtomicU32, AtomicUsize, Patience};
use crate::threads::{self, SLOTS};

/// How many heaps can have caches at once.
const GROUPS: usize = if cfg!(desktop) { 4 } else { 0 };

/// The most that one thread keeps, and that all of them do.
pub const MAX_THREAD_BYTES: usize = 2 << 20;
pub const MAX_ALL_THREADS_BYTES: usize = 32 << 20;
/// The most that the depot keeps.
pub const MAX_DEPOT_BYTES: usize = 4 << 20;
/// The threads together keep at most this fraction of the free bytes, and so does the depot.
const FREE_FRACTION: usize = 8;
/// Holes up to this much in all are not worth filling at the cost of speed.
const FEW_HOLES: usize = (512 << 10) / GRANULE;
/// With less than this for each thread, there are no caches.
const LEAST_ALLOWANCE: usize = (8 << 10) / GRANULE;

pub(super) static ALL: [Group; GROUPS] = [const { Group::new() }; GROUPS];

/// One thread's cache. Neighbours are two cache lines apart, as processors fetch lines in pairs.
#[repr(C, align(128))]
pub struct Cache {
    pub(super) share: Share,
    pub(super) gate: Gate,
    /// Whether a thread has ended here since the stock was last adopted.
    is_orphan: AtomicBool,
    /// Its thread's, inside the gate or under the heap's lock. The lock's, while the gate is closed.
    pub(super) stock: UnsafeCell<Stock>,
    /// It hears only of what leaves the share.
    pub(super) swing: Swing,
}

impl AsRef<Share> for Cache {
    #[inline(always)]
    fn as_ref(&self) -> &Share {
        &self.share
    }
}

/// The caches of one heap.
#[repr(C)]
pub struct Group {
    /// The bytes in live blocks. The heap's own count includes all that is cached.
    pub(super) level: Level<Cache, SLOTS>,
    pub(super) sole_user: SoleUser,
    /// What each thread may keep, and the halves of `Depot::stocked`, for reading without the lock.
    pub(super) allowance: AtomicUsize,
    stocked: [AtomicU32; 2],
    /// Whether the packing is loose.
    pub(super) is_loose: AtomicBool,
    /// Whether the depot is over its limit, so that frees must merge as much as they add.
    pub(super) is_glutted: AtomicBool,
    /// Whether any cache may be an orphan.
    has_orphans: AtomicBool,
    /// Changed under `fork::TABLES`.
    pub(super) is_leased: AtomicBool,
    /// The heap's lock guards it.
    depot: UnsafeCell<Depot>,
}

// SAFETY: the cells are guarded as their fields say, and hold nothing that is tied to a thread.
unsafe impl Sync for Group {}

impl core::panic::RefUnwindSafe for Group {}

impl Group {
    const fn new() -> Self {
        let caches = [const {
            Cache {
                share: Share::new(),
                gate: Gate {
                    is_busy: AtomicBool::new(false),
                    is_open: AtomicBool::new(false),
                },
                is_orphan: AtomicBool::new(false),
                stock: UnsafeCell::new(Stock::EMPTY),
                swing: Swing::new(),
            }
        }; SLOTS];
        Self {
            level: Level::new(caches, usize::MAX),
            sole_user: SoleUser::new(),
            allowance: AtomicUsize::new(0),
            stocked: [const { AtomicU32::new(0) }; 2],
            is_loose: AtomicBool::new(false),
            is_glutted: AtomicBool::new(false),
            has_orphans: AtomicBool::new(false),
            is_leased: AtomicBool::new(false),
            depot: UnsafeCell::new(Depot::EMPTY),
        }
    }

    /// The bytes in live blocks, and their peak.
    pub fn level(&self) -> &Level<impl AsRef<Share>, SLOTS> {
        &self.level
    }

    /// The sum of its threads' [swings](crate::swing). Each can be too low by what a share holds.
    pub fn swings(&self) -> usize {
        let swings = self.level.all().iter().map(|cache| cache.swing.widest());
        swings.fold(0, usize::saturating_add)
    }

    /// Runs `count`, which changes the level by `bytes` for this thread, whose slot is `slot`.
    #[inline(always)]
    pub(super) fn counting<R>(&self, slot: usize, bytes: isize, count: impl FnOnce() -> R) -> R {
        let Some(cache) = self.level.get(slot) else {
            return count();
        };
        let before = cache.share.held();
        let result = count();
        let released = before.wrapping_sub(cache.share.held()) as isize;
        cache.swing.note(bytes.wrapping_add(released));
        result
    }

    /// Whether the depot had a batch of blocks of `len`, a small length, a moment ago.
    #[inline]
    pub(super) fn is_stocked(&self, len: usize) -> bool {
        self.stocked[(len - 1) / 32 % 2].load(Relaxed) >> ((len - 1) % 32) & 1 != 0
    }

    /// The thread in `slot` has ended. The caller holds `fork::TABLES`.
    #[cfg(hosted)]
    pub(super) fn vacate(&self, slot: usize) {
        self.sole_user.vacate(slot);
        // A fork can catch a thread at a gate that it has never had open.
        if let Some(cache) = self
            .level
            .get(slot)
            .filter(|it| it.gate.is_busy.load(Relaxed))
        {
            cache.gate.abandon();
        }
        if let Some(cache) = self.level.all().get(slot) {
            cache.gate.abandon();
            self.level.vacate(slot);
            cache.is_orphan.store(true, Relaxed);
            self.has_orphans.swap(true, crate::sync::Ordering::Release);
        }
    }

    /// Closes every gate. The caller holds the heap's lock.
    pub(super) fn close(&self) {
        self.sole_user.keep_out();
        // This thread needs no fence to see its own gate close.
        if let Some(own) = self.level.all().get(threads::slot()) {
            own.gate.set_open(false);
        }
        let mut patience = Patience::default();
        let gates = self.level.all().iter().map(|cache| &cache.gate);
        Gate::close_all(gates, || patience.wait());
    }

    /// Forgets every cached block.
    ///
    /// # Safety
    ///
    /// No other thread may be in a cache or hold the heap's lock, and no [`LockedGroup`] may be in use.
    pub(super) unsafe fn forget_blocks(&self) {
        for cache in self.level.all() {
            cache.gate.set_open(false);
            // SAFETY: the caller's promise.
            unsafe { *cache.stock.get() = Stock::EMPTY };
            cache.swing.restart();
        }
        // SAFETY: the caller's promise.
        unsafe { *self.depot.get() = Depot::EMPTY };
    }
}

/// A group and its heap, under the lock.
pub(super) struct LockedGroup<'a> {
    group: &'a Group,
    pub(super) heap: &'a mut RawHeap,
    pub(super) depot: &'a mut Depot,
    /// The bytes that the heap is allowed, if that is less than it has.
    budget: usize,
}

impl<'a> LockedGroup<'a> {
    /// # Safety
    ///
    /// `heap` must be the group's, under its lock, and there may be one of these at a time.
    #[inline]
    pub(super) unsafe fn new(group: &'a Group, heap: &'a mut RawHeap, budget: usize) -> Self {
        Self {
            group,
            heap,
            // SAFETY: the caller's promise.
            depot: unsafe { &mut *group.depot.get() },
            budget,
        }
    }

    /// What each thread may keep now, or zero.
    #[inline]
    pub(super) fn allowance(&self) -> usize {
        let for_all = self.spare().min(MAX_ALL_THREADS_BYTES / GRANULE);
        let each = match self.group.level.threads() {
            0 | 1 => for_all,
            threads => for_all / threads,
        };
        match each.min(MAX_THREAD_BYTES / GRANULE) {
            ..LEAST_ALLOWANCE => 0,
            each => each,
        }
    }

    /// Runs `work` on the stock of this thread, whose slot is `slot`.
    /// `None` if the thread can have no cache now.
    pub(super) fn with_own<R>(
        &mut self,
        slot: usize,
        work: impl FnOnce(&mut Self, &mut Stock) -> R,
    ) -> Option<R> {
        self.group.level.join(slot)?;
        let (cache, allowance) = (self.group.level.get(slot)?, self.allowance());
        let was_open = cache.gate.is_open();
        cache.gate.set_open(allowance > 0);
        // SAFETY: it is this thread's, under the lock, and `work` cannot reach it in another way.
        let stock = unsafe { &mut *cache.stock.get() };
        if allowance == 0 {
            if was_open {
                stock.give_back(self.heap, self.depot);
            }
            return None;
        }
        Some(work(self, stock))
    }

    /// Hands the cache of one thread that has ended to the depot, and returns whether there was one.
    /// The others wait, since a new thread inherits the cache of the last one in its slot.
    #[inline]
    pub(super) fn adopt_orphan(&mut self) -> bool {
        let flag = &self.group.has_orphans;
        if !(flag.load(Relaxed) && flag.swap(false, Acquire)) {
            return false;
        }
        let Some(orphan) = self.closed().find(|it| it.is_orphan.load(Relaxed)) else {
            return false;
        };
        orphan.is_orphan.store(false, Relaxed);
        flag.store(true, Relaxed);
        // SAFETY: behind a closed gate a stock belongs to the lock.
        unsafe { &mut *orphan.stock.get() }.give_back(self.heap, self.depot);
        true
    }

    /// Takes back what every thread has cached, as far as the depot.
    pub(super) fn recall(&mut self) {
        self.group.close();
        for cache in self.closed() {
            // SAFETY: behind a closed gate a stock belongs to the lock.
            unsafe { &mut *cache.stock.get() }.give_back(self.heap, self.depot);
        }
    }

    /// Closes every gate, and checks the links of all cached blocks.
    pub(super) fn verify(&self) -> Result<(), usize> {
        self.group.close();
        // SAFETY: behind a closed gate a stock belongs to the lock.
        (self.closed()).try_for_each(|cache| unsafe { &*cache.stock.get() }.verify(self.heap))?;
        self.depot.verify(self.heap)
    }

    /// Makes the heap as good as new if it has no live block.
    pub(super) fn clear_if_empty(&mut self) {
        self.group.close();
        // SAFETY: behind a closed gate a stock belongs to the lock.
        let held = self
            .closed()
            .map(|cache| unsafe { &*cache.stock.get() }.held());
        if (held.sum::<usize>() + self.depot.held) * GRANULE == self.heap.used() {
            for cache in self.closed() {
                // SAFETY: behind a closed gate a stock belongs to the lock.
                unsafe { *cache.stock.get() = Stock::EMPTY };
            }
            *self.depot = Depot::EMPTY;
            self.heap.clear();
        }
    }

    #[inline]
    pub(super) fn packing(&self) -> Packing {
        let (extent, holes) = self.heap.extent_and_holes();
        let is_roomy = || extent * GRANULE <= self.heap.capacity().min(self.budget) / 2;
        match self.group.level.threads() {
            0 | 1 => Packing::Alone,
            _ if holes < FEW_HOLES.max(extent / 32) && is_roomy() => Packing::Loose,
            _ => Packing::Tight,
        }
    }

    #[inline]
    pub(super) fn is_glutted(&self) -> bool {
        self.depot.held > self.spare().min(MAX_DEPOT_BYTES / GRANULE)
    }

    #[inline]
    fn spare(&self) -> usize {
        let free = (self.heap.capacity().min(self.budget)).saturating_sub(self.heap.used());
        free / GRANULE / FREE_FRACTION
    }

    fn closed(&self) -> impl Iterator<Item = &'a Cache> + use<'a> {
        let all = self.group.level.all().iter();
        all.filter(|cache| !cache.gate.is_open())
    }
}

/// Publishes what threads read without the lock. Only a change is written, so that the cache line
/// stays shared.
impl Drop for LockedGroup<'_> {
    #[inline]
    fn drop(&mut self) {
        let (group, allowance) = (self.group, self.allowance());
        if group.allowance.load(Relaxed) != allowance {
            group.allowance.store(allowance, Relaxed);
        }
        let flags = [
            (&group.is_glutted, self.is_glutted()),
            (&group.is_loose, self.packing() == Packing::Loose),
        ];
        for (flag, holds) in flags {
            if flag.load(Relaxed) != holds {
                flag.store(holds, Relaxed);
            }
        }
        for (half, shift) in group.stocked.iter().zip([0, 32]) {
            let bits = (self.depot.stocked >> shift) as u32;
            if half.load(Relaxed) != bits {
                half.store(bits, Relaxed);
            }
        }
    }
}
