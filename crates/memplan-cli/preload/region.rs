//! The heap's memory, and the budget.
//!
//! A heap of another size would put blocks in other places. So the heap is always as large as it
//! can be, and the budget limits how far into it a block may end. A run that was only measured then
//! repeats exactly under any budget that covers its footprint.
//!
//! No address space is reserved: the heap lies far from other mappings and grows like a `brk`.

use core::alloc::Layout;
use core::ptr::NonNull;

use crate::ledger::{FaultKind, LARGEST_BUDGET};
use crate::raw::{GRANULE, MAX_BYTES, RawHeap};
use crate::system::{self, PAGE};
use crate::watch::Watch;

const _: () = assert!(LARGEST_BUDGET <= MAX_BYTES);

/// Above the addresses that language runtimes pick for themselves, and below the kernel's.
const FIRST_ADDRESS: usize = 0x4800_0000_0000;
const ADDRESSES_TRIED: usize = 64;

/// What is mapped past the furthest block, for the run that the heap cuts small blocks from.
const MARGIN: usize = 64 << 10;
const GROWTH: usize = 1 << 20;

/// The heap writes only to its tables and to free memory below its top. The tables are mapped, and
/// so is everything up to `MARGIN` past `reach`.
pub struct Region {
    heap: RawHeap,
    /// The address of the first block.
    first: usize,
    /// The address of the furthest end of a block so far.
    reach: usize,
    mapped_to: usize,
}

impl Region {
    pub fn new() -> Option<Self> {
        let size = system::address_space_limit().min(LARGEST_BUDGET) as usize;
        let len = (tables_for(size) + GROWTH).next_multiple_of(PAGE);
        let start = (0..ADDRESSES_TRIED)
            .find_map(|index| system::map_at(FIRST_ADDRESS + index * MAX_BYTES as usize, len))?;
        // SAFETY: the heap has this memory to itself, and by the type's invariant each part is
        // mapped before the heap or the program touches it.
        let heap = unsafe { RawHeap::new(NonNull::slice_from_raw_parts(start, size)) };
        let first = start.addr().get() + heap.blocks_start();
        Some(Self {
            heap,
            first,
            reach: first,
            mapped_to: start.addr().get() + len,
        })
    }

    /// The addresses that blocks have covered, all of which can be read.
    #[inline]
    pub fn extent(&self) -> core::ops::Range<usize> {
        self.first..self.reach
    }

    /// Memory from this address on has never been written.
    #[inline]
    pub fn zero_from(&self) -> usize {
        self.first + self.heap.high_water()
    }

    #[inline(always)]
    pub fn alloc(&mut self, layout: Layout, watch: Watch) -> Result<NonNull<u8>, FaultKind> {
        // The padding before an aligned block is free memory, which the heap may write to.
        if layout.align() > GRANULE {
            self.map_past(self.reach.saturating_add(layout.align()))?;
        }
        match self.heap.alloc(layout) {
            Some(block) if block.addr().get() + layout.size() <= self.reach => Ok(block),
            block => self.alloc_further(block, layout, watch),
        }
    }

    /// # Safety
    ///
    /// `block` must be live in this region, with `size`.
    #[inline(always)]
    pub unsafe fn free(&mut self, block: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise is the heap's condition.
        unsafe { self.heap.free(block, size) };
    }

    /// # Safety
    ///
    /// `block` must be live in this region, with the size `old`.
    #[inline(always)]
    pub unsafe fn resize(
        &mut self,
        block: NonNull<u8>,
        old: usize,
        new: usize,
        watch: Watch,
    ) -> bool {
        // SAFETY: the caller's promise is the heap's condition.
        if !unsafe { self.heap.resize_in_place(block, old, new) } {
            return false;
        }
        let end = block.addr().get() + new;
        if end <= self.reach || self.extend_to(end, watch).is_ok() {
            return true;
        }
        // SAFETY: the block has just been given the size `new`.
        unsafe { self.heap.resize_in_place(block, new, old) };
        self.heap.drain();
        false
    }

    /// Makes room for a block past the reach, or else tries once more with all free space merged.
    #[cold]
    fn alloc_further(
        &mut self,
        block: Option<NonNull<u8>>,
        layout: Layout,
        watch: Watch,
    ) -> Result<NonNull<u8>, FaultKind> {
        self.admit(block, layout, watch).or_else(|_| {
            let block = self.heap.alloc(layout);
            self.admit(block, layout, watch)
        })
    }

    fn admit(
        &mut self,
        block: Option<NonNull<u8>>,
        layout: Layout,
        watch: Watch,
    ) -> Result<NonNull<u8>, FaultKind> {
        let block = block.ok_or(FaultKind::NoMemory)?;
        let extended = self.extend_to(block.addr().get() + layout.size(), watch);
        if extended.is_err() {
            // SAFETY: the block has just been allocated with this size.
            unsafe { self.heap.free(block, layout.size()) };
            self.heap.drain();
        }
        extended.map(|()| block)
    }

    #[cold]
    fn extend_to(&mut self, end: usize, watch: Watch) -> Result<(), FaultKind> {
        let end = end.next_multiple_of(GRANULE).max(self.reach);
        let footprint = (end - self.first + tables_for(end - self.first)) as u64;
        if footprint > watch.budget() {
            return Err(FaultKind::OverBudget);
        }
        self.map_past(end)?;
        self.reach = end;
        watch.reached(footprint);
        Ok(())
    }

    fn map_past(&mut self, end: usize) -> Result<(), FaultKind> {
        let missing = end.saturating_add(MARGIN).saturating_sub(self.mapped_to);
        if missing > 0 {
            let len = missing.next_multiple_of(GROWTH);
            system::map_at(self.mapped_to, len).ok_or(FaultKind::NoMemory)?;
            self.mapped_to += len;
        }
        Ok(())
    }
}

/// The control data for `bytes` of blocks: a bit for each granule, and the heads of the lists.
fn tables_for(bytes: usize) -> usize {
    bytes.div_ceil(127) + 2048
}
