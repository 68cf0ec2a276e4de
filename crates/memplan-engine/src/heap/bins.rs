//! Free spans sorted by length, as in TLSF: each power of two is cut into equal bins, and two
//! levels of masks find the next bin that is not empty in constant time.
//!
//! A span carries its own record. Its first and last granules, which may be one, end in its length:
//!
//! ```text
//! | back | next |      | length | ...                  ... | length |
//! ```
//!
//! `next` is the granule of the next span in the bin. `back` is the *word* that links to this
//! span, a bin's head or another span's `next`, so unlinking need not work out the bin.

use core::iter;

use super::Damage;
use super::words::{NONE, WORDS_PER_GRANULE, Words, first_word};

/// Word 0 of the heap is spare, so the `back` of `NONE` can be written without a branch.
const BACK: usize = 0;
const NEXT: usize = 1;
const LENGTH: usize = WORDS_PER_GRANULE - 1;

const MASK_BITS: usize = u32::BITS as usize;

/// A stretch of granules.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) start: usize,
    pub(crate) len: usize,
}

impl Span {
    /// Touches no block, since granule 0 is control data.
    pub(crate) const EMPTY: Self = Self {
        start: NONE,
        len: 0,
    };

    #[inline]
    pub(crate) fn between(start: usize, end: usize) -> Self {
        let len = end - start;
        Self { start, len }
    }

    /// The free span whose first granule is `start`.
    #[inline]
    pub(super) fn starting_at(words: Words, start: usize) -> Self {
        let len = words.get(first_word(start) + LENGTH);
        Self { start, len }
    }

    /// The free span whose last granule is just below `end`.
    #[inline]
    pub(super) fn ending_at(words: Words, end: usize) -> Self {
        Self::between(end - words.get(first_word(end) - 1), end)
    }

    #[inline]
    pub(crate) fn end(self) -> usize {
        self.start + self.len
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end().min(other.end())
    }

    pub(super) fn length_word(self) -> usize {
        first_word(self.start) + LENGTH
    }

    #[inline]
    pub(super) fn footer_word(self) -> usize {
        (self.end() - 1) * WORDS_PER_GRANULE + (WORDS_PER_GRANULE - 1)
    }
}

pub(super) struct Bins {
    /// Each power of two has `1 << precision` bins.
    precision: u32,
    /// The word of the first bin's head. The heads end where the masks begin.
    heads: usize,
    /// The word of the first mask. A bin's bit is set if and only if the bin holds a span.
    masks: usize,
    /// A mask's bit is set if and only if the mask is not zero.
    summary: usize,
    /// The span at which the last [`search`](Self::search) would have gone on, or `NONE`.
    rover: usize,
}

impl Bins {
    /// Places the bins for a heap of `granules` granules at word `at`. Their words must be zeroed.
    pub(super) fn new(at: usize, granules: usize) -> Self {
        // Finer bins fit better, but in a small heap their heads cost more than they save.
        let precision = match granules {
            0..=256 => 2,
            257..=2048 => 3,
            _ => 4,
        };
        Self {
            precision,
            heads: at,
            masks: at + bin_of(granules, precision) + 1,
            summary: 0,
            rover: NONE,
        }
    }

    /// The word after the bins.
    pub(super) fn end(&self) -> usize {
        // The mask of the bin after the last exists too, since `next_occupied` may start there.
        self.masks + self.count() / MASK_BITS + 1
    }

    #[cfg_attr(not(for_size), inline(always))]
    pub(super) fn insert(&mut self, words: Words, span: Span) {
        let bin = bin_of(span.len, self.precision);
        let head = self.heads + bin;
        let next = words.get(head);
        let record = first_word(span.start);
        words.set(record + BACK, head);
        words.set(record + NEXT, next);
        words.set(record + LENGTH, span.len);
        words.set(span.footer_word(), span.len);
        words.set(first_word(next) + BACK, record + NEXT);
        words.set(head, span.start);

        let mask = self.masks + bin / MASK_BITS;
        words.set(mask, words.get(mask) | 1 << (bin % MASK_BITS));
        self.summary |= 1 << (bin / MASK_BITS);
    }

    #[cfg_attr(not(for_size), inline(always))]
    pub(super) fn remove(&mut self, words: Words, span: Span) {
        let back = words.get(first_word(span.start) + BACK);
        let next = words.get(first_word(span.start) + NEXT);
        words.set(back, next);
        words.set(first_word(next) + BACK, back);
        if span.start == self.rover {
            self.rover = next;
        }

        let emptied_bin = next == NONE && back < self.masks;
        if emptied_bin {
            let bin = back - self.heads;
            let mask = self.masks + bin / MASK_BITS;
            let others = words.get(mask) & !(1 << (bin % MASK_BITS));
            words.set(mask, others);
            self.summary &= !(usize::from(others == 0) << (bin / MASK_BITS));
        }
    }

    /// A short span of at least `len` granules, in constant time. It can miss one that shares a
    /// bin with `len`. `len` must not exceed the heap.
    #[cfg_attr(not(for_size), inline(always))]
    pub(super) fn good_fit(&self, words: Words, len: usize) -> Option<Span> {
        let bin = bin_of(len, self.precision);
        let head = words.get(self.heads + bin);
        if head != NONE {
            let span = Span::starting_at(words, head);
            if span.len >= len {
                return Some(span);
            }
        }
        let bin = self.next_occupied(words, bin + 1)?;
        Some(Span::starting_at(words, words.get(self.heads + bin)))
    }

