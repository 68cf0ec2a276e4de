//! A heap as the program's global allocator.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::ops::Deref;
use core::ptr::{self, NonNull};
use core::{fmt, mem};

use memplan_engine::caches::Caches;
use memplan_engine::optimiser::conceal;

use crate::base::fault::Unmet;
use crate::base::fault::postponed;
use crate::base::region::{Region, region_by_field};
use crate::base::site::Call;
use crate::base::sync::{self, AtomicBool, DefaultLock, Lock, Ordering};
use crate::base::system::{self, Apart};
use crate::checks::raise;
use crate::program::map::{Claim, StaticBytes};
use crate::program::tag::{self, Global, measure};
use crate::regions::heap::SharedHeap;
use crate::regions::source;

/// A [`SharedHeap`] that can be the `#[global_allocator]`. It sets itself up on first use, so it
/// works before `main`.
///
/// [`memory_map!`](crate::memory_map) declares one for a heap marked `#[global_allocator]`. Alone:
///
/// ```standalone_crate
/// use memplan::{GlobalHeap, KIB, StaticBytes};
///
/// static BYTES: StaticBytes<{ 256 * KIB }> = StaticBytes::new();
/// #[global_allocator]
/// static HEAP: GlobalHeap = GlobalHeap::new("heap", &BYTES);
///
/// let before = HEAP.used();
/// let samples = vec![0u8; 1024];
/// assert_eq!(HEAP.used() - before, samples.len());
/// ```
///
/// Under std, a panicking thread allocates from the system instead, so that its message and
/// backtrace get out of a full heap. So does code under `with_system_allocator`. The monitor shows
/// those bytes apart.
pub struct GlobalHeap<L: Lock = DefaultLock> {
    /// Set, with release ordering, once `heap` is. Neither changes afterwards.
    is_ready: AtomicBool,
    heap: UnsafeCell<Option<SharedHeap<'static, L>>>,
    setup_lock: L,
    name: &'static str,
    origin: Origin<L>,
}

enum Origin<L: Lock> {
    Bytes(&'static dyn Claim),
    Map(fn() -> Option<SharedHeap<'static, L>>),
}

// SAFETY: `heap` is written once, under `setup_lock`, and read only after that.
unsafe impl<L: Lock + Send + Sync> Sync for GlobalHeap<L> {}

impl<L: Lock> GlobalHeap<L> {
    /// A heap over `bytes`. If something else has taken them, it is always full.
    pub const fn new<const LEN: usize>(
        name: &'static str,
        bytes: &'static StaticBytes<LEN>,
    ) -> Self {
        Self::from_origin(name, Origin::Bytes(bytes))
    }

    /// If `take` panics the program aborts, and if it uses this heap it may hang.
    ///
    /// # Safety
    ///
    /// `take` may run inside any global allocation, as that of `Rc::make_mut`. It must not reach a
    /// value that the allocation's caller may be changing.
    #[doc(hidden)]
    pub const unsafe fn from_map(
        name: &'static str,
        take: fn() -> Option<SharedHeap<'static, L>>,
    ) -> Self {
        Self::from_origin(name, Origin::Map(take))
    }

    const fn from_origin(name: &'static str, origin: Origin<L>) -> Self {
        Self {
            is_ready: AtomicBool::new(false),
            heap: UnsafeCell::new(None),
            setup_lock: L::UNLOCKED,
            name,
            origin,
        }
    }

    #[cold]
    fn set_up(&self) {
        self.setup_lock.with(|| {
            if self.is_ready.load(Ordering::Acquire) {
                return;
            }
            let make = || {
                let (mapped, bytes) = match self.origin {
                    Origin::Bytes(bytes) => (None, bytes.claim()),
                    Origin::Map(take) => (sync::abort_on_unwind(take), None),
                };
                mapped
                    .unwrap_or_else(|| SharedHeap::with_lock(self.name, bytes.unwrap_or_default()))
            };
            let heap = match system::EXISTS {
                true => system::with_system_allocator(make),
                false => make(),
            };
            // Under a lock that can be entered twice, `take` may have set the heap up by using it.
            if self.is_ready.load(Ordering::Acquire) {
                // Like the one that is kept, it is never dropped.
                return mem::forget(heap);
            }
            heap.locked.trace(true);
            // SAFETY: nothing reads `heap` before it is ready, and the lock keeps other writers out.
            unsafe { self.heap.get().write(Some(heap)) };
            self.is_ready.store(true, Ordering::Release);
        });
    }

    pub(super) fn if_set_up(&self) -> Option<&SharedHeap<'static, L>> {
        (self.is_ready.load(Ordering::Acquire)).then(|| self.set_up_heap())
    }

    /// Its caches, if it is set up and has some.
    #[inline(always)]
    fn caches(&self) -> Option<&Caches> {
        (self.is_ready.load(Ordering::Acquire)).then(|| self.set_up_heap().locked.caches())?
    }

    /// Call it only once `is_ready` has been seen.
    #[inline(always)]
    fn set_up_heap(&self) -> &SharedHeap<'static, L> {
        // SAFETY: it is ready, so `heap` is set and never written again.
        unsafe { (*self.heap.get()).as_ref().unwrap_unchecked() }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::alloc`].
    #[inline(never)]
    unsafe fn alloc_uncached(&self, layout: Layout) -> *mut u8 {
        if tag::notice(Global::Heap, layout).is_break() {
            return ptr::null_mut();
        }
        if system::is_in_charge() {
            // SAFETY: the caller's promise.
            return unsafe { Apart.alloc(layout) };
        }
        measure::allocate(layout.size(), || {
            self.or_null(postponed::in_global_heap(|| {
                source::allocate(&self.locked, layout, Call::Trait)
            }))
        })
    }

    /// Call it only once `is_ready` has been seen.
    #[inline(never)]
    fn alloc_in_heap(&self, layout: Layout) -> *mut u8 {
        self.or_null(postponed::in_global_heap(|| {
            source::allocate(&self.set_up_heap().locked, layout, Call::Trait)
        }))
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`].
    #[inline(never)]
    unsafe fn dealloc_uncached(&self, block: NonNull<u8>, layout: Layout) {
        let is_ours = self.owns(block.as_ptr());
        if is_ours {
            measure::free(block.as_ptr(), layout.size());
        }
        measure::note_slow_free();
        // SAFETY: the caller's promise, and the address tells which allocator made the block.
        unsafe {
            match is_ours {
                true => source::free(
                    &self.set_up_heap().locked,
                    block,
                    layout.size(),
                    Call::Trait,
                ),
                false => Apart.dealloc(block.as_ptr(), layout),
            }
        }
    }

