//! What the heap does when its lists cannot serve a call: when to coalesce cached blocks, and when
//! to raise the top instead.

use core::ptr::NonNull;

use super::{GRANULE, MAX_CACHED_BYTES, RawHeap, Span, spans};

/// How many cached blocks one step of draining coalesces. This sets the time of the slowest call.
const DRAIN_STEP: usize = 16;

/// The top rises without draining while the cache holds at most this fraction of what is below.
/// The second is for when it is past the middle, where packing matters more than speed.
const IDLE_FRACTIONS: [usize; 2] = [8, 32];

impl RawHeap {
    #[inline(never)]
    pub(super) fn release_freed(&mut self, block: Span) {
        if self.used == 0 && self.cache_floor > 0 {
            return self.clear();
        }
        self.spans.release(self.words, block);
        self.update_cache_floor();
    }

    /// Frees every block, and leaves the heap as good as new.
    #[cold]
    pub(crate) fn clear(&mut self) {
        self.spans.clear(self.words);
        self.lists.take_run();
        (self.used, self.cache_floor) = (0, 0);
    }

    #[inline(never)]
    pub(super) fn release(&mut self, block: Span) {
        self.spans.release(self.words, block);
        self.update_cache_floor();
    }

    #[inline(never)]
    pub(super) fn alloc_large(&mut self, len: usize) -> Option<NonNull<u8>> {
        if len > self.spans.capacity() - self.used {
            return None;
        }
        let block = self.take(len, len)?;
        self.update_cache_floor();
        Some(self.hand_out(block))
    }

    #[cold]
    #[inline(never)]
    pub(super) fn alloc_from_new_run(&mut self, len: usize) -> Option<NonNull<u8>> {
        self.release_run();
        let run = self.take(len, self.lists.run_len())?;
        let block = Span { len, ..run };
        self.lists.set_run(Span::between(block.end(), run.end()));
        self.update_cache_floor();
        Some(self.hand_out(block))
    }

    #[cold]
    #[inline(never)]
    pub(super) fn alloc_aligned(&mut self, len: usize, align: usize) -> Option<NonNull<u8>> {
        if len > self.spans.capacity() - self.used {
            return None;
        }
        // A program that frees an aligned block often asks for another like it.
        if self.lists.has_list(len)
            && let Some(block) = self.lists.peek(self.words, len)
            && spans::padding(self.words, block, align) == 0
        {
            self.lists.pop(self.words, len);
            return Some(self.hand_out(block));
        }
        if self.used < self.cache_floor || self.should_spare_top(len) {
            self.drain_step();
        }
        let block = self.spans.take_aligned(self.words, len, align);
        let block = block.or_else(|| self.last_resort(len, align))?;
        self.update_cache_floor();
        Some(self.hand_out(block))
    }

    /// Takes at least `min` and up to `max` granules from the spans.
    #[cfg_attr(not(for_size), inline(always))]
    fn take(&mut self, min: usize, max: usize) -> Option<Span> {
        if self.used >= self.cache_floor {
            if let Some(block) = self.spans.take_fit(self.words, min, max) {
                return Some(block);
            }
            if !self.should_spare_top(min)
                && let Some(block) = self.spans.take_top(self.words, min, max)
            {
                return Some(block);
            }
        }
        self.drain_and_take(min, max)
    }

    #[inline(never)]
    fn drain_and_take(&mut self, min: usize, max: usize) -> Option<Span> {
        self.drain_step();
        self.spans
            .take_fit(self.words, min, max)
            .or_else(|| self.spans.take_top(self.words, min, max))
            .or_else(|| self.last_resort(min, GRANULE))
    }

    /// Whether to look for `len` granules in the cache before raising the top.
    #[inline]
    fn should_spare_top(&self, len: usize) -> bool {
        let (below, above) = (self.spans.below_top().len, self.spans.above_top().len);
        let idle = match below + len > above {
            false => below / IDLE_FRACTIONS[0],
            true => below / IDLE_FRACTIONS[1],
        };
        above < len || self.cached() > idle
    }

    /// Drains until the request fits, and then searches the bins span by span.
    #[cold]
    fn last_resort(&mut self, len: usize, align: usize) -> Option<Span> {
        self.release_run();
        loop {
            if let Some(block) = self.spans.take_aligned(self.words, len, align) {
                return Some(block);
            }
            if !self.drain_step() {
                self.update_cache_floor();
                return self.spans.take_any(self.words, len, align);
            }
        }
    }

    /// Adds the `extra` granules at `end` to the live block that ends there, if they are free.
    #[inline(never)]
    pub(super) fn extend(&mut self, end: usize, extra: usize) -> bool {
        if end == self.lists.run().start {
            if let Some(added) = self.lists.cut(extra) {
                self.hand_out(added);
                return true;
            }
            self.release_run();
        }
        let Some(added) = self.spans.take_at(self.words, end, extra) else {
            return false;
        };
        self.update_cache_floor();
        self.hand_out(added);
        true
    }

    /// Coalesces a few cached blocks, and tells whether there were any.
    #[inline(never)]
    pub(super) fn drain_step(&mut self) -> bool {
        let release = |block| self.spans.release(self.words, block);
        self.lists.evict(self.words, DRAIN_STEP, release) > 0
    }

    #[cfg_attr(not(for_flash), inline)]
    #[cfg_attr(for_flash, inline(never))]
    pub(super) fn release_run(&mut self) {
        if let Some(run) = self.lists.take_run() {
            self.release(run);
        }
    }

    #[inline]
    pub(super) fn cached(&self) -> usize {
        self.spans.capacity() - self.spans.free() - self.used
    }

    /// Solves `cached <= min(free / 2, MAX_CACHED_BYTES)` for `used`. Once the heap has outgrown one
    /// run the floor is at least 1, so that the free that empties it is noticed.
    #[cfg_attr(not(for_flash), inline)]
    #[cfg_attr(for_flash, inline(never))]
    pub(super) fn update_cache_floor(&mut self) {
        let free = self.spans.free();
        let limit = (free / 2).min(MAX_CACHED_BYTES / GRANULE);
        let taken = self.spans.capacity() - free;
        let least = usize::from(taken > self.lists.run_len());
        self.cache_floor = taken.saturating_sub(limit).max(least);
    }
}
