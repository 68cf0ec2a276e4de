//! The ways in which the threads section uses an allocator.
//!
//! `bin/global-heap/play.rs` plays them in Rust, and `threads/play.c` makes the same calls in C.

use std::time::Duration;

use memplan::MIB;

/// How long the allocators take turns at one pattern.
pub const RACE_BUDGET: Duration = Duration::from_secs(1);

/// The budget of the heap whose footprint is measured.
pub const TIGHT_HEAP: usize = 24 * MIB;

/// The patterns whose speed is measured.
pub const PATTERNS: [Pattern; 6] = [
    Pattern::new("replace among 1,024, 1 thread", Kind::Replace, 1, 1024),
    Pattern::new("replace among 1,024, 2 threads", Kind::Replace, 2, 1024),
    Pattern::new("replace among 1,024, 16 threads", Kind::Replace, 16, 1024),
    Pattern::new("2 threads end, and new ones go on", Kind::Inherit, 2, 1024),
    Pattern::new("2 threads make 4,096, then free", Kind::Batch, 2, 4096),
    Pattern::new("one allocates, another frees", Kind::Pass, 2, 1024),
];

/// What the threads do. The order is that of the enum in `play.c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Each frees a random block of its own, and makes another.
    Replace,
    /// The same, but each soon ends, and leaves its blocks to a new thread.
    Inherit,
    /// Each makes all its blocks, and then frees them in the same order.
    Batch,
    /// The first makes blocks, and the second frees them in the same order.
    Pass,
}

/// A kind of work, and how much of it.
#[derive(Clone, Copy)]
pub struct Pattern {
    /// The label of its row.
    pub name: &'static str,
    /// What the threads do.
    pub kind: Kind,
    /// How many are at work at once.
    pub threads: usize,
    /// How many blocks each thread holds, or for `Pass` the two together at least.
    pub blocks: usize,
    /// How many blocks are made and freed while the clock runs, by all threads together.
    pub steps: usize,
}

impl Pattern {
    const fn new(name: &'static str, kind: Kind, threads: usize, blocks: usize) -> Self {
        // Some milliseconds on the fastest allocator, so that waking the threads adds little.
        let steps = 1 << 19;
        Self {
            name,
            kind,
            threads,
            blocks,
            steps,
        }
    }

    /// The same work with about `live` blocks in all, each of which is replaced several times.
    pub fn holding(self, live: usize) -> Self {
        let holders = if self.kind == Kind::Pass {
            1
        } else {
            self.threads
        };
        Self {
            blocks: live / holders,
            steps: 8 * live,
            ..self
        }
    }

    /// The allocations and frees of one timed round.
    pub fn calls(self) -> usize {
        2 * self.steps
    }
}
