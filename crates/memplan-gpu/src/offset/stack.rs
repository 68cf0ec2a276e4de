//! Offsets for things that die in reverse order.

use alloc::vec::Vec;

use memplan::{BadMark, Block, CHECKED, Full, Shortage};

use super::Span;
use super::account::{Account, following, new_identity, offset_region, record};
use super::span::padding_to_fit;

/// Hands out offsets from both ends of a range, and takes them back by rewinding to a [`Mark`].
///
/// ```
/// use memplan_gpu::OffsetStack;
///
/// let mut video = OffsetStack::new("video", 4096);
/// let ui = video.alloc(1000, 20);
/// let after_ui = video.mark();
///
/// let level = video.alloc(2400, 12);
/// let scratch = video.alloc_high(512, 256);
/// assert_eq!([ui.offset(), level.offset(), scratch.offset()], [0, 1008, 3584]);
///
/// video.rewind(after_ui)?;
/// assert_eq!(video.used(), 1000 + 512);
/// # Ok::<(), memplan::BadMark>(())
/// ```
pub struct OffsetStack {
    pub(crate) account: Account,
    identity: usize,
    /// By [`Side`].
    ends: [End; 2],
    /// The last serial number given to a mark.
    serial: u64,
}

/// A position in one end of a stack or in an atlas, to rewind to any number of times.
///
/// It goes stale when its end is rewound to an earlier mark, or reset.
///
/// ```
/// let mut video = memplan_gpu::OffsetStack::new("video", 4096);
/// let empty = video.mark();
/// video.alloc(100, 4);
/// let later = video.mark();
/// assert_eq!(video.rewind(empty), Ok(()));
/// assert_eq!(video.rewind(later), Err(memplan::BadMark::Stale));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    stack: usize,
    side: Side,
    /// How many live marks of its end are older.
    pub(crate) depth: usize,
    serial: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Low,
    High,
}

#[derive(Default)]
struct End {
    /// Bytes taken, counted from this end of the range.
    height: u64,
    levels: Vec<Level>,
    /// Oldest first, in a checked build.
    records: Vec<Block>,
}

/// What an end was like at a live mark.
#[derive(Clone, Copy)]
struct Level {
    height: u64,
    records: usize,
    serial: u64,
}

impl OffsetStack {
    /// A stack of the offsets `0..size`, which is the budget of both ends together.
    pub fn new(name: &'static str, size: u64) -> Self {
        Self::of_kind(name, "gpu-stack", size)
    }

    pub(crate) fn of_kind(name: &'static str, kind: &'static str, size: u64) -> Self {
        Self {
            account: Account::new(name, kind, size),
            identity: new_identity(),
            ends: Default::default(),
            serial: 0,
        }
    }

    /// Like [`alloc`](Self::alloc), but returns the error.
    #[inline]
    #[track_caller]
    pub fn try_alloc(&mut self, size: u64, align: u64) -> Result<Span, Full> {
        let low = self.height(Side::Low);
        let padding = padding_to_fit(low, self.gap(), size, align);
        let fit = padding.map(|padding| (low + padding, padding));
        self.take(Side::Low, size, fit)
    }

    /// Like [`alloc`](Self::alloc), from the end that grows downwards.
    #[inline]
    #[track_caller]
    pub fn alloc_high(&mut self, size: u64, align: u64) -> Span {
        match self.try_alloc_high(size, align) {
            Ok(span) => span,
            Err(full) => full.raise(self),
        }
    }

    /// Like [`alloc_high`](Self::alloc_high), but returns the error.
    #[inline]
    #[track_caller]
    pub fn try_alloc_high(&mut self, size: u64, align: u64) -> Result<Span, Full> {
        let fit = self.gap().checked_sub(size).and_then(|spare| {
            let highest = self.height(Side::Low) + spare;
            let padding = highest % align.max(1);
            (padding <= spare).then(|| (highest - padding, padding))
        });
        self.take(Side::High, size, fit)
    }

    /// Where the low end is now.
    pub fn mark(&mut self) -> Mark {
        self.mark_at(Side::Low, false)
    }

    /// Where the high end is now.
    pub fn mark_high(&mut self) -> Mark {
        self.mark_at(Side::High, false)
    }

