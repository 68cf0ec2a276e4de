//! One heap over several ranges of memory.
//!
//! Each range is a whole heap, with its own tables, checks and row in its map. This file only chooses
//! the range for a block and keeps the total, so a heap of one range has none of its code.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::{self, NonNull};

use memplan_engine::heap::GRANULE;
use memplan_engine::optimiser::conceal;

use crate::base::fault::{Corruption, NotChecked, Shortage, Trouble, Unmet, postponed};
use crate::base::region::{Block, Kind, Region, Usage, region_methods};
use crate::base::report::External;
use crate::base::site::Call;
use crate::base::sync::{DefaultLock, Lock};
use crate::base::system::{self, Apart};
use crate::checks::meter::{Meter, Metered};
use crate::checks::{self, raise};
use crate::program::global_heap::{GlobalHeap, reallocate};
use crate::program::tag::{self, Global, measure};
use crate::regions::heap::locked::Locked;
use crate::regions::owned::Owned;
use crate::regions::source::{self, Source};
use crate::regions::verbs::box_verbs;

/// One heap over several ranges of memory, such as two banks of RAM that lie far apart. It can be
/// the `#[global_allocator]`.
///
/// A block goes to the first range that has room for all of it. The budget is the sum of theirs.
///
/// ```standalone_crate
/// use memplan::{Heap, JoinedHeap, KIB, memory_map};
///
/// memory_map! {
///     struct Fast: 64 * KIB {
///         #[global_allocator(range)]
///         near: Heap = 32 * KIB,
///     }
/// }
/// memory_map! {
///     struct Slow: 512 * KIB {
///         #[global_allocator(range)]
///         far: Heap = 256 * KIB,
///     }
/// }
///
/// #[global_allocator]
/// static HEAP: JoinedHeap<2> = JoinedHeap::new("heap", [Fast::near(), Slow::far()]);
///
/// let level = vec![0u8; 100 * KIB];
/// assert_eq!(Slow::far().used(), level.len());
/// assert_eq!(HEAP.used(), Fast::near().used() + Slow::far().used());
/// assert_eq!(HEAP.budget(), 288 * KIB);
/// ```
///
/// A range can also be used by itself, for a block that must lie in its bank. Such a block counts in
/// the range's figures, and not in these. Under std, the system allocator serves what it would under
/// a [`GlobalHeap`].
pub struct JoinedHeap<const RANGES: usize, L: Lock + 'static = DefaultLock> {
    ranges: [&'static GlobalHeap<L>; RANGES],
    /// A block is added after it is taken and subtracted before it is freed, so that no race counts
    /// more than is in use.
    total: External,
}

impl<const RANGES: usize, L: Lock> JoinedHeap<RANGES, L> {
    /// A heap that tries `ranges` in order. With none, it does not compile.
    pub const fn new(name: &'static str, ranges: [&'static GlobalHeap<L>; RANGES]) -> Self {
        const { assert!(RANGES > 0, "a heap needs a range") };
        Self {
            ranges,
            total: External::new(name, Kind::Other("joined")),
        }
    }

    /// Gives the whole a row in every table and capture, beside those that its ranges have.
    pub fn list(&'static self) {
        self.publish();
        self.total.list();
    }

    box_verbs!(Owned<'_, Self>);

    /// The bytes that are free, in all ranges together.
    pub fn remaining(&self) -> usize {
        self.ranges.iter().map(|it| it.remaining()).sum()
    }

    /// The largest request aligned to 16 that would succeed now. It merges the free blocks.
    pub fn largest_free(&self) -> usize {
        (self.ranges.iter().map(|it| it.largest_free())).fold(0, usize::max)
    }

    #[inline(always)]
    fn source(&self) -> &Self {
        self
    }

    fn ranges(&self) -> impl Iterator<Item = &Locked<'static, L>> {
        self.ranges.iter().map(|it| &it.locked)
    }

    /// It is the one that runs out, so it counts the refusals and takes any counted overflow.
    fn last(&self) -> &Locked<'static, L> {
        &self.ranges[RANGES - 1].locked
    }

    /// It sets no range up, since that may itself free a block of the system's. Safe code can make one
    /// range of a block leaked from another, and the inner one then has all blocks at its addresses.
    fn range_of(&self, block: *mut u8) -> Option<&Locked<'static, L>> {
        let in_use = self.ranges.iter().filter_map(|it| it.if_set_up());
        let holders = in_use.map(|it| &it.locked).filter(|it| it.owns(block));
        holders.min_by_key(|it| it.extent())
    }

    /// A stray pointer goes to the last range, whose checks report it.
    fn holder_of(&self, block: NonNull<u8>) -> &Locked<'static, L> {
        self.range_of(block.as_ptr()).unwrap_or_else(|| self.last())
    }

    /// While overflow is counted no range would refuse, and the first would get every block.
    fn must_pass_on(&self, range: &Locked<'static, L>, more: usize) -> bool {
        range.meter().checks.overdraft() > 0 && !ptr::eq(range, self.last()) && {
            let Usage { used, budget, .. } = range.usage();
            more as u64 > budget.saturating_sub(used)
        }
    }

    /// Runs `resize` on the range of `block`, and keeps the total.
    fn resize_with(
        &self,
        block: NonNull<u8>,
        sizes: [usize; 2],
        call: Call,
        resize: impl FnOnce(&Locked<'static, L>) -> Option<NonNull<u8>>,
    ) -> Option<NonNull<u8>> {
        let (range, [old, new]) = (self.holder_of(block), sizes.map(charge));
        let kept = old.min(new);
        if self.must_pass_on(range, new - kept) {
            return None;
        }
        self.total.subtract_used(old - kept);
        let resized = resize(range);
        self.total.add_used(resized.map_or(old, |_| new) - kept);
        checks::after_allocation(range, sizes[1], call);
        resized
    }

    fn or_null(&self, request: impl FnOnce() -> Result<NonNull<u8>, Unmet>) -> *mut u8 {
        let refuse = |unmet| {
            raise::report_full(self, unmet);
            ptr::null_mut()
        };
        postponed::in_global_heap(request).map_or_else(refuse, NonNull::as_ptr)
    }
}

