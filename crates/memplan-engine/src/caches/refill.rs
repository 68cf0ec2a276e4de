//! A request that its thread's cache could not meet. Under the heap's lock it tries the depot, then
//! the heap, and last the other threads' caches.

use core::alloc::Layout;
use core::ptr::NonNull;

use super::group::{Cache, LockedGroup};
use super::stock::{MAX_MEDIUM, Packing, Stock};
use super::{Caches, Central, MERGE_STEP};
use crate::heap::{GRANULE, MAX_LISTED, granules_for};
use crate::threads::{self, SLOTS};

impl Caches {
    /// # Safety
    ///
    /// `central` must be this heap's.
    #[inline(never)]
    pub(super) unsafe fn alloc_centrally(
        &self,
        central: &impl Central,
        layout: Layout,
    ) -> Option<NonNull<u8>> {
        let (slot, len) = (
            threads::claim().unwrap_or(SLOTS),
            granules_for(layout.size()),
        );
        let alloc = |locked: &mut LockedGroup<'_>| {
            self.could_fit(locked, layout.size()).then_some(())?;
            self.group.level.join(slot);
            let is_small_enough =
                len <= MAX_LISTED || (len <= MAX_MEDIUM && locked.packing() == Packing::Loose);
            let is_cached =
                layout.align() <= GRANULE && is_small_enough && self.may_open(locked, slot);
            let cached = is_cached
                .then(|| locked.with_own(slot, |locked, stock| self.refill(locked, stock, len)));
            let block = cached.flatten().flatten().or_else(|| {
                Self::spare_the_top(locked);
                (locked.heap.alloc(layout)).or_else(|| Self::last_resort(locked, layout))
            })?;
            match self.group.level.get(slot) {
                Some(cache) => self.add(cache, len),
                None => _ = self.group.level.add(slot, len * GRANULE),
            }
            Some(block)
        };
        // SAFETY: the caller's promise.
        unsafe { self.locked(central, alloc) }
    }

    /// Whether the thread in `slot` has a cache to look after, or might get one. A nearly full heap
    /// asks this on every call.
    #[inline]
    pub(super) fn may_open(&self, locked: &LockedGroup<'_>, slot: usize) -> bool {
        let is_open = |cache: &Cache| cache.gate.is_open();
        locked.allowance() > 0 || self.group.level.get(slot).is_some_and(is_open)
    }

    /// A block of `len` for `stock`'s thread, and more for its next requests.
    #[inline(never)]
    fn refill(
        &self,
        locked: &mut LockedGroup<'_>,
        stock: &mut Stock,
        len: usize,
    ) -> Option<NonNull<u8>> {
        if let Some(list) = stock.list(len).filter(|list| list.head.is_none()) {
            *list = locked.depot.take(self.words, len);
        }
        stock.take(self.words, len).or_else(|| {
            Self::trim(locked, stock);
            Self::spare_the_top(locked);
            let (allowance, packing) = (locked.allowance(), locked.packing());
            stock.refill(locked.heap, len, allowance, packing);
            stock.take(self.words, len)
        })
    }

    pub(super) fn trim(locked: &mut LockedGroup<'_>, stock: &mut Stock) {
        let allowance = locked.allowance();
        if stock.is_over(allowance) {
            stock.trim(locked.heap, locked.depot, allowance);
        }
    }

    /// Takes in an orphan and merges a little of a large depot, before the heap is asked for memory
    /// that may be new.
    #[inline]
    fn spare_the_top(locked: &mut LockedGroup<'_>) {
        if !locked.adopt_orphan() && locked.depot.held == 0 {
            return;
        }
        let (extent, _) = locked.heap.extent_and_holes();
        if locked.is_glutted() || locked.depot.held > locked.allowance().max(extent / 16) {
            locked.depot.merge(locked.heap, MERGE_STEP);
        }
    }

    /// Takes every cache back, and merges in ever larger steps until the request fits.
    #[cold]
    fn last_resort(locked: &mut LockedGroup<'_>, layout: Layout) -> Option<NonNull<u8>> {
        locked.recall();
        let mut step = MERGE_STEP;
        loop {
            let block = locked.heap.alloc(layout);
            if block.is_some() || locked.depot.held == 0 {
                return block;
            }
            locked.depot.merge(locked.heap, step);
            step *= 2;
        }
    }

    pub(super) fn merge_all(locked: &mut LockedGroup<'_>) {
        locked.recall();
        locked.depot.merge(locked.heap, usize::MAX);
    }

    /// A request for more than the whole heap is not worth disturbing the other threads for.
    #[inline]
    pub(super) fn could_fit(&self, locked: &LockedGroup<'_>, size: usize) -> bool {
        size <= locked.heap.capacity().min(self.budget)
    }
}
