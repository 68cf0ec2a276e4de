//! memplan's arenas and their peers behind one interface.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

use allocator_api2::alloc::Allocator;
use allocator_api2::vec::Vec;
use blink_alloc::BlinkAlloc;
use bump_scope::alloc::Global;
use bump_scope::settings::BumpSettings;
use bump_scope::traits::BumpAllocatorTyped;

use super::by_hand::ByHand;
use super::work::{Allocate, OPERATIONS, Value, Vector};
use crate::malloc::Malloc;

pub type BumpScope<const MIN_ALIGN: usize, const UP: bool> =
    bump_scope::Bump<Global, BumpSettings<MIN_ALIGN, UP>>;

/// For the arenas whose references implement the `Allocator` of `$api`.
macro_rules! by_trait {
    ($api:ident) => {
        #[inline(always)]
        fn layout_by_trait(&self, layout: Layout) -> NonNull<u8> {
            let block = $api::alloc::Allocator::allocate(&self, layout);
            block.expect("out of memory").cast()
        }

        #[inline(always)]
        fn vector(&self) -> impl Vector {
            $api::vec::Vec::new_in(self)
        }
    };
}

/// For the arenas that have the verbs `alloc` and `alloc_layout`.
macro_rules! by_verbs {
    ($([$($generics:tt)*] $arena:ty, $api:ident;)*) => {$(
        impl<$($generics)*> Allocate for $arena {
            #[inline(always)]
            fn value(&self, value: Value) -> NonNull<Value> {
                self.alloc(value).into()
            }

            #[inline(always)]
            fn layout(&self, layout: Layout) -> NonNull<u8> {
                self.alloc_layout(layout)
            }

            by_trait!($api);
        }
    )*};
}

by_verbs! {
    [] memplan::Arena<'_>, allocator_api2;
    [] memplan::Scope<'_, '_>, allocator_api2;
    [] memplan::Stack<'_>, allocator_api2;
    [] memplan::SharedArena<'_>, allocator_api2;
    [const MIN_ALIGN: usize] bumpalo::Bump<MIN_ALIGN>, allocator_api2_02;
}

macro_rules! bump_scope {
    ($($arena:ty),*) => {$(
        impl Allocate for $arena {
            #[inline(always)]
            fn value(&self, value: Value) -> NonNull<Value> {
                self.alloc(value).into_raw()
            }

            #[inline(always)]
            fn layout(&self, layout: Layout) -> NonNull<u8> {
                self.allocate_layout(layout)
            }

            by_trait!(allocator_api2);
        }
    )*};
}

bump_scope!(BumpScope<1, false>, BumpScope<8, false>, BumpScope<1, true>, BumpScope<8, true>);

/// For the allocators that hand out only bytes.
macro_rules! value_by_layout {
    () => {
        #[inline(always)]
        fn value(&self, value: Value) -> NonNull<Value> {
            let block = self.layout(Layout::new::<Value>()).cast();
            // SAFETY: the block is new and fits a value.
            unsafe { block.write(value) };
            block
        }
    };
}

impl Allocate for BlinkAlloc {
    value_by_layout!();

    #[inline(always)]
    fn layout(&self, layout: Layout) -> NonNull<u8> {
        self.allocate(layout).expect("out of memory").cast()
    }

    by_trait!(allocator_api2);
}

impl Allocate for ByHand {
    value_by_layout!();

    #[inline(always)]
    fn layout(&self, layout: Layout) -> NonNull<u8> {
        self.take(layout).expect("out of memory")
    }

    by_trait!(allocator_api2);
}

type Block = (NonNull<u8>, Layout);

/// A general allocator in an arena's place: it lists its blocks, and a reset frees each.
pub struct Listed<A> {
    malloc: Malloc<A>,
    blocks: Box<[Cell<Block>]>,
    len: Cell<usize>,
}

impl<A: GlobalAlloc> Listed<A> {
    pub fn new(malloc: A) -> Self {
        let unused = Cell::new((NonNull::dangling(), Layout::new::<()>()));
        Self {
            malloc: Malloc(malloc),
            blocks: vec![unused; OPERATIONS].into(),
            len: Cell::new(0),
        }
    }

    pub fn reset(&mut self) {
        for (block, layout) in self.blocks[..self.len.take()].iter().map(Cell::get) {
            // SAFETY: the block was listed with its layout, and has just left the list.
            unsafe { self.malloc.deallocate(block, layout) };
        }
    }
}

impl<A: GlobalAlloc> Allocate for Listed<A> {
    value_by_layout!();

    #[inline(always)]
    fn layout(&self, layout: Layout) -> NonNull<u8> {
        let block = self.malloc.allocate(layout).expect("out of memory").cast();
        self.blocks[self.len.get()].set((block, layout));
        self.len.set(self.len.get() + 1);
        block
    }

    #[inline(always)]
    fn layout_by_trait(&self, layout: Layout) -> NonNull<u8> {
        self.layout(layout)
    }

    #[inline(always)]
    fn vector(&self) -> impl Vector {
        Vec::new_in(&self.malloc)
    }
}
