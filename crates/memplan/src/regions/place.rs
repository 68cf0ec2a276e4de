//! Puts values, slices and text into the blocks of any source.
//!
//! Each function returns an initialised value that fills a new block exactly. User code that runs
//! meanwhile (an iterator, a `Clone`, a `Display`) may panic, lie or allocate from the same source.

use core::alloc::Layout;
use core::fmt::{self, Write};
use core::mem::{self, MaybeUninit};
use core::ptr::NonNull;

use bytemuck::Zeroable;

use crate::base::fault::Unmet;
use crate::base::site::Call;
use crate::regions::owned::Emptied;
use crate::regions::source::{self, Source};

type Placed<T> = Result<NonNull<T>, Unmet>;

#[inline(always)]
pub(crate) fn value<T>(source: &impl Source, call: Call, value: T) -> Placed<T> {
    let block = source::allocate(source, Layout::new::<T>(), call)?.cast::<T>();
    // SAFETY: the block is new and fits a `T`.
    unsafe { block.write(value) };
    Ok(block)
}

#[inline(always)]
pub(crate) fn layout(source: &impl Source, call: Call, layout: Layout) -> Placed<u8> {
    if layout.size() == 0 {
        rarely();
    }
    source::allocate(source, layout, call)
}

#[inline(always)]
pub(crate) fn uninit<T>(source: &impl Source, call: Call, len: usize) -> Placed<[MaybeUninit<T>]> {
    let block = source::allocate(source, array::<T>(len)?, call)?;
    Ok(NonNull::slice_from_raw_parts(block.cast(), len))
}

#[inline]
pub(crate) fn zeroed<T: Zeroable>(source: &impl Source, call: Call, len: usize) -> Placed<[T]> {
    let items = uninit::<T>(source, call, len)?.cast::<T>();
    // SAFETY: the block is new and fits `len` items, for which zero is a valid value.
    unsafe { items.write_bytes(0, len) };
    Ok(NonNull::slice_from_raw_parts(items, len))
}

#[inline]
pub(crate) fn copy<T: Copy>(source: &impl Source, call: Call, items: &[T]) -> Placed<[T]> {
    let copies = uninit::<T>(source, call, items.len())?.cast::<T>();
    // SAFETY: the block is new, so it does not overlap `items`, and it fits them.
    unsafe { copies.copy_from_nonoverlapping(NonNull::from(items).cast(), items.len()) };
    Ok(NonNull::slice_from_raw_parts(copies, items.len()))
}

#[inline]
pub(crate) fn filled<T: Clone>(
    source: &impl Source,
    call: Call,
    len: usize,
    value: T,
) -> Placed<[T]> {
    filled_with(source, call, len, |_| value.clone())
}

#[inline]
pub(crate) fn filled_with<T>(
    source: &impl Source,
    call: Call,
    len: usize,
    mut make: impl FnMut(usize) -> T,
) -> Placed<[T]> {
    let mut slice = Filling::new(source, call);
    slice.set_capacity(len)?;
    for index in 0..len {
        // SAFETY: the capacity is `len`, and `index` items are in.
        unsafe { slice.push_within_capacity(make(index)) };
    }
    slice.finish()
}

#[inline]
pub(crate) fn iter<T>(
    source: &impl Source,
    call: Call,
    items: impl IntoIterator<Item = T>,
) -> Placed<[T]> {
    let items = items.into_iter();
    let mut slice = Filling::new(source, call);
    // Only a hint: if it is too large, the items themselves will show whether they fit.
    let hinted = slice.set_capacity(items.size_hint().0);
    if let Err(unmet) = hinted
        && unmet.is_planned()
    {
        return Err(unmet);
    }
    for item in items {
        if let Err(unmet) = slice.reserve(1) {
            return Err(hinted.err().unwrap_or(unmet));
        }
        // SAFETY: room for one more was just reserved.
        unsafe { slice.push_within_capacity(item) };
    }
    slice.finish()
}

#[inline]
pub(crate) fn str(source: &impl Source, call: Call, text: &str) -> Placed<str> {
    copy(source, call, text.as_bytes()).map(as_text)
}

pub(crate) fn format(source: &impl Source, call: Call, text: fmt::Arguments<'_>) -> Placed<str> {
    let mut writer = Writer {
        bytes: Filling::new(source, call),
        unmet: None,
    };
    let written = writer.write_fmt(text);
    if let Some(unmet) = writer.unmet {
        return Err(unmet);
    }
    written.expect("a formatting trait returned an error of its own");
    writer.bytes.finish().map(as_text)
}

/// Marks a branch as rare, so that the usual path is laid out in a straight line.
#[cold]
#[inline]
fn rarely() {}

#[inline(always)]
fn array<T>(len: usize) -> Result<Layout, Unmet> {
    Layout::array::<T>(len).map_err(|_| Unmet::oversized(len.saturating_mul(size_of::<T>())))
}

