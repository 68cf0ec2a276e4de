//! Offsets for data that lives until the GPU has finished its frame.

use alloc::collections::VecDeque;

use memplan::{Block, CHECKED, Full, Shortage};

use super::Span;
use super::account::{Account, following, offset_region, record};
use super::span::padding_to_fit;

/// Hands out offsets round a range, and takes them back a frame at a time, oldest first.
///
/// A span never wraps. One that does not fit before the end starts at 0, and the bytes that it
/// skips count as used until its frame is reclaimed.
///
/// ```
/// let mut ring = memplan_gpu::OffsetRing::new("per frame", 1000);
/// ring.alloc(400, 4);
/// ring.end_frame(1);
/// ring.alloc(400, 4);
/// ring.end_frame(2);
/// assert!(ring.try_alloc(400, 4).is_err());
///
/// ring.reclaim(1); // the fence of frame 1 has been signalled
/// assert_eq!(ring.alloc(400, 4).offset(), 0);
/// ```
pub struct OffsetRing {
    pub(crate) account: Account,
    /// Where the next span goes. The used bytes lie just before it, going round if need be.
    head: u64,
    /// Those that have ended and hold something, oldest first.
    frames: VecDeque<(u64, Share)>,
    open: Share,
    /// Oldest first, in a checked build.
    records: VecDeque<Block>,
}

/// What one frame has taken.
#[derive(Clone, Copy, Default)]
struct Share {
    bytes: u64,
    records: usize,
}

impl OffsetRing {
    /// A ring of the offsets `0..size`, which is the budget of all unreclaimed frames together.
    pub fn new(name: &'static str, size: u64) -> Self {
        Self {
            account: Account::new(name, "gpu-ring", size),
            head: 0,
            frames: VecDeque::new(),
            open: Share::default(),
            records: VecDeque::new(),
        }
    }

    /// Like [`alloc`](Self::alloc), but returns the error.
    #[inline]
    #[track_caller]
    pub fn try_alloc(&mut self, size: u64, align: u64) -> Result<Span, Full> {
        if size == 0 {
            return Ok(Span::EMPTY);
        }
        if self.account.is_planned_to_fail() {
            return Err(self.refuse(size, Shortage::Planned));
        }
        let Some((offset, skipped)) = self.fit(size, align) else {
            let shortage = if self.must_wait_for(size, align) {
                Shortage::InFlight
            } else {
                Shortage::Budget
            };
            return Err(self.refuse(size, shortage));
        };
        let span = Span::new(offset, size);
        if CHECKED {
            self.records.push_back(record(span));
            self.open.records += 1;
        }
        self.head = span.end();
        self.open.bytes += skipped + size;
        self.account.add(skipped + size);
        Ok(span)
    }

    /// Gives what was allocated since the last call to `frame`, a number that rises from call to
    /// call, such as the value of a timeline fence.
    pub fn end_frame(&mut self, frame: u64) {
        if self.open.bytes > 0 {
            self.frames
                .push_back((frame, core::mem::take(&mut self.open)));
        }
    }

    /// Frees every frame up to and including `finished`. Call it once the GPU has finished that one.
    pub fn reclaim(&mut self, finished: u64) {
        while let Some(&(frame, share)) = self.frames.front()
            && frame <= finished
        {
            self.frames.pop_front();
            self.records.drain(..share.records);
            self.account.subtract(share.bytes);
        }
        if self.account.used() == 0 {
            self.head = 0;
        }
    }

    /// The oldest frame that has ended and still holds bytes: the one to wait for when it is full.
    pub fn oldest_frame(&self) -> Option<u64> {
        self.frames.front().map(|&(frame, _)| frame)
    }

    /// Whether `size` bytes would be free once every ended frame was reclaimed.
    pub(crate) fn is_within_reach(&self, size: u64) -> bool {
        size <= self.account.budget() - self.open.bytes
    }

    /// The offset that a request would get, and the bytes that it would skip.
    #[inline]
    pub(crate) fn fit(&self, size: u64, align: u64) -> Option<(u64, u64)> {
        let free = self.account.budget() - self.account.used();
        let ahead = free.min(self.account.budget() - self.head);
        match padding_to_fit(self.head, ahead, size, align) {
            Some(padding) => Some((self.head + padding, padding)),
            None => (size <= free - ahead).then_some((0, ahead)),
        }
    }

    fn is_consistent(&self) -> bool {
        let shares = || {
            self.frames
                .iter()
                .map(|&(_, share)| share)
                .chain([self.open])
        };
        let bytes: u128 = shares().map(|share| u128::from(share.bytes)).sum();
        let records: u128 = shares().map(|share| share.records as u128).sum();
        (bytes, records) == (self.account.used().into(), self.records.len() as u128)
            && self.account.used().max(self.head) <= self.account.budget()
    }

    /// Oldest first.
    fn block_after(&self, after: Option<&Block>) -> Option<Block> {
        if CHECKED {
            return following(after, |position| self.records.get(position).copied());
        }
        let before_head = self.account.used().min(self.head);
        let at_the_end = self.account.used() - before_head;
        let runs = [
            Block::new(self.account.budget() - at_the_end, at_the_end),
            Block::new(self.head - before_head, before_head),
        ];
        following(after, |position| runs.get(position).copied())
    }
}

/// For the C API alone.
#[doc(hidden)]
impl OffsetRing {
    /// Whether a request does not fit now, and may once an earlier frame has been reclaimed.
    pub fn must_wait_for(&self, size: u64, align: u64) -> bool {
        let could_fit = size > 0 && !self.frames.is_empty() && self.is_within_reach(size);
        could_fit && self.fit(size, align).is_none()
    }

    /// The record of the span that was just made, in a checked build.
    pub fn record_of_newest(&mut self) -> Option<&mut Block> {
        self.records.back_mut()
    }
}

offset_region!(OffsetRing);
