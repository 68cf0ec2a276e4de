//! Bookmarks, and the epochs of the handles between them.

use core::error::Error;
use core::fmt;

use super::Stack;
use super::levels::{Level, Record, Serials, Start};
use crate::base::address::Way;
use crate::base::fault::Full;
use crate::base::fault::Unmet;
use crate::base::site::Call;
use crate::checks::raise;
use crate::regions::bump::{End, Epoch, High, Low};
use crate::regions::place;

/// A position in one end of a [`Stack`], to rewind to any number of times.
///
/// It goes stale when its end is rewound to an earlier mark, or reset.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let mut stack = memplan::Stack::new("game", &mut buffer);
/// let between_levels = stack.mark();
/// for size in [1000, 2000] {
///     stack.alloc_slice(size, b'.');
///     stack.rewind(between_levels)?;
/// }
/// assert_eq!((stack.used(), stack.peak()), (0, 2000));
/// # Ok::<(), memplan::BadMark>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub(crate) Epoch);

/// Why a [`Mark`] was refused. The stack is unchanged.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let mut stack = memplan::Stack::new("menus", &mut buffer);
/// let mark = stack.mark();
/// stack.reset();
/// assert_eq!(stack.rewind(mark), Err(memplan::BadMark::Stale));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BadMark {
    /// The stack has since been rewound to an earlier mark, or reset.
    Stale,
    /// The mark is of another stack.
    Foreign,
}

impl fmt::Display for BadMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stale => "the mark is stale: its stack was rewound below it, or reset",
            Self::Foreign => "the mark belongs to another stack",
        })
    }
}

impl Error for BadMark {}

impl Stack<'_> {
    /// Bookmarks the low end.
    ///
    /// Each end holds eight marks at no cost. Every further one takes 32 bytes of the budget until
    /// it goes stale, and finding a handle or mark among `n` such marks takes up to `3 * log2(n)`
    /// steps. Marking where the newest mark already is gives that mark again.
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault) if the mark needs bytes and the stack is full.
    #[track_caller]
    pub fn mark(&mut self) -> Mark {
        match self.mark_end::<Low>(Call::direct()) {
            Ok(mark) => mark,
            Err(unmet) => raise::full(self, unmet),
        }
    }

    /// Like [`mark`](Self::mark), but returns an error if the region is full.
    #[track_caller]
    pub fn try_mark(&mut self) -> Result<Mark, Full> {
        let call = Call::direct();
        self.mark_end::<Low>(call)
            .map_err(|unmet| raise::refuse(self, unmet, call))
    }

    /// Bookmarks the high end, as [`mark`](Self::mark) does the low one.
    #[track_caller]
    pub fn mark_high(&mut self) -> Mark {
        match self.mark_end::<High>(Call::direct()) {
            Ok(mark) => mark,
            Err(unmet) => raise::full(self, unmet),
        }
    }

    /// Like [`mark_high`](Self::mark_high), but returns an error if the region is full.
    #[track_caller]
    pub fn try_mark_high(&mut self) -> Result<Mark, Full> {
        let call = Call::direct();
        self.mark_end::<High>(call)
            .map_err(|unmet| raise::refuse(self, unmet, call))
    }

    /// Frees all that the mark's end has allocated since the mark was made.
    ///
    /// Later marks and handles of that end go stale. The mark itself stays good, and so keeps its
    /// place among the eight. For scratch memory that leaves no mark, use a [`scope`](Self::scope).
    #[track_caller]
    pub fn rewind(&mut self, mark: Mark) -> Result<(), BadMark> {
        self.rewind_as(mark, Call::direct())
    }

    #[track_caller]
    pub(crate) fn rewind_as(&mut self, mark: Mark, call: Call) -> Result<(), BadMark> {
        let Mark(Epoch {
            region,
            serial,
            depth,
            way,
        }) = mark;
        if region != self.identity.get() {
            return Err(BadMark::Foreign);
        }
        let level = self.levels[way as usize]
            .get(depth as usize)
            .filter(|level| level.serials.mark == serial);
        let mut level = level.ok_or(BadMark::Stale)?;
        let start = match level.start {
            Start::At(start) => start,
            Start::After(record) => {
                match self
                    .bump
                    .cursor_after(way, record.cast(), size_of::<Record>())
                {
                    Ok(start) => start,
                    Err(corruption) => raise::corruption(self, corruption, call),
                }
            }
        };

        self.serial += 1;
        level.serials.contents = self.serial;
        // SAFETY: the start is the level's own.
        unsafe { self.levels[way as usize].set_top(depth as usize, level) };
        if way == Way::Up {
            self.forget_gaps_above(start);
        }
        self.bump.set_floor(way, start);
        // SAFETY: the floor kept the cursor at or above a good mark. References to what lies above
        // it borrow `self`, and the handles and records there have just gone stale.
        let outcome = unsafe { self.bump.rewind(way, start) };
        raise::expect_intact(self, outcome, call);
        Ok(())
    }

    pub(crate) fn mark_end<E: End>(&mut self, call: Call) -> Result<Mark, Unmet> {
        let levels = &mut self.levels[E::WAY as usize];
        // No scope is open, so the floor is the start of the top level.
        let is_marked =
            levels.depth() > 0 && self.bump.is_at_floor(E::WAY) && !levels.top_has_handles.get();
        if !is_marked {
            if levels.depth() == u32::MAX as usize {
                return Err(Unmet::oversized(size_of::<Record>()));
            }
            let start = match levels.next_record() {
                Some(record) => Start::After(place::value(self.bump.side::<E>(), call, record)?),
                None => Start::At(self.bump.cursor(E::WAY)),
            };
            self.bump.set_floor(E::WAY, self.bump.cursor(E::WAY));
            self.serial += 1;
            let (mark, contents) = (self.serial, self.serial);
            let serials = Serials { mark, contents };
            // SAFETY: the record is new, and lies below the floor until its level is dropped.
            unsafe { levels.set_top(levels.depth() + 1, Level { serials, start }) };
        }
        let (depth, serial) = (levels.depth(), levels.top().mark);
        Ok(Mark(self.epoch(E::WAY, depth, serial)))
    }

    #[inline]
    pub(super) fn epoch_at(&self, way: Way, depth: u32) -> Option<Epoch> {
        let level = self.levels[way as usize].get(depth as usize)?;
        Some(self.epoch(way, depth as usize, level.serials.contents))
    }

    #[inline]
    pub(super) fn epoch_on_top(&self, way: Way) -> Epoch {
        let levels = &self.levels[way as usize];
        levels.top_has_handles.set(true);
        self.epoch(way, levels.depth(), levels.top().contents)
    }

    #[inline]
    fn epoch(&self, way: Way, depth: usize, serial: u64) -> Epoch {
        Epoch {
            region: self.identity.get(),
            serial,
            depth: depth as u32,
            way,
        }
    }
}
