//! memplan's heaps and their peers behind one interface, each in its best configuration.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::rc::Rc;

use memplan::{Map, MapRegion, Plan, Spec};
use mimalloc::MiMalloc;
use talc::source::Manual;

pub type Block = NonNull<u8>;

/// The methods have the contracts of [`GlobalAlloc`]'s.
pub trait Contender {
    /// Whether the heap stays inside its region. The others ignore it and ask the OS.
    const BOUNDED: bool = true;

    /// # Safety
    ///
    /// The heap must be dropped before `region` is used again.
    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self;
    unsafe fn alloc(&mut self, layout: Layout) -> Option<Block>;
    unsafe fn free(&mut self, block: Block, layout: Layout);
    unsafe fn resize(&mut self, block: Block, old: Layout, new: Layout) -> Option<Block>;
}

pub type Memplan = memplan::Heap<'static>;
pub type LockedMemplan = memplan::SharedHeap<'static>;

macro_rules! memplan_contender {
    ($heap:ty) => {
        impl Contender for $heap {
            unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self {
                Self::new("bench", region)
            }

            #[inline(always)]
            unsafe fn alloc(&mut self, layout: Layout) -> Option<Block> {
                self.try_alloc_layout(layout).ok()
            }

            #[inline(always)]
            unsafe fn free(&mut self, block: Block, layout: Layout) {
                // SAFETY: the caller's contract is the same.
                unsafe { <$heap>::free(self, block, layout) }
            }

            #[inline(always)]
            unsafe fn resize(&mut self, block: Block, old: Layout, new: Layout) -> Option<Block> {
                // SAFETY: the caller's contract is the same.
                unsafe { self.try_resize(block, old, new) }.ok()
            }
        }
    };
}

memplan_contender!(Memplan);
memplan_contender!(LockedMemplan);

/// One of memplan's heaps as a map declares it, which also publishes its figures.
pub struct Mapped<H> {
    heap: H,
    /// The heap borrows it. Unlike a `Box`, an `Rc` may be moved meanwhile.
    _map: Rc<Map<'static, 1>>,
}

impl<H: Contender + MapRegion<'static>> Contender for Mapped<H> {
    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self {
        let heap = Spec::of::<H>("bench", region.len());
        let plan = Plan::with_capacity("bench", region.len()).with(heap);
        let map = Rc::new(Map::over(&plan, region).expect("the region is the plan's total"));
        // SAFETY: the map outlives the heap, whose field is dropped first.
        let heap = unsafe { &*Rc::as_ptr(&map) }.take("bench");
        Self {
            heap: heap.expect("the plan has this heap"),
            _map: map,
        }
    }

    #[inline(always)]
    unsafe fn alloc(&mut self, layout: Layout) -> Option<Block> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.heap.alloc(layout) }
    }

    #[inline(always)]
    unsafe fn free(&mut self, block: Block, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.heap.free(block, layout) }
    }

    #[inline(always)]
    unsafe fn resize(&mut self, block: Block, old: Layout, new: Layout) -> Option<Block> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.heap.resize(block, old, new) }
    }
}

/// A peer that is reached through [`GlobalAlloc`].
pub struct Global<A>(A);

pub type Talc = Global<talc::TalcCell<Manual>>;
/// Without contention, no lock is cheaper than a spin lock.
pub type LockedTalc = Global<talc::TalcLock<spin::Mutex<()>, Manual>>;
pub type Malloc = Global<System>;
pub type Mimalloc = Global<MiMalloc>;

/// The name of the C library's allocator.
pub const MALLOC_NAME: &str = if cfg!(all(target_os = "linux", target_env = "gnu")) {
    "glibc"
} else {
    "system"
};

/// The part of [`Contender`] that [`GlobalAlloc`] lacks.
pub trait GlobalPeer: GlobalAlloc {
    const BOUNDED: bool;

    /// # Safety
    ///
    /// As for [`Contender::over`].
    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self;
}

impl<A: GlobalPeer> Contender for Global<A> {
    const BOUNDED: bool = A::BOUNDED;

    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self {
        // SAFETY: the caller's contract is the same.
        Self(unsafe { A::over(region) })
    }

    #[inline(always)]
    unsafe fn alloc(&mut self, layout: Layout) -> Option<Block> {
        // SAFETY: the caller's contract is the same.
        NonNull::new(unsafe { self.0.alloc(layout) })
    }

