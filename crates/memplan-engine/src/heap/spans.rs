//! The coalesced free space: spans in bins, one loose span, and the top above the highest block.
//!
//! The span that changed last is likely to change next, as when a temporary buffer comes and goes
//! or neighbours are freed in turn. So it stays *loose*, known only to two fields here, and is
//! filed in the bins and the bitmap when another span takes its place.

use core::{iter, mem};

#[cfg(hosted)]
use super::Permit;
use super::bins::{Bins, Span};
use super::edges::Edges;
use super::words::{WORDS_PER_GRANULE, Words};
use super::{Damage, GRANULE};

/// No two spans touch, and none touches the top. All but the loose one are filed: they are in
/// their bins, and their first and last granules are the only ones set in `edges`.
pub(super) struct Spans {
    bins: Bins,
    edges: Edges,
    /// Possibly `Span::EMPTY`, but never empty otherwise.
    loose: Span,
    /// Blocks lie in `first..top`, and `first <= top <= covered <= high_water <= end`.
    first: usize,
    top: usize,
    /// `edges` covers every granule below this.
    covered: usize,
    high_water: usize,
    end: usize,
    /// Granules in spans and above the top.
    free: usize,
    /// A length and an alignment that no filed span can hold, so that asking again is quick.
    hopeless: (usize, usize),
    #[cfg(hosted)]
    pub(super) permit: Option<Permit>,
}

const NOTHING_HOPELESS: (usize, usize) = (usize::MAX, usize::MAX);

impl Spans {
    /// Places its tables at word `at` and takes the rest of the `granules` granules as free space.
    /// It must be [cleared](Self::clear) before it is used.
    pub(super) fn new(at: usize, granules: usize) -> Self {
        let bins = Bins::new(at, granules);
        let edges = Edges::new(bins.end(), granules);
        let first = edges.end().div_ceil(WORDS_PER_GRANULE).min(granules);
        Self {
            bins,
            edges,
            loose: Span::EMPTY,
            first,
            top: first,
            covered: first,
            high_water: first,
            end: granules,
            free: granules - first,
            hopeless: NOTHING_HOPELESS,
            #[cfg(hosted)]
            permit: None,
        }
    }

    /// Makes all of it free. Zeroes every word before the bitmap, unless there is no room for blocks.
    pub(super) fn clear(&mut self, words: Words) {
        if self.capacity() > 0 {
            words.zero(0, self.bins.end());
            self.bins.clear();
            self.edges.clear_all();
            self.edges.cover(words, self.first);
            (self.top, self.covered) = (self.first, self.first);
            (self.loose, self.free) = (Span::EMPTY, self.capacity());
        }
    }

    #[inline]
    pub(super) fn first(&self) -> usize {
        self.first
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.end - self.first
    }

    #[inline]
    pub(super) fn free(&self) -> usize {
        self.free
    }

    #[inline]
    pub(super) fn below_top(&self) -> Span {
        Span::between(self.first, self.top)
    }

    #[inline]
    pub(super) fn above_top(&self) -> Span {
        Span::between(self.top, self.end)
    }

    pub(super) fn high_water(&self) -> usize {
        self.high_water - self.first
    }

    pub(super) fn longest(&self, words: Words) -> usize {
        let binned = self.bins.longest(words).unwrap_or(0);
        binned.max(self.loose.len).max(self.above_top().len)
    }

    /// Takes at least `min` and up to `max` granules from the front of a span that fits well.
    #[cfg_attr(not(for_size), inline(always))]
    pub(super) fn take_fit(&mut self, words: Words, min: usize, max: usize) -> Option<Span> {
        let loose_fits = self.loose.len >= min;
        match self.bins.good_fit(words, min) {
            Some(span) if !loose_fits || span.len < self.loose.len => {
                Some(self.take_filed(words, span, max.min(span.len)))
            }
            _ => loose_fits.then(|| self.take_loose(max.min(self.loose.len))),
        }
    }

    /// Takes at least `min` and up to `max` granules from the top.
    #[cfg_attr(not(for_flash), inline)]
    #[cfg_attr(for_flash, inline(never))]
    pub(super) fn take_top(&mut self, words: Words, min: usize, max: usize) -> Option<Span> {
        let Span { start, len: room } = self.above_top();
        if room < min {
            return None;
        }
        let mut len = max.min(room);
        if start + len > self.covered {
            len = self.cover(words, start + min, start + len)? - start;
        }
        self.top += len;
        self.free -= len;
        Some(Span { start, len })
    }

