//! A cache of free memory for each thread, in front of a heap and its lock.
//!
//! ```text
//! thread -> its stock -> | lock | -> the depot: whole lists, from thread to thread
//!                                 -> the heap: new runs, large blocks, and all merging
//! ```
//!
//! A block goes to the cache of the thread that frees it. What a thread may keep is a part of what
//! the heap has free, so the caches shrink and then close as it fills. Before a request is refused,
//! every cache is taken back through its `gate`, whatever its thread is doing.
//!
//! Lengths are in granules, except where a name says bytes or size.

mod depot;
mod gate;
mod group;
mod list;
mod refill;
mod sole;
mod stock;

use core::alloc::Layout;
use core::ptr::NonNull;

pub use self::group::Group;
use self::group::{ALL, Cache, LockedGroup};
use self::stock::{MAX_MEDIUM, Stock};
use crate::fork::{self, HeapLock};
use crate::heap::{self, GRANULE, MAX_LISTED, RawHeap, Span, Words, granules_for};
use crate::os::fences;
use crate::sync::Ordering::{self, Relaxed};
use crate::sync::{AtomicBool, claim_once};
use crate::threads::{self, SLOTS};

/// Whether any heap can have caches on this system.
pub const EXIST: bool = cfg!(desktop);

/// A smaller heap has no caches.
pub const SMALLEST_HEAP_BYTES: usize = 1 << 20;

/// How much of the depot one call merges, unless it would otherwise fail: 4 KiB.
const MERGE_STEP: usize = 256;

/// The way to a heap.
///
/// # Safety
///
/// `with` must hold the lock that the caches were leased with, and give the heap that they were
/// leased for, after [`Caches::keep_sole_user_out`]. Nothing else may change the heap, apart from
/// [`Caches::alone`].
pub unsafe trait Central {
    /// Runs `section` under the lock.
    fn with<R>(&self, section: impl FnOnce(&mut RawHeap) -> R) -> R;
}

/// The caches of one heap, through which all its blocks must go.
///
/// No method may be entered again from a signal handler. A `central` argument must be this heap's.
pub struct Caches {
    group: &'static Group,
    words: Words,
    budget: usize,
}

// SAFETY: `words` is only a base address. The gates and the heap's lock guard the rest.
unsafe impl Send for Caches {}
// SAFETY: as above.
unsafe impl Sync for Caches {}

impl Caches {
    /// Caches for `heap`, which `lock` guards and which may use `budget` bytes. `None` if it is
    /// small, too many others have some, or the system cannot take them back from idle threads.
    ///
    /// Unless it `is_shared` already, every change must first be tried [`alone`](Self::alone).
    pub fn lease(heap: &RawHeap, lock: &HeapLock, budget: usize, is_shared: bool) -> Option<Self> {
        let is_large = heap.capacity().min(budget) >= SMALLEST_HEAP_BYTES;
        (EXIST && is_large && lock.is_leased() && fences::prepare()).then_some(())?;
        let _tables = fork::TABLES.lock();
        let group = ALL.iter().find(|group| claim_once(&group.is_leased))?;
        group.level.restart(heap.used());
        group.sole_user.restart(is_shared);
        let words = heap.words();
        Some(Self {
            group,
            words,
            budget,
        })
    }

