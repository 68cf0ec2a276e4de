//! The layer in a release build, where it stores nothing and compiles to nothing.

use core::alloc::Layout;
use core::ops::Range;
use core::ptr::NonNull;

use memplan_engine::heap::RawHeap;

use crate::base::address::Way;
use crate::base::fault::NotChecked;
use crate::base::fault::Trouble;
use crate::base::fault::{Corruption, Damage};
use crate::base::region::{Block, Kind};
use crate::base::site::Call;
use crate::checks::grant::Grant;
use crate::checks::meter::Metered;
use crate::checks::{CountedSite, Reclaimed};

/// The bytes at the end of a region that hold its guard.
pub(crate) const GUARD_BYTES: usize = 0;

/// What a map adds to a region of `budget` bytes for its records, unless it is told.
pub(crate) const fn default_allowance(_budget: usize, _is_lean: bool) -> usize {
    0
}

/// The offset of an object in its slot, and the distance between slots.
pub(crate) const fn slot_layout(_size: usize, slot_size: usize, _align: usize) -> (usize, usize) {
    (0, slot_size)
}

#[inline(always)]
pub(crate) fn before_allocation(_region: &impl Metered, _call: Call) -> Result<(), Trouble> {
    Ok(())
}

#[inline(always)]
pub(crate) fn after_allocation(_region: &impl Metered, _size: usize, _call: Call) {}

#[inline(always)]
pub(crate) fn before_free(_region: &impl Metered) -> Result<(), Corruption> {
    Ok(())
}

#[cfg(feature = "std")]
pub(super) fn set_counts_overflow(_is_on: bool) -> Result<(), NotChecked> {
    Err(NotChecked)
}

/// Starts or stops counting what each call site holds.
pub(crate) fn count_sites(_is_on: bool) {}

/// The lines that have allocated in the regions of this name while they were counted.
pub(crate) fn counted_sites(_region: &str) -> impl Iterator<Item = CountedSite> {
    core::iter::empty()
}

/// The plain site that a place of the store stands for, if it does. That may be no known line.
#[cfg(feature = "std")]
pub(crate) fn site_at(_place: u32) -> Option<Option<crate::base::site::Site>> {
    None
}

/// Tells the sanitizers that `bytes` may be used freely.
#[inline(always)]
pub(crate) fn expose(_bytes: NonNull<[u8]>) {}

/// Tells the sanitizers that `bytes` hold no block yet.
#[inline(always)]
pub(crate) fn withhold(_bytes: NonNull<[u8]>) {}

/// What the checks keep for a region as a whole.
pub(crate) struct RegionChecks;

impl RegionChecks {
    pub(crate) fn new(_kind: Kind, _grant: &mut Grant<'_>) -> Self {
        Self
    }

    /// How far past its budget the region may go.
    #[inline(always)]
    pub(crate) fn overdraft(&self) -> usize {
        0
    }

    /// Whether the region is being described for its first overflow.
    #[cfg(feature = "std")]
    pub(crate) fn is_reporting_overflow(&self) -> bool {
        false
    }

    pub(crate) fn fail_allocation(&self, _nth: usize) -> Result<(), NotChecked> {
        Err(NotChecked)
    }

    pub(crate) fn verify(&self) -> Result<(), Corruption> {
        Ok(())
    }
}

/// Lets one thread at a time at the records of a shared arena.
pub(crate) struct RecordsLock;

impl RecordsLock {
    pub(crate) fn new() -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, section: impl FnOnce() -> R) -> R {
        section()
    }
}

/// The blocks of an arena or stack, which are exactly where the cursors say.
pub(crate) struct BumpRecords {
    base: NonNull<u8>,
}

impl BumpRecords {
    pub(crate) fn new(grant: &Grant<'_>) -> Self {
        Self {
            base: grant.bytes.cast(),
        }
    }

    /// The block that the cursors have put at `start`.
    #[inline(always)]
    pub(crate) fn place(
        &self,
        _way: Way,
        start: usize,
        _layout: Layout,
        _call: Call,
    ) -> Result<NonNull<u8>, Trouble> {
        Ok(self.pointer_to(start))
    }

    /// The `start` that a live block was placed at.
    #[inline(always)]
    pub(crate) fn locate(&self, block: NonNull<u8>, _size: usize) -> Result<usize, Corruption> {
        Ok(block.addr().get())
    }

