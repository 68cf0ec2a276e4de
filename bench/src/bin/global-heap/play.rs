//! Plays a pattern on one allocator. `threads/play.c` is its twin.

use std::alloc::{GlobalAlloc, Layout, handle_alloc_error};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;
use std::{mem, thread};

use memplan_bench::harness::{Stopwatch, barrier, side_by_side};
use memplan_bench::pattern::{Kind, Pattern};

use crate::random::Random;

/// How many threads in turn inherit the same blocks.
const GENERATIONS: usize = 8;
/// Blocks are passed this many at a time, so that the passing costs little beside the allocator.
const PARCEL: usize = 256;
/// How many parcels the thread that allocates can get ahead, beyond those that are always held.
const SPARE_PARCELS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Free,
    /// Threads that make batches wait for each other, so that the peak is not left to chance.
    InStep,
}

/// Gives the time of the pattern's steps, and leaves no block live.
pub fn play(heap: &(impl GlobalAlloc + Sync), pattern: Pattern, pace: Pace) -> Duration {
    let (blocks, steps) = (pattern.blocks, pattern.steps / pattern.threads);
    let queue = Queue::new(pattern);
    side_by_side(pattern.threads, |number, watch| {
        let (random, held) = (Random::new(number), Vec::with_capacity(blocks));
        let mut worker = Worker { heap, random, held };
        match pattern.kind {
            Kind::Replace => worker.holding(blocks, watch, |worker| worker.replace(steps)),
            Kind::Inherit => worker.holding(blocks, watch, |worker| {
                for _ in 0..GENERATIONS {
                    on_new_thread(|| worker.replace(steps / GENERATIONS));
                }
            }),
            Kind::Batch => watch.time(|| {
                for _ in 0..steps / blocks {
                    worker.make(blocks);
                    if pace == Pace::InStep {
                        watch.wait_for_all();
                    }
                    worker.free_all();
                }
            }),
            Kind::Pass if number == 0 => watch.time(|| queue.fill(&mut worker)),
            Kind::Pass => watch.time(|| queue.empty(&mut worker)),
        }
    })
}

/// Returns once the thread has ended, and so has given back whatever it had cached.
fn on_new_thread(work: impl FnOnce() + Send) {
    thread::scope(|scope| scope.spawn(work).join().unwrap());
}

/// A live block. Only [`Block::free`] gives it back.
struct Block {
    start: *mut u8,
    size: usize,
}

// SAFETY: a block has one owner, and any thread may free it.
unsafe impl Send for Block {}

impl Block {
    #[inline(always)]
    fn new(heap: &impl GlobalAlloc, random: &mut Random) -> Self {
        let size = random.size();
        // SAFETY: a random size is never zero.
        let start = unsafe { heap.alloc(layout(size)) };
        if start.is_null() {
            handle_alloc_error(layout(size));
        }
        // SAFETY: the block is new, and has at least one byte.
        unsafe { start.write(1) };
        let start = barrier(start);
        Self { start, size }
    }

    /// # Safety
    ///
    /// `heap` must have made the block, which must not be used or freed again.
    #[inline(always)]
    unsafe fn free(&self, heap: &impl GlobalAlloc) {
        // SAFETY: the caller's promise, and the layout is the one that it was made with.
        unsafe { heap.dealloc(self.start, layout(self.size)) }
    }
}

#[inline(always)]
fn layout(size: usize) -> Layout {
    // SAFETY: 8 is a power of two, and every size is a random one, which fits 16 bits.
    unsafe { Layout::from_size_align_unchecked(size, 8) }
}

/// One thread's state. All that it holds is of `heap`.
struct Worker<'h, A> {
    heap: &'h A,
    random: Random,
    held: Vec<Block>,
}

