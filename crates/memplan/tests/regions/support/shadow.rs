//! An independent record of who owns which bytes.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

/// The live blocks by address. Each is filled with a pattern of its own.
pub struct Shadow {
    bounds: Range<usize>,
    live: BTreeMap<usize, (NonNull<u8>, Vec<u8>)>,
    serial: usize,
}

impl Shadow {
    pub fn new(bounds: Range<usize>) -> Self {
        Self {
            bounds,
            live: BTreeMap::new(),
            serial: 0,
        }
    }

    /// Checks that a new block is aligned, in bounds and on free bytes, and fills it.
    ///
    /// # Safety
    ///
    /// The block must stay allocated until it is released or the shadow is last used.
    #[track_caller]
    pub unsafe fn claim(&mut self, block: NonNull<u8>, layout: Layout) {
        let (start, end) = (block.addr().get(), block.addr().get() + layout.size());
        assert!(
            start.is_multiple_of(layout.align()),
            "{block:p} is misaligned for {layout:?}"
        );
        if start == end {
            return;
        }
        assert!(
            self.bounds.start <= start && end <= self.bounds.end,
            "{block:p} is out of bounds"
        );
        if let Some((other, (_, contents))) = self.live.range(..end).next_back() {
            assert!(
                other + contents.len() <= start,
                "{block:p} overlaps {other:#x}"
            );
        }
        self.serial += 1;
        let contents =
            Vec::from_iter((0..layout.size()).map(|at| ((at + 37 * self.serial) % 251) as u8));
        // SAFETY: the block is live and has this size.
        unsafe { block.as_ptr().copy_from(contents.as_ptr(), contents.len()) };
        self.live.insert(start, (block, contents));
    }

    /// Forgets a block, and gives what it should hold.
    pub fn release(&mut self, block: NonNull<u8>) -> Vec<u8> {
        self.live
            .remove(&block.addr().get())
            .map_or(Vec::new(), |(_, contents)| contents)
    }

    /// Like `claim`, for the result of resizing `old`, whose contents it must have kept.
    ///
    /// # Safety
    ///
    /// As for `claim`.
    #[track_caller]
    pub unsafe fn reclaim(&mut self, old: NonNull<u8>, block: NonNull<u8>, layout: Layout) {
        let mut expected = self.release(old);
        expected.truncate(layout.size());
        // SAFETY: the block is live, and resizing has initialised this much of it.
        unsafe {
            assert_eq!(
                slice::from_raw_parts(block.as_ptr(), expected.len()),
                expected
            );
            self.claim(block, layout);
        }
    }

    #[track_caller]
    pub fn assert_intact(&self) {
        for (block, expected) in self.live.values() {
            // SAFETY: the block is live and was filled.
            let contents = unsafe { slice::from_raw_parts(block.as_ptr(), expected.len()) };
            assert!(contents == expected, "{block:p} was written over");
        }
    }

    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.live
            .iter()
            .map(|(&start, (_, contents))| start..start + contents.len())
    }

    pub fn bytes(&self) -> u64 {
        self.ranges().map(|range| range.len() as u64).sum()
    }
}
