//! slotmap's dense map, the one that threads can divide, and a bumpalo arena for each worker.
//!
//! The arenas keep their chunks from frame to frame, so they too stop using the heap.

use bumpalo::Bump;
use slotmap::{DefaultKey, DenseSlotMap};

use super::{Arenas, Bodies, Item, Memory, Scratch};
use crate::body::Body;

impl Memory<DenseSlotMap<DefaultKey, Body>, Vec<Bump>> {
    /// Memory from slotmap and bumpalo.
    pub fn slotmap_and_bumpalo() -> Self {
        Self::default()
    }
}

impl Bodies for DenseSlotMap<DefaultKey, Body> {
    type Id = DefaultKey;

    fn add(&mut self, body: Body) {
        self.insert(body);
    }

    fn body(&self, id: DefaultKey) -> &Body {
        &self[id]
    }

    fn all(&self) -> impl Iterator<Item = (DefaultKey, &Body)> {
        self.iter()
    }

    fn shares_mut(
        &mut self,
        parts: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = (DefaultKey, &mut Body)> + Send> {
        let share = self.len().div_ceil(parts).max(1);
        let (keys, bodies) = self.as_mut_slices();
        let runs = keys.chunks(share).zip(bodies.chunks_mut(share));
        runs.map(|(keys, bodies)| keys.iter().copied().zip(bodies))
    }
}

impl Arenas for Vec<Bump> {
    type Part<'a> = &'a mut Bump;

    fn for_workers(&mut self, count: usize) -> impl Iterator<Item = &mut Bump> {
        self.resize_with(count, Bump::new);
        self.iter_mut().for_each(Bump::reset);
        self.iter_mut()
    }
}

impl Scratch for &mut Bump {
    type Slice<'a, T: Item>
        = &'a mut [T]
    where
        Self: 'a;

    fn filled<T: Item>(&self, len: usize, item: T) -> &mut [T] {
        self.alloc_slice_fill_copy(len, item)
    }

    fn collect<T: Item>(&self, mut items: impl Iterator<Item = T>) -> &mut [T] {
        match items.size_hint() {
            (len, Some(most)) if len == most => {
                self.alloc_slice_fill_with(len, |_| items.next().expect("the length is exact"))
            }
            _ => bumpalo::collections::Vec::from_iter_in(items, self).into_bump_slice_mut(),
        }
    }
}