#[inline(always)]
fn as_text(bytes: NonNull<[u8]>) -> NonNull<str> {
    // SAFETY: a cast keeps the address, which is not null.
    unsafe { NonNull::new_unchecked(bytes.as_ptr() as *mut str) }
}

/// A slice under construction. If it is abandoned, its items are dropped and its block goes back.
struct Filling<'a, T, S: Source> {
    source: &'a S,
    call: Call,
    /// A live block of `capacity` items, of which the first `len` are initialised.
    items: NonNull<T>,
    len: usize,
    capacity: usize,
    /// How it grows depends on where it lies, so a journal must hear of every item. `None` until it
    /// first outgrows a block.
    is_journaled: Option<bool>,
}

impl<'a, T, S: Source> Filling<'a, T, S> {
    #[inline(always)]
    fn new(source: &'a S, call: Call) -> Self {
        Self {
            source,
            call,
            items: NonNull::dangling(),
            len: 0,
            capacity: 0,
            is_journaled: None,
        }
    }

    #[inline(always)]
    fn size(&self) -> usize {
        self.capacity * size_of::<T>()
    }

    /// `capacity` must be at least `len`.
    #[inline(always)]
    fn set_capacity(&mut self, capacity: usize) -> Result<(), Unmet> {
        let (old, new) = (array::<T>(self.capacity)?, array::<T>(capacity)?);
        // SAFETY: `items` is a live block of this size.
        let block = unsafe { source::resize(self.source, self.items.cast(), old, new, self.call) }?;
        (self.items, self.capacity) = (block.cast(), capacity);
        Ok(())
    }

    #[inline(always)]
    fn reserve(&mut self, more: usize) -> Result<(), Unmet> {
        if more <= self.capacity - self.len {
            self.note_need(Some((self.len + more) * size_of::<T>()));
            return Ok(());
        }
        let needed = self
            .len
            .checked_add(more)
            .ok_or(Unmet::oversized(usize::MAX))?;
        let new_size = array::<T>(needed)?.size();
        if self.is_journaled.is_none() && self.size() > 0 {
            let is_journaled = (self.source).note_filling(self.items.cast(), Some(self.size()));
            self.is_journaled = Some(is_journaled);
        }
        self.note_need(Some(new_size));
        // Growing in place takes only what is needed, so that the peak stays exact.
        // SAFETY: `items` is a live block of this size, and the new size is a layout's.
        match unsafe {
            source::resize_in_place(
                self.source,
                self.items.cast(),
                self.size(),
                new_size,
                self.call,
                true,
            )
        } {
            Some(block) => (self.items, self.capacity) = (block.cast(), needed),
            None => self.move_to_fit(needed)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn note_need(&self, bytes: Option<usize>) {
        if self.is_journaled == Some(true) {
            self.source.note_filling(self.items.cast(), bytes);
        }
    }

    /// Doubles, so that a slice which is interrupted again and again is not copied each time.
    #[inline]
    fn move_to_fit(&mut self, needed: usize) -> Result<(), Unmet> {
        let doubled = self.capacity.saturating_mul(2);
        match self.set_capacity(doubled.max(needed)) {
            Err(unmet) if doubled > needed && !unmet.is_planned() => self.set_capacity(needed),
            outcome => outcome,
        }
    }

    /// # Safety
    ///
    /// `len` must be below `capacity`.
    #[inline(always)]
    unsafe fn push_within_capacity(&mut self, item: T) {
        // SAFETY: the caller's promise puts the slot inside the block.
        unsafe { self.items.add(self.len).write(item) };
        self.len += 1;
    }

    #[inline(always)]
    fn finish(mut self) -> Placed<[T]> {
        if self.len < self.capacity {
            self.set_capacity(self.len)?;
        }
        self.note_need(None);
        let items = NonNull::slice_from_raw_parts(self.items, self.len);
        mem::forget(self);
        Ok(items)
    }
}

impl<T, S: Source> Drop for Filling<'_, T, S> {
    fn drop(&mut self) {
        let _even_if_a_destructor_panics = Emptied {
            source: self.source,
            block: self.items.cast(),
            size: self.size(),
        };
        // SAFETY: the first `len` items are initialised and have no other owner.
        unsafe { NonNull::slice_from_raw_parts(self.items, self.len).drop_in_place() }
    }
}

struct Writer<'a, S: Source> {
    /// Whole strings only, so always UTF-8.
    bytes: Filling<'a, u8, S>,
    /// Kept here because a `Display` may swallow the error.
    unmet: Option<Unmet>,
}

impl<S: Source> Write for Writer<'_, S> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let bytes = &mut self.bytes;
        if let Err(unmet) = bytes.reserve(text.len()) {
            self.unmet = Some(unmet);
            return Err(fmt::Error);
        }
        // SAFETY: room for the text was just reserved, in a block that nothing else can see.
        unsafe {
            let end = bytes.items.add(bytes.len);
            end.copy_from_nonoverlapping(NonNull::from(text).cast(), text.len());
        }
        bytes.len += text.len();
        Ok(())
    }
}
