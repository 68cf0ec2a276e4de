//! The system allocator, under std.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;
use std::alloc::System;

use crate::base::region::{Kind, Usage};
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicUsize, raise_to};

pub(crate) const EXISTS: bool = true;

static USED: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

std::thread_local! {
    static IS_APART: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body` with a [`GlobalHeap`](crate::GlobalHeap) or a [`Tagged`](crate::Tagged) passing
/// this thread's new allocations to the system, for code whose memory is not yours to budget.
///
/// The blocks may be freed anywhere, at any time. The monitor shows them apart, as `system`.
///
/// ```
/// let arguments: Vec<String> = memplan::with_system_allocator(|| std::env::args().collect());
/// assert!(!arguments.is_empty());
/// ```
pub fn with_system_allocator<R>(body: impl FnOnce() -> R) -> R {
    with_apart(true, body)
}

/// Undoes [`with_system_allocator`] for `body`: for the game's own code, when an event loop that
/// runs under that calls it back.
///
/// ```standalone_crate
/// use memplan::{Heap, KIB, memory_map, with_system_allocator, without_system_allocator};
///
/// memory_map! {
///     struct Memory: 64 * KIB {
///         #[global_allocator]
///         heap: Heap = 64 * KIB,
///     }
/// }
///
/// fn main() {
///     let fits = || Vec::<u8>::new().try_reserve(100 * KIB).is_ok();
///     with_system_allocator(|| {
///         assert!(!without_system_allocator(fits));
///         assert!(fits());
///     });
/// }
/// ```
pub fn without_system_allocator<R>(body: impl FnOnce() -> R) -> R {
    with_apart(false, body)
}

fn with_apart<R>(is_apart: bool, body: impl FnOnce() -> R) -> R {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_APART.set(self.0);
        }
    }

    let _on_the_way_out = Restore(IS_APART.replace(is_apart));
    body()
}

#[inline]
pub(crate) fn is_in_charge() -> bool {
    IS_APART.get() || is_panicking()
}

/// Whether this code is exempt from the budgets of tags.
#[inline]
pub(crate) fn is_excused() -> bool {
    is_in_charge()
}

#[inline]
pub(crate) fn is_panicking() -> bool {
    std::thread::panicking()
}

/// The system allocator, with its bytes counted.
pub(crate) struct Apart;

impl Apart {
    fn count(block: *mut u8, old_size: usize, size: usize) -> *mut u8 {
        if !block.is_null() {
            let change = size.wrapping_sub(old_size);
            raise_to(&PEAK, USED.fetch_add(change, Relaxed).wrapping_add(change));
        }
        block
    }
}

// SAFETY: every call goes to the system allocator as it is.
unsafe impl GlobalAlloc for Apart {
    #[cold]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the trait's contract.
        Self::count(unsafe { System.alloc(layout) }, 0, layout.size())
    }

    #[cold]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the trait's contract.
        Self::count(unsafe { System.alloc_zeroed(layout) }, 0, layout.size())
    }

    #[cold]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the trait's contract.
        Self::count(
            unsafe { System.realloc(block, layout, size) },
            layout.size(),
            size,
        )
    }

    #[cold]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        USED.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the trait's contract.
        unsafe { System.dealloc(block, layout) }
    }
}

pub(crate) fn usage() -> Option<Usage<'static>> {
    Some(Usage {
        used: USED.load(Relaxed) as u64,
        peak: PEAK.load(Relaxed) as u64,
        ..Usage::new("system", Kind::System, Usage::NO_BUDGET)
    })
}
