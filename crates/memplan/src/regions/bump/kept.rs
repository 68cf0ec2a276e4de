//! Handles to arena and stack memory that borrow nothing.

use core::any::TypeId;
use core::cell::Cell;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use super::Way;
use crate::base::sync::AtomicUsize;
use crate::base::sync::Ordering::Relaxed;
use crate::regions::source::Source;
use crate::regions::verbs::refuse_destructor;

/// A handle to a value in an [`Arena`](crate::Arena), a [`SharedArena`](crate::SharedArena) or a
/// [`Stack`](crate::Stack), for a struct that outlives any borrow.
///
/// The region's `get` gives the value, or `None` once it has been rewound over. A handle of another
/// region gives `None` too, even if that region had the same bytes.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::{Arena, Kept};
///
/// struct Room {
///     tiles: Kept<[u8]>,
///     walls: Kept<u32>,
/// }
///
/// let mut buffer = [MaybeUninit::uninit(); 1024];
/// let mut arena = Arena::new("room", &mut buffer);
/// let room = Room { tiles: arena.keep_slice(64, b'.'), walls: arena.keep(0) };
/// if let Some((tiles, walls)) = arena.get_pair_mut(room.tiles, room.walls) {
///     (tiles[9], *walls) = (b'#', 1);
/// }
/// assert_eq!(arena[room.walls], 1);
/// arena.reset();
/// assert_eq!(arena.get(room.tiles), None);
/// ```
pub struct Kept<T: ?Sized> {
    /// Initialised, for as long as `epoch` lasts.
    value: NonNull<T>,
    pub(crate) epoch: Epoch,
    invariant: PhantomData<*mut T>,
}

// SAFETY: a handle and its region together give `&mut T`. Copies of a handle on two threads reach
// the value at once only through a shared arena, which asks for `T: Sync`.
unsafe impl<T: ?Sized + Send> Send for Kept<T> {}
// SAFETY: a shared handle can be copied, which sends it.
unsafe impl<T: ?Sized + Send + Sync> Sync for Kept<T> {}

impl<T: ?Sized> Kept<T> {
    /// The value, if the handle's epoch is `current`. The caller may lend it out as it lends the
    /// region that `current` came from.
    #[inline]
    pub(crate) fn value_in(self, current: Option<Epoch>) -> Option<NonNull<T>> {
        (Some(self.epoch) == current).then_some(self.value)
    }

    /// Whether two good handles may have come from one call. Values without bytes share an address,
    /// and still must not be lent twice: one may be a token that stands for exclusive access.
    #[inline]
    pub(crate) fn may_be<U: ?Sized + 'static>(self, other: Kept<U>) -> bool
    where
        T: 'static,
    {
        TypeId::of::<T>() == TypeId::of::<U>() && self.value.addr() == other.value.addr()
    }
}

impl<T: ?Sized> Clone for Kept<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Kept<T> {}

impl<T: ?Sized> PartialEq for Kept<T> {
    fn eq(&self, other: &Self) -> bool {
        self.epoch == other.epoch && ptr::eq(self.value.as_ptr(), other.value.as_ptr())
    }
}

impl<T: ?Sized> Eq for Kept<T> {}

impl<T: ?Sized> Hash for Kept<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.addr().hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for Kept<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kept({:p})", self.value.cast::<u8>())
    }
}

/// A stretch of one region's life in which nothing of one level is freed. It never comes again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Epoch {
    pub(crate) region: usize,
    pub(crate) serial: u64,
    /// How many marks lie below. An arena has none.
    pub(crate) depth: u32,
    pub(crate) way: Way,
}

impl Epoch {
    /// The epoch of an arena that has been reset this often.
    #[inline]
    pub(crate) fn of_arena(region: usize, resets: u64) -> Self {
        Self {
            region,
            serial: resets,
            depth: 0,
            way: Way::Up,
        }
    }
}

