//! The report's rows for GPU regions: one for each name and kind, which lasts for good.

use alloc::boxed::Box;

use memplan::{External, Kind, Region};
use once_cell::race::OnceBox;
use portable_atomic::{AtomicUsize, Ordering::Relaxed};

static FIRST: OnceBox<Row> = OnceBox::new();

struct Row {
    figures: External,
    /// How many regions have had it.
    handles: AtomicUsize,
    next: OnceBox<Row>,
}

/// A region's way to its row. A region that is made again, as for each level, gets the same row.
pub(super) struct RowHandle {
    row: &'static Row,
    number: usize,
}

impl RowHandle {
    pub(super) fn new(name: &'static str, kind: Kind, budget: u64) -> Self {
        let new_row = || {
            Box::new(Row {
                figures: External::new(name, kind),
                handles: AtomicUsize::new(0),
                next: OnceBox::new(),
            })
        };
        let mut row = FIRST.get_or_init(new_row);
        while (row.figures.usage().name, row.figures.usage().kind) != (name, kind) {
            row = row.next.get_or_init(new_row);
        }
        let (earlier, mut usage) = (row.handles.fetch_add(1, Relaxed), row.figures.usage());
        // The row keeps its peak and its failures, and so must keep the largest budget too.
        usage.budget = if earlier == 0 {
            budget
        } else {
            budget.max(usage.budget)
        };
        usage.used = 0;
        row.figures.set(usage);
        let number = earlier.wrapping_add(1);
        Self { row, number }
    }

    #[inline]
    pub(super) fn set_used(&self, used: u64) {
        self.row.figures.set_used(used);
    }

    pub(super) fn count_failure(&self) {
        let mut usage = self.row.figures.usage();
        usage.failures += 1;
        self.row.figures.set(usage);
    }
}

impl Drop for RowHandle {
    fn drop(&mut self) {
        // A new level is often loaded before the old one is dropped.
        if self.row.handles.load(Relaxed) == self.number {
            self.set_used(0);
        }
    }
}
