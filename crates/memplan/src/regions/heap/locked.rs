//! The heap's algorithm with its lock, thread caches, counters and records.

use core::alloc::Layout;
use core::array;
use core::cell::UnsafeCell;
use core::ops::Range;
use core::ptr::NonNull;

use memplan_engine::caches::{self, Caches, Central};
use memplan_engine::fork::HeapLock;
use memplan_engine::heap::{GRANULE, RawHeap};
use memplan_engine::optimiser::FOR_FLASH;
use memplan_engine::threads;

use super::journal::{self, Journaled};
use crate::base::CHECKED;
use crate::base::fault::{Corruption, Damage, NotChecked, Trouble};
use crate::base::holders::HeapOwners;
use crate::base::region::{Block, Kind, Region, Usage};
use crate::base::site::Call;
use crate::base::sync::Lock;
use crate::checks::RecordedHeap;
use crate::checks::grant::Grant;
use crate::checks::meter::{Meter, Metered};
use crate::regions::source::Source;

const LONGEST_LOCKED_COPY: usize = crate::base::KIB;

pub struct Locked<'m, L: Lock> {
    /// It takes no room where there are no caches.
    caches: [Option<Caches>; caches::EXIST as usize],
    lock: L,
    /// Stands in for the default lock under std, so that a `fork` can hold it.
    engine_lock: HeapLock,
    heap: UnsafeCell<RecordedHeap>,
    addresses: Range<usize>,
    meter: Meter<'m>,
    owners: HeapOwners,
}

// SAFETY: it has its bytes to itself, and values in them are reached only through a borrow of it.
unsafe impl<L: Lock + Send> Send for Locked<'_, L> {}
// SAFETY: `heap` is reached only under the lock, which is exclusive if it is `Sync`.
unsafe impl<L: Lock + Sync> Sync for Locked<'_, L> {}

impl<'m, L: Lock> Locked<'m, L> {
    const HAS_ENGINE_LOCK: bool = L::IS_DEFAULT && cfg!(feature = "std");
    const MAY_CACHE: bool = L::IS_DEFAULT && caches::EXIST && !CHECKED;