    /// Whether `block`, which this allocator made, is of the heap. The others are the system's.
    #[inline]
    fn owns(&self, block: *mut u8) -> bool {
        !system::EXISTS
            || self.is_ready.load(Ordering::Acquire) && self.set_up_heap().locked.owns(block)
    }

    #[inline]
    fn or_null(&self, block: Result<NonNull<u8>, Unmet>) -> *mut u8 {
        match block {
            Ok(block) => block.as_ptr(),
            Err(unmet) => {
                raise::report_full(&self.locked, unmet);
                ptr::null_mut()
            }
        }
    }
}

impl<L: Lock> Deref for GlobalHeap<L> {
    type Target = SharedHeap<'static, L>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        if !self.is_ready.load(Ordering::Acquire) {
            self.set_up();
        }
        self.set_up_heap()
    }
}

// SAFETY: blocks come from the heap or the system, and go back to whichever holds their address.
// Faults on this route are reported without unwinding.
unsafe impl<L: Lock> GlobalAlloc for GlobalHeap<L> {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(caches) = self.caches()
            && !(tag::is_watched() || system::is_in_charge())
        {
            let Some(block) = caches.try_alloc(layout) else {
                return self.alloc_in_heap(layout);
            };
            (self.set_up_heap().locked.owners()).made(block, layout.size(), Call::Trait);
            return block.as_ptr();
        }
        // SAFETY: the trait's contract.
        unsafe { self.alloc_uncached(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the trait's contract, and a block that is not null has the layout's bytes.
        unsafe {
            if system::is_in_charge() && tag::notice(Global::Heap, layout).is_continue() {
                return Apart.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the trait's contract, and the address tells which allocator made the block.
        unsafe {
            let block = NonNull::new_unchecked(conceal(block));
            let caches = self.caches().filter(|_| {
                !measure::is_under_way() && self.set_up_heap().locked.owns(block.as_ptr())
            });
            let is_cached = |caches: &Caches| {
                let owners = self.set_up_heap().locked.owners();
                owners.freed(owners.detach(block), layout.size());
                caches.try_free(block, layout.size(), || ())
            };
            if !caches.is_some_and(is_cached) {
                self.dealloc_uncached(block, layout);
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the trait's contract, and a block that the heap owns shows that it is set up.
        unsafe {
            let owns = |block| self.owns(block);
            reallocate(self, (block, layout), new_size, owns, |block, new| {
                self.or_null(postponed::in_global_heap(|| {
                    source::resize(&self.set_up_heap().locked, block, layout, new, Call::Trait)
                }))
            })
        }
    }
}

/// The `realloc` of a `heap` that passes some requests to the system. It calls `resize` for a block
/// that is the heap's and stays so.
///
/// # Safety
///
/// As for [`GlobalAlloc::realloc`]. `owns` must be false for exactly the system's blocks.
#[inline(always)]
pub(super) unsafe fn reallocate(
    heap: &impl GlobalAlloc,
    (block, old): (*mut u8, Layout),
    new_size: usize,
    owns: impl FnOnce(*mut u8) -> bool,
    resize: impl FnOnce(NonNull<u8>, Layout) -> *mut u8,
) -> *mut u8 {
    let block = conceal(block);
    // SAFETY: the caller's promise, which also makes the new layout valid.
    unsafe {
        let new = Layout::from_size_align_unchecked(new_size, old.align());
        let is_ours = owns(block);
        if is_ours == system::is_in_charge() {
            return system::hand_over(heap, block, old, new);
        }
        if tag::notice(Global::Heap, new).is_break() {
            return ptr::null_mut();
        }
        if !is_ours {
            return Apart.realloc(block, old, new_size);
        }
        measure::resize(block, old.size(), new_size, || {
            resize(NonNull::new_unchecked(block), new)
        })
    }
}

region_by_field!([L: Lock] GlobalHeap<L>, locked);

impl<L: Lock> fmt::Debug for GlobalHeap<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.usage().fmt(f)
    }
}
