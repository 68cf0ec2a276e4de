//! The owning box that every region shares.

use core::borrow::{Borrow, BorrowMut};
use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;

use crate::base::site::Call;
use crate::regions::source::{self, Source};

/// A value in a region. Dropping it runs the value's destructor and gives its bytes back.
///
/// Name it through an alias: [`ArenaBox`](crate::ArenaBox), [`StackBox`](crate::StackBox),
/// [`PoolBox`](crate::PoolBox), [`HeapBox`](crate::HeapBox) and their like.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::{Arena, ArenaBox};
/// use std::rc::Rc;
///
/// let mut buffer = [MaybeUninit::uninit(); 1024];
/// let arena = Arena::new("frame", &mut buffer);
/// let texture = Rc::new("grass");
/// let user: ArenaBox<'_, Rc<&str>> = arena.boxed(texture.clone());
/// drop(user);
/// assert_eq!(Rc::strong_count(&texture), 1);
/// ```
///
/// Like a `Box`, it compares, orders and hashes as its value does, so it can be a key in a map.
/// Clippy's `mutable_key_type` may object to the box's region, which takes no part in that.
///
/// There is no way to pin one: a box can be forgotten and its bytes used again without its
/// destructor having run, which pinning forbids.
pub struct Owned<'a, T: ?Sized, S: Source> {
    /// An initialised value that fills a live block of `source`.
    value: NonNull<T>,
    source: &'a S,
    owns: PhantomData<T>,
}

// SAFETY: the box owns its value, and shares its source with the thread that it left.
unsafe impl<T: ?Sized + Send, S: Source + Sync> Send for Owned<'_, T, S> {}
// SAFETY: a shared box gives access to nothing but a shared value.
unsafe impl<T: ?Sized + Sync, S: Source> Sync for Owned<'_, T, S> {}

impl<'a, T: ?Sized, S: Source> Owned<'a, T, S> {
    /// # Safety
    ///
    /// `value` must be initialised, have no other owner, and fill a live block of `source`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(value: NonNull<T>, source: &'a S) -> Self {
        Self {
            value,
            source,
            owns: PhantomData,
        }
    }

    /// Gives up ownership: the destructor never runs, and the bytes stay allocated until the
    /// region is reset or dropped.
    #[inline]
    pub fn leak(this: Self) -> &'a mut T {
        // SAFETY: the box was the only owner, and the block outlives the borrow of its source.
        unsafe { ManuallyDrop::new(this).value.as_mut() }
    }

    pub(crate) fn block(this: &Self) -> NonNull<u8> {
        this.value.cast()
    }

    pub(crate) fn is_from<R>(this: &Self, source: &R) -> bool {
        core::ptr::addr_eq(this.source, source)
    }
}

impl<T, S: Source> Owned<'_, T, S> {
    /// Moves the value out and gives its bytes back.
    #[inline]
    #[track_caller]
    pub fn into_inner(this: Self) -> T {
        let this = ManuallyDrop::new(this);
        // SAFETY: the box owns an initialised value and its block, and is not dropped.
        unsafe {
            let value = this.value.read();
            source::free(
                this.source,
                this.value.cast(),
                size_of::<T>(),
                Call::direct(),
            );
            value
        }
    }
}

impl<T: ?Sized, S: Source> Drop for Owned<'_, T, S> {
    #[inline]
    fn drop(&mut self) {
        let _even_if_the_destructor_panics = Emptied {
            source: self.source,
            block: self.value.cast(),
            size: size_of_val::<T>(self),
        };
        // SAFETY: the box owns an initialised value, which is not used again.
        unsafe { self.value.drop_in_place() }
    }
}

/// A live block of `source` that is given back when this is dropped.
pub(crate) struct Emptied<'a, S: Source> {
    pub(crate) source: &'a S,
    pub(crate) block: NonNull<u8>,
    pub(crate) size: usize,
}

impl<S: Source> Drop for Emptied<'_, S> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: by this type's invariant the block is live and has this size.
        unsafe { source::free(self.source, self.block, self.size, Call::Drop) }
    }
}

impl<T: ?Sized, S: Source> Deref for Owned<'_, T, S> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the box owns an initialised value.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized, S: Source> DerefMut for Owned<'_, T, S> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the box owns an initialised value, and is borrowed exclusively.
        unsafe { self.value.as_mut() }
    }
}

impl<T: ?Sized, S: Source> AsRef<T> for Owned<'_, T, S> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: ?Sized, S: Source> AsMut<T> for Owned<'_, T, S> {
    fn as_mut(&mut self) -> &mut T {
        self
    }
}

impl<T: ?Sized, S: Source> Borrow<T> for Owned<'_, T, S> {
    fn borrow(&self) -> &T {
        self
    }
}

impl<T: ?Sized, S: Source> BorrowMut<T> for Owned<'_, T, S> {
    fn borrow_mut(&mut self) -> &mut T {
        self
    }
}

impl<T: ?Sized + PartialEq, S: Source> PartialEq for Owned<'_, T, S> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        T::eq(self, other)
    }
}

impl<T: ?Sized + Eq, S: Source> Eq for Owned<'_, T, S> {}

impl<T: ?Sized + PartialOrd, S: Source> PartialOrd for Owned<'_, T, S> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        T::partial_cmp(self, other)
    }
}

impl<T: ?Sized + Ord, S: Source> Ord for Owned<'_, T, S> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(self, other)
    }
}

impl<T: ?Sized + Hash, S: Source> Hash for Owned<'_, T, S> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        T::hash(self, state);
    }
}

impl<T: ?Sized + fmt::Debug, S: Source> fmt::Debug for Owned<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + fmt::Display, S: Source> fmt::Display for Owned<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