    #[inline(always)]
    unsafe fn free(&mut self, block: Block, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.0.dealloc(block.as_ptr(), layout) }
    }

    #[inline(always)]
    unsafe fn resize(&mut self, block: Block, old: Layout, new: Layout) -> Option<Block> {
        // SAFETY: the caller's contract is the same.
        NonNull::new(unsafe { self.0.realloc(block.as_ptr(), old, new.size()) })
    }
}

impl GlobalPeer for talc::TalcCell<Manual> {
    const BOUNDED: bool = true;

    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self {
        let talc = Self::new(Manual);
        // SAFETY: the region is the heap's alone. If it is too small, the heap stays empty.
        unsafe { talc.claim(region.as_mut_ptr().cast(), region.len()) };
        talc
    }
}

impl GlobalPeer for talc::TalcLock<spin::Mutex<()>, Manual> {
    const BOUNDED: bool = true;

    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self {
        let talc = Self::new(Manual);
        // SAFETY: the region is the heap's alone. If it is too small, the heap stays empty.
        unsafe { talc.lock().claim(region.as_mut_ptr().cast(), region.len()) };
        talc
    }
}

impl GlobalPeer for System {
    const BOUNDED: bool = false;

    unsafe fn over(_: &'static mut [MaybeUninit<u8>]) -> Self {
        // Keeping its pages between rounds spares glibc the page faults that no other heap pays.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: the calls only set tuning parameters, and no other thread is running.
        unsafe {
            libc::mallopt(libc::M_MMAP_MAX, 0);
            libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
        }
        System
    }
}

impl GlobalPeer for MiMalloc {
    const BOUNDED: bool = false;

    unsafe fn over(_: &'static mut [MaybeUninit<u8>]) -> Self {
        MiMalloc
    }
}

pub type Dlmalloc = dlmalloc::Dlmalloc<OneRegion>;

/// Stands in for the OS under dlmalloc: gives the whole region once, and takes nothing back.
pub struct OneRegion(Cell<&'static mut [MaybeUninit<u8>]>);

// SAFETY: the one segment it gives is exclusively borrowed, and it declines everything else.
unsafe impl dlmalloc::Allocator for OneRegion {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        match self.0.take() {
            region if region.len() >= size => (region.as_mut_ptr().cast(), region.len(), 0),
            _ => (ptr::null_mut(), 0, 0),
        }
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        4096
    }
}

impl Contender for Dlmalloc {
    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self {
        let mut heap = Self::new_with_allocator(OneRegion(Cell::new(region)));
        // By default it refuses regions under 64 KiB, and keeps looking for segments to release.
        heap.set_granularity(64);
        heap.set_max_release_check_rate(0);
        heap
    }

    #[inline(always)]
    unsafe fn alloc(&mut self, layout: Layout) -> Option<Block> {
        // SAFETY: the caller's contract is the same.
        NonNull::new(unsafe { self.malloc(layout.size(), layout.align()) })
    }

    #[inline(always)]
    unsafe fn free(&mut self, block: Block, _: Layout) {
        // SAFETY: the block is live, and this form of free takes any alignment.
        unsafe { self.c_free(block.as_ptr()) }
    }

    #[inline(always)]
    unsafe fn resize(&mut self, block: Block, old: Layout, new: Layout) -> Option<Block> {
        // SAFETY: the caller's contract is the same.
        NonNull::new(unsafe { self.realloc(block.as_ptr(), old.size(), old.align(), new.size()) })
    }
}

/// 32 bins to each power of two, and blocks of up to 8 GiB.
pub type Rlsf = rlsf::Tlsf<'static, u32, u32, 28, 32>;

impl Contender for Rlsf {
    unsafe fn over(region: &'static mut [MaybeUninit<u8>]) -> Self {
        let mut heap = Self::new();
        heap.insert_free_block(region);
        heap
    }

    #[inline(always)]
    unsafe fn alloc(&mut self, layout: Layout) -> Option<Block> {
        self.allocate(layout)
    }

    #[inline(always)]
    unsafe fn free(&mut self, block: Block, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.deallocate(block, layout.align()) }
    }

    #[inline(always)]
    unsafe fn resize(&mut self, block: Block, _: Layout, new: Layout) -> Option<Block> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.reallocate(block, new) }
    }
}
