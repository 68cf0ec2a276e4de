//! The bump allocator under arenas, stacks and scopes.
//!
//! ```text
//! start       floor     low            high     floor        end
//!   | low blocks |  ...  ->|    free    |<-  ...  | high blocks |
//! ```
//!
//! An arena uses only the low end. The cursors are the addresses of a release build. A checked
//! build keeps the blocks elsewhere, between their records, and uses the cursors only to count.

mod alloc;
mod kept;
mod scope;
mod side;

use core::alloc::Layout;
use core::cell::Cell;
use core::hint;
use core::ptr::NonNull;

pub use self::alloc::{Alloc, AllocBox};
pub use self::kept::Kept;
pub(crate) use self::kept::{Epoch, Identity, Keeper, SharedIdentity, kept, kept_access};
pub use self::scope::Scope;
pub(crate) use self::side::Side;
pub use self::side::{ArenaBox, End, High, Low};
use crate::base::address::{Way, fit_down, fit_up};
use crate::base::fault::Corruption;
use crate::base::fault::NotChecked;
use crate::base::fault::Trouble;
use crate::base::region::{Block, Kind, Region, Usage};
use crate::base::site::Call;
use crate::checks::grant::Grant;
use crate::checks::meter::Meter;
use crate::checks::meter::Metered;
use crate::checks::raise;
use crate::checks::{BumpRecords, Reclaimed};

pub struct Bump<'m> {
    /// By [`Way`]. `start <= low <= high <= end`, unless the checks are counting an overflow.
    cursors: [Cursor; 2],
    /// By [`Way`]: where the innermost scope or mark began. Freeing never takes a cursor past it.
    floors: [Cell<usize>; 2],
    start: usize,
    end: usize,
    records: BumpRecords,
    meter: Meter<'m>,
}

// SAFETY: it has its bytes to itself. Values in them are reached only through a borrow of it,
// which keeps it in place, or through a handle, which follows the value's `Send`.
unsafe impl Send for Bump<'_> {}

/// An address, stored less one. [`fit_up`] starts by subtracting one, so the two cancel and
/// aligning the cursor is a single `or`.
struct Cursor(Cell<usize>);

impl Cursor {
    fn new(address: usize) -> Self {
        Self(Cell::new(address.wrapping_sub(1)))
    }

    #[inline(always)]
    fn get(&self) -> usize {
        self.0.get().wrapping_add(1)
    }

    /// Like `get`, for a cursor that the last allocation may just have stored.
    #[inline(always)]
    fn reload(&self) -> usize {
        memplan_engine::optimiser::apart(self.0.get()).wrapping_add(1)
    }

    #[inline(always)]
    fn set(&self, address: usize) {
        self.0.set(address.wrapping_sub(1));
    }
}

impl<'m> Bump<'m> {
    pub(crate) fn new(kind: &'static Kind, mut grant: Grant<'m>) -> Self {
        let meter = Meter::new(kind, &mut grant);
        let (start, end) = (grant.start, grant.start + grant.budget);
        Self {
            cursors: [start, end].map(Cursor::new),
            floors: [start, end].map(Cell::new),
            start,
            end,
            records: BumpRecords::new(&grant),
            meter,
        }
    }

    #[inline(always)]
    pub(crate) fn cursor(&self, way: Way) -> usize {
        self.cursors[way as usize].get()
    }

    /// Where the cursor of an empty end is.
    pub(crate) fn bottom(&self, way: Way) -> usize {
        match way {
            Way::Up => self.start,
            Way::Down => self.end,
        }
    }

    /// Returns the floor that it replaces.
    #[inline]
    pub(crate) fn set_floor(&self, way: Way, floor: usize) -> usize {
        self.floors[way as usize].replace(floor)
    }

    #[inline]
    pub(crate) fn is_at_floor(&self, way: Way) -> bool {
        self.cursor(way) == self.floors[way as usize].get()
    }

    /// Where the cursor was just after it had made `block`, a live one of that end.
    #[inline]
    pub(crate) fn cursor_after(
        &self,
        way: Way,
        block: NonNull<u8>,
        size: usize,
    ) -> Result<usize, Corruption> {
        Ok(past(way, self.records.locate(block, size)?, size))
    }

    #[inline]
    pub(crate) fn used(&self) -> usize {
        (self.cursor(Way::Up) - self.start) + (self.end - self.cursor(Way::Down))
    }

    #[inline]
    pub(crate) fn remaining(&self) -> usize {
        self.cursor(Way::Down).saturating_sub(self.cursor(Way::Up))
    }

    /// The most that one more request may take.
    pub(crate) fn room(&self) -> usize {
        self.limit(Way::Up) - self.cursor(Way::Up)
    }

    /// The bytes that no block or record occupies.
    pub(crate) fn free_bytes(&self) -> Result<NonNull<[u8]>, Corruption> {
        self.records
            .free_bytes(self.cursor(Way::Up), self.remaining())
    }

    #[inline(always)]
    pub(crate) fn take(
        &self,
        way: Way,
        layout: Layout,
        call: Call,
    ) -> Result<NonNull<u8>, Trouble> {
        let (cursor, limit) = (self.cursors[way as usize].reload(), self.limit(way));
        let start = match way {
            Way::Up => fit_up(cursor, limit, layout),
            Way::Down => fit_down(cursor, limit, layout),
        };
        let start = start.ok_or(Trouble::FULL)?;
        let block = self.records.place(way, start, layout, call)?;
        self.cursors[way as usize].set(past(way, start, layout.size()));
        // It saves `Allocator`'s callers a test, since their error is a null pointer.
        // SAFETY: the low end's blocks lie at or above `self.start`, an address in a buffer.
        unsafe { hint::assert_unchecked(way == Way::Down || start != 0) };
        Ok(block)
    }

