//! Memory for things that die in reverse order.

mod boxes;
mod high;
mod levels;
mod marks;

use core::cell::Cell;
use core::mem::MaybeUninit;

use self::boxes::Gap;
pub use self::boxes::StackBox;
pub use self::high::HighEnd;
use self::levels::Levels;
pub use self::marks::{BadMark, Mark};
use crate::base::address::Way;
use crate::base::region::{Kind, region_by_field, region_methods};
use crate::checks::grant::Grant;
use crate::regions::bump::{
    Bump, Epoch, High, Identity, Keeper, Kept, Low, Scope, Side, kept_access,
};
use crate::regions::verbs::{alloc_verbs, keep_verbs};

/// An arena with bookmarks, two ends, and blocks that can be popped one by one.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::Stack;
///
/// let mut buffer = [MaybeUninit::uninit(); 4096];
/// let mut stack = Stack::new("game", &mut buffer);
/// let music = stack.keep_slice(1000, 0u8);
/// let after_music = stack.mark();
///
/// let level = stack.keep_slice(2000, 1u8);
/// stack.rewind(after_music)?;
/// assert!(stack.get(music).is_some() && stack.get(level).is_none());
/// assert_eq!(stack.used(), 1000);
/// # Ok::<(), memplan::BadMark>(())
/// ```
///
/// Its own verbs use the low end. [`high`](Self::high) and [`ends`](Self::ends) reach the other.
pub struct Stack<'m> {
    bump: Bump<'m>,
    identity: Identity,
    /// By [`Way`].
    levels: [Levels; 2],
    /// The last serial number given to a mark or an epoch.
    serial: u64,
    top_gap: Cell<Option<Gap>>,
}

// SAFETY: as for `Bump`; the pointers in `levels` and `top_gap` lead into the stack's own bytes.
unsafe impl Send for Stack<'_> {}

impl<'m> Stack<'m> {
    /// A stack over `buffer`, whose length is the budget of both ends together.
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    pub(crate) fn from_grant(grant: Grant<'m>) -> Self {
        let bump = Bump::new(&Kind::Stack, grant);
        Self {
            levels: [Way::Up, Way::Down].map(|way| Levels::new(bump.bottom(way), 0)),
            bump,
            identity: Identity::default(),
            serial: 0,
            top_gap: Cell::new(None),
        }
    }

    /// Frees both ends, and makes every [`Mark`] and [`Kept`] handle stale.
    #[track_caller]
    pub fn reset(&mut self) {
        self.serial += 1;
        self.levels =
            [Way::Up, Way::Down].map(|way| Levels::new(self.bump.bottom(way), self.serial));
        self.top_gap.set(None);
        self.bump.reset(Way::Up);
        self.bump.reset(Way::Down);
    }

    /// Runs `body` on the low end, and then frees all that it allocated. See [`Scope`].
    #[inline]
    pub fn scope<'env, R>(&'env mut self, body: impl FnOnce(&mut Scope<'_, 'env>) -> R) -> R {
        // SAFETY: `self` is borrowed exclusively until `body` returns.
        unsafe { Scope::run(self.source(), body) }
    }

    /// Both ends at once, so that each can open scopes while the other goes on allocating.
    ///
    /// What they allocate outside a scope of their own stays on the stack.
    ///
    /// ```
    /// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
    /// # let mut stack = memplan::Stack::new("level", &mut buffer);
    /// let (results, mut scratch) = stack.ends();
    /// let tiles = scratch.scope(|scratch| {
    ///     let file = scratch.alloc_slice(2000, 3u8);
    ///     results.alloc_copy(&file[..100])
    /// });
    /// assert_eq!((tiles.len(), results.used()), (100, 100));
    /// ```
    #[inline]
    pub fn ends(&mut self) -> (Scope<'_, '_, Low>, Scope<'_, '_, High>) {
        // SAFETY: `self` is borrowed exclusively for as long as they live, and each has one end.
        unsafe { (Scope::new(self.bump.side()), Scope::new(self.bump.side())) }
    }

    /// The end that grows downwards from the last byte.
    #[inline]
    pub fn high(&self) -> HighEnd<'_> {
        HighEnd { stack: self }
    }

    /// The bytes that are still free between the two ends.
    pub fn remaining(&self) -> usize {
        self.bump.remaining()
    }

    /// The value, unless the handle has been rewound over or is of another region.
    #[inline]
    pub fn get<T: ?Sized>(&self, handle: Kept<T>) -> Option<&T> {
        let value = handle.value_in(self.epoch_at(handle.epoch.way, handle.epoch.depth))?;
        // SAFETY: the epoch lasts, so the value does. Changing it takes `&mut self`.
        Some(unsafe { value.as_ref() })
    }

    /// The value, unless the handle has been rewound over or is of another region.
    #[inline]
    pub fn get_mut<T: ?Sized>(&mut self, handle: Kept<T>) -> Option<&mut T> {
        let mut value = handle.value_in(self.epoch_at(handle.epoch.way, handle.epoch.depth))?;
        // SAFETY: the epoch lasts, so the value does. Every other way to it borrows `self`.
        Some(unsafe { value.as_mut() })
    }

    alloc_verbs!('_);
    keep_verbs!();

    #[inline(always)]
    pub(crate) fn source(&self) -> &Side<'_, Low> {
        self.bump.side()
    }
}

impl Keeper for Stack<'_> {
    #[inline]
    fn epoch_for_new_block(&self) -> Epoch {
        self.epoch_on_top(Way::Up)
    }
}

kept_access!(Stack<'_>);
region_by_field!([] Stack<'_>, bump);
region_methods!([] Stack<'_>);
