//! The heap's algorithm, with no name, lock or checks.
//!
//! ```text
//! | lists | bins | edges | live | span | live | cached | live | run | live |      top      |
//! '---- control data ----'^ blocks_start                                   '-- free space --'
//! ```
//!
//! Blocks are whole granules and have no header, since the caller gives the size back on free.
//! Free memory is in one of two layers:
//!
//! - `Spans` is coalesced: TLSF bins, then the top. Every operation takes constant time.
//! - `Lists` is not: a list for each small length, and a run to cut new small blocks from.
//!
//! `policy.rs` moves memory between the two. The lists cache up to half as much as the spans hold,
//! and at most [`MAX_CACHED_BYTES`], so they vanish as the heap fills. Allocations that miss them
//! coalesce a few of their blocks at a time. Only a request that would otherwise fail does more: it
//! may coalesce all that is cached, and then try each span that is too short to be sure of.
//!
//! Positions and lengths are counted in granules, except where a name says bytes, size or word.

mod bins;
mod edges;
mod lists;
mod policy;
mod spans;
mod supply;
#[cfg(test)]
mod tests;
#[cfg(hosted)]
mod watch;
mod words;

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr::NonNull;

pub(crate) use self::bins::Span;
use self::lists::Lists;
pub(crate) use self::lists::MAX_LISTED;
use self::spans::Spans;
pub(crate) use self::spans::padding;
pub(crate) use self::words::Words;
use self::words::{WORD, WORDS_PER_GRANULE};
use crate::optimiser::{FOR_FLASH, apart};
use crate::poison;

/// The unit of allocation, in bytes, and the alignment of every block.
pub const GRANULE: usize = 16;

/// The most bytes of a buffer that one heap uses: 16 GiB, as its links count words in 32 bits.
pub const MAX_BYTES: u64 = (WORD as u64) << u32::BITS;

/// How far a skewed heap's blocks start before an aligned address.
pub const SKEW: usize = GRANULE / 2;

/// The most that the lists hold. Blocks that are freed beyond it are coalesced at once.
pub const MAX_CACHED_BYTES: usize = 4 << 20;

/// Decides how far blocks may reach, in bytes from the first. It is told the reach that a request
/// needs and the reach that the heap would like, whenever the latter is a new record.
pub type Permit = fn(needed: usize, wanted: usize) -> usize;

/// A heap for one thread at a time.
pub struct RawHeap {
    words: Words,
    /// Granules in live blocks. What is neither used nor free in `spans` is cached in `lists`.
    used: usize,
    peak: usize,
    /// The cache is within its limit while `used` is at least this. Moving a block between the
    /// cache and the caller leaves it unchanged, so the fast paths keep only one count.
    cache_floor: usize,
    lists: Lists,
    spans: Spans,
    /// The bytes skipped to align `words`.
    skipped_bytes: u8,
    /// See [`watcher`](Self::watcher).
    #[cfg(hosted)]
    watcher: u8,
}