    /// Where the figures are, for as long as this value lives.
    pub fn group(&self) -> &'static Group {
        self.group
    }

    /// A listed block for `layout`, if nothing else is to be done.
    #[inline(always)]
    pub fn try_alloc(&self, layout: Layout) -> Option<NonNull<u8>> {
        let len = granules_for(layout.size());
        (layout.align() <= GRANULE).then_some(())?;
        self.enter(|cache, stock| {
            let list = stock.list(len)?;
            (list.head.is_some() && cache.share.try_add(len * GRANULE)).then(|| list.pop())?
        })
    }

    /// Lists `block` if nothing else is to be done, and returns whether it did. Just before, it calls
    /// `last_use`, which must not use the heap.
    ///
    /// # Safety
    ///
    /// As for [`RawHeap::free`].
    #[inline(always)]
    pub unsafe fn try_free(
        &self,
        block: NonNull<u8>,
        size: usize,
        last_use: impl FnOnce(),
    ) -> bool {
        let len = granules_for(size);
        let listed = self.enter(|cache, stock| {
            let list = stock.list(len)?;
            cache.share.try_subtract(len * GRANULE).then(last_use)?;
            // SAFETY: the caller's promise.
            unsafe { list.push(self.words.rebase(block)) };
            Some(())
        });
        listed.is_some()
    }

    /// Resizes a small block to another small size without the lock, if that can be done. It may
    /// move to any granule.
    ///
    /// # Safety
    ///
    /// As for [`RawHeap::resize`].
    #[inline]
    pub unsafe fn try_resize(
        &self,
        block: NonNull<u8>,
        old_size: usize,
        new_size: usize,
    ) -> Option<NonNull<u8>> {
        let (old, len) = (self.words.span_of(block, old_size), granules_for(new_size));
        let block = self.words.rebase(block);
        if len == old.len {
            return Some(block);
        }
        (old.len.max(len) <= MAX_LISTED).then_some(())?;
        self.enter(|cache, stock| {
            if len < old.len {
                cache
                    .share
                    .try_subtract((old.len - len) * GRANULE)
                    .then_some(())?;
                // SAFETY: the caller gives up the tail, which is small.
                unsafe { stock.keep(self.words, Span::between(old.start + len, old.end())) };
                return Some(block);
            }
            let moved = self.take(stock, len)?;
            self.add(cache, len - old.len);
            // SAFETY: both blocks are live, the new one is the longer, and the old one is small.
            unsafe {
                heap::copy_granules(block, moved, old.len);
                stock.keep(self.words, old);
            }
            Some(moved)
        })
    }

    /// Fails only if no free span fits `layout` even with every cache taken back.
    ///
    /// # Safety
    ///
    /// `central` must be this heap's.
    #[inline(never)]
    pub unsafe fn alloc(&self, central: &impl Central, layout: Layout) -> Option<NonNull<u8>> {
        let len = granules_for(layout.size());
        let at_hand = self.is_cached(len).then(|| {
            self.enter(
                #[inline(always)]
                |cache, stock| {
                    let block = match layout.align() <= GRANULE {
                        true => self.take(stock, len),
                        false => self.take_aligned(stock, len, layout.align()),
                    };
                    block.inspect(|_| self.add(cache, len))
                },
            )
        });
        // SAFETY: the caller's promise.
        (at_hand.flatten()).or_else(|| unsafe { self.alloc_centrally(central, layout) })
    }

    /// # Safety
    ///
    /// As for [`RawHeap::free`], and `central` must be this heap's.
    #[inline(never)]
    pub unsafe fn free(&self, central: &impl Central, block: NonNull<u8>, size: usize) {
        let block = self.words.span_of(block, size);
        let kept = self.is_cached(block.len).then(|| {
            self.enter(
                #[inline(always)]
                |cache, stock| {
                    // SAFETY: the caller's promise.
                    let surplus = unsafe { stock.keep(self.words, block) };
                    let allowance = self.group.allowance.load(Relaxed);
                    let left = self.subtract(threads::slot(), Some(cache), block.len);
                    let is_due = match left {
                        Some(left) => {
                            left == 0
                                || self.group.is_glutted.load(Relaxed)
                                || stock.is_over(allowance)
                        }
                        None => stock.is_spare_over(allowance),
                    };
                    Some((surplus, left, is_due))
                },
            )
        });
        let kept = kept.flatten();
        if kept.is_some_and(|(surplus, _, is_due)| surplus.len == 0 && !is_due) {
            return;
        }
        let slot = threads::claim_eventually().unwrap_or(SLOTS);
        // SAFETY: the caller's promise.
        unsafe {
            self.locked(central, |locked| {
                let left = match kept {
                    Some((surplus, left, _)) => {
                        locked.heap.give_span(surplus);
                        left
                    }
                    None => {
                        locked.heap.free(self.words.pointer_to(block.start), size);
                        self.subtract(slot, None, block.len)
                    }
                };
                if self.is_cached(block.len) && self.may_open(locked, slot) {
                    locked.with_own(slot, Self::trim);
                }
                if left == Some(0) {
                    locked.clear_if_empty();
                } else if locked.is_glutted() {
                    locked.depot.merge(locked.heap, MERGE_STEP);
                }
            });
        }
    }

    /// # Safety
    ///
    /// As for [`RawHeap::resize_in_place`], and `central` must be this heap's.
    #[inline(never)]
    pub unsafe fn resize_in_place(
        &self,
        central: &impl Central,
        block: NonNull<u8>,
        old_size: usize,
        new_size: usize,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise.
        unsafe {
            self.locked(central, |locked| {
                let is_resized = locked.heap.resize_in_place(block, old_size, new_size);
                is_resized.then(|| {
                    self.count_resize(old_size, new_size);
                    self.words.rebase(block)
                })
            })
        }
    }

    /// # Safety
    ///
    /// As for [`RawHeap::grow_downwards`], and `central` must be this heap's.
    #[cold]
    pub unsafe fn grow_downwards(
        &self,
        central: &impl Central,
        block: NonNull<u8>,
        old_size: usize,
        new: Layout,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise.
        unsafe {
            self.locked(central, |locked| {
                self.could_fit(locked, new.size().saturating_sub(old_size))
                    .then_some(())?;
                Self::merge_all(locked);
                let grown = locked.heap.grow_downwards(block, old_size, new);
                grown.inspect(|_| self.count_resize(old_size, new.size()))
            })
        }
    }

    /// Gives every cached block back to `heap`, so that it sees all the free space.
    ///
    /// # Safety
    ///
    /// `heap` must be this one, under its lock.
    pub unsafe fn drain(&self, heap: &mut RawHeap) {
        // SAFETY: the caller's promise.
        Self::merge_all(&mut unsafe { LockedGroup::new(self.group, heap, self.budget) });
    }

    /// Like [`RawHeap::verify`], for the cached blocks.
    ///
    /// # Safety
    ///
    /// `heap` must be this one, under its lock.
    pub unsafe fn verify(&self, heap: &mut RawHeap) -> Result<(), usize> {
        // SAFETY: the caller's promise.
        unsafe { LockedGroup::new(self.group, heap, self.budget) }.verify()
    }

    /// `None` if this thread has no open cache.
    #[inline(always)]
    fn enter<R>(&self, work: impl FnOnce(&Cache, &mut Stock) -> Option<R>) -> Option<R> {
        let cache = self.group.level.get(threads::slot())?;
        // SAFETY: inside the gate the stock is this thread's, and no `work` enters again.
        (cache.gate).enter(
            #[inline(always)]
            || work(cache, unsafe { &mut *cache.stock.get() }),
        )
    }

    /// # Safety
    ///
    /// `central` must be this heap's.
    #[inline]
    unsafe fn locked<R>(
        &self,
        central: &impl Central,
        work: impl FnOnce(&mut LockedGroup<'_>) -> R,
    ) -> R {
        // SAFETY: the caller's promise, and no `work` comes here again.
        central.with(|heap| work(&mut unsafe { LockedGroup::new(self.group, heap, self.budget) }))
    }

    /// The heap places medium blocks better, so they are cached only to spare threads its lock.
    #[inline]
    fn is_cached(&self, len: usize) -> bool {
        len <= MAX_LISTED || (len <= MAX_MEDIUM && self.group.is_loose.load(Relaxed))
    }

    /// A block from the stock, unless that would be new memory while the depot has some to reuse.
    #[inline]
    fn take(&self, stock: &mut Stock, len: usize) -> Option<NonNull<u8>> {
        let is_in_depot =
            (stock.list(len)).is_some_and(|list| list.head.is_none() && self.group.is_stocked(len));
        (!is_in_depot).then(|| stock.take(self.words, len))?
    }

    /// A program that frees an aligned block often asks for another like it.
    fn take_aligned(&self, stock: &mut Stock, len: usize, align: usize) -> Option<NonNull<u8>> {
        let list = stock.list(len)?;
        let first = self.words.span_of(list.head?.cast(), GRANULE);
        (heap::padding(self.words, first, align) == 0).then(|| list.pop())?
    }

    #[inline]
    fn add(&self, cache: &Cache, len: usize) {
        if !self.group.level.try_rise(&cache.share, len * GRANULE) {
            self.add_slowly(len);
        }
    }

    #[inline(never)]
    fn add_slowly(&self, len: usize) {
        let (slot, bytes) = (threads::slot(), len * GRANULE);
        (self.group).counting(slot, bytes as isize, || self.group.level.add(slot, bytes));
    }

    /// Returns a lower bound of the bytes left in use, once for every few KiB that this thread frees
    /// beyond what it allocates. That is when to see whether it has cached too much.
    #[inline]
    fn subtract(&self, slot: usize, cache: Option<&Cache>, len: usize) -> Option<isize> {
        let cache = cache.or_else(|| self.group.level.get(slot));
        if cache.is_some_and(|cache| cache.share.try_subtract(len * GRANULE)) {
            return None;
        }
        Some(self.subtract_slowly(slot, len))
    }

    #[inline(never)]
    fn subtract_slowly(&self, slot: usize, len: usize) -> isize {
        let interval = match self.group.is_glutted.load(Relaxed) {
            true => MERGE_STEP / 2,
            false => self.group.allowance.load(Relaxed).max(MERGE_STEP * 8) / 8,
        };
        let bytes = len * GRANULE;
        let subtract = || self.group.level.subtract(slot, bytes, interval * GRANULE);
        self.group.counting(slot, -(bytes as isize), subtract)
    }

    fn count_resize(&self, old_size: usize, new_size: usize) {
        let (old, new) = (granules_for(old_size), granules_for(new_size));
        match new.checked_sub(old) {
            Some(more) => self.add_slowly(more),
            None => _ = self.subtract(threads::slot(), None, old - new),
        }
    }
}

impl Drop for Caches {
    fn drop(&mut self) {
        let _tables = fork::TABLES.lock();
        // SAFETY: nothing borrows this value, so no thread is in a call.
        unsafe { self.group.forget_blocks() };
        self.group.is_leased.store(false, Relaxed);
    }
}

/// The thread in `slot` has ended. Its caches go to the next thread there, or to one that needs memory.
#[cfg(hosted)]
pub(crate) fn vacate(slot: usize) {
    let _tables = fork::TABLES.lock();
    ALL.iter().for_each(|group| group.vacate(slot));
}

/// Waits for every thread to leave its caches. The caller holds every heap's lock.
#[cfg(forks)]
pub(crate) fn close_for_fork() {
    ALL.iter().for_each(Group::close);
}
