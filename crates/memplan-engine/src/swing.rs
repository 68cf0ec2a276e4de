//! The most that one thread has allocated and then freed again itself.
//!
//! A heap's peak depends on how its threads happened to overlap. The sum of their swings says what
//! they could hold at once under other timing. Blocks that one thread makes and another frees are in
//! neither's swing.

use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, raise_alone};

/// One thread at a time changes it, and any may read it.
#[derive(Default)]
pub struct Swing {
    /// How far the thread's net total is above its lowest, and the most that has been since.
    height: AtomicUsize,
    top: AtomicUsize,
    widest: AtomicUsize,
}

impl Swing {
    /// That of a thread that has done nothing.
    pub const fn new() -> Self {
        Self {
            height: AtomicUsize::new(0),
            top: AtomicUsize::new(0),
            widest: AtomicUsize::new(0),
        }
    }

    /// The thread has allocated this many bytes, or freed them if it is negative.
    #[inline]
    pub fn note(&self, change: isize) {
        let height = self.height.load(Relaxed).saturating_add_signed(change);
        let top = self.top.load(Relaxed).max(height);
        raise_alone(&self.widest, top - height);
        self.height.store(height, Relaxed);
        self.top.store(if height == 0 { 0 } else { top }, Relaxed);
    }

    /// In bytes.
    pub fn widest(&self) -> usize {
        self.widest.load(Relaxed)
    }

    /// Forgets everything.
    pub fn restart(&self) {
        for count in [&self.height, &self.top, &self.widest] {
            count.store(0, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_counts_only_what_the_thread_both_made_and_freed() {
        let widest = |changes: &[isize]| {
            let swing = Swing::new();
            changes.iter().for_each(|&change| swing.note(change));
            swing.widest()
        };
        assert_eq!(widest(&[5, 5, -3, -7, 4, -4]), 10);
        assert_eq!(widest(&[100, 5, -5, 100]), 5, "a producer");
        assert_eq!(widest(&[-100, 5, -100, -100]), 5, "a consumer");
    }
}