    /// A span that `fits`, from the bin of `len` or above. Each search starts where the last one
    /// stopped, so that a series of them does not pass over the same spans again and again.
    pub(super) fn search(
        &mut self,
        words: Words,
        len: usize,
        fits: impl Fn(Span) -> bool,
    ) -> Option<Span> {
        let lowest = bin_of(len, self.precision);
        let mut resumed = Self::span_at(words, self.rover)
            .map(|rover| (bin_of(rover.len, self.precision), rover.start))
            .filter(|&(bin, _)| bin >= lowest);
        loop {
            let (bin, start) = resumed.unwrap_or((lowest, words.get(self.heads + lowest)));
            if let Some(found) = self.find_from(words, bin, start, &fits) {
                self.rover = found.start;
                return Some(found);
            }
            resumed.take()?;
        }
    }

    /// The first span that `fits`, from `start` on in `bin` and then in the bins above.
    fn find_from(
        &self,
        words: Words,
        mut bin: usize,
        mut start: usize,
        fits: impl Fn(Span) -> bool,
    ) -> Option<Span> {
        loop {
            match Self::span_at(words, start) {
                Some(span) if fits(span) => return Some(span),
                Some(_) => start = words.get(first_word(start) + NEXT),
                None => {
                    bin = self.next_occupied(words, bin + 1)?;
                    start = words.get(self.heads + bin);
                }
            }
        }
    }

    /// Forgets every span. The words must be zeroed again.
    pub(super) fn clear(&mut self) {
        (self.summary, self.rover) = (0, NONE);
    }

    pub(super) fn longest(&self, words: Words) -> Option<usize> {
        let mask = self.summary.checked_ilog2()? as usize;
        let bin = mask * MASK_BITS + words.get(self.masks + mask).checked_ilog2()? as usize;
        let spans = Self::spans_from(words, words.get(self.heads + bin));
        spans.map(|span| span.len).max()
    }

    /// Checks the masks and links, and that the bins hold `expected` spans. `span_at` gives the
    /// free span that starts at a granule, if one does.
    pub(super) fn verify(
        &self,
        words: Words,
        expected: usize,
        span_at: impl Fn(usize) -> Option<Span>,
    ) -> Result<(), Damage> {
        let mut found = 0;
        for bin in 0..self.count() {
            // This ends: a cycle would enter some span twice, and `back` matches only one way in.
            let mut link = self.heads + bin;
            while words.get(link) != NONE {
                let span = span_at(words.get(link)).ok_or(Damage(link))?;
                let record = first_word(span.start);
                Damage::unless(bin_of(span.len, self.precision) == bin, link)?;
                Damage::unless(words.get(record + BACK) == link, record + BACK)?;
                found += 1;
                link = record + NEXT;
            }
        }
        for (index, mask) in (self.masks..self.end()).enumerate() {
            let occupied = (index * MASK_BITS..self.count())
                .take(MASK_BITS)
                .filter(|bin| words.get(self.heads + bin) != NONE)
                .fold(0, |bits, bin| bits | 1 << (bin % MASK_BITS));
            Damage::unless(words.get(mask) == occupied, mask)?;
            Damage::unless((self.summary >> index & 1 == 0) == (occupied == 0), mask)?;
        }
        Damage::unless(found == expected, self.heads)
    }

    fn count(&self) -> usize {
        self.masks - self.heads
    }

    /// The first bin from `bin` on that holds a span.
    #[cfg_attr(not(for_flash), inline)]
    #[cfg_attr(for_flash, inline(never))]
    fn next_occupied(&self, words: Words, bin: usize) -> Option<usize> {
        let mask = bin / MASK_BITS;
        let ahead = words.get(self.masks + mask) >> (bin % MASK_BITS);
        if ahead != 0 {
            return Some(bin + ahead.trailing_zeros() as usize);
        }
        let later_masks = self.summary & (!1 << mask);
        if later_masks == 0 {
            return None;
        }
        let mask = later_masks.trailing_zeros() as usize;
        Some(mask * MASK_BITS + words.get(self.masks + mask).trailing_zeros() as usize)
    }

    fn span_at(words: Words, start: usize) -> Option<Span> {
        (start != NONE).then(|| Span::starting_at(words, start))
    }

    /// The span at `start`, if there is one, and those after it in its bin.
    fn spans_from(words: Words, start: usize) -> impl Iterator<Item = Span> {
        iter::successors(Self::span_at(words, start), move |span| {
            Self::span_at(words, words.get(first_word(span.start) + NEXT))
        })
    }
}

/// Reads `len` as a float with `precision` bits of mantissa, so short lengths get a bin each.
#[cfg_attr(not(for_flash), inline)]
#[cfg_attr(for_flash, inline(never))]
fn bin_of(len: usize, precision: u32) -> usize {
    let exponent = (len >> precision | 1).ilog2();
    ((exponent as usize) << precision) + (len >> exponent)
}