/// What a block takes of a heap's budget.
fn charge(size: usize) -> usize {
    size.next_multiple_of(GRANULE)
}

// SAFETY: every block is one of a range's, and goes back to the range that holds its address.
unsafe impl<const RANGES: usize, L: Lock> Source for JoinedHeap<RANGES, L> {
    fn take(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        let (bytes, mut shortage) = (charge(layout.size()), Shortage::Budget);
        for range in self.ranges().filter(|it| !self.must_pass_on(it, bytes)) {
            match checks::before_free(range)
                .map_err(Trouble::from)
                .and_then(|()| range.take(layout, call))
            {
                Ok(block) => {
                    self.total.add_used(bytes);
                    checks::after_allocation(range, layout.size(), call);
                    return Ok(block);
                }
                Err(Trouble::Short(Shortage::Budget)) => {}
                Err(Trouble::Short(other)) => shortage = other,
                Err(Trouble::Corrupt(found)) => raise::corruption(range, found, call),
            }
        }
        Err(Trouble::Short(shortage))
    }

    unsafe fn give_back(&self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        let range = self.holder_of(block);
        checks::before_free(range)?;
        let subtracted = self.total.subtract_used(charge(size));
        // SAFETY: the caller's promise, and this is the range that made the block.
        unsafe { range.give_back(block, size) }.inspect_err(|_| self.total.add_used(subtracted))
    }

    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        let mut outcome = Ok(None);
        let call = owner.unwrap_or(Call::Trait);
        self.resize_with(block, [size, new_size], call, |range| {
            // SAFETY: the caller's promise, and this is the range that made the block.
            outcome = unsafe { range.resize_in_place(block, size, new_size, owner) };
            *outcome.as_ref().ok()?
        });
        outcome
    }

    unsafe fn grow_downwards(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
        call: Call,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise, and this is the range that made the block.
        self.resize_with(block, [old.size(), new.size()], call, |range| unsafe {
            range.grow_downwards(block, old, new, call)
        })
    }
}

// SAFETY: blocks come from a range or the system, and go back to whichever holds their address.
// Faults on this route are reported without unwinding.
unsafe impl<const RANGES: usize, L: Lock> GlobalAlloc for JoinedHeap<RANGES, L> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if tag::notice(Global::Heap, layout).is_break() {
            return ptr::null_mut();
        }
        if system::is_in_charge() {
            // SAFETY: the trait's contract.
            return unsafe { Apart.alloc(layout) };
        }
        measure::allocate(layout.size(), || {
            self.or_null(|| source::allocate(self, layout, Call::Trait))
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let block = conceal(block);
        let range = self.range_of(block);
        if range.is_some() {
            measure::free(block, layout.size());
            self.total.subtract_used(charge(layout.size()));
        }
        measure::note_slow_free();
        // SAFETY: the trait's contract, and the address tells which allocator made the block.
        unsafe {
            let owned = NonNull::new_unchecked(block);
            match range {
                None if system::EXISTS => Apart.dealloc(block, layout),
                _ => source::free(
                    range.unwrap_or_else(|| self.last()),
                    owned,
                    layout.size(),
                    Call::Trait,
                ),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let owns = |block| !system::EXISTS || self.range_of(block).is_some();
        // SAFETY: as in `dealloc`.
        unsafe {
            reallocate(self, (block, layout), new_size, owns, |block, new| {
                self.or_null(|| source::resize(self, block, layout, new, Call::Trait))
            })
        }
    }
}

#[cfg(any(feature = "allocator-api2-02", feature = "allocator-api2-04"))]
const _: () = {
    use crate::regions::allocator_api::{allocator, as_bytes, every_version, rarely};

    every_version!([const RANGES: usize, L: Lock] JoinedHeap<RANGES, L>, |region| region);
};

impl<const RANGES: usize, L: Lock> Metered for JoinedHeap<RANGES, L> {
    fn meter(&self) -> &Meter<'_> {
        self.last().meter()
    }
}

impl<const RANGES: usize, L: Lock> Region for JoinedHeap<RANGES, L> {
    fn usage(&self) -> Usage<'static> {
        Usage {
            budget: self.ranges().map(|it| it.meter().budget as u64).sum(),
            failures: self.meter().usage(0).failures,
            ..self.total.usage()
        }
    }

    fn publish(&self) {
        self.ranges().for_each(Region::publish);
        self.total.set_all_but_used(self.usage());
    }

    fn verify(&self) -> Result<(), Corruption> {
        self.ranges().try_for_each(Region::verify)
    }

    /// Offsets count as if the ranges lay end to end.
    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        let mut end = 0;
        self.ranges().find_map(|range| {
            let start = end;
            end += range.extent() as u64;
            let after = match after {
                Some(block) if block.offset >= end => return None,
                Some(&block) if block.offset >= start => Some(Block {
                    offset: block.offset - start,
                    ..block
                }),
                _ => None,
            };
            let block = range.next_block(after.as_ref())?;
            let offset = start + block.offset;
            Some(Block { offset, ..block })
        })
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.last().fail_allocation(nth)
    }
}

region_methods!([const RANGES: usize, L: Lock] JoinedHeap<RANGES, L>);
