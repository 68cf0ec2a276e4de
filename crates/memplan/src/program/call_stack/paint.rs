//! A pattern in the unused part of a stack, and how much of it is left.

use core::ops::Range;

use super::pointer::stack_pointer;
use crate::base::address::padding;
use crate::base::sync::AtomicUsize;
use crate::base::sync::Ordering::Relaxed;

const WORD: usize = size_of::<usize>();
/// Its bytes differ, so that no `memset` writes it.
const PATTERN: usize = 0xc5a7_3e91_d2b6_8f4b_u64 as usize;
/// The bytes left unpainted below the painter's frame, for its red zone and for the calls that an
/// unoptimised build makes on each write.
const CLEARANCE: usize = 512;
/// The words in each of the two stretches that `read_some` looks at.
const WINDOW: usize = 2048 / WORD;

/// The word that the next sweep starts from.
static SWEPT_TO: AtomicUsize = AtomicUsize::new(0);

/// The painted words of a stack. Depths are in bytes, down from the stack's end.
#[derive(Clone, Copy)]
pub(super) struct Paint {
    /// Aligned. The `words` from here were painted, and can be read for as long as `self` is used.
    bottom: *mut usize,
    words: usize,
    /// The depth of `bottom`.
    deepest: usize,
}

impl Paint {
    /// Paints the whole words of `stack`, or if it is running on them, those clear of its frame.
    ///
    /// # Safety
    ///
    /// As for [`CallStack::painted`](super::CallStack::painted), for as long as the result is used.
    #[inline(never)]
    pub(super) unsafe fn apply(stack: Range<*mut u8>) -> Self {
        let (start, top) = (stack.start.addr(), stack.end.addr());
        let bottom = stack.start.wrapping_add(padding(start, WORD));
        let end = match stack_pointer() {
            pointer if (start..top).contains(&pointer) => pointer.saturating_sub(CLEARANCE),
            _ => top,
        };
        let paint = Self {
            bottom: bottom.cast(),
            words: end.saturating_sub(bottom.addr()) / WORD,
            deepest: top.saturating_sub(bottom.addr()),
        };
        // An iterator would put more frames below this one.
        let mut index = 0;
        while index < paint.words {
            // SAFETY: the word is aligned, inside `stack`, and below every frame that is in use.
            unsafe { paint.bottom.wrapping_add(index).write_volatile(PATTERN) };
            index += 1;
        }
        SWEPT_TO.store(0, Relaxed);
        paint
    }

    /// The greatest depth that the paint can show.
    pub(super) fn deepest(self) -> usize {
        self.deepest
    }

    /// The high-water mark, given that it is at least `known`. Reads every word below that.
    pub(super) fn read_all(self, known: usize) -> usize {
        let mark = self.words_below(known);
        self.depth_of(self.first_used(0..mark).unwrap_or(mark))
    }

    /// As `read_all`, at a cost that does not grow with the stack.
    ///
    /// It follows the mark down for as long as the next window shows use. A large buffer that was
    /// never written can hide the frames below it, so a sweep also covers one more window each time.
    pub(super) fn read_some(self, known: usize) -> usize {
        let mut mark = self.words_below(known);
        let from = SWEPT_TO.load(Relaxed).min(mark);
        let to = mark.min(from + WINDOW);
        mark = self.first_used(from..to).unwrap_or(mark);
        SWEPT_TO.store(if to < mark { to } else { 0 }, Relaxed);
        while let Some(lower) = self.first_used(mark.saturating_sub(WINDOW)..mark) {
            mark = lower;
        }
        self.depth_of(mark)
    }

    fn words_below(self, depth: usize) -> usize {
        self.words.min(self.deepest.saturating_sub(depth) / WORD)
    }

    fn depth_of(self, index: usize) -> usize {
        self.deepest - index * WORD
    }

    fn first_used(self, indices: Range<usize>) -> Option<usize> {
        (indices.start..indices.end.min(self.words)).find(|&index| {
            // SAFETY: it is one of the painted words. Calls and interrupts write to them unseen by
            // the compiler, hence the volatile read.
            unsafe { self.bottom.wrapping_add(index).read_volatile() != PATTERN }
        })
    }
}
