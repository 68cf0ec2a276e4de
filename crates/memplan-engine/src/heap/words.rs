//! The heap's view of its buffer: an array of 32-bit words. Every access to the buffer is here.

use core::ptr::NonNull;

use super::{GRANULE, Span, granules_for};
use crate::poison;

pub(super) const WORD: usize = size_of::<u32>();
pub(super) const WORDS_PER_GRANULE: usize = GRANULE / WORD;

/// The link to no block. Granule 0 is control data, so no block starts there.
pub(super) const NONE: usize = 0;

/// The index of the first word of `granule`.
#[inline]
pub(super) const fn first_word(granule: usize) -> usize {
    granule * WORDS_PER_GRANULE
}

/// The whole granules of the buffer.
///
/// The accessors do not check their arguments. They stay private to `heap`, which upholds the
/// *access invariant*: an index names control data or a word of a block that is not live, and a
/// word is written before it is read.
#[derive(Clone, Copy)]
pub(crate) struct Words {
    base: NonNull<u32>,
    #[cfg(test)]
    len: usize,
}

impl Words {
    /// # Safety
    ///
    /// `granules` granules at `base` must be aligned to half a granule, and valid for reads and writes for as long
    /// as any copy of the result is used.
    pub(super) unsafe fn new(base: NonNull<u8>, granules: usize) -> Self {
        #[cfg(not(test))]
        let _ = granules;
        Self {
            base: base.cast(),
            #[cfg(test)]
            len: first_word(granules),
        }
    }

    #[inline]
    pub(super) fn get(self, index: usize) -> usize {
        #[cfg(test)]
        READS.set(reads() + 1);
        // SAFETY: by the access invariant the word is the heap's own and has been written.
        self.access(index, 1, |word| unsafe { word.read() }) as usize
    }

    /// Stores `value`, which fits because a heap has at most 2^32 words.
    #[inline]
    pub(super) fn set(self, index: usize, value: usize) {
        // SAFETY: by the access invariant the word is the heap's own.
        self.access(index, 1, |word| unsafe { word.write(value as u32) });
    }

    pub(super) fn zero(self, index: usize, count: usize) {
        // SAFETY: by the access invariant the words are the heap's own.
        self.access(index, count, |first| unsafe { first.write_bytes(0, count) });
    }

    #[inline]
    pub(crate) fn pointer_to(self, granule: usize) -> NonNull<u8> {
        self.range(first_word(granule), 0).cast()
    }

    /// Takes only the address of `block`: its provenance may cover no more than its payload.
    #[inline]
    pub(crate) fn granule_of(self, block: NonNull<u8>) -> usize {
        (block.addr().get() - self.base.addr().get()) / GRANULE
    }

    /// The granules of a block of `size` bytes.
    #[inline]
    pub(crate) fn span_of(self, block: NonNull<u8>, size: usize) -> Span {
        Span {
            start: self.granule_of(block),
            len: granules_for(size),
        }
    }

    /// A pointer to `block` that may reach the whole heap.
    #[inline]
    pub(crate) fn rebase(self, block: NonNull<u8>) -> NonNull<u8> {
        self.base.cast().with_addr(block.addr())
    }

    /// Sanitizers forbid these words to the program. They track no less than half a granule, so
    /// whole ones are opened. This module's own tests use bare buffers, which must stay open.
    #[inline(always)]
    fn access<R>(self, index: usize, count: usize, act: impl FnOnce(NonNull<u32>) -> R) -> R {
        let (words, before) = (self.range(index, count), index % WORDS_PER_GRANULE);
        if cfg!(test) {
            return act(words);
        }
        let granules = self.range(index - before, 0).cast();
        poison::peek(
            granules,
            (before + count).next_multiple_of(WORDS_PER_GRANULE) * WORD,
            || act(words),
        )
    }

    #[inline]
    fn range(self, index: usize, count: usize) -> NonNull<u32> {
        #[cfg(test)]
        assert!(index + count <= self.len, "word {index} is out of bounds");
        #[cfg(not(test))]
        let _ = count;
        // SAFETY: by the access invariant `index` is inside the buffer or at its end.
        unsafe { self.base.add(index) }
    }
}

#[cfg(test)]
std::thread_local! {
    static READS: core::cell::Cell<usize> = const { core::cell::Cell::new(0) };
}

/// How many words this thread has read, for tests of how much work a call does.
#[cfg(test)]
pub(super) fn reads() -> usize {
    READS.get()
}