impl RawHeap {
    /// A heap over `bytes`, which may be uninitialised and of any length and alignment.
    ///
    /// # Safety
    ///
    /// `bytes` must be valid for reads and writes while the heap is used. Nothing else may touch
    /// them, apart from the live blocks.
    pub unsafe fn new(bytes: NonNull<[u8]>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::with_skew(bytes, 0) }
    }

    /// Like [`new`](Self::new). With a `skew` of [`SKEW`], each block starts that far before the
    /// alignment that it asks for, which leaves room for a header at no cost in padding.
    ///
    /// # Safety
    ///
    /// As for `new`. `skew` must be 0 or `SKEW`.
    pub unsafe fn with_skew(bytes: NonNull<[u8]>, skew: usize) -> Self {
        let skipped_bytes = (skew.wrapping_sub(bytes.addr().get()) % GRANULE).min(bytes.len());
        let usable_bytes = ((bytes.len() - skipped_bytes) as u64).min(MAX_BYTES) as usize;
        let granules = usable_bytes / GRANULE;
        // SAFETY: the skipped bytes and the granules after them lie in `bytes`, which the caller
        // lends to the heap, and the skip aligns the granules if there are any.
        let words = unsafe { Words::new(bytes.cast::<u8>().add(skipped_bytes), granules) };
        let lists = Lists::new(granules);
        let mut spans = Spans::new(lists.end(), granules);
        spans.clear(words);
        Self {
            words,
            used: 0,
            peak: 0,
            cache_floor: 0,
            lists,
            spans,
            skipped_bytes: skipped_bytes as u8,
            #[cfg(hosted)]
            watcher: 0,
        }
    }

    /// Makes the heap ask `permit` before it first touches any more of its buffer than the tables.
    #[cfg(hosted)]
    pub fn set_permit(&mut self, permit: Permit) {
        self.spans.permit = Some(permit);
    }

    /// Fails only if no free span fits `layout` even with the cache drained.
    #[inline(always)]
    pub fn alloc(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        let len = granules_for(layout.size());
        if layout.align() > GRANULE {
            return self.alloc_aligned(len, layout.align());
        }
        self.alloc_granules(len)
    }

    #[cfg_attr(not(for_flash), inline(always))]
    #[cfg_attr(for_flash, inline(never))]
    fn alloc_granules(&mut self, len: usize) -> Option<NonNull<u8>> {
        if !self.lists.has_list(len) {
            return self.alloc_large(len);
        }
        self.alloc_listed(len)
    }

    /// `len` must have a list.
    #[inline(always)]
    fn alloc_listed(&mut self, len: usize) -> Option<NonNull<u8>> {
        // Read once, since the optimiser cannot tell that writing a link leaves it alone.
        let words = self.words;
        match self.lists.pop(words, len).or_else(|| self.lists.cut(len)) {
            Some(block) => {
                self.count_out(len);
                Some(words.pointer_to(block.start))
            }
            None => self.alloc_from_new_run(len),
        }
    }

    /// Takes a block back.
    ///
    /// # Safety
    ///
    /// `block` must be live in this heap, and `size` what it was allocated or last resized with.
    #[inline(always)]
    pub unsafe fn free(&mut self, block: NonNull<u8>, size: usize) {
        self.take_back(self.words.span_of(block, size));
    }

    /// Shrinks `block`, which always succeeds, or grows it without moving. On `false` the block
    /// is unchanged.
    ///
    /// # Safety
    ///
    /// As for [`free`](Self::free), with `old_size` as the size.
    #[cfg_attr(not(for_flash), inline(always))]
    #[cfg_attr(for_flash, inline(never))]
    pub unsafe fn resize_in_place(
        &mut self,
        block: NonNull<u8>,
        old_size: usize,
        new_size: usize,
    ) -> bool {
        let (old_len, new_len) = (granules_for(old_size), granules_for(new_size));
        if new_len == old_len {
            return true;
        }
        let start = self.words.granule_of(block);
        if new_len < old_len {
            self.take_back(Span::between(start + new_len, start + old_len));
            return true;
        }
        // Moving into a cached block costs less than splitting a neighbour, and cannot fail.
        let move_is_cheaper =
            self.lists.has_list(new_len) && self.lists.peek(self.words, new_len).is_some();
        !move_is_cheaper && self.extend(start + old_len, new_len - old_len)
    }

    /// Resizes `block` in place, or moves it to a granule of any alignment. On `None` the block is
    /// unchanged.
    ///
    /// # Safety
    ///
    /// As for [`resize_in_place`](Self::resize_in_place).
    #[inline(always)]
    pub unsafe fn resize(
        &mut self,
        block: NonNull<u8>,
        old_size: usize,
        new_size: usize,
    ) -> Option<NonNull<u8>> {
        let old = self.words.span_of(block, old_size);
        // SAFETY: the caller's promise.
        if unsafe { self.resize_in_place(block, old_size, new_size) } {
            return Some(self.words.pointer_to(old.start));
        }
        let moved = self.alloc_granules(granules_for(new_size))?;
        // SAFETY: both blocks are live, and the new one is the longer, as shrinking succeeds.
        unsafe { copy_granules(self.words.pointer_to(old.start), moved, old.len) };
        self.take_back(old);
        Some(moved)
    }

    /// Grows `block` into the free space on both sides of it, which is for when nothing else has
    /// room. It drains the cache. On `None` the block is unchanged.
    ///
    /// # Safety
    ///
    /// As for [`resize_in_place`](Self::resize_in_place).
    #[cold]
    pub unsafe fn grow_downwards(
        &mut self,
        block: NonNull<u8>,
        old_size: usize,
        new: Layout,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller's promise.
        unsafe { self.grow_downwards_keeping::<true>(block, old_size, new) }
    }

    /// Like [`grow_downwards`](Self::grow_downwards), but the contents are lost unless `CONTENTS`.
    ///
    /// # Safety
    ///
    /// As for `grow_downwards`.
    #[inline(always)]
    pub(crate) unsafe fn grow_downwards_keeping<const CONTENTS: bool>(
        &mut self,
        block: NonNull<u8>,
        old_size: usize,
        new: Layout,
    ) -> Option<NonNull<u8>> {
        let old = self.words.span_of(block, old_size);
        let len = granules_for(new.size());
        if new.size() < old_size || len > self.spans.capacity() - self.used + old.len {
            return None;
        }
        self.drain();
        self.slide::<CONTENTS>(old, len, new.align())
    }

    /// Moves the live block `old` to the lowest aligned granule of the free space round it, where it
    /// gets `len` granules, which is no fewer than it has.
    fn slide<const CONTENTS: bool>(
        &mut self,
        old: Span,
        len: usize,
        align: usize,
    ) -> Option<NonNull<u8>> {
        let words = self.words;
        let below = self.spans.ending_at(words, old.start);
        let start = below.start.checked_add(padding(words, below, align))?;
        let new = Span { start, len };
        if new.end() > old.end() {
            self.spans
                .take_at(words, old.end(), new.end() - old.end())?;
        }
        if below.len > 0 {
            self.spans.take_at(words, below.start, below.len);
        }
        let (from, to) = (words.pointer_to(old.start), words.pointer_to(start));
        poison::allow(from, old.len * GRANULE);
        poison::allow(to, old.len * GRANULE);
        if CONTENTS {
            // SAFETY: both stretches lie in the old block and the space that has just been taken.
            unsafe {
                match FOR_FLASH {
                    true => move_by_words(from, to, old.len),
                    false => to.copy_from(from, old.len * GRANULE),
                }
            }
        }
        for (from, to) in [(below.start, start), (new.end(), old.end())] {
            if from < to {
                poison::forbid(words.pointer_to(from), (to - from) * GRANULE);
                self.spans.release(words, Span::between(from, to));
            }
        }
        self.update_cache_floor();
        self.count_out(len - old.len);
        Some(to)
    }

    /// A pointer to `block` that may reach the whole heap.
    #[inline]
    pub fn rebase(&self, block: NonNull<u8>) -> NonNull<u8> {
        self.words.rebase(block)
    }

    /// Coalesces all cached blocks and the run.
    pub fn drain(&mut self) {
        self.release_run();
        while self.drain_step() {}
        self.spans.file_loose(self.words);
        self.update_cache_floor();
    }

    /// Live bytes, each block rounded up to whole granules.
    #[inline]
    pub fn used(&self) -> usize {
        self.used * GRANULE
    }

    /// The maximum of [`used`](Self::used) since the start or the last restart.
    #[inline]
    pub fn peak(&self) -> usize {
        self.peak * GRANULE
    }

    /// Makes the peak what is used now.
    pub fn restart_peak(&mut self) {
        self.peak = self.used;
    }

    /// The bytes that blocks can occupy: the buffer less the control data.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.spans.capacity() * GRANULE
    }

    /// The offset in the buffer of the first byte that blocks can occupy.
    pub fn blocks_start(&self) -> usize {
        self.offset_of(self.spans.first())
    }

    /// The furthest the top has reached, in bytes from [`blocks_start`](Self::blocks_start).
    pub fn high_water(&self) -> usize {
        self.spans.high_water() * GRANULE
    }

    /// The size of the largest granule-aligned request that would succeed. Drains the cache.
    pub fn largest_free(&mut self) -> usize {
        self.drain();
        self.spans.longest(self.words) * GRANULE
    }

    /// The offsets of the first free span that starts at or after the offset `from`. It sees all
    /// the free space only after a [`drain`](Self::drain).
    pub fn next_free_span(&self, from: usize) -> Option<Range<usize>> {
        let from = from.saturating_sub(self.offset_of(0)).div_ceil(GRANULE);
        let top = Some(self.spans.above_top()).filter(|top| top.len > 0 && top.start >= from);
        let span = self.spans.next_from(self.words, from).or(top)?;
        Some(self.offset_of(span.start)..self.offset_of(span.end()))
    }

    /// Checks all free structures, trusting nothing in the buffer. The error is the offset in the
    /// buffer of the damaged word, or of its table where only a total shows the damage.
    pub fn verify(&self) -> Result<(), usize> {
        if self.spans.capacity() == 0 {
            return Ok(());
        }
        let plausible = |block| self.spans.could_be_block(self.words, block);
        self.spans
            .verify(self.words)
            .and_then(|()| self.lists.verify(self.words, self.cached(), plausible))
            .map_err(|Damage(word)| self.offset_of(0) + word * WORD)
    }

    #[cfg_attr(not(for_flash), inline(always))]
    #[cfg_attr(for_flash, inline(never))]
    fn hand_out(&mut self, block: Span) -> NonNull<u8> {
        self.count_out(block.len);
        self.words.pointer_to(block.start)
    }

    #[inline(always)]
    fn count_out(&mut self, len: usize) {
        self.used = apart(self.used) + len;
        if self.used > self.peak {
            self.peak = self.used;
        }
    }

    #[cfg_attr(not(for_flash), inline(always))]
    #[cfg_attr(for_flash, inline(never))]
    fn take_back(&mut self, block: Span) {
        self.used -= block.len;
        if self.may_list(block) {
            self.lists.push(self.words, block);
        } else {
            self.release_freed(block);
        }
    }

    /// For a block that has just been taken off `used`.
    #[inline(always)]
    fn may_list(&self, block: Span) -> bool {
        self.lists.has_list(block.len) && self.used >= self.cache_floor
    }

    pub(crate) fn offset_of(&self, granule: usize) -> usize {
        usize::from(self.skipped_bytes) + granule * GRANULE
    }
}