    /// Frees the bytes if the block is on top. Otherwise they wait for the next rewind.
    ///
    /// # Safety
    ///
    /// `block` must be a live block from this end, and `size` its current size.
    #[inline(always)]
    pub(crate) unsafe fn give_back(
        &self,
        way: Way,
        block: NonNull<u8>,
        size: usize,
    ) -> Result<(), Corruption> {
        let start = self.records.locate(block, size)?;
        self.records.retire(block);
        if !self.is_top_at(way, start, size) {
            return Ok(());
        }
        let below = match way {
            Way::Up => start,
            Way::Down => start + size,
        };
        // SAFETY: the only block above `below` is the one that the caller gave up.
        unsafe { self.rewind(way, below) }
    }

    /// # Safety
    ///
    /// As for `give_back`. `new_size` must be in `1..=isize::MAX`.
    #[inline(always)]
    pub(crate) unsafe fn resize_in_place(
        &self,
        way: Way,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        let start = self.records.locate(block, size)?;
        let moves_cursor = way == Way::Up && self.is_top_at(way, start, size);
        let fits = if moves_cursor {
            new_size <= self.limit(way) - start
        } else {
            new_size <= size
        };
        if !fits {
            return Ok(None);
        }
        let resized = self.records.resize(block, new_size, owner)?;
        if moves_cursor && resized.is_some() {
            if new_size < size {
                self.lower_cursor(way, start + new_size);
            } else {
                self.cursors[way as usize].set(start + new_size);
            }
        }
        Ok(resized)
    }

    /// Whether freeing `block`, a live one from the low end, would lower the cursor.
    pub(crate) fn is_top(&self, block: NonNull<u8>, size: usize) -> Result<bool, Corruption> {
        Ok(self.is_top_at(Way::Up, self.records.locate(block, size)?, size))
    }

    /// Describes an attempt to pop `block`, which is not on top.
    pub(crate) fn out_of_order(&self, block: NonNull<u8>, size: usize) -> Corruption {
        self.records
            .out_of_order(self.meter.name, block, size, self.start..self.end)
    }

    /// Frees everything that one end allocated after its cursor was at `to`.
    ///
    /// # Safety
    ///
    /// `to` must be an earlier position of the cursor, and no block above it may be used again.
    #[inline(always)]
    pub(crate) unsafe fn rewind(&self, way: Way, to: usize) -> Result<(), Corruption> {
        let outcome = self.records.rewind(way, to);
        self.lower_cursor(way, to);
        outcome
    }

    /// Like `rewind` on the low end, for bytes that were never used and so do not count in the peak.
    ///
    /// # Safety
    ///
    /// As for `rewind`.
    pub(crate) unsafe fn undo_take(&self, to: usize) -> Result<(), Corruption> {
        self.cursors[Way::Up as usize].set(to);
        self.records.rewind(Way::Up, to)
    }

    #[inline]
    #[track_caller]
    pub(crate) fn reset(&mut self, way: Way) -> Option<Reclaimed> {
        let held = self.records.take_reclaimed();
        self.set_floor(way, self.bottom(way));
        // SAFETY: references to blocks borrow `self`, and the callers have made their handles stale.
        let outcome = unsafe { self.rewind(way, self.bottom(way)) };
        raise::expect_intact(self, outcome, Call::direct());
        held
    }

    /// The peak is taken here, so that allocating need not keep it.
    #[inline(always)]
    fn lower_cursor(&self, way: Way, to: usize) {
        let peak = self.used();
        self.cursors[way as usize].set(to);
        self.meter.record(peak, self.used());
    }

    #[inline(always)]
    fn limit(&self, way: Way) -> usize {
        let overdraft = self.meter.checks.overdraft();
        match way {
            Way::Up => self.cursor(Way::Down) + overdraft,
            Way::Down => self.cursor(Way::Up) - overdraft,
        }
    }

    #[inline(always)]
    fn is_top_at(&self, way: Way, start: usize, size: usize) -> bool {
        let (cursor, floor) = (self.cursor(way), self.floors[way as usize].get());
        match way {
            Way::Up => start + size == cursor && start >= floor,
            Way::Down => start == cursor && start + size <= floor,
        }
    }
}

/// Where a block at `start` leaves the cursor.
#[inline(always)]
fn past(way: Way, start: usize, size: usize) -> usize {
    match way {
        Way::Up => start + size,
        Way::Down => start,
    }
}

impl Drop for Bump<'_> {
    #[inline]
    fn drop(&mut self) {
        self.publish();
    }
}

impl Region for Bump<'_> {
    fn usage(&self) -> Usage<'static> {
        self.meter.usage(self.used())
    }

    #[inline]
    fn publish(&self) {
        self.meter.record(self.used(), self.used());
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.meter.checks.fail_allocation(nth)
    }

    fn verify(&self) -> Result<(), Corruption> {
        self.records.verify()?;
        self.meter.checks.verify()
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        let [low, high] =
            [Way::Up, Way::Down].map(|way| self.cursor(way).saturating_sub(self.start));
        self.records
            .next_block(after, [0..low, high..self.end - self.start])
    }
}

impl Metered for Bump<'_> {
    #[inline(always)]
    fn meter(&self) -> &Meter<'_> {
        &self.meter
    }
}
