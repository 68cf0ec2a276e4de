//! How the heap supplies the thread caches. To the heap, all that they hold is live.

use super::{GRANULE, RawHeap, Span, Words};

impl RawHeap {
    #[inline]
    pub(crate) fn words(&self) -> Words {
        self.words
    }

    /// The granules below the top, and how many of those are not live.
    #[inline]
    pub(crate) fn extent_and_holes(&self) -> (usize, usize) {
        let extent = self.spans.below_top().len;
        (extent, extent - self.used)
    }

    /// The granule that starts at `address`, if one could.
    pub(crate) fn granule_at(&self, address: usize) -> Option<usize> {
        let offset = address.checked_sub(self.words.pointer_to(0).addr().get())?;
        offset.is_multiple_of(GRANULE).then_some(offset / GRANULE)
    }

    /// Whether `block` lies below the top and in no free span.
    pub(crate) fn could_be_live(&self, block: Span) -> bool {
        self.spans.could_be_block(self.words, block)
    }

    /// At least `min` and up to `max` granules. It gives up sooner than [`alloc`](Self::alloc).
    pub(crate) fn take_span(&mut self, min: usize, max: usize) -> Option<Span> {
        if min > self.spans.capacity() - self.used {
            return None;
        }
        self.release_run();
        if self.cached() > 0 {
            self.drain_step();
        }
        let span = self.spans.take_fit(self.words, min, max);
        let span = span.or_else(|| self.spans.take_top(self.words, min, max));
        self.count_out(span.map_or(0, |span| span.len));
        self.update_cache_floor();
        span
    }

    /// Coalesces `span`, which must be live, or empty.
    #[inline]
    pub(crate) fn give_span(&mut self, span: Span) {
        if span.len > 0 {
            self.used -= span.len;
            self.release_freed(span);
        }
    }
}