    /// Lets the top rise to at least `needed` and at most `wanted`, and returns how far.
    #[inline]
    #[cfg_attr(not(hosted), allow(unused_mut, reason = "there is no permit"))]
    fn cover(&mut self, words: Words, needed: usize, mut wanted: usize) -> Option<usize> {
        if wanted > self.high_water {
            #[cfg(hosted)]
            if let Some(permit) = self.permit {
                let [needed_bytes, wanted_bytes] =
                    [needed, wanted].map(|end| (end - self.first) * GRANULE);
                let permitted = self.first + permit(needed_bytes, wanted_bytes) / GRANULE;
                wanted = permitted.clamp(self.high_water, wanted);
            }
            (wanted >= needed).then_some(())?;
            self.high_water = wanted;
        }
        self.covered = wanted;
        self.edges.cover(words, wanted);
        Some(wanted)
    }

    /// The free span that ends at `end`, the start of a block. It is empty if there is none.
    #[inline]
    pub(super) fn ending_at(&self, words: Words, end: usize) -> Span {
        if end == self.loose.end() {
            self.loose
        } else if self.edges.is_set(words, end - 1) {
            Span::ending_at(words, end)
        } else {
            Span::between(end, end)
        }
    }

    /// Takes the `len` granules at `start`, the end of a block or the start of a span, if they are free.
    #[cfg_attr(not(for_flash), inline)]
    #[cfg_attr(for_flash, inline(never))]
    pub(super) fn take_at(&mut self, words: Words, start: usize, len: usize) -> Option<Span> {
        if start == self.top {
            return self.take_top(words, len, len);
        }
        if start == self.loose.start {
            return (self.loose.len >= len).then(|| self.take_loose(len));
        }
        if !self.edges.is_set(words, start) {
            return None;
        }
        let span = Span::starting_at(words, start);
        (span.len >= len).then(|| self.take_filed(words, span, len))
    }

    /// Takes `len` granules aligned to `align` bytes, in constant time. It can miss a tight fit.
    pub(super) fn take_aligned(&mut self, words: Words, len: usize, align: usize) -> Option<Span> {
        self.file_loose(words);
        let padded = len + (align - 1) / GRANULE;
        let binned = (padded <= self.capacity())
            .then(|| self.bins.good_fit(words, padded))
            .flatten();
        self.carve(words, binned.unwrap_or(self.above_top()), len, align)
    }

    /// Like `take_aligned`, but tries every span that might fit.
    pub(super) fn take_any(&mut self, words: Words, len: usize, align: usize) -> Option<Span> {
        self.file_loose(words);
        let mut binned = None;
        if len < self.hopeless.0 || align < self.hopeless.1 {
            binned = (self.bins).search(words, len, |span| holds(words, span, len, align));
            if binned.is_none() {
                self.hopeless = (len, align);
            }
        }
        self.carve(words, binned.unwrap_or(self.above_top()), len, align)
    }

    /// Gives `block` back, merging it with the free space on either side.
    #[cfg_attr(not(for_size), inline(always))]
    pub(super) fn release(&mut self, words: Words, block: Span) {
        self.free += block.len;
        let (mut start, mut end) = (block.start, block.end());
        if start == self.loose.end() {
            start = mem::replace(&mut self.loose, Span::EMPTY).start;
        } else if self.edges.is_set(words, start - 1) {
            let before = Span::ending_at(words, start);
            self.unfile(words, before);
            start = before.start;
        }
        if end == self.top {
            self.top = start;
            return;
        }
        if end == self.loose.start {
            end = self.loose.end();
        } else {
            if self.edges.is_set(words, end) {
                let after = Span::starting_at(words, end);
                self.unfile(words, after);
                end = after.end();
            }
            self.file_loose(words);
        }
        self.loose = Span::between(start, end);
    }

    /// Files the loose span, if there is one.
    #[cfg_attr(not(for_size), inline(always))]
    pub(super) fn file_loose(&mut self, words: Words) {
        if self.loose.len > 0 {
            let span = mem::replace(&mut self.loose, Span::EMPTY);
            self.file(words, span);
        }
    }

    /// The filed spans in address order, ending at the first damage.
    fn walk(&self, words: Words) -> impl Iterator<Item = Result<Span, Damage>> {
        let span_from = move |from| {
            let start = self.edges.next(words, from, usize::MAX)?;
            Some(self.checked_span(words, start))
        };
        iter::successors(span_from(0), move |span| span_from(span.ok()?.end()))
    }

