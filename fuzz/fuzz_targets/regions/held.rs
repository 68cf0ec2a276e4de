//! The model: everything that is live, and what must be true of it.

use std::ops::{Deref, Range};
use std::slice;

use memplan::Region;

use super::values::{Series, Value};
use crate::script::Script;

impl Script<'_> {
    pub fn single(&mut self) -> Series {
        let seed = self.below(256) as u8;
        Series { seed, len: 1 }
    }

    pub fn series(&mut self) -> Series {
        let most = [4, 40, 250][self.below(3)];
        let len = self.below(most);
        Series {
            len,
            ..self.single()
        }
    }
}

/// A reference, a box or a vector.
pub trait Held {
    /// Asserts that it is whole, and gives its addresses.
    fn check(&self) -> Range<usize>;

    /// Drops it or changes it, and says whether to go on holding it.
    fn disturb(&mut self, _: &mut Script<'_>) -> bool {
        false
    }
}

pub type Holding<'a> = Box<dyn Held + 'a>;

impl<F: Fn() -> Range<usize>> Held for F {
    fn check(&self) -> Range<usize> {
        self()
    }
}

pub fn many<'a, V: Value>(series: Series, values: impl Deref<Target = [V]> + 'a) -> Holding<'a> {
    Box::new(move || series.check(&values))
}

pub fn one<'a, V: Value>(series: Series, value: impl Deref<Target = V> + 'a) -> Holding<'a> {
    Box::new(move || series.check(slice::from_ref(&*value)))
}

/// [`Holdings`] of any lifetime.
pub trait Outer {
    fn buffer(&self) -> Range<usize>;
    fn collect(&self, blocks: &mut Vec<Range<usize>>);
    fn disturb(&mut self, script: &mut Script<'_>);
}

/// What lives for `'a`, and through `outer` what lives longer.
pub struct Holdings<'a, 'o> {
    pub held: Vec<Holding<'a>>,
    /// Blocks that are live and cannot be reached just now.
    pub unseen: Vec<Range<usize>>,
    buffer: Range<usize>,
    outer: Option<&'o mut dyn Outer>,
}

impl<'o> Holdings<'_, 'o> {
    pub fn within(buffer: Range<usize>) -> Self {
        Self {
            held: Vec::new(),
            unseen: Vec::new(),
            buffer,
            outer: None,
        }
    }

    pub fn inside(outer: &'o mut dyn Outer) -> Self {
        let mut inner = Self::within(outer.buffer());
        inner.outer = Some(outer);
        inner
    }

    /// Asserts that all is whole, apart and in the buffer, and gives its bytes.
    pub fn check_blocks(&self) -> usize {
        let mut blocks = Vec::new();
        self.collect(&mut blocks);
        blocks.retain(|block| !block.is_empty());
        blocks.sort_unstable_by_key(|block| block.start);
        let mut end = self.buffer.start;
        for block in &blocks {
            assert!(
                end <= block.start && block.end <= self.buffer.end,
                "overlap"
            );
            end = block.end;
        }
        blocks.iter().map(Range::len).sum()
    }

    /// The same, and that the region's figures and records agree.
    pub fn check(&self, region: &dyn Region) {
        let (live, usage) = (self.check_blocks() as u64, region.usage());
        let figures = [live, usage.used, usage.peak, usage.budget];
        assert!(figures.is_sorted(), "{live} B are live in {usage:?}");
        assert_eq!(region.verify(), Ok(()));
    }
}

impl Outer for Holdings<'_, '_> {
    fn buffer(&self) -> Range<usize> {
        self.buffer.clone()
    }

    fn collect(&self, blocks: &mut Vec<Range<usize>>) {
        blocks.extend(self.held.iter().map(|held| held.check()));
        blocks.extend_from_slice(&self.unseen);
        self.outer.iter().for_each(|outer| outer.collect(blocks));
    }

    fn disturb(&mut self, script: &mut Script<'_>) {
        if let Some(outer) = &mut self.outer
            && script.below(4) == 1
        {
            outer.disturb(script);
        } else if let Some(age) = script.index(&self.held) {
            let index = self.held.len() - 1 - age;
            if !self.held[index].disturb(script) {
                drop(self.held.remove(index));
            }
        }
    }
}
