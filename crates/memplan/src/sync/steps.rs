//! Every way in which threads race in this crate, except over tags, which have their own file.
//!
//! The model-checking tests compile this file again, with loom's atomics as its `super`.

use super::Ordering::{Acquire, Relaxed, Release};
use super::{AtomicBool, AtomicUsize};

/// Moves `cursor` to where `step` says, and returns where it was and where it is.
///
/// Relaxed is enough: while a cursor is shared it only rises, so no bytes change hands.
#[inline]
pub(crate) fn advance(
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
pub(crate) fn raise_to(peak: &AtomicUsize, value: usize) {
    if peak.load(Relaxed) < value {
        peak.fetch_max(value, Relaxed);
    }
}

/// Like [`raise_to`], for the only thread that writes to `peak`.
#[inline]
pub(crate) fn raise_alone(peak: &AtomicUsize, value: usize) {
    if peak.load(Relaxed) < value {
        peak.store(value, Relaxed);
    }
}

/// Empties `peak`. A value that is raised meanwhile is covered by this result or by the next.
#[inline]
pub(crate) fn take_peak(peak: &AtomicUsize) -> usize {
    match peak.load(Relaxed) {
        0 => 0,
        _ => peak.swap(0, Relaxed),
    }
}

/// True for exactly one caller.
#[inline]
pub(crate) fn claim_once(is_taken: &AtomicBool) -> bool {
    !is_taken.swap(true, Relaxed)
}

/// Takes the lock. `wait` is called with the number of earlier waits while another thread has it.
#[inline]
pub(crate) fn lock(is_locked: &AtomicBool, wait: impl Fn(u32)) {
    if !try_lock(is_locked) {
        lock_contended(is_locked, wait);
    }
}

#[inline]
fn try_lock(is_locked: &AtomicBool) -> bool {
    is_locked
        .compare_exchange_weak(false, true, Acquire, Relaxed)
        .is_ok()
}

#[cold]
#[inline(never)]
fn lock_contended(is_locked: &AtomicBool, wait: impl Fn(u32)) {
    let mut waits = 0u32;
    loop {
        while is_locked.load(Relaxed) {
            wait(waits);
            waits = waits.saturating_add(1);
        }
        if try_lock(is_locked) {
            return;
        }
    }
}

#[inline]
pub(crate) fn unlock(is_locked: &AtomicBool) {
    is_locked.store(false, Release);
}
