//! A counting sort into an arena.

use std::iter;
use std::ops::Range;

use crate::memory::{Item, Scratch};

/// Items in the order of their buckets, and within a bucket in the order that they came in.
pub(crate) struct Buckets<'a, T: Item, S: Scratch + 'a> {
    items: S::Slice<'a, T>,
    /// For each bucket, and for one past the last, how many items lie before it.
    starts: S::Slice<'a, u32>,
}

impl<'a, T: Item, S: Scratch> Buckets<'a, T, S> {
    /// Sorts `items` into the buckets `0..count`.
    pub(crate) fn sort<'i>(
        scratch: &'a S,
        items: impl Iterator<Item = &'i T> + Clone,
        count: usize,
        bucket_of: impl Fn(&T) -> usize,
    ) -> Self {
        // The starts begin one place to the right, and reach their own as the buckets fill.
        let mut starts = scratch.filled(count + 2, 0u32);
        (items.clone()).for_each(|item| starts[bucket_of(item) + 2] += 1);
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }

        let mut sorted = match items.clone().next() {
            Some(&filler) => scratch.filled(total as usize, filler),
            None => scratch.collect(iter::empty()),
        };
        items.for_each(|item| {
            let next = &mut starts[bucket_of(item) + 1];
            sorted[*next as usize] = *item;
            *next += 1;
        });
        Self {
            items: sorted,
            starts,
        }
    }

    /// The items of some neighbouring buckets.
    #[inline]
    pub(crate) fn get(&self, buckets: Range<usize>) -> &[T] {
        &self.items[self.starts[buckets.start] as usize..self.starts[buckets.end] as usize]
    }

    /// The items that follow the `index`th of all, up to the start of bucket `end`.
    #[inline]
    pub(crate) fn after(&self, index: usize, end: usize) -> &[T] {
        &self.items[index + 1..self.starts[end] as usize]
    }
}
