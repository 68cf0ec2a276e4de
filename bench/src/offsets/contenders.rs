//! memplan's offset heap and its peer behind one interface.

use memplan_gpu::{OffsetHeap, Span};
use offset_allocator::{Allocation, Allocator};

pub trait Offsets {
    type Block: Copy;

    fn new(size: u32, live: u32) -> Self;
    fn alloc(&mut self, size: u32) -> Option<Self::Block>;
    fn free(&mut self, block: Self::Block);
}

impl Offsets for OffsetHeap {
    type Block = Span;

    fn new(size: u32, live: u32) -> Self {
        let mut heap = Self::new("offsets", size.into());
        heap.reserve(live as usize);
        heap
    }

    /// The peer has no alignment, and gets this one from the sizes.
    #[inline(always)]
    fn alloc(&mut self, size: u32) -> Option<Span> {
        self.try_alloc(size.into(), 4).ok()
    }

    #[inline(always)]
    fn free(&mut self, block: Span) {
        self.free(block).expect("the span is live");
    }
}

macro_rules! peer_with_index {
    ($($index:ty),*) => {$(
        impl Offsets for Allocator<$index> {
            type Block = Allocation<$index>;

            fn new(size: u32, live: u32) -> Self {
                Self::with_max_allocs(size, 2 * live + 2)
            }

            #[inline(always)]
            fn alloc(&mut self, size: u32) -> Option<Self::Block> {
                self.allocate(size)
            }

            #[inline(always)]
            fn free(&mut self, block: Self::Block) {
                self.free(block);
            }
        }
    )*};
}

peer_with_index!(u16, u32);
