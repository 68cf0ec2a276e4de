//! The free memory that one thread keeps to itself. Lengths are in granules.

use core::mem;
use core::ptr::NonNull;

use super::depot::Depot;
use super::list::List;
use crate::heap::{GRANULE, MAX_LISTED, RawHeap, Span, Words};

/// The longest block that is cut from a spare span: 32 KiB.
pub(super) const MAX_MEDIUM: usize = 2048;
const SPARE_SPANS: usize = 8;

const CACHE_LINE: usize = 64;
const LINE: usize = CACHE_LINE / GRANULE;

/// Runs start this short and double, so that a thread which allocates little takes little.
const FIRST_RUN: usize = 32;
const LONGEST_RUN: usize = 2048;
/// A longer run would use up the holes that medium blocks need.
const LONGEST_PACKED_RUN: usize = 256;
/// How many holes one refill may gather.
const MOST_HOLES: usize = 16;

/// How a thread takes memory from the heap.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    /// There is no other thread, so it takes whatever fits best.
    Alone,
    /// It takes only whole cache lines, in long runs, and keeps medium blocks too.
    Loose,
    /// The heap has many holes or is past half full. It fills the holes, and takes whole cache lines
    /// of anything longer.
    Tight,
}

/// All of it is live as far as the heap knows.
pub(super) struct Stock {
    /// For the lengths from 1 up.
    lists: [List; MAX_LISTED],
    /// What new small blocks are cut from.
    run: Span,
    run_len: usize,
    /// What medium blocks are cut from, and merge back into.
    spare: [Span; SPARE_SPANS],
}

impl Stock {
    pub(super) const EMPTY: Self = Self {
        lists: [List::EMPTY; MAX_LISTED],
        run: Span::EMPTY,
        run_len: 0,
        spare: [Span::EMPTY; SPARE_SPANS],
    };

    /// `None` if blocks of `len` are not small.
    #[inline(always)]
    pub(super) fn list(&mut self, len: usize) -> Option<&mut List> {
        self.lists.get_mut(len.wrapping_sub(1))
    }

    /// A block of `len` from what is at hand.
    #[inline]
    pub(super) fn take(&mut self, words: Words, len: usize) -> Option<NonNull<u8>> {
        let span = match self.list(len).map(List::pop) {
            Some(Some(block)) => return Some(block),
            Some(None) => &mut self.run,
            None => {
                let fitting = self.spare.iter_mut().filter(|span| span.len >= len);
                fitting.min_by_key(|span| span.len)?
            }
        };
        span.len = span.len.checked_sub(len)?;
        span.start += len;
        Some(words.pointer_to(span.start - len))
    }

    /// Keeps `block`. Returns what there is then no room for, which may be empty.
    ///
    /// # Safety
    ///
    /// `block` must be live in the heap of `words`, or empty, and nothing else may use it.
    #[inline]
    pub(super) unsafe fn keep(&mut self, words: Words, mut block: Span) -> Span {
        if let Some(list) = self.list(block.len) {
            // SAFETY: the caller's promise.
            unsafe { list.push(words.pointer_to(block.start)) };
            return Span::EMPTY;
        }
        for span in self.spare.iter_mut().filter(|span| span.len > 0) {
            if span.end() == block.start || span.start == block.end() {
                block.start = block.start.min(span.start);
                block.len += mem::take(&mut span.len);
            }
        }
        match self.spare.iter_mut().min_by_key(|span| span.len) {
            Some(shortest) if shortest.len < block.len => mem::replace(shortest, block),
            _ => block,
        }
    }

