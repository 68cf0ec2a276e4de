//! Small blocks that are free but not coalesced, so that most calls take a few instructions.
//!
//! To [`Spans`](super::spans::Spans) everything here looks live.

use core::mem;

use super::Damage;
use super::bins::Span;
use super::words::{NONE, Words, first_word};

/// The longest block that has a list, in granules: 1 KiB.
pub(crate) const MAX_LISTED: usize = 64;
/// The longest run, in granules: 4 KiB.
const MAX_RUN: usize = 256;
/// Neither a listed block nor the run exceeds this fraction of the heap.
const HEAP_FRACTION: usize = 64;

/// A LIFO list for each small length, and one run that all lengths are cut from.
///
/// The list of blocks of `len` granules has its head in word `len` of the heap, and each block's
/// first word links to the next.
pub(super) struct Lists {
    /// Lengths `1..=longest` have a list.
    longest: u16,
    /// What `has_list` goes by: `longest`, or 0 while the lists are hidden.
    #[cfg(hosted)]
    longest_shown: usize,
    run_start: usize,
    run_end: usize,
    /// The length of a fresh run; at least `longest`.
    run_len: usize,
    /// The list that `evict` last took from.
    hand: u16,
}

impl Lists {
    /// The lists for a heap of `granules` granules. Its words must be zeroed.
    pub(super) fn new(granules: usize) -> Self {
        // Below this, the control data would take most of the heap.
        let share = if granules < 2 * HEAP_FRACTION {
            0
        } else {
            granules / HEAP_FRACTION
        };
        Self {
            longest: share.min(MAX_LISTED) as u16,
            #[cfg(hosted)]
            longest_shown: share.min(MAX_LISTED),
            run_start: NONE,
            run_end: NONE,
            run_len: share.min(MAX_RUN),
            hand: 0,
        }
    }

    /// The word after the heads.
    pub(super) fn end(&self) -> usize {
        self.longest() + 1
    }

    #[inline]
    fn longest(&self) -> usize {
        self.longest.into()
    }

    #[inline]
    pub(super) fn has_list(&self, len: usize) -> bool {
        #[cfg(hosted)]
        return len <= self.longest_shown;
        #[cfg(not(hosted))]
        return len <= self.longest();
    }

    #[cfg(hosted)]
    #[inline]
    pub(super) fn set_hidden(&mut self, is_hidden: bool) {
        self.longest_shown = if is_hidden { 0 } else { self.longest() };
    }

    #[inline]
    pub(super) fn run_len(&self) -> usize {
        self.run_len
    }

    /// The block that `pop` would give. `len` must have a list, as for `pop` and `push`.
    #[inline]
    pub(super) fn peek(&self, words: Words, len: usize) -> Option<Span> {
        let start = words.get(len);
        (start != NONE).then_some(Span { start, len })
    }

    #[inline]
    pub(super) fn pop(&mut self, words: Words, len: usize) -> Option<Span> {
        let block = self.peek(words, len)?;
        words.set(len, words.get(first_word(block.start)));
        Some(block)
    }

    #[inline]
    pub(super) fn push(&mut self, words: Words, block: Span) {
        words.set(first_word(block.start), words.get(block.len));
        words.set(block.len, block.start);
    }

    /// Hands up to `most` listed blocks to `each`, and counts them.
    ///
    /// Each call starts at a new list, so a long list cannot keep the others from coalescing.
    #[inline]
    pub(super) fn evict(&mut self, words: Words, most: usize, mut each: impl FnMut(Span)) -> usize {
        let (mut evicted, next) = (0, usize::from(self.hand) + 1);
        for len in (next..self.end()).chain(1..next) {
            while let Some(block) = self.pop(words, len) {
                each(block);
                evicted += 1;
                if evicted == most {
                    self.hand = len as u16;
                    return evicted;
                }
            }
        }
        evicted
    }

    #[inline]
    pub(super) fn run(&self) -> Span {
        Span::between(self.run_start, self.run_end)
    }

    /// Cuts `len` granules from the front of the run.
    #[inline]
    pub(super) fn cut(&mut self, len: usize) -> Option<Span> {
        let start = self.run_start;
        (start + len <= self.run_end).then(|| {
            self.run_start += len;
            Span { start, len }
        })
    }

    /// Installs a run in place of an empty one.
    #[inline]
    pub(super) fn set_run(&mut self, run: Span) {
        self.run_start = run.start;
        self.run_end = run.end();
    }

    /// Removes what is left of the run.
    #[inline]
    pub(super) fn take_run(&mut self) -> Option<Span> {
        let run = Span::between(mem::take(&mut self.run_start), mem::take(&mut self.run_end));
        (run.len > 0).then_some(run)
    }

    /// Checks that the lists and the run hold `expected` granules, in blocks that are `plausible`.
    pub(super) fn verify(
        &self,
        words: Words,
        expected: usize,
        plausible: impl Fn(Span) -> bool,
    ) -> Result<(), Damage> {
        let run = self.run();
        let mut missing = expected.saturating_sub(run.len);
        for len in 1..=self.longest() {
            let mut link = len;
            while words.get(link) != NONE {
                let start = words.get(link);
                let block = Span { start, len };
                Damage::unless(plausible(block) && !block.overlaps(run), link)?;
                // The total also ends a cycle.
                missing = missing.checked_sub(len).ok_or(Damage(link))?;
                link = first_word(start);
            }
        }
        // A list that was cut short does not show where, so this points at the heads.
        Damage::unless(missing == 0, 1)
    }
}