    /// `skew` is as for [`RawHeap::with_skew`].
    pub(super) fn new(mut grant: Grant<'m>, skew: usize) -> Self {
        let meter = Meter::new(&Kind::Heap, &mut grant);
        let start = grant.bytes.addr().get();
        // SAFETY: the grant lends these bytes for `'m`, which outlasts the heap.
        let mut heap = unsafe { RecordedHeap::new(&grant, meter.checks.overdraft(), skew) };
        journal::offer(&mut heap, grant.start);
        let engine_lock = Self::HAS_ENGINE_LOCK
            .then(HeapLock::lease)
            .unwrap_or_default();
        let mut caches = Self::MAY_CACHE
            .then(|| Caches::lease(heap.raw(), &engine_lock, usize::MAX, false))
            .flatten();
        meter.read_from(caches.as_ref().map(Caches::group));
        Self {
            caches: array::from_fn(|_| caches.take()),
            lock: L::UNLOCKED,
            engine_lock,
            heap: UnsafeCell::new(heap),
            addresses: start..start + grant.bytes.len(),
            meter,
            owners: HeapOwners::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn caches(&self) -> Option<&Caches> {
        self.caches.first()?.as_ref().filter(|_| Self::MAY_CACHE)
    }

    #[inline(always)]
    pub(crate) fn owns(&self, block: *mut u8) -> bool {
        self.addresses.contains(&block.addr())
    }

    /// No block's offset is as high as this.
    pub(crate) fn extent(&self) -> usize {
        self.addresses.len()
    }

    /// Gives its blocks backtraces from now on, if this build records any.
    pub(crate) fn trace(&self, is_global: bool) {
        let group = self.caches().map(Caches::group);
        (self.owners).begin(self.meter.name, self.addresses.clone(), group, is_global);
        self.note_level();
        #[cfg(feature = "std")]
        if is_global {
            self.with(|heap| self.journaled(heap).begin_on_trial());
        }
    }

    /// The way to make any change that moves blocks or holes.
    #[inline(always)]
    fn journaled<'a>(&'a self, heap: &'a mut RecordedHeap) -> Journaled<'a> {
        Journaled::new(heap, &self.meter, L::IS_SHARED)
    }

    /// For a block that goes straight to or from the caches, which never make a new peak that way.
    #[inline(always)]
    pub(crate) fn owners(&self) -> &HeapOwners {
        &self.owners
    }

    #[inline(always)]
    fn note_level(&self) {
        if self.owners.is_on() {
            self.owners.note_level(self.level());
        }
    }

    /// What is used, or with caches this thread's lower bound of that.
    #[inline(always)]
    fn level(&self) -> usize {
        match self.caches() {
            Some(caches) => caches.group().level().seen_by(threads::slot()),
            None => self.with(|heap| heap.used()),
        }
    }

    /// Runs `resize`, and if that gives a block, moves the count from the old one to it.
    #[inline(always)]
    fn note_resized(
        &self,
        (block, size): (NonNull<u8>, usize),
        (new_size, call): (usize, Call),
        resize: impl FnOnce() -> Option<NonNull<u8>>,
    ) -> Option<NonNull<u8>> {
        let old = self.owners.detach(block);
        let resized = resize();
        match resized.filter(|_| self.owners.is_on()) {
            None => self.owners.restore(block, old),
            Some(resized) => {
                self.owners.made(resized, new_size, call);
                // While it moved the heap may have held both, and then that may be its peak.
                let both = self.level() + size.next_multiple_of(GRANULE);
                if resized != block && self.owners.is_new_peak(both) && self.has_reached(both) {
                    self.owners.note_level(both);
                }
                self.owners.freed(old, size);
                self.note_level();
            }
        }
        resized
    }

    fn has_reached(&self, level: usize) -> bool {
        match self.caches() {
            Some(caches) => caches.group().level().peak() >= level,
            None => self.usage().peak >= level as u64,
        }
    }

    pub(super) fn drain(&self) {
        self.uncached(RecordedHeap::drain);
    }

    pub(super) fn remaining(&self) -> usize {
        self.with(|heap| match self.caches() {
            Some(caches) => (heap.raw().capacity()).saturating_sub(caches.group().level().used()),
            None => heap.remaining(),
        })
    }

    /// The largest free block, and all the free bytes.
    pub(super) fn free_space(&self) -> (usize, usize) {
        self.uncached(|heap| (heap.largest_free(), heap.remaining()))
    }

    /// What is used, and the most since it was last recorded.
    fn used_and_peak(&self, heap: &RecordedHeap) -> (usize, usize) {
        match self.caches().map(|caches| caches.group().level()) {
            Some(level) => (level.used(), level.peak()),
            None => (heap.used(), heap.peak()),
        }
    }

    /// No `section` runs the user's code or raises a fault, so none is entered twice.
    #[inline(always)]
    fn with<R>(&self, section: impl FnOnce(&mut RecordedHeap) -> R) -> R {
        // SAFETY: either lock keeps other threads out, and this thread does not come back in.
        let heap = || unsafe { &mut *self.heap.get() };
        match Self::HAS_ENGINE_LOCK {
            true => self.engine_lock.with(
                #[inline(always)]
                || {
                    if let Some(caches) = self.caches() {
                        // SAFETY: this is the lock that they were leased with.
                        unsafe { caches.keep_sole_user_out() };
                    }
                    section(heap())
                },
            ),
            false => self.lock.with(
                #[inline(always)]
                || section(heap()),
            ),
        }
    }

    /// Like `with`, for a section that must see all the free space.
    fn uncached<R>(&self, section: impl FnOnce(&mut RecordedHeap) -> R) -> R {
        self.with(|heap| {
            if let Some(caches) = self.caches() {
                // SAFETY: they are this heap's, and its lock is held.
                unsafe { caches.drain(heap.raw()) };
            }
            self.journaled(heap).note_merge();
            section(heap)
        })
    }

    /// Makes a change, either `directly` to the heap or through the caches.
    #[inline(always)]
    fn change<R>(
        &self,
        is_new: bool,
        directly: impl Fn(&mut RecordedHeap) -> R,
        cached: impl FnOnce(&Caches) -> R,
    ) -> R {
        let Some(caches) = self.caches() else {
            return match Self::MAY_CACHE {
                true => self.change_out_of_line(directly),
                // As an `FnOnce`, `directly` itself would be called through a shim that is not inlined.
                #[allow(clippy::redundant_closure, reason = "it carries the attribute")]
                false => self.change_locked(
                    #[inline(always)]
                    |heap| directly(heap),
                ),
            };
        };
        // SAFETY: they are this heap's, and let this thread have it to itself. No change waits.
        let alone = unsafe {
            caches.alone(
                self,
                is_new,
                #[inline(always)]
                move || {
                    let heap = &mut *self.heap.get();
                    (directly(heap), heap.raw())
                },
            )
        };
        alone.unwrap_or_else(
            #[inline(always)]
            || cached(caches),
        )
    }

    #[inline(never)]
    fn change_out_of_line<R>(&self, section: impl FnOnce(&mut RecordedHeap) -> R) -> R {
        self.change_locked(section)
    }

    /// Next to a lock, publishing the figures costs little, and a global heap has no other moment to
    /// do so.
    #[inline(always)]
    fn change_locked<R>(&self, section: impl FnOnce(&mut RecordedHeap) -> R) -> R {
        self.with(
            #[inline(always)]
            |heap| {
                let result = section(heap);
                match FOR_FLASH {
                    true => self.record_change_out_of_line(heap),
                    false => self.record_change(heap),
                }
                result
            },
        )
    }

    #[inline(always)]
    fn record_change(&self, heap: &mut RecordedHeap) {
        if L::IS_SHARED && self.meter.is_mapped() {
            self.meter.record(heap.take_peak(), heap.used());
        }
    }

    #[inline(never)]
    fn record_change_out_of_line(&self, heap: &mut RecordedHeap) {
        self.record_change(heap);
    }
}

// SAFETY: it holds the engine's lock whenever there are caches, and they were leased with that.
unsafe impl<L: Lock> Central for Locked<'_, L> {
    #[inline]
    fn with<R>(&self, section: impl FnOnce(&mut RawHeap) -> R) -> R {
        Locked::with(self, |heap| {
            let result = section(heap.raw());
            self.journaled(heap).note_caches(self.caches());
            result
        })
    }
}

// SAFETY: the algorithm hands out disjoint blocks of the grant, which stay until they are freed.
// If there are caches, every block goes through them, and `self` is their heap.
unsafe impl<L: Lock> Source for Locked<'_, L> {
    #[inline(always)]
    fn take(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        let taken = self.change(
            true,
            #[inline(always)]
            move |heap| self.journaled(heap).alloc(layout, call),
            #[inline(always)]
            |caches| {
                // SAFETY: they are this heap's.
                let slowly = || unsafe { caches.alloc(self, layout) };
                caches
                    .try_alloc(layout)
                    .or_else(slowly)
                    .ok_or(Trouble::FULL)
            },
        );
        if let Ok(block) = taken {
            self.owners.made(block, layout.size(), call);
            self.note_level();
        }
        taken
    }

