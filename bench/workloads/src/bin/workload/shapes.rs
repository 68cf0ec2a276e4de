//! What the workloads do. Their heaps range from a few KiB to tens of MiB.

use std::alloc::Layout;
use std::collections::VecDeque;

use fastrand::Rng;

use crate::heaps::{Block, Subject};

struct Game<'a, S> {
    heap: &'a S,
    random: Rng,
    /// The bounds of a block's size.
    sizes: (usize, usize),
    /// The logarithm of the alignment that one block in eight has.
    rare_align: u32,
    live: VecDeque<(Block, Layout)>,
    used: usize,
    peak: usize,
}

/// Gives the peak of the bytes that were asked for, or `None` at the first refusal.
pub fn play(heap: &impl Subject, seed: u64) -> Option<usize> {
    let mut random = Rng::with_seed(seed);
    let smallest = 8 << random.u32(0..6);
    let mut game = Game {
        heap,
        sizes: (smallest, smallest << random.u32(1..10)),
        rare_align: [3, 3, 3, 3, 5, 6, 8][random.usize(..7)],
        random,
        live: VecDeque::new(),
        used: 0,
        peak: 0,
    };
    let blocks = game.between(20, 2000);
    // The kind of heap goes by the seed's remainder by 5.
    match seed % 7 {
        0 => game.churn(blocks),
        1 => game.levels(blocks),
        2 => game.vectors(blocks),
        3 => game.queue(blocks),
        4 => game.frames(blocks),
        5 => game.assets(),
        _ => game.slices(blocks),
    }?;
    Some(game.peak)
}

impl<S: Subject> Game<'_, S> {
    /// Blocks die at random.
    fn churn(&mut self, blocks: usize) -> Option<()> {
        (0..blocks * 6).try_for_each(|_| {
            self.thin_to(blocks);
            self.add()
        })
    }

    /// Each level has other sizes, and leaves a few small blocks behind.
    fn levels(&mut self, blocks: usize) -> Option<()> {
        for level in 0..6 {
            let (smallest, mut survivors) = (16 << self.random.u32(0..9), self.live.len());
            self.sizes = (smallest, smallest * 8);
            let goal = self.used + blocks * 300;
            while self.used < goal {
                self.add()?;
                if self.random.u32(..60) == 0 {
                    self.add_sized(48)?;
                    self.live.rotate_right(1);
                    survivors += 1;
                }
            }
            while self.live.len() > survivors {
                self.remove(self.live.len() - 1);
            }
            if level == 3 {
                self.heap.merge();
            }
        }
        Some(())
    }

    /// Blocks grow as vectors do, and are sometimes trimmed.
    fn vectors(&mut self, blocks: usize) -> Option<()> {
        for _ in 0..blocks * 4 {
            self.thin_to(blocks / 4);
            self.add()?;
            for _ in 0..2 {
                let index = self.random.usize(..self.live.len());
                let size = self.live[index].1.size();
                let resized = [size * 2, size + size / 2, size + 24, size / 3 + 1];
                let resized = resized[self.random.usize(..4)];
                self.resize(index, resized.min(self.sizes.1 * 8))?;
            }
        }
        Some(())
    }

    /// The oldest block dies first.
    fn queue(&mut self, blocks: usize) -> Option<()> {
        (0..blocks * 6).try_for_each(|_| {
            if self.live.len() > blocks {
                self.remove(0);
            }
            self.add()
        })
    }

    /// Most blocks last a frame, and the rest pile up.
    fn frames(&mut self, blocks: usize) -> Option<()> {
        for _ in 0..30 {
            let before = self.live.len();
            (0..self.between(1, blocks / 2)).try_for_each(|_| self.add())?;
            for index in (before..self.live.len()).rev() {
                if self.random.u32(..16) > 0 {
                    self.remove(index);
                }
            }
        }
        Some(())
    }

    /// A few large blocks, where one that is placed differently counts for much.
    fn assets(&mut self) -> Option<()> {
        self.sizes = (self.sizes.0 * 64, self.sizes.0 * 4096);
        let blocks = self.random.usize(3..24);
        self.churn(blocks)
    }

    /// Slices are built from iterators, which sometimes allocate as they go.
    fn slices(&mut self, blocks: usize) -> Option<()> {
        for _ in 0..40 {
            let (heap, mut outcome) = (self.heap, Some(()));
            let items = (0..self.between(2, blocks)).filter(|_| {
                if outcome.is_some() && self.random.u32(..20) == 0 {
                    self.thin_to(blocks / 16);
                    outcome = self.add();
                }
                true
            });
            heap.collect(items.map(|it| [it as u32; 3])).and(outcome)?;
        }
        self.add()
    }

    /// Every power of two is as likely.
    fn between(&mut self, low: usize, high: usize) -> usize {
        (low as f64 * (high as f64 / low as f64).powf(self.random.f64())) as usize
    }

    fn add(&mut self) -> Option<()> {
        let size = self.between(self.sizes.0, self.sizes.1);
        self.add_sized(size)
    }

    fn add_sized(&mut self, size: usize) -> Option<()> {
        let is_rare = self.random.u32(..8) == 0;
        let align = if is_rare { 1 << self.rare_align } else { 8 };
        let layout = Layout::from_size_align(size, align).ok()?;
        self.live.push_back((self.heap.alloc(layout)?, layout));
        self.count(0, size);
        Some(())
    }

    fn resize(&mut self, index: usize, size: usize) -> Option<()> {
        let (block, old) = self.live[index];
        let new = Layout::from_size_align(size, old.align()).ok()?;
        // SAFETY: it is listed as live, with this layout.
        self.live[index] = (unsafe { self.heap.resize(block, old, new) }?, new);
        self.count(old.size(), size);
        Some(())
    }

    fn thin_to(&mut self, blocks: usize) {
        while self.live.len() > blocks {
            let index = self.random.usize(..self.live.len());
            self.remove(index);
        }
    }

    fn remove(&mut self, index: usize) {
        if let Some((block, layout)) = self.live.remove(index) {
            // SAFETY: it was listed as live, with this layout.
            unsafe { self.heap.free(block, layout) };
            self.count(layout.size(), 0);
        }
    }

    fn count(&mut self, old: usize, new: usize) {
        self.used = self.used + new - old;
        self.peak = self.peak.max(self.used);
    }
}