    /// The first filed span that starts at or after `from`, which may be any granule.
    pub(super) fn next_from(&self, words: Words, from: usize) -> Option<Span> {
        // The first edge may be a span's last. That holds a length too, so it is safe to try.
        let next_edge = |from| self.edges.next(words, from, self.top);
        iter::successors(next_edge(from), |edge| next_edge(edge + 1))
            .find_map(|edge| self.checked_span(words, edge).ok())
    }

    /// Whether `block` lies below the top and holds no edge of a span.
    pub(super) fn could_be_block(&self, words: Words, block: Span) -> bool {
        (self.first..self.top).contains(&block.start)
            && block.len <= self.top - block.start
            && !block.overlaps(self.loose)
            && self.edges.next(words, block.start, block.end()).is_none()
    }

    pub(super) fn verify(&self, words: Words) -> Result<(), Damage> {
        self.edges.verify_flags(words)?;
        let (mut count, mut free) = (0, self.loose.len + self.above_top().len);
        for span in self.walk(words) {
            count += 1;
            free += span?.len;
        }
        self.bins
            .verify(words, count, |start| self.checked_span(words, start).ok())?;
        Damage::unless(free == self.free, self.edges.word_of(self.first))
    }

    /// The span at `start`, trusting nothing in the buffer.
    fn checked_span(&self, words: Words, start: usize) -> Result<Span, Damage> {
        let is_first_edge = (self.first..self.top).contains(&start)
            && self.edges.is_set(words, start)
            && !self.edges.is_set(words, start - 1);
        Damage::unless(is_first_edge, self.edges.word_of(start))?;

        let span = Span::starting_at(words, start);
        let is_below_top = (1..self.top - start).contains(&span.len);
        Damage::unless(is_below_top, span.length_word())?;

        // The bitmap goes first, so that a wrong length cannot lead into a live block.
        let last = span.end() - 1;
        Damage::unless(self.edges.is_set(words, last), span.length_word())?;
        if let Some(stray) = self.edges.next(words, start + 1, last) {
            return Err(Damage(self.edges.word_of(stray)));
        }
        let footer = span.footer_word();
        Damage::unless(words.get(footer) == span.len, footer)?;
        Ok(span)
    }

    #[cfg_attr(not(for_flash), inline)]
    #[cfg_attr(for_flash, inline(never))]
    fn take_loose(&mut self, len: usize) -> Span {
        let Span { start, len: room } = self.loose;
        self.free -= len;
        self.loose = if len < room {
            Span::between(start + len, start + room)
        } else {
            Span::EMPTY
        };
        Span { start, len }
    }

    /// Takes the first `len` granules of `span`. What is left of it becomes the loose span.
    #[cfg_attr(not(for_size), inline(always))]
    fn take_filed(&mut self, words: Words, span: Span, len: usize) -> Span {
        self.free -= len;
        self.unfile(words, span);
        if len < span.len {
            self.file_loose(words);
            self.loose = Span::between(span.start + len, span.end());
        }
        Span { len, ..span }
    }

    #[cfg_attr(not(for_size), inline(always))]
    fn file(&mut self, words: Words, span: Span) {
        self.edges.set(words, span.start);
        self.edges.set(words, span.end() - 1);
        self.bins.insert(words, span);
        if span.len >= self.hopeless.0 && holds(words, span, self.hopeless.0, self.hopeless.1) {
            self.hopeless = NOTHING_HOPELESS;
        }
    }

    #[cfg_attr(not(for_size), inline(always))]
    fn unfile(&mut self, words: Words, span: Span) {
        self.bins.remove(words, span);
        self.edges.clear(words, span.start);
        self.edges.clear(words, span.end() - 1);
    }

    /// Takes an aligned block from `room`, a span or the top, and leaves the padding free.
    fn carve(&mut self, words: Words, room: Span, len: usize, align: usize) -> Option<Span> {
        let padding = padding(words, room, align);
        let taken = self.take_at(words, room.start, padding + len)?;
        let start = taken.start + padding;
        if padding > 0 {
            self.release(words, Span::between(taken.start, start));
        }
        Some(Span { start, len })
    }
}

#[cold]
fn holds(words: Words, span: Span, len: usize, align: usize) -> bool {
    padding(words, span, align) + len <= span.len
}

/// The granules from the start of `span` to the next that is aligned to `align` bytes.
#[inline]
pub(crate) fn padding(words: Words, span: Span, align: usize) -> usize {
    // In a skewed heap it is the middle of a granule that counts.
    let address = words.pointer_to(span.start).addr().get() + GRANULE / 2;
    ((address & !(GRANULE - 1)).wrapping_neg() & (align - 1)) / GRANULE
}