    /// Gets new memory for a block of `len`, if the heap has some to hand.
    pub(super) fn refill(
        &mut self,
        heap: &mut RawHeap,
        len: usize,
        allowance: usize,
        packing: Packing,
    ) {
        let words = heap.words();
        let longest = if packing == Packing::Loose {
            LONGEST_RUN
        } else {
            LONGEST_PACKED_RUN
        };
        let most = longest.min(allowance / 8);
        if len > MAX_LISTED {
            let span = take_span(heap, len, (2 * len).min(most), packing);
            // SAFETY: the span has just been taken.
            let surplus = unsafe { self.keep(words, span.unwrap_or(Span::EMPTY)) };
            return heap.give_span(surplus);
        }
        self.run_len = (2 * self.run_len).max(FIRST_RUN).min(most);
        let mut gathered = 0;
        for _ in 0..MOST_HOLES {
            // Hand the rest of a short run to its list, to be back here less often.
            while gathered > 0 && self.run.len >= len {
                let block = Span { len, ..self.run };
                self.run = Span::between(block.end(), self.run.end());
                // SAFETY: the block has just been cut from the run.
                unsafe { self.keep(words, block) };
            }
            let rest = mem::replace(&mut self.run, Span::EMPTY);
            match packing != Packing::Alone && rest.len > 0 && gathered == 0 {
                // SAFETY: it was the run. While it stays here, no other thread shares its cache line.
                true => heap.give_span(unsafe { self.keep(words, rest) }),
                false => heap.give_span(rest),
            }
            let Some(run) = take_span(heap, len, self.run_len, packing) else {
                return;
            };
            self.run = run;
            gathered += run.len;
            if gathered >= self.run_len / 8 {
                return;
            }
        }
    }

    /// Whether [`trim`](Self::trim) would do anything.
    pub(super) fn is_over(&self, allowance: usize) -> bool {
        let (total, longest) = (self.listed()).fold((0, 0), |(total, longest), held| {
            (total + held, held.max(longest))
        });
        longest > allowance / 8 || total > allowance / 2 || self.is_spare_over(allowance)
    }

    /// Hands over the long lists and spans, so that what is left is well within `allowance`.
    #[inline(never)]
    pub(super) fn trim(&mut self, heap: &mut RawHeap, depot: &mut Depot, allowance: usize) {
        let longest = match self.listed().sum::<usize>() > allowance / 2 {
            true => allowance / 4 / MAX_LISTED,
            false => allowance / 8,
        };
        for (list, len) in self.lists.iter_mut().zip(1..) {
            if list.count * len > longest {
                depot.put(heap.words(), len, mem::take(list));
            }
        }
        while self.is_spare_over(allowance)
            && let Some(longest) = self.spare.iter_mut().max_by_key(|span| span.len)
        {
            heap.give_span(mem::replace(longest, Span::EMPTY));
        }
        if self.run.len > allowance / 8 {
            heap.give_span(mem::replace(&mut self.run, Span::EMPTY));
        }
    }

    /// Hands over everything.
    pub(super) fn give_back(&mut self, heap: &mut RawHeap, depot: &mut Depot) {
        self.trim(heap, depot, 0);
        self.run_len = 0;
    }

    /// As for [`List::verify`].
    pub(super) fn verify(&self, heap: &RawHeap) -> Result<(), usize> {
        let mut lists = self.lists.iter().zip(1..);
        lists.try_for_each(|(list, len)| list.verify(heap, len))
    }

    /// All that it holds.
    pub(super) fn held(&self) -> usize {
        self.listed().sum::<usize>() + self.run.len + self.in_spare()
    }

    fn listed(&self) -> impl Iterator<Item = usize> {
        let lists = self.lists.iter().zip(1..);
        lists.map(|(list, len)| list.count * len)
    }

    pub(super) fn is_spare_over(&self, allowance: usize) -> bool {
        self.in_spare() > allowance / 8
    }

    fn in_spare(&self) -> usize {
        self.spare.iter().map(|span| span.len).sum()
    }
}

/// At least `len` granules, and about `wanted`.
fn take_span(heap: &mut RawHeap, len: usize, wanted: usize, packing: Packing) -> Option<Span> {
    let trimmable = len + 2 * LINE;
    let (least, most) = match packing {
        Packing::Alone => return heap.take_span(len, wanted.max(len)),
        Packing::Loose => (trimmable, wanted.max(trimmable)),
        Packing::Tight => (len, wanted.max(trimmable)),
    };
    let span = heap.take_span(least, most)?;
    if span.len < most && packing == Packing::Tight {
        return Some(span);
    }
    let address = |granule| heap.words().pointer_to(granule).addr().get();
    let start = span.start + (address(span.start).wrapping_neg() % CACHE_LINE).div_ceil(GRANULE);
    let end = span.end() - (address(span.end()) % CACHE_LINE).div_ceil(GRANULE);
    heap.give_span(Span::between(span.start, start));
    heap.give_span(Span::between(end, span.end()));
    Some(Span::between(start, end))
}
