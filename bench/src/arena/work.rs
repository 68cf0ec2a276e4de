//! What every arena is asked to do between two resets.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::LazyLock;

use crate::contest::Work;
use crate::harness::barrier;

pub const OPERATIONS: usize = 10_000;
const VECTOR_LEN: usize = 20;

/// Sizes of 1 to 64 B, at alignments of 1 to 16.
static LAYOUTS: LazyLock<Vec<Layout>> = LazyLock::new(|| {
    let mut rng = fastrand::Rng::with_seed(1);
    let layout = |_| Layout::from_size_align(rng.usize(1..=64), 1 << rng.u32(0..=4)).unwrap();
    (0..OPERATIONS).map(layout).collect()
});

pub type Value = [u64; 2];

/// An allocator, through its own quickest safe call for each job. All panic if it is full.
pub trait Allocate {
    fn value(&self, value: Value) -> NonNull<Value>;
    fn layout(&self, layout: Layout) -> NonNull<u8>;
    fn vector(&self) -> impl Vector;
}

/// The peers do not agree on a version of allocator-api2.
pub trait Vector {
    fn push(&mut self, item: u32);
}

impl<A: allocator_api2::alloc::Allocator> Vector for allocator_api2::vec::Vec<u32, A> {
    #[inline(always)]
    fn push(&mut self, item: u32) {
        self.push(item);
    }
}

impl<A: allocator_api2_02::alloc::Allocator> Vector for allocator_api2_02::vec::Vec<u32, A> {
    #[inline(always)]
    fn push(&mut self, item: u32) {
        self.push(item);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Frame {
    Values,
    Layouts,
    Vectors,
}

impl Frame {
    pub fn fill(self, arena: &impl Allocate) {
        match self {
            Self::Values => values(arena),
            Self::Layouts => layouts(arena, &LAYOUTS),
            Self::Vectors => vectors(arena),
        }
    }
}

impl Work for Frame {
    fn name(self) -> &'static str {
        match self {
            Self::Values => "16 B value",
            Self::Layouts => "run-time layout",
            Self::Vectors => "push, 20-item vectors",
        }
    }

    fn operations(self) -> usize {
        OPERATIONS
    }
}

// Each loop is a function of its own, so that what surrounds it cannot change its code.

#[inline(never)]
fn values(arena: &impl Allocate) {
    for number in 0..OPERATIONS as u64 {
        barrier(arena.value([number; 2]));
    }
}

#[inline(never)]
fn layouts(arena: &impl Allocate, layouts: &[Layout]) {
    for &layout in layouts {
        barrier(arena.layout(layout));
    }
}

#[inline(never)]
fn vectors(arena: &impl Allocate) {
    for _ in 0..OPERATIONS / VECTOR_LEN {
        let mut vector = arena.vector();
        for item in 0..barrier(VECTOR_LEN as u32) {
            vector.push(item);
        }
        barrier(&vector);
    }
}
