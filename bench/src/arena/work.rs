//! What every arena is asked to do between two resets.

use std::alloc::Layout;
use std::ops::RangeInclusive;
use std::ptr::NonNull;
use std::sync::LazyLock;

use crate::contest::Work;
use crate::harness::barrier;

pub const OPERATIONS: usize = 10_000;
const VECTOR_LEN: usize = 20;

static SMALL: LazyLock<Vec<Layout>> = LazyLock::new(|| random_layouts(1..=64));
static WIDE: LazyLock<Vec<Layout>> = LazyLock::new(|| random_layouts(8..=256));

/// Their alignments are 1 to 16.
fn random_layouts(sizes: RangeInclusive<usize>) -> Vec<Layout> {
    let mut rng = fastrand::Rng::with_seed(1);
    let layout = |_| Layout::from_size_align(rng.usize(sizes.clone()), 1 << rng.u32(0..=4));
    (0..OPERATIONS).map(layout).map(Result::unwrap).collect()
}

pub type Value = [u64; 2];

/// An allocator, through its own quickest safe call for each job. All panic if it is full.
pub trait Allocate {
    fn value(&self, value: Value) -> NonNull<Value>;
    fn layout(&self, layout: Layout) -> NonNull<u8>;
    /// By allocator-api2's `Allocator`, as a collection would ask.
    fn layout_by_trait(&self, layout: Layout) -> NonNull<u8>;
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
    PlainValues,
    Layouts,
    WideLayouts,
    WideLayoutsByTrait,
    Vectors,
}

impl Frame {
    pub fn fill(self, arena: &impl Allocate) {
        match self {
            Self::Values => values(arena),
            Self::PlainValues => plain_values(arena),
            Self::Layouts => layouts(arena, &SMALL),
            Self::WideLayouts => layouts(arena, &WIDE),
            Self::WideLayoutsByTrait => layouts_by_trait(arena, &WIDE),
            Self::Vectors => vectors(arena),
        }
    }
}

impl Work for Frame {
    fn name(self) -> &'static str {
        match self {
            Self::Values => "16 B value",
            Self::PlainValues => "16 B, plain loop",
            Self::Layouts => "run-time layout",
            Self::WideLayouts => "8-256 B",
            Self::WideLayoutsByTrait => "8-256 B, Allocator",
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

/// With no barrier in the loop, the compiler does what it would in a program. It can drop no value,
/// as each points to the one before.
#[inline(never)]
fn plain_values(arena: &impl Allocate) {
    let mut last = 0;
    for number in 0..OPERATIONS as u64 {
        last = arena.value([number, last]).as_ptr().expose_provenance() as u64;
    }
    barrier(last);
}

#[inline(never)]
fn layouts(arena: &impl Allocate, layouts: &[Layout]) {
    for &layout in layouts {
        barrier(arena.layout(layout));
    }
}

#[inline(never)]
fn layouts_by_trait(arena: &impl Allocate, layouts: &[Layout]) {
    for &layout in layouts {
        barrier(arena.layout_by_trait(layout));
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
