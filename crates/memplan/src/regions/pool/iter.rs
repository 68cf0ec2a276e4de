//! Walking a pool's occupancy bitmap.

use core::fmt;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ptr::NonNull;

use super::shape::WORD_BITS;
use super::table::Arrays;
use super::{Handle, Pool};

/// The indices of the set bits.
#[derive(Clone)]
pub(super) struct Occupied {
    next_word: NonNull<usize>,
    /// The bits of the current word that are yet to come, and the index of its first.
    bits: usize,
    base: usize,
    /// The set bits that are yet to come. It ends the walk, so no word past the last is read.
    left: usize,
}

impl Occupied {
    /// # Safety
    ///
    /// `words` must lead to initialised words with `count` bits set, for as long as this is used.
    /// Bits that it has passed may be cleared.
    #[inline(always)]
    pub(super) unsafe fn new(words: NonNull<usize>, count: usize) -> Self {
        Self {
            next_word: words,
            bits: 0,
            base: WORD_BITS.wrapping_neg(),
            left: count,
        }
    }

    /// The next `count` indices, and the rest. Panics if fewer are left.
    #[track_caller]
    fn split_at(mut self, count: usize) -> (Self, Self) {
        let left = self.left;
        assert!(count <= left, "cannot split {left} objects at {count}");
        let first = Self {
            left: count,
            ..self
        };
        let mut to_skip = count;
        while to_skip > self.bits.count_ones() as usize {
            to_skip -= self.bits.count_ones() as usize;
            // SAFETY: a bit that is to be skipped lies beyond this word.
            unsafe { self.load_next_word() };
        }
        for _ in 0..to_skip {
            self.bits &= self.bits - 1;
        }
        self.left -= count;
        (first, self)
    }

    /// # Safety
    ///
    /// A set bit must lie beyond the current word.
    #[inline(always)]
    unsafe fn load_next_word(&mut self) {
        // SAFETY: by the caller's promise there is another word.
        unsafe {
            self.bits = self.next_word.read();
            self.next_word = self.next_word.add(1);
        }
        self.base = self.base.wrapping_add(WORD_BITS);
    }
}

impl Iterator for Occupied {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        while self.bits == 0 {
            // SAFETY: a set bit is yet to come, and it is not in this word.
            unsafe { self.load_next_word() };
        }
        let index = self.base + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(index)
    }
}

/// Declares the shared and the exclusive iterator, which differ only in how they lend.
macro_rules! pool_iterator {
    ($(#[$doc:meta])* $name:ident, $lend:ident, $send:ident $(, $mut:tt)?) => {
        $(#[$doc])*
        pub struct $name<'a, T> {
            occupied: Occupied,
            arrays: Arrays,
            lends: PhantomData<&'a $($mut)? T>,
        }

        // SAFETY: it is no more than such a reference to each object, and reads the rest.
        unsafe impl<T: $send> Send for $name<'_, T> {}
        // SAFETY: at most, a shared iterator can be cloned into shared references.
        unsafe impl<T: Sync> Sync for $name<'_, T> {}

        impl<'a, T> $name<'a, T> {
            #[inline(always)]
            pub(super) fn new(pool: &'a $($mut)? Pool<'_, T>) -> Self {
                Self {
                    occupied: pool.table.occupied(),
                    arrays: pool.table.arrays,
                    lends: PhantomData,
                }
            }

            /// Divides it into the next `count` objects and the rest, for two threads to take one
            /// each. It reads one bit for each slot that it passes, and allocates nothing.
            ///
            /// # Panics
            ///
            /// If fewer than `count` objects are left.
            #[track_caller]
            pub fn split_at(self, count: usize) -> (Self, Self) {
                let (first, rest) = self.occupied.split_at(count);
                let part = |occupied| Self {
                    occupied,
                    arrays: self.arrays,
                    lends: PhantomData,
                };
                (part(first), part(rest))
            }
        }

        impl<'a, T> Iterator for $name<'a, T> {
            type Item = (Handle<T>, &'a $($mut)? T);

            #[inline(always)]
            fn next(&mut self) -> Option<Self::Item> {
                let index = self.occupied.next()?;
                // SAFETY: the slot is occupied and comes up once, and the pool is borrowed for `'a`.
                unsafe {
                    let object = self.arrays.object(Pool::<T>::SHAPE, index);
                    Some((self.arrays.handle(index), object.cast().$lend()))
                }
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.occupied.left, Some(self.occupied.left))
            }
        }

        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("len", &self.len()).finish()
            }
        }

        impl<T> ExactSizeIterator for $name<'_, T> {}
        impl<T> FusedIterator for $name<'_, T> {}

        impl<'a, T> IntoIterator for &'a $($mut)? Pool<'_, T> {
            type Item = (Handle<T>, &'a $($mut)? T);
            type IntoIter = $name<'a, T>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                $name::new(self)
            }
        }
    };
}

pool_iterator! {
    /// What [`Pool::iter`] returns.
    ///
    /// ```
    /// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
    /// let mut scores = memplan::Pool::new("scores", &mut buffer);
    /// let [_, best, _] = [3, 9, 4].map(|score| scores.insert(score));
    /// assert_eq!(scores.iter().max_by_key(|(_, score)| **score), Some((best, &9)));
    /// ```
    Iter, as_ref, Sync
}

pool_iterator! {
    /// What [`Pool::iter_mut`] returns. It can be divided among threads, here by hand; with rayon,
    /// call [`split_at`](Self::split_at) from `rayon::iter::split`.
    ///
    /// ```
    /// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
    /// let mut heights = memplan::Pool::new("heights", &mut buffer);
    /// let handles = [10, 20, 30].map(|height| heights.insert(height));
    /// let (first, rest) = heights.iter_mut().split_at(1);
    /// std::thread::scope(|threads| {
    ///     for part in [first, rest] {
    ///         threads.spawn(|| part.for_each(|(_, height)| *height -= 1));
    ///     }
    /// });
    /// assert_eq!(handles.map(|handle| heights[handle]), [9, 19, 29]);
    /// ```
    IterMut, as_mut, Send, mut
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self {
            occupied: self.occupied.clone(),
            ..*self
        }
    }
}
