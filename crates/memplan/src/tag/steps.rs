//! Every way in which threads race over tags.
//!
//! The model-checking tests compile this file again, with loom's atomics as its `crate::sync`.

use core::ptr;

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicUsize};

/// Takes a lane if it is vacant, and with it all that its last thread wrote.
#[cfg(feature = "std")]
pub(super) fn occupy(is_taken: &crate::sync::AtomicBool) -> bool {
    is_taken
        .compare_exchange(false, true, Acquire, Relaxed)
        .is_ok()
}

#[cfg(feature = "std")]
pub(super) fn vacate(is_taken: &crate::sync::AtomicBool) {
    is_taken.store(false, Release);
}

/// Points `link` at `target` if it is null, and returns whether it was.
pub(super) fn fill<T>(link: &AtomicPtr<T>, target: *mut T) -> bool {
    link.compare_exchange(ptr::null_mut(), target, Release, Acquire)
        .is_ok()
}

/// Adds `change`, which wraps if it is negative, to the sum of `settled` and `held`. Returns what
/// is now in `held`, which only this thread writes, and which stays within `0..=slack`.
#[inline(always)]
pub(super) fn shift(
    settled: &AtomicUsize,
    held: &AtomicUsize,
    change: usize,
    slack: usize,
) -> usize {
    let mut keep = held.load(Relaxed).wrapping_add(change);
    if keep > slack {
        // Keeping half leaves room to move either way.
        settled.fetch_add(keep.wrapping_sub(slack / 2), Relaxed);
        keep = slack / 2;
    }
    held.store(keep, Relaxed);
    keep
}

/// Moves `mark` up to `count`, which may have wrapped, and returns how far. `None` if another
/// thread has moved it further.
pub(super) fn catch_up(mark: &AtomicUsize, count: usize) -> Option<usize> {
    let is_behind = |mark: usize| count.wrapping_sub(mark) <= usize::MAX / 2;
    let mut before = mark.load(Relaxed);
    while is_behind(before) {
        match mark.compare_exchange(before, count, Relaxed, Relaxed) {
            Ok(_) => return Some(count.wrapping_sub(before)),
            Err(moved) => before = moved,
        }
    }
    None
}
