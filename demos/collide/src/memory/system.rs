//! `Vec` on the system allocator, with a bare index for a body's name.

use std::iter;

use super::{Arenas, Bodies, Item, Memory, Scratch};
use crate::body::Body;

/// Makes each slice a new `Vec`, of the right capacity wherever that is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemHeap;

impl Memory<Vec<Body>, SystemHeap> {
    /// Memory from the global allocator.
    pub fn system() -> Self {
        Self::default()
    }
}

impl Bodies for Vec<Body> {
    type Id = u32;

    fn add(&mut self, body: Body) {
        self.push(body);
    }

    fn body(&self, id: u32) -> &Body {
        &self[id as usize]
    }

    fn all(&self) -> impl Iterator<Item = (u32, &Body)> {
        (0..).zip(self)
    }

    fn shares_mut(
        &mut self,
        parts: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = (u32, &mut Body)> + Send> {
        let share = self.len().div_ceil(parts).max(1);
        let runs = (0..).step_by(share).zip(self.chunks_mut(share));
        runs.map(|(first, bodies)| (first..first + bodies.len() as u32).zip(bodies))
    }
}

impl Arenas for SystemHeap {
    type Part<'a> = Self;

    fn for_workers(&mut self, count: usize) -> impl Iterator<Item = Self> {
        iter::repeat_n(Self, count)
    }
}

impl Scratch for SystemHeap {
    type Slice<'a, T: Item> = Vec<T>;

    fn filled<T: Item>(&self, len: usize, item: T) -> Vec<T> {
        vec![item; len]
    }

    fn collect<T: Item>(&self, items: impl Iterator<Item = T>) -> Vec<T> {
        items.collect()
    }
}
