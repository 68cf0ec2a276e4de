//! A stretch of an arena's or stack's life, rewound on the way out.

use core::cell::Cell;
use core::marker::PhantomData;

use super::{ArenaBox, End, Low, Side};
use crate::base::region::{region_by_field, region_methods};
use crate::base::site::Call;
use crate::checks::raise;
use crate::regions::verbs::{alloc_verbs, box_verbs};

/// Allocates from an [`Arena`](crate::Arena) or a [`Stack`](crate::Stack) until a closure returns.
///
/// What it hands out lives as long as the scope, not as long as the borrow of this handle. So an
/// outer scope's data stays usable while inner scopes come and go. As in
/// `std::thread::scope`, `'env` stands for whatever outlives the scope, which its values may borrow.
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 4096];
/// let mut arena = memplan::Arena::new("game", &mut buffer);
/// arena.scope(|game| {
///     let music = game.alloc_slice(100, 0u8);
///     for level in 0..3 {
///         game.scope(|level_memory| {
///             let tiles = level_memory.alloc_slice(2000, level);
///             music[0] += tiles[0];
///         });
///     }
///     assert_eq!((music[0], game.used()), (3, 100));
/// });
/// assert_eq!((arena.used(), arena.peak()), (0, 2100));
/// ```
pub struct Scope<'s, 'env: 's, E: End = Low> {
    /// While this handle can be reached, nothing else allocates from this end.
    side: &'s Side<'s, E>,
    /// Invariant, so that the handles of two scopes cannot be swapped.
    brand: PhantomData<Cell<&'s &'env ()>>,
}

impl<'env, E: End> Scope<'env, 'env, E> {
    /// # Safety
    ///
    /// Until this returns, nothing but the scope may allocate from this end or rewind it.
    #[inline]
    pub(crate) unsafe fn run<R>(
        side: &'env Side<'env, E>,
        body: impl FnOnce(&mut Scope<'_, 'env, E>) -> R,
    ) -> R {
        let mark = side.bump.cursor(E::WAY);
        let _on_the_way_out = Rewind {
            side,
            mark,
            outer_floor: side.bump.set_floor(E::WAY, mark),
        };
        // SAFETY: the caller's promise. `body` cannot name the scope's lifetime, so nothing that
        // carries it gets out.
        body(&mut unsafe { Scope::new(side) })
    }
}

impl<'s, E: End> Scope<'s, '_, E> {
    /// # Safety
    ///
    /// For `'s`, nothing but the result may allocate from this end or rewind it.
    #[inline(always)]
    pub(crate) unsafe fn new(side: &'s Side<'s, E>) -> Self {
        Self {
            side,
            brand: PhantomData,
        }
    }

    /// Runs `body` in an inner scope, and then frees all that it allocated, also if it panics.
    #[inline]
    pub fn scope<'env, R>(&'env mut self, body: impl FnOnce(&mut Scope<'_, 'env, E>) -> R) -> R {
        // SAFETY: the only other handle is `self`, which is borrowed until `body` returns.
        unsafe { Scope::run(self.side, body) }
    }

    /// The bytes that are still free.
    pub fn remaining(&self) -> usize {
        self.side.bump.remaining()
    }

    alloc_verbs!('s);
    box_verbs!(ArenaBox<'s, E>);

    #[inline(always)]
    pub(crate) fn source(&self) -> &'s Side<'s, E> {
        self.side
    }
}

region_by_field!([E: End] Scope<'_, '_, E>, side);
region_methods!([E: End] Scope<'_, '_, E>);

/// Ends a scope. It is separate from the handle, so that user code can neither drop nor forget it.
struct Rewind<'a, E: End> {
    side: &'a Side<'a, E>,
    mark: usize,
    outer_floor: usize,
}

impl<E: End> Drop for Rewind<'_, E> {
    #[inline]
    fn drop(&mut self) {
        let bump = &self.side.bump;
        bump.set_floor(E::WAY, self.outer_floor);
        // SAFETY: the floor kept the cursor at or above the mark, and every block above it carries
        // the lifetime of the scope that has just ended.
        let outcome = unsafe { bump.rewind(E::WAY, self.mark) };
        raise::expect_intact(bump, outcome, Call::Drop);
    }
}
