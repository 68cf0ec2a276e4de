//! One end of a bump allocator, chosen at compile time.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use super::Bump;
use crate::base::address::Way;
use crate::base::fault::Corruption;
use crate::base::fault::Trouble;
use crate::base::region::region_by_field;
use crate::base::site::Call;
use crate::checks::meter::Meter;
use crate::checks::meter::Metered;
use crate::regions::owned::Owned;
use crate::regions::source::Source;

/// A value in an [`Arena`](crate::Arena) or a [`Scope`](crate::Scope), whose destructor runs when
/// the box is dropped. If it is the newest block, its bytes are free again at once.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let frame = memplan::Arena::new("frame", &mut buffer);
/// let names: memplan::ArenaBox<[String]> = frame.boxed_iter(["rat", "bat"].map(String::from));
/// assert_eq!(names.join(" and "), "rat and bat");
/// drop(names);
/// assert_eq!(frame.used(), 0);
/// ```
pub type ArenaBox<'a, T, E = Low> = Owned<'a, T, Side<'a, E>>;

/// One of the two ends of a [`Stack`](crate::Stack): [`Low`] or [`High`]. It is sealed.
///
/// ```
/// use memplan::{End, High, Low, Scope, Stack};
///
/// fn sum_of_squares<E: End>(end: &mut Scope<'_, '_, E>) -> u32 {
///     end.scope(|scratch| scratch.alloc_iter((1..4).map(|n| n * n)).iter().sum())
/// }
///
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let mut stack = Stack::new("level", &mut buffer);
/// let (mut low, mut high): (Scope<Low>, Scope<High>) = stack.ends();
/// assert_eq!((sum_of_squares(&mut low), sum_of_squares(&mut high)), (14, 14));
/// ```
pub trait End: 'static {
    // Its type cannot be named elsewhere, which seals the trait.
    #[doc(hidden)]
    const WAY: Way;
}

/// The end that grows upwards from the first byte. An arena has only this one. See [`End`].
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{Arena, ArenaBox, Low};
///
/// let frame = Arena::new("frame", &mut buffer);
/// let score: ArenaBox<u32, Low> = frame.boxed(7); // `Low` is the default
/// assert_eq!(*score, 7);
/// ```
#[derive(Debug)]
pub enum Low {}

/// The end of a stack that grows downwards from the last byte. See [`End`].
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// use memplan::{ArenaBox, High, Stack};
///
/// let level = Stack::new("level", &mut buffer);
/// let scratch: ArenaBox<[u8; 64], High> = level.high().boxed([0; 64]);
/// drop(scratch);
/// assert_eq!(level.used(), 0);
/// ```
#[derive(Debug)]
pub enum High {}

impl End for Low {
    const WAY: Way = Way::Up;
}

impl End for High {
    const WAY: Way = Way::Down;
}

#[repr(transparent)]
pub struct Side<'m, E> {
    pub(crate) bump: Bump<'m>,
    end: PhantomData<E>,
}

impl<'m> Bump<'m> {
    #[inline(always)]
    pub(crate) fn side<E: End>(&self) -> &Side<'m, E> {
        // SAFETY: `Side` is a transparent wrapper of `Bump`.
        unsafe { &*ptr::from_ref(self).cast() }
    }
}

region_by_field!([E] Side<'_, E>, bump);

impl<E> Metered for Side<'_, E> {
    #[inline(always)]
    fn meter(&self) -> &Meter<'_> {
        self.bump.meter()
    }
}

// SAFETY: blocks lie between an end's bottom and its cursor. The cursor falls below a live block
// only in `Bump::rewind`, whose callers first end every borrow through which the block came.
unsafe impl<E: End> Source for Side<'_, E> {
    #[inline(always)]
    fn take(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        self.bump.take(E::WAY, layout, call)
    }

    #[inline(always)]
    unsafe fn give_back(&self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        // SAFETY: the caller's promise.
        unsafe { self.bump.give_back(E::WAY, block, size) }
    }

    #[inline(always)]
    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        // SAFETY: the caller's promise.
        unsafe {
            self.bump
                .resize_in_place(E::WAY, block, size, new_size, owner)
        }
    }
}
