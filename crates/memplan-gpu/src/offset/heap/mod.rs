//! Offsets for things that come and go in any order.

mod bins;
mod index;
mod node;
mod ranges;
mod stamp;

use alloc::vec::Vec;
use core::error::Error;
use core::fmt;

use memplan::{Block, CHECKED, Full, Shortage};

use self::ranges::Ranges;
pub(super) use self::stamp::Stamp;
use self::stamp::Stamps;
use super::Span;
use super::account::{Account, new_identity, offset_region, record};

/// A span under this share of the used bytes is small: a request or two can do without its hole.
const SMALL_SHARE: u64 = 64;

/// Hands out offsets and takes them back in any order.
///
/// A request that fits any free range succeeds, and the padding in front of an aligned span stays
/// free. Both calls take constant time, but for a request that few ranges or none can hold. Where
/// many nearly can, that asks an index, which takes one pass over the records to build and amortised
/// logarithmic time to search and keep up.
///
/// When one small span is freed between two allocations, its bytes are offered again only after the
/// next free, or as soon as nothing else will do.
///
/// ```
/// use memplan_gpu::{BadSpan, OffsetHeap};
///
/// let mut meshes = OffsetHeap::new("meshes", 1 << 20);
/// let rock = meshes.try_alloc(1000, 4)?;
/// let tree = meshes.try_alloc(2400, 12)?;
/// assert_eq!((rock.offset(), tree.offset()), (0, 1008));
///
/// meshes.free(rock)?;
/// assert_eq!(meshes.free(rock), Err(BadSpan::Stale));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
pub struct OffsetHeap {
    pub(crate) account: Account,
    ranges: Ranges,
    stamps: Stamps,
    /// The node of the last span that was freed, if it still looks taken to `ranges`.
    unjoined: Option<u32>,
    frees_in_a_row: u64,
    /// By node, in a checked build.
    records: Vec<Block>,
}

/// Why [`OffsetHeap::free`] refused a [`Span`]. The heap is unchanged.
///
/// ```
/// use memplan_gpu::{BadSpan, OffsetHeap};
///
/// let span = OffsetHeap::new("meshes", 64).alloc(8, 4);
/// assert_eq!(OffsetHeap::new("bones", 64).free(span), Err(BadSpan::Foreign));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BadSpan {
    /// It has been freed already.
    Stale,
    /// It is of another region.
    Foreign,
}

impl fmt::Display for BadSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stale => "the span is stale: it has been freed already",
            Self::Foreign => "the span belongs to another region",
        })
    }
}

impl Error for BadSpan {}

impl OffsetHeap {
    /// A heap of the offsets `0..size`, which is its budget.
    pub fn new(name: &'static str, size: u64) -> Self {
        Self {
            account: Account::new(name, "gpu-heap", size),
            ranges: Ranges::new(size),
            stamps: Stamps::new(new_identity()),
            unjoined: None,
            frees_in_a_row: 0,
            records: Vec::new(),
        }
    }

    /// Makes room in CPU memory for the records of `spans` live spans, at 68 bytes each, so that a
    /// release build allocates nothing while it has no more.
    pub fn reserve(&mut self, spans: usize) {
        // Each, and the one that is not yet joined, may have a free range on either side.
        self.ranges
            .reserve(spans.saturating_mul(2).saturating_add(3));
    }

    /// Like [`alloc`](Self::alloc), but returns the error.
    #[inline(always)]
    #[track_caller]
    pub fn try_alloc(&mut self, size: u64, align: u64) -> Result<Span, Full> {
        if size == 0 {
            return Ok(Span::EMPTY);
        }
        if self.account.is_planned_to_fail() {
            return Err(self.refuse(size, Shortage::Planned));
        }
        // What follows an unloading is laid out as if that had never been loaded.
        if core::mem::take(&mut self.frees_in_a_row) > 1 {
            self.join();
        }
        let found = self.ranges.find(size, align);
        let Some((node, padding)) = found.or_else(|| self.search(size, align)) else {
            return Err(self.refuse(size, Shortage::Budget));
        };
        let span = self.ranges.take(node, padding, size, &mut self.stamps);
        self.account.add(size);
        if CHECKED {
            self.keep_record(span);
        }
        Ok(span)
    }

