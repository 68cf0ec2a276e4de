//! How a thread moves bytes between its account and the shared count.

use crate::base::sync::{AtomicUsize, Ordering::Relaxed};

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