impl<A: GlobalAlloc> Worker<'_, A> {
    /// Times `work`, but not making its blocks beforehand or freeing them afterwards.
    fn holding(&mut self, blocks: usize, watch: &Stopwatch, work: impl FnOnce(&mut Self)) {
        self.make(blocks);
        watch.time(|| work(self));
        self.free_all();
    }

    #[inline(never)]
    fn make(&mut self, count: usize) {
        let (heap, mut random) = (self.heap, self.random);
        self.held
            .extend((0..count).map(|_| Block::new(heap, &mut random)));
        self.random = random;
    }

    #[inline(never)]
    fn replace(&mut self, steps: usize) {
        // Copies stay in registers across the barriers.
        let (heap, mut random, held) = (self.heap, self.random, self.held.as_mut_slice());
        for _ in 0..steps {
            let victim = &mut held[random.below(held.len())];
            // SAFETY: the block is of this heap, and the next line overwrites it.
            unsafe { victim.free(heap) };
            *victim = Block::new(heap, &mut random);
        }
        self.random = random;
    }

    #[inline(never)]
    fn free_all(&mut self) {
        let heap = self.heap;
        for block in self.held.drain(..) {
            // SAFETY: the block is of this heap, and has left the list.
            unsafe { block.free(heap) };
        }
    }
}

/// A ring of parcels, on their way from the thread that allocates to the one that frees.
struct Queue {
    /// The counters keep the threads apart, so no lock is ever waited for.
    ring: Vec<Mutex<Vec<Block>>>,
    parcels: usize,
    filled: Counter,
    emptied: Counter,
}

impl Queue {
    fn new(pattern: Pattern) -> Self {
        let len = pattern.blocks / PARCEL + SPARE_PARCELS;
        Self {
            ring: (0..len)
                .map(|_| Mutex::new(Vec::with_capacity(PARCEL)))
                .collect(),
            parcels: pattern.steps / PARCEL,
            filled: Counter::default(),
            emptied: Counter::default(),
        }
    }

    fn fill(&self, worker: &mut Worker<'_, impl GlobalAlloc>) {
        for number in 0..self.parcels {
            self.emptied
                .wait_for((number + 1).saturating_sub(self.ring.len()));
            worker.make(PARCEL);
            self.exchange(number, worker);
            self.filled.set(number + 1);
        }
    }

    /// Stays behind by the pattern's blocks, so that as many are live whichever thread is faster.
    fn empty(&self, worker: &mut Worker<'_, impl GlobalAlloc>) {
        let behind = self.ring.len() - SPARE_PARCELS;
        for number in 0..self.parcels {
            self.filled
                .wait_for((number + 1 + behind).min(self.parcels));
            self.exchange(number, worker);
            worker.free_all();
            self.emptied.set(number + 1);
        }
    }

    fn exchange<A>(&self, number: usize, worker: &mut Worker<'_, A>) {
        let mut parcel = self.ring[number % self.ring.len()].lock().unwrap();
        mem::swap(&mut *parcel, &mut worker.held);
    }
}

/// Alone in its cache line.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicUsize);

impl Counter {
    fn set(&self, count: usize) {
        self.0.store(count, Release);
    }

    fn wait_for(&self, count: usize) {
        while self.0.load(Acquire) < count {
            thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::alloc::System;
    use std::sync::atomic::Ordering::Relaxed;

    use memplan_bench::pattern::PATTERNS;

    use super::*;

    #[derive(Default)]
    struct Calls {
        made: AtomicUsize,
        freed: AtomicUsize,
    }

    // SAFETY: every call goes to the system unchanged.
    unsafe impl GlobalAlloc for Calls {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            self.made.fetch_add(1, Relaxed);
            // SAFETY: the caller's contract is the same.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            self.freed.fetch_add(1, Relaxed);
            // SAFETY: the caller's contract is the same.
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[test]
    fn every_pattern_takes_its_steps_and_frees_its_blocks() {
        for pattern in PATTERNS.map(|pattern| pattern.holding(2048)) {
            let calls = Calls::default();
            play(&calls, pattern, Pace::InStep);
            let beforehand = match pattern.kind {
                Kind::Replace | Kind::Inherit => 2048,
                Kind::Batch | Kind::Pass => 0,
            };
            let counts = [calls.made, calls.freed].map(AtomicUsize::into_inner);
            assert_eq!(counts, [beforehand + pattern.steps; 2], "{}", pattern.name);
        }
    }
}
