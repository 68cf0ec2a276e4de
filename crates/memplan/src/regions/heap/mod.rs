//! Memory for anything, freed in any order.

#[cfg_attr(feature = "std", path = "journal/mod.rs")]
#[cfg_attr(not(feature = "std"), path = "no_journal.rs")]
pub(crate) mod journal;
pub(crate) mod locked;

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use self::locked::Locked;
use crate::base::fault::Full;
use crate::base::region::{region_by_field, region_methods};
use crate::base::site::Call;
use crate::base::sync::{DefaultLock, Lock, Unshared};
use crate::checks::grant::Grant;
use crate::checks::raise;
use crate::regions::owned::Owned;
use crate::regions::source;
use crate::regions::verbs::{box_verbs, verbs};

/// A value in a [`Heap`]. Dropping it frees its bytes.
pub type HeapBox<'a, T> = Owned<'a, T, Locked<'a, Unshared>>;

/// A value in a [`SharedHeap`]. Dropping it, on any thread, frees its bytes.
pub type SharedHeapBox<'a, T, L = DefaultLock> = Owned<'a, T, Locked<'a, L>>;

/// Allocates, frees and resizes blocks of any size, in any order, on one thread at a time.
///
/// Blocks are multiples of 16 bytes and have no header. The heap's own tables come out of its
/// budget: under 1% of a large heap. One heap uses at most [`MAX_BYTES`](Self::MAX_BYTES).
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
/// let heap = memplan::Heap::new("scripts", &mut buffer);
/// let (code, stack) = (heap.boxed_iter(0..100u32), heap.boxed([0u64; 64]));
/// drop(code);
/// assert_eq!(heap.used(), size_of_val(&*stack));
/// assert!(heap.largest_free() > 10_000);
/// ```
pub struct Heap<'m> {
    locked: Locked<'m, Unshared>,
}

/// A [`Heap`] behind a [`Lock`], for threads to share.
///
/// In a release build on a desktop, one of 1 MiB or more with the [`DefaultLock`] gives each thread
/// a cache, so that most calls take no lock. The budget stays exact, and so does `used` whenever no
/// call is under way. With several threads, `peak` can be too low by 32 KiB for each.
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
/// let heap = memplan::SharedHeap::new("messages", &mut buffer);
/// let message = std::thread::scope(|threads| threads.spawn(|| heap.boxed(7)).join().unwrap());
/// assert_eq!(*message, 7);
/// ```
pub struct SharedHeap<'m, L: Lock = DefaultLock> {
    pub(crate) locked: Locked<'m, L>,
}

impl<'m> Heap<'m> {
    /// The most bytes that one heap uses: 16 GiB. A map refuses a larger one.
    pub const MAX_BYTES: u64 = memplan_engine::heap::MAX_BYTES;

    /// A heap over `buffer`, whose length is the budget.
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    box_verbs!(HeapBox<'_>);
}

impl<'m> SharedHeap<'m> {
    /// A heap over `buffer`, whose length is the budget, with the [`DefaultLock`].
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::with_lock(name, buffer)
    }
}

impl<'m, L: Lock> SharedHeap<'m, L> {
    /// A heap over `buffer`, whose length is the budget, with a lock of type `L`.
    pub fn with_lock(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    box_verbs!(SharedHeapBox<'_, L>);
}

macro_rules! heap_methods {
    ([$($generics:tt)*] $type:ty, $lock:ty) => {
        impl<'m, $($generics)*> $type {
            pub(crate) fn from_grant(grant: Grant<'m>) -> Self {
                Self { locked: Locked::new(grant, 0) }
            }

            /// # Safety
            ///
            /// No block of a skewed heap is aligned, so only `malloc` may use it.
            pub(crate) unsafe fn maybe_skewed(grant: Grant<'m>, is_skewed: bool) -> Self {
                let skew = if is_skewed { memplan_engine::heap::SKEW } else { 0 };
                Self { locked: Locked::new(grant, skew) }
            }

            verbs! {
                /// Uninitialised bytes, which are yours until you [`free`](Self::free) them.
                fn alloc_layout / try_alloc_layout [] (layout: Layout) -> NonNull<u8>
                    = layout as crate::regions::verbs::pointer;
            }

            /// Gives a block back.
            ///
            /// # Safety
            ///
            /// `block` must be a live block of this heap, and `layout` what it was allocated or
            /// last resized with.
            #[inline]
            #[track_caller]
            pub unsafe fn free(&self, block: NonNull<u8>, layout: Layout) {
                // SAFETY: the caller's promise.
                unsafe { source::free(&self.locked, block, layout.size(), Call::direct()) }
            }

            /// Gives a block a new layout, moving it and its contents if it must.
            ///
            /// # Safety
            ///
            /// As for [`free`](Self::free). Only the pointer returned may be used afterwards.
            ///
            /// # Panics
            ///
            /// Raises a [`Fault`](crate::Fault) if the heap is full. The old block is untouched.
            #[inline]
            #[track_caller]
            pub unsafe fn resize(&self, block: NonNull<u8>, old: Layout, new: Layout) -> NonNull<u8> {
                // SAFETY: the caller's promise.
                match unsafe { source::resize(&self.locked, block, old, new, Call::direct()) } {
                    Ok(block) => block,
                    Err(unmet) => raise::full(&self.locked, unmet),
                }
            }

            /// Like [`resize`](Self::resize), but returns an error if the region is full.
            ///
            /// # Safety
            ///
            /// As for [`resize`](Self::resize). After an error the old block is still live.
            #[inline]
            #[track_caller]
            pub unsafe fn try_resize(&self, block: NonNull<u8>, old: Layout, new: Layout) -> Result<NonNull<u8>, Full> {
                let call = Call::direct();
                // SAFETY: the caller's promise.
                unsafe { source::resize(&self.locked, block, old, new, call) }
                    .map_err(|unmet| raise::refuse(&self.locked, unmet, call))
            }

            /// Merges all free blocks that can be merged.
            ///
            /// Small blocks are cached for reuse, and a request that would otherwise fail merges them
            /// all, which can take milliseconds. Call this at a quiet moment, such as after a level
            /// is unloaded, and that request need not.
            pub fn merge_free(&self) {
                self.locked.drain();
            }

            /// The bytes that are free, in all. The heap's own tables are neither used nor free.
            pub fn remaining(&self) -> usize {
                self.locked.remaining()
            }

            /// The largest request aligned to 16 that would succeed now. It merges the free blocks.
            pub fn largest_free(&self) -> usize {
                self.locked.free_space().0
            }

            /// The share of the free bytes that lies outside the largest free block: 0 when they
            /// are all in one piece, near 1 when they are dust. It merges the free blocks.
            pub fn fragmentation(&self) -> f32 {
                match self.locked.free_space() {
                    (_, 0) => 0.0,
                    (largest, all) => 1.0 - largest as f32 / all as f32,
                }
            }

            #[inline(always)]
            pub(crate) fn source(&self) -> &Locked<'_, $lock> {
                &self.locked
            }
        }

        region_by_field!(['m, $($generics)*] $type, locked);
        region_methods!(['m, $($generics)*] $type);
    };
}

heap_methods!([] Heap<'m>, Unshared);
heap_methods!([L: Lock] SharedHeap<'m, L>, L);