/// The bytes of tables that a heap needs beside `bytes` of blocks.
pub fn tables_for(bytes: u64) -> u64 {
    let blocks = bytes.min(MAX_BYTES).div_ceil(GRANULE as u64) as usize;
    // Larger tables make a larger heap, which needs larger tables, and so on a few times.
    let mut tables = 1;
    loop {
        match table_granules(blocks + tables) {
            needed if needed > tables => tables = needed,
            _ if blocks == 0 => return 0,
            _ => return tables as u64 * GRANULE as u64,
        }
    }
}

/// The bytes of tables in a heap of `budget` bytes.
pub fn tables_in(budget: u64) -> u64 {
    table_granules((budget.min(MAX_BYTES) / GRANULE as u64) as usize) as u64 * GRANULE as u64
}

fn table_granules(granules: usize) -> usize {
    Spans::new(Lists::new(granules).end(), granules).first()
}

/// The granules that hold `size` bytes. A size of 0 wraps to more than any heap has.
#[inline]
pub(crate) fn granules_for(size: usize) -> usize {
    size.wrapping_sub(1) / GRANULE + 1
}

/// Copies `len` granules. Most blocks that grow are so short that calling `memcpy` would cost more
/// than the copy.
///
/// # Safety
///
/// `len` must not be zero. Both stretches must be valid, and must not overlap.
#[inline(always)]
pub(crate) unsafe fn copy_granules(from: NonNull<u8>, to: NonNull<u8>, len: usize) {
    let (from, to) = (from.cast::<[u8; GRANULE]>(), to.cast::<[u8; GRANULE]>());
    // SAFETY: the caller's promise, and every index is below `len`.
    unsafe {
        if len <= 4 {
            for index in [0, (len - 1) / 2, len / 2, len - 1] {
                to.add(index).copy_from_nonoverlapping(from.add(index), 1);
            }
        } else {
            to.copy_from_nonoverlapping(from, len);
        }
    }
}

/// Like `copy_to`, for `len` granules. That links `memmove`, which takes 700 B on a Cortex-M.
///
/// # Safety
///
/// Both stretches must be valid, and aligned to a word.
unsafe fn move_by_words(from: NonNull<u8>, to: NonNull<u8>, len: usize) {
    let (from, to) = (from.cast::<MaybeUninit<u32>>(), to.cast());
    let words = len * WORDS_PER_GRANULE;
    for step in 0..words {
        let index = if to < from { step } else { words - 1 - step };
        // SAFETY: the caller's promise. It is volatile so that the optimiser cannot call `memmove`.
        unsafe { to.add(index).write_volatile(from.add(index).read()) };
    }
}

/// The word at which verification found the free structures wrong.
#[derive(Clone, Copy)]
struct Damage(usize);

impl Damage {
    fn unless(sound: bool, word: usize) -> Result<(), Self> {
        if sound { Ok(()) } else { Err(Self(word)) }
    }
}