    /// Takes a span back. Freeing an empty one does nothing.
    ///
    /// A span is known by its record, its size and a serial number that comes round once in 137
    /// billion allocations.
    #[inline]
    pub fn free(&mut self, span: Span) -> Result<(), BadSpan> {
        if !self.holds(span) {
            return self.reject(span);
        }
        // Its record is still on its way from memory. Joining the last one's meanwhile hides that.
        if let Some(earlier) = self.unjoined.replace(span.stamp.node()) {
            self.ranges.release(earlier);
        }
        self.account.subtract(span.size);
        self.frees_in_a_row += 1;
        if span.size >= self.account.used() / SMALL_SHARE {
            self.join();
        }
        Ok(())
    }

    /// The size of the largest free range. Among many of nearly that size it asks the index, as a
    /// refusal does.
    pub fn largest_free(&self) -> u64 {
        let joined = self.unjoined.map_or(0, |node| {
            self.ranges.node(node).size + self.ranges.free_around(node).iter().sum::<u64>()
        });
        self.ranges.largest_free().max(joined)
    }

    /// The share of the free bytes that lies outside the largest free range, from 0 to 1.
    pub fn fragmentation(&self) -> f32 {
        match self.remaining() {
            0 => 0.0,
            free => 1.0 - self.largest_free() as f32 / free as f32,
        }
    }

    /// Makes `span` stale, and keeps its bytes taken by the span that it returns.
    #[cfg(any(feature = "wgpu", feature = "wgpu-30", feature = "gl"))]
    pub(crate) fn restamp(&mut self, span: Span) -> Result<Span, BadSpan> {
        if !self.holds(span) {
            return self.reject(span).map(|()| span);
        }
        let stamp = self.stamps.issue(span.stamp.node());
        self.ranges.node_mut(span.stamp.node()).set_stamp(stamp);
        Ok(Span { stamp, ..span })
    }

    /// How many free bytes lie just before a live span.
    #[cfg(any(feature = "wgpu", feature = "wgpu-30", feature = "gl"))]
    pub(crate) fn free_before(&self, span: Span) -> u64 {
        self.ranges.free_around(span.stamp.node())[0]
    }

    #[inline(never)]
    fn join(&mut self) {
        if let Some(node) = self.unjoined.take() {
            self.ranges.release(node);
        }
    }

    #[cold]
    fn search(&mut self, size: u64, align: u64) -> Option<(u32, u64)> {
        self.join();
        let found = self.ranges.find(size, align);
        found.or_else(|| self.ranges.search(size, align))
    }

    #[inline(always)]
    fn holds(&self, span: Span) -> bool {
        let range = self.ranges.get(span.stamp.node());
        range.is_some_and(|range| (range.stamp(), range.size) == (span.stamp, span.size))
            && self.unjoined != Some(span.stamp.node())
    }

    #[cold]
    fn reject(&self, span: Span) -> Result<(), BadSpan> {
        if span.size == 0 {
            Ok(())
        } else if self.stamps.has_issued(span.stamp) {
            Err(BadSpan::Stale)
        } else {
            Err(BadSpan::Foreign)
        }
    }

    #[track_caller]
    fn keep_record(&mut self, span: Span) {
        let (node, block) = (span.stamp.node() as usize, record(span));
        if self.records.len() <= node {
            self.records.resize(node + 1, block);
        }
        self.records[node] = block;
    }

    fn is_consistent(&self) -> bool {
        let unjoined = self.unjoined.and_then(|node| self.ranges.get(node));
        let taken = (self.account.used()).wrapping_add(unjoined.map_or(0, |range| range.size));
        self.ranges.are_consistent(self.account.budget(), taken)
    }

    fn block_after(&self, after: Option<&Block>) -> Option<Block> {
        let mut ranges = self.ranges.above(after.map(|block| block.position as u32));
        let (node, range) =
            ranges.find(|&(node, range)| range.is_taken() && Some(node) != self.unjoined)?;
        let record = self.records.get(node as usize).copied();
        let mut block = record.unwrap_or(Block::new(range.offset, range.size));
        block.position = node.into();
        Some(block)
    }
}

/// For the C API alone.
#[doc(hidden)]
impl OffsetHeap {
    /// The record of the span that was just made, in a checked build.
    pub fn record_of_newest(&mut self, span: Span) -> Option<&mut Block> {
        self.records.get_mut(span.stamp.node() as usize)
    }
}

offset_region!(OffsetHeap);
