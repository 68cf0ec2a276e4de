//! The live blocks of the program's heap, and which of them can be reached.

use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

use memplan_engine::malloc::{self, State};
use memplan_engine::owners::{AccountId, Store};

use super::memory::Memory;

const GRANULE: u64 = memplan_engine::heap::GRANULE as u64;
const WORD: u64 = 8;
/// The bytes of the heap that one entry of the index covers.
const STRIDE: u64 = 512;

pub struct Block {
    pub size: u64,
    pub account: AccountId,
    /// In granules from the start of the heap.
    start: u32,
}

pub struct Blocks {
    heap: Range<u64>,
    /// In address order.
    list: Vec<Block>,
    /// For each stride, how many blocks start before it.
    index: Vec<u32>,
    is_reached: Vec<bool>,
}

impl Blocks {
    /// Blocks are in no list, so this finds them by their seals and by the accounts that they name.
    pub fn find(memory: &mut Memory, heap: Range<u64>, store: &Store<'_>) -> io::Result<Self> {
        let heap = heap.start / GRANULE * GRANULE..heap.end;
        let accounts = 1..=store.ids().count() as AccountId;
        let (mut list, mut free_from) = (Vec::new(), heap.start);
        memory.each_piece(heap.clone(), |address, words| {
            while let Some(pair) = words
                .get((free_from.saturating_sub(address) / WORD) as usize..)
                .and_then(|it| it.first_chunk::<2>())
            {
                let payload = free_from.max(address) + GRANULE;
                let pointer = NonNull::new(ptr::without_provenance_mut(payload as usize));
                let block = pointer
                    .and_then(|it| malloc::Block::decode(it, |back| pair[2 - back], State::Live));
                let block = block.filter(|it| {
                    accounts.contains(&it.owner) && payload + it.size as u64 <= heap.end
                });
                free_from = payload + block.map_or(0, |it| it.size as u64 / GRANULE * GRANULE);
                list.extend(block.map(|it| Block {
                    size: it.size as u64,
                    account: it.owner,
                    start: ((payload - heap.start) / GRANULE) as u32,
                }));
            }
        })?;
        let (strides, mut index) = ((heap.end - heap.start) / STRIDE + 2, Vec::new());
        for (count, block) in list.iter().enumerate() {
            index.resize(
                (u64::from(block.start) * GRANULE / STRIDE + 1) as usize,
                count as u32,
            );
        }
        index.resize(strides as usize, list.len() as u32);
        let is_reached = vec![false; list.len()];
        Ok(Self {
            heap,
            list,
            index,
            is_reached,
        })
    }

    /// The block that `address` points into, if any.
    #[inline]
    fn at(&self, address: u64) -> Option<usize> {
        let offset = self
            .heap
            .contains(&address)
            .then(|| address - self.heap.start)?;
        let [first, end] =
            [0, 1].map(|step| self.index[(offset / STRIDE) as usize + step] as usize);
        let before = first
            + self.list[first..end].partition_point(|it| u64::from(it.start) * GRANULE <= offset);
        let found = before.checked_sub(1)?;
        let Block { start, size, .. } = self.list[found];
        // `new T[0]` gives the end of a block that holds only the count.
        let is_inside = offset - u64::from(start) * GRANULE < size.max(1) + u64::from(size == WORD);
        is_inside.then_some(found)
    }

    /// Takes each of `words` for a pointer from outside the heap.
    pub fn reach(&mut self, words: &[u64]) {
        for &word in words {
            if let Some(block) = self.at(word) {
                self.is_reached[block] = true;
            }
        }
    }

    /// Follows the pointers between blocks. It reads the heap once, in order.
    pub fn unreached(mut self, memory: &mut Memory) -> io::Result<impl Iterator<Item = Block>> {
        // The targets of each block's pointers end where those of the next begin.
        let (mut targets, mut ends) = (Vec::<u32>::new(), Vec::with_capacity(self.list.len()));
        memory.each_piece(self.heap.clone(), |address, words| {
            while let Some(block) = self.list.get(ends.len()) {
                let start = self.heap.start + u64::from(block.start) * GRANULE;
                let [first, end] = [start, start + block.size]
                    .map(|it| (it.saturating_sub(address) / WORD) as usize);
                let inside = words[first.min(words.len())..end.min(words.len())].iter();
                let new = inside
                    .filter_map(|&word| self.at(word))
                    .filter(|&it| !self.is_reached[it]);
                targets.extend(new.map(|it| it as u32));
                if end > words.len() {
                    break;
                }
                ends.push(targets.len());
            }
        })?;
        ends.resize(self.list.len(), targets.len());
        let mut waiting: Vec<_> = (0..self.list.len())
            .filter(|&it| self.is_reached[it])
            .collect();
        while let Some(block) = waiting.pop() {
            for &target in
                &targets[block.checked_sub(1).map_or(0, |before| ends[before])..ends[block]]
            {
                if !std::mem::replace(&mut self.is_reached[target as usize], true) {
                    waiting.push(target as usize);
                }
            }
        }
        let blocks = self.list.into_iter().zip(self.is_reached);
        Ok(blocks
            .filter(|(_, is_reached)| !is_reached)
            .map(|(block, _)| block))
    }
}
