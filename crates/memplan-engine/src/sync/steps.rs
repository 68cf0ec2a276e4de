//! The steps in which threads race.
//!
//! The model-checking tests compile this file again, with loom's atomics as its `super`.

use super::Ordering::{Acquire, Relaxed, Release};
use super::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

/// States of a lock.
pub const FREE: u8 = 0;
pub const HELD: u8 = 1;

/// Moves `cursor` to where `step` says, and returns where it was and where it is.
///
/// Relaxed is enough: while a cursor is shared it only rises, so no bytes change hands.
#[inline]
pub fn advance(
    cursor: &AtomicUsize,
    step: impl Fn(usize) -> Option<usize>,
) -> Option<(usize, usize)> {
    let mut before = cursor.load(Relaxed);
    loop {
        let after = step(before)?;
        match cursor.compare_exchange_weak(before, after, Relaxed, Relaxed) {
            Ok(_) => return Some((before, after)),
            Err(moved) => before = moved,
        }
    }
}

/// Makes `peak` at least `value`. Only a new peak pays for a read-modify-write.
#[inline]
pub fn raise_to(peak: &AtomicUsize, value: usize) {
    if peak.load(Relaxed) < value {
        peak.fetch_max(value, Relaxed);
    }
}

/// Like [`raise_to`], for the only thread that writes to `peak`.
#[inline]
pub fn raise_alone(peak: &AtomicUsize, value: usize) {
    if peak.load(Relaxed) < value {
        peak.store(value, Relaxed);
    }
}

/// Empties `peak`. A value that is raised meanwhile is covered by this result or by the next.
#[inline]
pub fn take_peak(peak: &AtomicUsize) -> usize {
    match peak.load(Relaxed) {
        0 => 0,
        _ => peak.swap(0, Relaxed),
    }
}

/// True for exactly one caller.
#[inline]
pub fn claim_once(is_taken: &AtomicBool) -> bool {
    !is_taken.swap(true, Relaxed)
}

#[inline]
pub fn try_lock(state: &AtomicU8) -> bool {
    state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
}

#[inline]
pub fn unlock(state: &AtomicU8, to: u8) {
    state.store(to, Release);
}

/// Points `link` at `target` if it is null, and returns whether it was.
pub fn fill<T>(link: &AtomicPtr<T>, target: *mut T) -> bool {
    link.compare_exchange(core::ptr::null_mut(), target, Release, Acquire)
        .is_ok()
}

/// Moves `mark` up to `count`, which may have wrapped, and returns how far. `None` if another
/// thread has moved it further.
pub fn catch_up(mark: &AtomicUsize, count: usize) -> Option<usize> {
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
