//! The fuzzer's bytes, read as a series of choices. Past their end, every choice is the first.

use arbitrary::Unstructured;

pub struct Script<'a>(Unstructured<'a>);

impl<'a> Script<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn up_to(&mut self, most: u64) -> u64 {
        self.0.int_in_range(0..=most).unwrap_or(0)
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.up_to(count as u64 - 1) as usize
    }

    /// A position in `items`, unless there are none.
    pub fn index<T>(&mut self, items: &[T]) -> Option<usize> {
        self.0.choose_index(items.len()).ok()
    }

    /// One of `0..count`, or `None` to stop.
    pub fn step(&mut self, count: usize) -> Option<usize> {
        self.below(count + 1).checked_sub(1)
    }
}