    /// Frees what the mark's end has taken since the mark, which stays good.
    pub fn rewind(&mut self, mark: Mark) -> Result<(), BadMark> {
        if mark.stack != self.identity {
            return Err(BadMark::Foreign);
        }
        let end = &mut self.ends[mark.side as usize];
        let level = end.levels.get(mark.depth).copied();
        let level = level
            .filter(|level| level.serial == mark.serial)
            .ok_or(BadMark::Stale)?;
        self.account.subtract(end.height - level.height);
        end.height = level.height;
        end.levels.truncate(mark.depth + 1);
        end.records.truncate(level.records);
        Ok(())
    }

    /// Frees both ends, and makes every [`Mark`] stale.
    pub fn reset(&mut self) {
        self.account.subtract(self.account.used());
        for end in &mut self.ends {
            end.height = 0;
            end.levels.clear();
            end.records.clear();
        }
    }

    fn height(&self, side: Side) -> u64 {
        self.ends[side as usize].height
    }

    fn gap(&self) -> u64 {
        self.account.budget() - self.account.used()
    }

    /// `fit` is the offset and the padding, if there is room.
    #[inline]
    #[track_caller]
    fn take(&mut self, side: Side, size: u64, fit: Option<(u64, u64)>) -> Result<Span, Full> {
        if size == 0 {
            return Ok(Span::EMPTY);
        }
        if self.account.is_planned_to_fail() {
            return Err(self.refuse(size, Shortage::Planned));
        }
        let Some((offset, padding)) = fit else {
            return Err(self.refuse(size, Shortage::Budget));
        };
        let (span, end) = (Span::new(offset, size), &mut self.ends[side as usize]);
        if CHECKED {
            end.records.push(record(span));
        }
        end.height += padding + size;
        self.account.add(padding + size);
        Ok(span)
    }

    /// Like `mark`, but on a new level even if the height is that of the last.
    #[cfg(any(feature = "wgpu", feature = "wgpu-30", feature = "gl"))]
    pub(crate) fn mark_anew(&mut self) -> Mark {
        self.mark_at(Side::Low, true)
    }

    fn mark_at(&mut self, side: Side, is_new: bool) -> Mark {
        let end = &mut self.ends[side as usize];
        // Marking the same place in every frame must not pile up levels.
        if is_new || end.levels.last().is_none_or(|top| top.height < end.height) {
            self.serial += 1;
            end.levels.push(Level {
                height: end.height,
                records: end.records.len(),
                serial: self.serial,
            });
        }
        let depth = end.levels.len() - 1;
        Mark {
            stack: self.identity,
            side,
            depth,
            serial: end.levels[depth].serial,
        }
    }

    fn is_consistent(&self) -> bool {
        let heights = self.height(Side::Low).checked_add(self.height(Side::High));
        let are_in_order = |end: &End| {
            let levels = end.levels.iter().map(|level| level.height);
            levels.chain([end.height]).is_sorted()
        };
        heights == Some(self.account.used())
            && self.account.used() <= self.account.budget()
            && self.ends.iter().all(are_in_order)
    }

    fn block_after(&self, after: Option<&Block>) -> Option<Block> {
        let [low, high] = &self.ends;
        if CHECKED {
            let records = || low.records.iter().chain(high.records.iter().rev());
            return following(after, |position| records().nth(position).copied());
        }
        let runs = [
            Block::new(0, low.height),
            Block::new(self.account.budget() - high.height, high.height),
        ];
        following(after, |position| runs.get(position).copied())
    }
}

/// For the C API alone.
#[doc(hidden)]
impl Mark {
    pub fn to_words(self) -> [u64; 4] {
        let [stack, side, depth] = [self.stack, self.side as usize, self.depth].map(|it| it as u64);
        [stack, side, depth, self.serial]
    }

    /// Any numbers may be given, as a stack looks the mark up among its own.
    pub fn from_words([stack, side, depth, serial]: [u64; 4]) -> Self {
        Self {
            stack: stack as usize,
            side: if side == 0 { Side::Low } else { Side::High },
            depth: depth as usize,
            serial,
        }
    }
}

/// For the C API alone.
#[doc(hidden)]
impl OffsetStack {
    /// The record of the span that was just made, in a checked build.
    pub fn record_of_newest(&mut self, span: Span) -> Option<&mut Block> {
        let mut newest = self
            .ends
            .iter_mut()
            .filter_map(|end| end.records.last_mut());
        newest.find(|record| record.offset == span.offset)
    }
}

offset_region!(OffsetStack);