    #[inline(always)]
    unsafe fn give_back(&self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        self.owners.freed(self.owners.detach(block), size);
        // SAFETY: the caller's promise.
        let outcome = unsafe {
            self.change(
                false,
                #[inline(always)]
                move |heap| self.journaled(heap).free(block, size),
                #[inline(always)]
                |caches| {
                    if !caches.try_free(block, size, || ()) {
                        caches.free(self, block, size);
                    }
                    Ok(())
                },
            )
        };
        if self.caches().is_none() {
            self.note_level();
        }
        outcome
    }

    #[inline(always)]
    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        let mut outcome = Ok(None);
        let call = owner.unwrap_or(Call::Trait);
        self.note_resized(
            (block, size),
            (new_size, call),
            #[inline(always)]
            || {
                // SAFETY: the caller's promise.
                outcome = unsafe {
                    self.change(
                        true,
                        #[inline(always)]
                        |heap| {
                            self.journaled(heap)
                                .resize_in_place(block, size, new_size, owner)
                        },
                        |caches| Ok(caches.resize_in_place(self, block, size, new_size)),
                    )
                };
                *outcome.as_ref().ok()?
            },
        );
        outcome
    }

    #[cold]
    unsafe fn grow_downwards(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
        call: Call,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise.
        self.note_resized((block, old.size()), (new.size(), call), || unsafe {
            self.change(
                true,
                |heap| self.journaled(heap).grow_downwards(block, old, new, call),
                |caches| caches.grow_downwards(self, block, old.size(), new),
            )
        })
    }

    #[cfg(feature = "std")]
    fn note_filling(&self, block: NonNull<u8>, needed: Option<usize>) -> bool {
        journal::is_any_open() && self.with(|heap| self.journaled(heap).note_filling(block, needed))
    }

    /// Takes the lock at most once. Only short copies are made under it, so that no thread waits long.
    #[inline(always)]
    unsafe fn resize_at_once(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
        call: Call,
    ) -> Option<NonNull<u8>> {
        let is_short = |layout: Layout| (1..=LONGEST_LOCKED_COPY).contains(&layout.size());
        let is_plain = new.align() <= old.align().min(GRANULE);
        if CHECKED || FOR_FLASH || !(is_short(old) && is_short(new) && is_plain) {
            return None;
        }
        let (old, new) = (old.size(), new.size());
        // SAFETY: the caller's promise, and neither size is zero.
        self.note_resized(
            (block, old),
            (new, call),
            #[inline(always)]
            || unsafe {
                self.change(
                    true,
                    #[inline(always)]
                    move |heap| self.journaled(heap).resize(block, old, new),
                    |caches| caches.try_resize(block, old, new),
                )
            },
        )
    }
}