    /// A located block has been freed.
    #[inline(always)]
    pub(crate) fn retire(&self, _block: NonNull<u8>) {}

    /// A located block changes its size. It grows only if it is on top of the low end.
    #[inline(always)]
    pub(crate) fn resize(
        &self,
        block: NonNull<u8>,
        _new_size: usize,
        _owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        Ok(Some(self.pointer_to(block.addr().get())))
    }

    /// A cursor falls to `to`.
    #[inline(always)]
    pub(crate) fn rewind(&self, _way: Way, _to: usize) -> Result<(), Corruption> {
        Ok(())
    }

    /// What has been freed since the last call, and what is live.
    #[inline(always)]
    pub(crate) fn take_reclaimed(&self) -> Option<Reclaimed> {
        None
    }

    /// Lends out the `len` free bytes between the cursors, of which `low` is the first.
    pub(crate) fn free_bytes(&self, low: usize, len: usize) -> Result<NonNull<[u8]>, Corruption> {
        Ok(NonNull::slice_from_raw_parts(self.pointer_to(low), len))
    }

    pub(crate) fn out_of_order(
        &self,
        region: &'static str,
        block: NonNull<u8>,
        _size: usize,
        range: Range<usize>,
    ) -> Corruption {
        let offset = block.addr().get().clamp(range.start, range.end) - range.start;
        Corruption::new(region, Damage::OutOfOrder { on_top: None }, offset)
    }

    pub(crate) fn verify(&self) -> Result<(), Corruption> {
        Ok(())
    }

    /// `ends` are the offsets that the two ends cover.
    pub(crate) fn next_block(
        &self,
        after: Option<&Block>,
        ends: [Range<usize>; 2],
    ) -> Option<Block> {
        let from = after.map_or(0, Block::end);
        let mut blocks = ends.into_iter().map(Block::spanning);
        blocks.find(|block| block.size > 0 && block.offset >= from)
    }

    #[inline(always)]
    fn pointer_to(&self, address: usize) -> NonNull<u8> {
        // SAFETY: callers pass addresses in the region, and no buffer holds address 0.
        unsafe { NonNull::new_unchecked(self.base.as_ptr().with_addr(address)) }
    }
}

/// The slots of a pool. A vacant one holds a `Link` to the next, in place of its object.
///
/// Every method takes the object of a slot in the pool, and a pool uses one type of link.
pub(crate) struct SlotRecords;

impl SlotRecords {
    pub(crate) fn new(_region: &'static str, _size: usize, _slot_size: usize) -> Self {
        Self
    }

    /// The number of a slot, for a pool that does not have it at hand.
    #[inline(always)]
    pub(crate) fn index_if_needed(&self, _find: impl FnOnce() -> Option<usize>) -> usize {
        0
    }

    /// Makes a slot that has never been used a vacant one.
    #[inline(always)]
    pub(crate) unsafe fn prepare<Link>(&self, object: NonNull<u8>, _index: usize, link: Link) {
        // SAFETY: a slot is large enough for a link, and this one is not in use.
        unsafe { object.cast().write_unaligned(link) }
    }

    /// The link in a vacant slot, unless it is known to be damaged.
    #[inline(always)]
    pub(crate) unsafe fn link<Link>(&self, object: NonNull<u8>) -> Option<Link> {
        // SAFETY: a vacant slot holds a link.
        Some(unsafe { object.cast().read_unaligned() })
    }

    /// Takes a vacant slot, and returns its link.
    #[inline(always)]
    pub(crate) unsafe fn occupy<Link>(
        &self,
        object: NonNull<u8>,
        _index: usize,
        _call: Call,
    ) -> Result<Link, Corruption> {
        // SAFETY: a vacant slot holds a link.
        Ok(unsafe { object.cast().read_unaligned() })
    }

    /// Makes an occupied slot vacant, unless it is damaged.
    #[inline(always)]
    pub(crate) unsafe fn vacate<Link>(
        &self,
        object: NonNull<u8>,
        index: usize,
        link: Link,
    ) -> Result<(), Corruption> {
        // SAFETY: the object is gone, so the slot is as good as new.
        unsafe { self.prepare(object, index, link) };
        Ok(())
    }