/// A number that no other region of this run has. An address would not do, as buffers are reused.
///
/// It is drawn on first use, so that the arenas of a split each frame do not use numbers up.
#[derive(Default)]
pub(crate) struct Identity(Cell<usize>);

impl Identity {
    #[inline]
    pub(crate) fn get(&self) -> usize {
        if self.0.get() == 0 {
            self.draw();
        }
        self.0.get()
    }

    #[cold]
    fn draw(&self) {
        self.0.set(new_region_number());
    }
}

/// An [`Identity`] that threads share. If several draw at once, all use the first to be stored.
#[derive(Default)]
pub(crate) struct SharedIdentity(AtomicUsize);

impl SharedIdentity {
    #[inline]
    pub(crate) fn get(&self) -> usize {
        match self.0.load(Relaxed) {
            0 => self.draw(),
            number => number,
        }
    }

    #[cold]
    fn draw(&self) -> usize {
        let drawn = new_region_number();
        let stored = self.0.compare_exchange(0, drawn, Relaxed, Relaxed);
        stored.err().unwrap_or(drawn)
    }
}

/// Never zero.
fn new_region_number() -> usize {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    let last = LAST.fetch_update(Relaxed, Relaxed, |last| last.checked_add(1));
    last.expect("every region number has been used") + 1
}

/// A region that hands out [`Kept`] handles.
pub(crate) trait Keeper {
    /// The epoch for a block that was allocated just now.
    fn epoch_for_new_block(&self) -> Epoch;
}

/// The form of the `keep` verbs.
///
/// # Safety
///
/// `placed` must be an initialised value in a new block of `region`.
#[inline(always)]
pub(crate) unsafe fn kept<Item, T: ?Sized, R: Keeper>(
    region: &R,
    _source: &impl Source,
    placed: NonNull<T>,
) -> Kept<T> {
    refuse_destructor::<Item>();
    Kept {
        value: placed,
        epoch: region.epoch_for_new_block(),
        invariant: PhantomData,
    }
}

/// Adds `get_pair_mut` and indexing by [`Kept`] to a type that has `get`, `get_mut` and `name`.
/// `$bound` is what its `get` asks of a value.
macro_rules! kept_access {
    ($type:ty $(, $bound:ident)?) => {
        impl $type {
            /// Two values at once, unless a handle is stale or of another region, or they are the
            /// same. Two values of one type that have no bytes count as the same.
            #[inline]
            pub fn get_pair_mut<A: ?Sized + 'static, B: ?Sized + 'static>(
                &mut self,
                a: $crate::regions::bump::Kept<A>,
                b: $crate::regions::bump::Kept<B>,
            ) -> Option<(&mut A, &mut B)> {
                if a.may_be(b) {
                    return None;
                }
                let first: *mut A = self.get_mut(a)?;
                let second = self.get_mut(b)?;
                // SAFETY: the values are two, each in a block of its own outside `self`. Every
                // other way to them borrows `self`.
                Some((unsafe { &mut *first }, second))
            }
        }

        impl<T: ?Sized $(+ $bound)?> core::ops::Index<$crate::regions::bump::Kept<T>> for $type {
            type Output = T;

            /// Panics if the handle is stale or of another region.
            #[inline]
            #[track_caller]
            fn index(&self, handle: $crate::regions::bump::Kept<T>) -> &T {
                match self.get(handle) {
                    Some(value) => value,
                    None => $crate::base::fault::stale_handle(self.name()),
                }
            }
        }

        impl<T: ?Sized $(+ $bound)?> core::ops::IndexMut<$crate::regions::bump::Kept<T>> for $type {
            #[inline]
            #[track_caller]
            fn index_mut(&mut self, handle: $crate::regions::bump::Kept<T>) -> &mut T {
                let name = self.name();
                match self.get_mut(handle) {
                    Some(value) => value,
                    None => $crate::base::fault::stale_handle(name),
                }
            }
        }
    };
}

pub(crate) use kept_access;
