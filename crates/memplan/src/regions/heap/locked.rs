//! The heap's algorithm with its lock, counters and records.

use core::alloc::Layout;
use core::cell::UnsafeCell;
use core::ops::Range;
use core::ptr::NonNull;

#[cfg(feature = "std")]
use memplan_engine::fork::HeapLock;
use memplan_engine::heap::GRANULE;

use crate::base::CHECKED;
use crate::base::fault::Corruption;
use crate::base::fault::NotChecked;
use crate::base::fault::Trouble;
use crate::base::region::{Block, Kind, Region, Usage};
use crate::base::site::Call;
use crate::base::sync::Lock;
use crate::checks::RecordedHeap;
use crate::checks::grant::Grant;
use crate::checks::meter::Meter;
use crate::checks::meter::Metered;
use crate::regions::source::Source;

const LONGEST_LOCKED_COPY: usize = crate::base::KIB;

pub struct Locked<'m, L: Lock> {
    lock: L,
    /// Takes the place of `lock`, so that a `fork` finds it wherever the heap has moved.
    #[cfg(feature = "std")]
    fork_lock: Option<HeapLock>,
    #[cfg(feature = "std")]
    spare_lock: crate::base::sync::Mutex,
    heap: UnsafeCell<RecordedHeap>,
    addresses: Range<usize>,
    meter: Meter<'m>,
}

// SAFETY: it has its bytes to itself, and values in them are reached only through a borrow of it.
unsafe impl<L: Lock + Send> Send for Locked<'_, L> {}
// SAFETY: `heap` is reached only under the lock, which is exclusive if it is `Sync`.
unsafe impl<L: Lock + Sync> Sync for Locked<'_, L> {}

impl<'m, L: Lock> Locked<'m, L> {
    pub(super) fn new(mut grant: Grant<'m>) -> Self {
        let meter = Meter::new(Kind::Heap, &mut grant);
        let start = grant.bytes.addr().get();
        Self {
            lock: L::UNLOCKED,
            #[cfg(feature = "std")]
            fork_lock: L::IS_DEFAULT.then(HeapLock::lease).flatten(),
            #[cfg(feature = "std")]
            spare_lock: Default::default(),
            // SAFETY: the grant lends these bytes for `'m`, which outlasts the heap.
            heap: UnsafeCell::new(unsafe { RecordedHeap::new(&grant, meter.checks.overdraft()) }),
            addresses: start..start + grant.bytes.len(),
            meter,
        }
    }

    #[inline(always)]
    pub(crate) fn owns(&self, block: *mut u8) -> bool {
        self.addresses.contains(&block.addr())
    }

    pub(super) fn drain(&self) {
        self.with(RecordedHeap::drain);
    }

    pub(super) fn remaining(&self) -> usize {
        self.with(|heap| heap.remaining())
    }

    /// The largest free block, and all the free bytes.
    pub(super) fn free_space(&self) -> (usize, usize) {
        self.with(|heap| (heap.largest_free(), heap.remaining()))
    }

    /// No `section` runs the user's code or raises a fault, so none is entered twice.
    #[inline(always)]
    fn with<R>(&self, section: impl FnOnce(&mut RecordedHeap) -> R) -> R {
        #[cfg(feature = "std")]
        if L::IS_DEFAULT {
            let _guard = self.fork_lock.as_deref().unwrap_or(&self.spare_lock).lock();
            // SAFETY: the lock keeps other threads out, and this thread does not come back in.
            return section(unsafe { &mut *self.heap.get() });
        }
        // SAFETY: as above.
        self.lock.with(
            #[inline(always)]
            || section(unsafe { &mut *self.heap.get() }),
        )
    }

    /// Like `with`, for a section that changes the figures. Next to a lock, publishing them costs
    /// little, and a global heap has no other moment to do so.
    #[inline(always)]
    fn change<R>(&self, section: impl FnOnce(&mut RecordedHeap) -> R) -> R {
        self.with(
            #[inline(always)]
            |heap| {
                let result = section(heap);
                if L::IS_SHARED && self.meter.is_mapped() {
                    self.meter.record(heap.take_peak(), heap.used());
                }
                result
            },
        )
    }
}

// SAFETY: the algorithm hands out disjoint blocks of the grant, which stay until they are freed.
unsafe impl<L: Lock> Source for Locked<'_, L> {
    #[inline(always)]
    fn take(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        self.change(
            #[inline(always)]
            |heap| heap.alloc(layout, call),
        )
    }

    #[inline(always)]
    unsafe fn give_back(&self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        // SAFETY: the caller's promise.
        self.change(
            #[inline(always)]
            |heap| unsafe { heap.free(block, size) },
        )
    }

    #[inline(always)]
    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        // SAFETY: the caller's promise.
        self.change(
            #[inline(always)]
            |heap| unsafe { heap.resize_in_place(block, size, new_size) },
        )
    }

    /// Takes the lock once. Only short copies are made under it, so that no thread waits long.
    #[inline(always)]
    unsafe fn resize_at_once(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Option<NonNull<u8>> {
        let is_short = |layout: Layout| (1..=LONGEST_LOCKED_COPY).contains(&layout.size());
        let is_plain = new.align() <= old.align().min(GRANULE);
        if CHECKED || !(is_short(old) && is_short(new) && is_plain) {
            return None;
        }
        // SAFETY: the caller's promise, and neither size is zero.
        self.change(
            #[inline(always)]
            |heap| unsafe { heap.resize(block, old.size(), new.size()) },
        )
    }
}

impl<L: Lock> Drop for Locked<'_, L> {
    fn drop(&mut self) {
        self.publish();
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
        let (used, peak, high_water) =
            self.with(|heap| (heap.used(), heap.peak(), heap.high_water()));
        let usage = self.meter.usage(used);
        Usage {
            peak: usage.peak.max(peak as u64),
            high_water: high_water.map(|bytes| bytes as u64),
            ..usage
        }
    }

    fn publish(&self) {
        self.with(|heap| {
            self.meter.record(heap.take_peak(), heap.used());
            self.meter.record_high_water(heap.high_water());
        });
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.meter.checks.fail_allocation(nth)
    }

    fn verify(&self) -> Result<(), Corruption> {
        self.with(|heap| heap.verify(self.meter.name))?;
        self.meter.checks.verify()
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        self.with(|heap| heap.next_block(after))
    }
}
