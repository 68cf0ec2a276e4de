//! Without an operating system no thread has a slot.

/// How many slots there are.
pub const SLOTS: usize = 0;

/// A number that is no slot.
#[inline(always)]
pub fn slot() -> usize {
    SLOTS
}

/// Always `None`.
#[inline(always)]
pub fn claim() -> Option<usize> {
    None
}

pub use claim as claim_eventually;
