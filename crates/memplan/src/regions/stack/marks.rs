//! Bookmarks, and the epochs of the handles between them.
//!
//! Marks cut an end into levels. Each level has a serial number that changes when the level is
//! emptied, and a handle is good while its level has the number that it was made with.

use core::cell::Cell;
use core::error::Error;
use core::fmt;
use core::ptr::NonNull;

use super::Stack;
use crate::base::address::Way;
use crate::base::fault::Full;
use crate::base::fault::Unmet;
use crate::base::site::Call;
use crate::checks::raise;
use crate::regions::bump::{End, Epoch, High, Low};
use crate::regions::place;

/// How many marks of one end cost no budget.
const FREE_MARKS: usize = 8;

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

#[derive(Clone, Copy)]
struct Level {
    start: usize,
    /// The serial number of the mark that began it.
    mark: u64,
    /// The serial number of the handles in it.
    contents: u64,
}

/// A level past the free ones. It lives in the stack, just below its own start.
struct Spilled {
    level: Level,
    below: Option<NonNull<Spilled>>,
}

/// The levels of one end. Level 0 lies below the first mark.
pub(super) struct Marks {
    inline: [Level; FREE_MARKS + 1],
    /// The chain of levels `FREE_MARKS + 1..=depth`, newest first, each in a live block.
    spilled: Option<NonNull<Spilled>>,
    depth: usize,
    /// Whether the top level may hold a handle. A zero-sized one does not move the cursor.
    top_has_handles: Cell<bool>,
}

impl Marks {
    pub(super) fn new(start: usize, serial: u64) -> Self {
        let bottom = Level {
            start,
            mark: serial,
            contents: serial,
        };
        Self {
            inline: [bottom; FREE_MARKS + 1],
            spilled: None,
            depth: 0,
            top_has_handles: Cell::new(false),
        }
    }

    #[inline]
    fn level(&self, depth: usize) -> Option<Level> {
        if depth > self.depth {
            return None;
        }
        // SAFETY: the chain holds live blocks, which change only through `&mut self`.
        let spilled = || Some(unsafe { self.spilled_at(depth)?.as_ref() }.level);
        self.inline.get(depth).copied().or_else(spilled)
    }

    fn top(&self) -> Level {
        self.level(self.depth).unwrap_or(self.inline[0])
    }

    /// The record of level `depth`, or `None` for an inline one.
    fn spilled_at(&self, depth: usize) -> Option<NonNull<Spilled>> {
        // SAFETY: the chain holds live blocks.
        (depth..self.depth).try_fold(self.spilled?, |record, _| unsafe { record.as_ref() }.below)
    }

    /// Drops the levels above `depth`, and replaces that one.
    fn set_top(&mut self, depth: usize, level: Level) {
        self.spilled = self.spilled_at(depth);
        match self.spilled {
            // SAFETY: the chain holds live blocks, and `self` is borrowed exclusively.
            Some(mut record) => unsafe { record.as_mut() }.level = level,
            None => self.inline[depth] = level,
        }
        self.depth = depth;
        self.top_has_handles.set(false);
    }
}

impl Stack<'_> {
    /// Bookmarks the low end.
    ///
    /// Each end holds eight marks at no cost. Every further one takes 32 bytes of the budget until
    /// it goes stale, and adds a step to finding older handles that lie above the eighth. Marking
    /// where the newest mark already is gives that mark again.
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
        let marks = &mut self.marks[way as usize];
        let level = marks
            .level(depth as usize)
            .filter(|level| level.mark == serial);
        let level = level.ok_or(BadMark::Stale)?;

        self.serial += 1;
        marks.set_top(
            depth as usize,
            Level {
                contents: self.serial,
                ..level
            },
        );
        if way == Way::Up {
            self.forget_gaps_above(level.start);
        }
        self.bump.set_floor(way, level.start);
        // SAFETY: the floor kept the cursor at or above a good mark. References to what lies above
        // it borrow `self`, and the handles and records there have just gone stale.
        let outcome = unsafe { self.bump.rewind(way, level.start) };
        raise::expect_intact(self, outcome, call);
        Ok(())
    }

    pub(crate) fn mark_end<E: End>(&mut self, call: Call) -> Result<Mark, Unmet> {
        let marks = &mut self.marks[E::WAY as usize];
        let is_marked = marks.depth > 0
            && marks.top().start == self.bump.cursor(E::WAY)
            && !marks.top_has_handles.get();
        if !is_marked {
            if marks.depth == u32::MAX as usize {
                return Err(Unmet::oversized(size_of::<Spilled>()));
            }
            if marks.depth >= FREE_MARKS {
                let record = Spilled {
                    level: marks.top(),
                    below: marks.spilled,
                };
                marks.spilled = Some(place::value(self.bump.side::<E>(), call, record)?);
            }
            marks.depth += 1;
            self.serial += 1;
            let start = self.bump.cursor(E::WAY);
            let (mark, contents) = (self.serial, self.serial);
            marks.set_top(
                marks.depth,
                Level {
                    start,
                    mark,
                    contents,
                },
            );
            self.bump.set_floor(E::WAY, start);
        }
        let (depth, serial) = (marks.depth, marks.top().mark);
        Ok(Mark(self.epoch(E::WAY, depth, serial)))
    }

    #[inline]
    pub(super) fn epoch_at(&self, way: Way, depth: u32) -> Option<Epoch> {
        let level = self.marks[way as usize].level(depth as usize)?;
        Some(self.epoch(way, depth as usize, level.contents))
    }

    #[inline]
    pub(super) fn epoch_on_top(&self, way: Way) -> Epoch {
        let marks = &self.marks[way as usize];
        marks.top_has_handles.set(true);
        self.epoch(way, marks.depth, marks.top().contents)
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
