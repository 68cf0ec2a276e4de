//! A heap with caches, and blocks that notice being handed out twice.

use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memplan_engine::caches::{Caches, Central};
use memplan_engine::fork::HeapLock;
use memplan_engine::heap::RawHeap;

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// Slots and groups are few, and belong to the whole process.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Rig {
    pub caches: Caches,
    lock: HeapLock,
    raw: UnsafeCell<RawHeap>,
    _bytes: Vec<u8>,
}

// SAFETY: `raw` is reached only under the lock.
unsafe impl Sync for Rig {}

// SAFETY: it holds the lock that the caches were leased with.
unsafe impl Central for Rig {
    fn with<R>(&self, section: impl FnOnce(&mut RawHeap) -> R) -> R {
        // SAFETY: the lock is held.
        self.lock.with(|| section(unsafe { &mut *self.raw.get() }))
    }
}

/// A live block, whose first and last bytes are its stamp.
pub struct Block {
    pub start: NonNull<u8>,
    pub layout: Layout,
    stamp: u8,
}

// SAFETY: it owns its bytes.
unsafe impl Send for Block {}

impl Block {
    fn stamped(start: NonNull<u8>, layout: Layout) -> Self {
        assert!(start.addr().get().is_multiple_of(layout.align()));
        let stamp = fastrand::u8(..);
        // SAFETY: the block is new.
        unsafe { start.write_bytes(stamp, layout.size()) };
        Self {
            start,
            layout,
            stamp,
        }
    }

    fn check(&self, start: NonNull<u8>, len: usize) {
        // SAFETY: the caller has these bytes.
        let found = [0, len / 2, len - 1].map(|at| unsafe { start.add(at).read() });
        assert_eq!(found, [self.stamp; 3], "a block was overwritten");
    }

    pub fn charge(&self) -> usize {
        self.layout.size().next_multiple_of(16)
    }
}

impl Rig {
    pub fn new(len: usize) -> Self {
        let (mut bytes, lock) = (vec![0xA5; len], HeapLock::lease());
        // SAFETY: the rig keeps the bytes, and never touches them itself.
        let raw = unsafe { RawHeap::new(NonNull::from(&mut *bytes)) };
        Self {
            caches: Caches::lease(&raw, &lock, usize::MAX, true).expect("a group is free"),
            lock,
            raw: UnsafeCell::new(raw),
            _bytes: bytes,
        }
    }

    pub fn alloc(&self, size: usize) -> Option<Block> {
        self.alloc_aligned(size, 16)
    }

    pub fn alloc_aligned(&self, size: usize, align: usize) -> Option<Block> {
        let layout = Layout::from_size_align(size, align).unwrap();
        // SAFETY: they are this heap's.
        let slowly = || unsafe { self.caches.alloc(self, layout) };
        Some(Block::stamped(
            self.caches.try_alloc(layout).or_else(slowly)?,
            layout,
        ))
    }

    pub fn free(&self, block: Block) {
        let (start, size) = (block.start, block.layout.size());
        block.check(start, size);
        // SAFETY: the block is live, and is given up.
        unsafe {
            if !self.caches.try_free(start, size, || ()) {
                self.caches.free(self, start, size);
            }
        }
    }

    /// Tries each way of resizing that needs no second block.
    pub fn resize(&self, block: &mut Block, size: usize) {
        let (start, old) = (block.start, block.layout.size());
        let layout = Layout::from_size_align(size, 16).unwrap();
        // SAFETY: the block is live.
        let resized = unsafe {
            (self.caches.try_resize(start, old, size))
                .or_else(|| self.caches.resize_in_place(self, start, old, size))
                .or_else(|| {
                    size.is_multiple_of(64)
                        .then(|| self.caches.grow_downwards(self, start, old, layout))?
                })
        };
        if let Some(resized) = resized {
            block.check(resized, old.min(size));
            *block = Block::stamped(resized, layout);
        }
    }

    pub fn used(&self) -> usize {
        self.caches.group().level().used()
    }

    pub fn peak(&self) -> usize {
        self.used();
        self.caches.group().level().peak()
    }

    pub fn capacity(&self) -> usize {
        self.with(|raw| raw.capacity())
    }

    pub fn high_water(&self) -> usize {
        self.with(|raw| raw.high_water())
    }

    pub fn verify(&self) -> Result<(), usize> {
        self.with(|raw| {
            raw.verify()?;
            // SAFETY: it is this heap, under its lock.
            unsafe { self.caches.verify(raw) }
        })
    }

    /// No block is live, so one request can have every byte.
    pub fn expect_whole(&self) {
        assert_eq!((self.used(), self.verify()), (0, Ok(())));
        self.free(self.alloc(self.capacity()).expect("every byte came back"));
    }
}

/// Mostly small, as a program's are.
pub fn random_size(random: &mut fastrand::Rng) -> usize {
    match random.u32(..200) {
        0 => random.usize(1..=60 * KIB),
        1..6 => random.usize(1..=12 * KIB),
        6..30 => random.usize(1..=1100),
        _ => random.usize(1..=128),
    }
}

/// Replaces, resizes and frees random blocks of `blocks`, and calls `after` with each change in bytes.
pub fn churn(
    rig: &Rig,
    blocks: &mut [Option<Block>],
    seed: u64,
    steps: usize,
    mut after: impl FnMut(isize),
) {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..steps {
        let (size, choice) = (random_size(&mut random), random.u32(..20));
        let slot = &mut blocks[random.usize(..blocks.len())];
        let charge = |slot: &Option<Block>| slot.as_ref().map_or(0, Block::charge) as isize;
        let before = charge(slot);
        match (slot.take(), choice) {
            (None, 0) => *slot = rig.alloc_aligned(size, 32 << random.u32(..4)),
            (None, _) => *slot = rig.alloc(size),
            (Some(block), 0..3) => rig.resize(slot.insert(block), size),
            (Some(block), _) => rig.free(block),
        }
        after(charge(slot) - before);
    }
}

pub fn empty_slots(count: usize) -> Vec<Option<Block>> {
    (0..count).map(|_| None).collect()
}
