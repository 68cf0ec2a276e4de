//! A list of fixed capacity, cut from the recorder's buffer.

use core::mem::{self, MaybeUninit};
use core::ops::{Deref, DerefMut};
use core::slice;

pub(crate) struct FixedVec<'a, T: Copy> {
    /// The first `len` are initialised. The others' pages are not touched until they are needed.
    slots: &'a mut [MaybeUninit<T>],
    len: usize,
}

impl<'a, T: Copy> FixedVec<'a, T> {
    /// Takes room for up to `capacity` items from the front of `buffer`.
    pub(crate) fn cut_from(buffer: &mut &'a mut [MaybeUninit<u8>], capacity: usize) -> Self {
        let wanted = capacity
            .saturating_mul(size_of::<T>())
            .saturating_add(align_of::<T>() - 1);
        let (taken, rest) = mem::take(buffer)
            .split_at_mut_checked(wanted)
            .unwrap_or_default();
        *buffer = rest;
        // SAFETY: any bytes are a valid `MaybeUninit`.
        let (_, slots, _) = unsafe { taken.align_to_mut() };
        Self { slots, len: 0 }
    }

    pub(crate) fn room(&self) -> usize {
        self.slots.len() - self.len
    }

    /// The items, and an empty list in the room after them.
    pub(crate) fn split_off_room(&mut self) -> (&[T], FixedVec<'_, T>) {
        let (items, slots) = self.slots.split_at_mut(self.len);
        // SAFETY: the first `len` slots are initialised.
        let items = unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len()) };
        (items, FixedVec { slots, len: 0 })
    }

    /// `None` if it is full.
    pub(crate) fn push(&mut self, item: T) -> Option<()> {
        self.slots.get_mut(self.len)?.write(item);
        self.len += 1;
        Some(())
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl<T: Copy> Deref for FixedVec<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` slots are initialised.
        unsafe { slice::from_raw_parts(self.slots.as_ptr().cast(), self.len) }
    }
}

impl<T: Copy> DerefMut for FixedVec<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(self.slots.as_mut_ptr().cast(), self.len) }
    }
}
