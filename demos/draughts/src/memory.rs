//! The places where a search can keep its states and its move lists.

use std::borrow::Borrow;
use std::ops::Deref;

use allocator_api2::alloc::Allocator;
use allocator_api2::{boxed::Box, vec::Vec};
use arrayvec::ArrayVec;
use memplan::{Arena, GrowingPool, Stack};

use crate::position::{Move, Position};

/// Room for this many moves is reserved at once, so that a list hardly ever grows. It makes 1 KiB,
/// which glibc and mimalloc still serve from their quickest lists.
const USUAL_MOVES: usize = 64;

/// The size of a list that cannot grow: 14 steps for each of 16 kings. It panics on a capture with
/// more routes than that.
const MOST_MOVES: usize = 16 * 14;

/// Where a search keeps things. Nothing else differs between the contestants: each one's methods
/// are forced inline, so that it compiles as if the search had been written for it.
pub trait Memory {
    /// Holds `position` while it is searched.
    fn state(&self, position: Position) -> impl Borrow<Position>;

    /// An empty list.
    fn move_list(&self) -> impl MoveList;
}

/// States from a growing pool, and move lists from a stack.
pub struct Regions<'a> {
    /// One slot for each position on the line that is being searched.
    pub states: GrowingPool<Position, &'a Arena<'a>>,
    /// One list for each of them that has been expanded.
    pub moves: &'a Stack<'a>,
}

impl Memory for Regions<'_> {
    #[inline(always)]
    fn state(&self, position: Position) -> impl Borrow<Position> {
        self.states.boxed(position)
    }

    #[inline(always)]
    fn move_list(&self) -> impl MoveList {
        Vec::with_capacity_in(USUAL_MOVES, self.moves)
    }
}

/// `Box` and `Vec` on a general allocator.
pub struct Boxes<A>(pub A);

impl<A: Allocator + Copy> Memory for Boxes<A> {
    #[inline(always)]
    fn state(&self, position: Position) -> impl Borrow<Position> {
        Box::new_in(position, self.0)
    }

    #[inline(always)]
    fn move_list(&self) -> impl MoveList {
        Vec::with_capacity_in(USUAL_MOVES, self.0)
    }
}

/// Everything on the call stack. It allocates nothing, so it is the limit for any allocator.
pub struct Inline;

impl Memory for Inline {
    #[inline(always)]
    fn state(&self, position: Position) -> impl Borrow<Position> {
        position
    }

    #[inline(always)]
    fn move_list(&self) -> impl MoveList {
        ArrayVec::<Move, MOST_MOVES>::new()
    }
}

/// What finding moves needs of a vector.
pub trait MoveList: Deref<Target = [Move]> {
    /// Adds a move at the end.
    fn push(&mut self, found: Move);

    /// Forgets every move.
    fn clear(&mut self);
}

impl<A: Allocator> MoveList for Vec<Move, A> {
    #[inline(always)]
    fn push(&mut self, found: Move) {
        self.push(found);
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.clear();
    }
}

impl<const N: usize> MoveList for ArrayVec<Move, N> {
    #[inline(always)]
    fn push(&mut self, found: Move) {
        self.push(found);
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.clear();
    }
}