    pub(crate) unsafe fn verify(
        &self,
        _object: NonNull<u8>,
        _index: usize,
    ) -> Result<(), Corruption> {
        Ok(())
    }

    /// The record of a touched slot, if it is occupied and records are kept.
    pub(crate) unsafe fn describe(&self, _object: NonNull<u8>, _index: usize) -> Option<Block> {
        None
    }
}

/// A heap whose blocks are the algorithm's own.
pub(crate) struct RecordedHeap {
    raw: RawHeap,
}

impl RecordedHeap {
    /// # Safety
    ///
    /// The grant's bytes must outlive the heap. `skew` is as for `RawHeap::with_skew`.
    pub(crate) unsafe fn new(grant: &Grant<'_>, _overdraft: usize, skew: usize) -> Self {
        Self {
            // SAFETY: the caller's promise, and a grant is exclusive.
            raw: unsafe { RawHeap::with_skew(grant.bytes, skew) },
        }
    }

    #[inline(always)]
    pub(crate) fn alloc(&mut self, layout: Layout, _call: Call) -> Result<NonNull<u8>, Trouble> {
        self.raw.alloc(layout).ok_or(Trouble::FULL)
    }

    #[inline(always)]
    pub(crate) unsafe fn free(
        &mut self,
        block: NonNull<u8>,
        size: usize,
    ) -> Result<(), Corruption> {
        // SAFETY: the caller's promise, as for `Source::give_back`.
        unsafe { self.raw.free(block, size) };
        Ok(())
    }

    #[inline(always)]
    pub(crate) unsafe fn resize_in_place(
        &mut self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        _owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        // SAFETY: the caller's promise, as for `Source::resize_in_place`.
        let is_resized = unsafe { self.raw.resize_in_place(block, size, new_size) };
        Ok(is_resized.then(|| self.raw.rebase(block)))
    }

    /// Resizes a block, moving it if it must, to a place that is aligned to a granule.
    #[inline(always)]
    pub(crate) unsafe fn resize(
        &mut self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise, as for `Source::resize_in_place`.
        unsafe { self.raw.resize(block, size, new_size) }
    }

    pub(crate) unsafe fn grow_downwards(
        &mut self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
        _call: Call,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise, as for `Source::grow_downwards`.
        unsafe { self.raw.grow_downwards(block, old.size(), new) }
    }

    /// The algorithm, for thread caches, which only this side has.
    #[inline(always)]
    pub(crate) fn raw(&mut self) -> &mut RawHeap {
        &mut self.raw
    }

    #[inline(always)]
    pub(crate) fn used(&self) -> usize {
        self.raw.used()
    }

    /// The most that has been used since the last call.
    #[inline(always)]
    pub(crate) fn take_peak(&mut self) -> usize {
        let peak = self.raw.peak();
        self.raw.restart_peak();
        peak
    }

    /// The most that has been used since `take_peak` was called.
    pub(crate) fn peak(&self) -> usize {
        self.raw.peak()
    }

    /// `None` if the layout is not that of a release build.
    pub(crate) fn high_water(&self) -> Option<usize> {
        Some(self.raw.blocks_start() + self.raw.high_water())
    }

    pub(crate) fn remaining(&self) -> usize {
        self.raw.capacity() - self.raw.used()
    }

    pub(crate) fn drain(&mut self) {
        self.raw.drain();
    }

    pub(crate) fn largest_free(&mut self) -> usize {
        self.raw.largest_free()
    }

    pub(crate) fn verify(&self, region: &'static str) -> Result<(), Corruption> {
        self.raw
            .verify()
            .map_err(|offset| Corruption::new(region, Damage::Bookkeeping, offset))
    }

    /// Lists the runs between the free spans.
    pub(crate) fn next_block(&mut self, after: Option<&Block>) -> Option<Block> {
        if after.is_none() {
            self.raw.drain();
        }
        let first = self.raw.blocks_start();
        let (mut start, end) = (
            after.map_or(first, |block| block.end() as usize).max(first),
            first + self.raw.capacity(),
        );
        loop {
            match self.raw.next_free_span(start) {
                Some(free) if free.start == start => start = free.end,
                Some(free) => return Some(Block::spanning(start..free.start)),
                None => return (start < end).then(|| Block::spanning(start..end)),
            }
        }
    }
}
