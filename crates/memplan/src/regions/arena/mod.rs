//! Memory for things that die together.

mod pair;
mod shared;
mod split;

use core::mem::MaybeUninit;

pub use self::pair::ArenaPair;
pub use self::shared::{SharedArena, SharedArenaBox};
pub use self::split::Split;
use crate::base::address::Way;
use crate::base::region::{Kind, region_by_field, region_methods};
use crate::checks::Reclaimed;
use crate::checks::grant::Grant;
use crate::regions::bump::{
    ArenaBox, Bump, Epoch, Identity, Keeper, Kept, Low, Scope, Side, kept_access,
};
use crate::regions::verbs::{alloc_verbs, box_verbs, keep_verbs};

/// Allocates by moving a cursor, and frees everything at once.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::Arena;
///
/// let mut buffer = [MaybeUninit::uninit(); 4096];
/// let mut frame = Arena::new("frame", &mut buffer);
/// for number in 0..60 {
///     let visible = frame.alloc_iter((0..100u8).filter(|sprite| sprite % 4 == 0));
///     let label = frame.alloc_fmt(format_args!("frame {number}: {} sprites", visible.len()));
///     assert!(label.ends_with("25 sprites"));
///     frame.reset();
/// }
/// assert_eq!(frame.peak(), 45);
/// ```
pub struct Arena<'m> {
    bump: Bump<'m>,
    identity: Identity,
    resets: u64,
}

impl<'m> Arena<'m> {
    /// An arena over `buffer`, whose length is the budget.
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    pub(crate) fn from_grant(grant: Grant<'m>) -> Self {
        Self {
            bump: Bump::new(&Kind::Arena, grant),
            identity: Identity::default(),
            resets: 0,
        }
    }

    /// Frees everything, and makes every [`Kept`] handle stale.
    #[inline]
    #[track_caller]
    pub fn reset(&mut self) {
        self.reset_counted();
    }

    /// Like [`reset`](Self::reset). In a checked build it tells how many bytes had been freed
    /// before, and how many were still live.
    #[inline]
    #[track_caller]
    pub fn reset_counted(&mut self) -> Option<Reclaimed> {
        self.resets += 1;
        self.bump.reset(Way::Up)
    }

    /// Runs `body`, and then frees all that it allocated, also if it panics. See [`Scope`].
    #[inline]
    pub fn scope<'env, R>(&'env mut self, body: impl FnOnce(&mut Scope<'_, 'env>) -> R) -> R {
        // SAFETY: `self` is borrowed exclusively until `body` returns.
        unsafe { Scope::run(self.source(), body) }
    }

    /// Divides the free bytes equally among `parts` arenas, one for each thread. See [`Split`].
    #[must_use = "the arenas are the items of the result"]
    #[track_caller]
    pub fn split(&mut self, parts: usize) -> Split<'_> {
        Split::new(self, parts)
    }

    /// The bytes that are still free.
    pub fn remaining(&self) -> usize {
        self.bump.remaining()
    }

    /// The value, unless the handle is stale or of another region.
    #[inline]
    pub fn get<T: ?Sized>(&self, handle: Kept<T>) -> Option<&T> {
        let value = handle.value_in(Some(self.epoch_for_new_block()))?;
        // SAFETY: the epoch lasts, so the value does. Changing it takes `&mut self`.
        Some(unsafe { value.as_ref() })
    }

    /// The value, unless the handle is stale or of another region.
    #[inline]
    pub fn get_mut<T: ?Sized>(&mut self, handle: Kept<T>) -> Option<&mut T> {
        let mut value = handle.value_in(Some(self.epoch_for_new_block()))?;
        // SAFETY: the epoch lasts, so the value does. Every other way to it borrows `self`.
        Some(unsafe { value.as_mut() })
    }

    alloc_verbs!('_);
    box_verbs!(ArenaBox<'_>);
    keep_verbs!();

    #[inline(always)]
    pub(crate) fn source(&self) -> &Side<'_, Low> {
        self.bump.side()
    }
}

impl Keeper for Arena<'_> {
    #[inline]
    fn epoch_for_new_block(&self) -> Epoch {
        Epoch::of_arena(self.identity.get(), self.resets)
    }
}

kept_access!(Arena<'_>);
region_by_field!([] Arena<'_>, bump);
region_methods!([] Arena<'_>);