impl<L: Lock> Drop for Locked<'_, L> {
    fn drop(&mut self) {
        self.publish();
        journal::close(self.heap.get_mut());
        if let Some(level) = self.caches().map(|caches| caches.group().level()) {
            let used = level.used();
            self.meter.record(level.peak(), used);
            self.meter.read_from(None);
        }
    }
}

impl<L: Lock> Metered for Locked<'_, L> {
    #[inline(always)]
    fn meter(&self) -> &Meter<'_> {
        &self.meter
    }
}

impl<L: Lock> Region for Locked<'_, L> {
    fn usage(&self) -> Usage<'static> {
        let ((used, peak), high_water) =
            self.with(|heap| (self.used_and_peak(heap), heap.high_water()));
        let usage = self.meter.usage(used);
        Usage {
            peak: usage.peak.max(peak as u64),
            high_water: high_water.map(|bytes| bytes as u64),
            ..usage
        }
    }

    fn publish(&self) {
        self.with(|heap| {
            if self.caches().is_none() {
                self.meter.record(heap.take_peak(), heap.used());
            }
            self.meter.record_high_water(heap.high_water());
        });
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.meter.checks.fail_allocation(nth)
    }

    fn verify(&self) -> Result<(), Corruption> {
        let name = self.meter.name;
        self.with(|heap| {
            heap.verify(name)?;
            // SAFETY: they are this heap's, and its lock is held.
            let cached = self
                .caches()
                .map(|caches| unsafe { caches.verify(heap.raw()) });
            (cached.unwrap_or(Ok(())))
                .map_err(|offset| Corruption::new(name, Damage::Bookkeeping, offset))
        })?;
        self.meter.checks.verify()
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        match after {
            None => self.uncached(|heap| heap.next_block(None)),
            Some(_) => self.with(|heap| heap.next_block(after)),
        }
    }
}
