//! Both pools for objects whose size is known only at run time. They hand out bare pointers.

#![allow(missing_docs, reason = "it is reached only through a hidden module")]

use core::alloc::Layout;
use core::ptr::NonNull;

use super::chunks::Chunks;
use super::handle::Handle;
use super::shape::{Shape, WORD_BITS};
use super::table::Table;
use crate::base::fault::Full;
use crate::base::fault::Unmet;
use crate::base::region::region_by_field;
use crate::base::site::{Call, Site};
use crate::checks::grant::Grant;
use crate::checks::raise;
use crate::regions::parent::Parent;
use crate::regions::source;

/// The size and alignment of a pool's objects.
#[derive(Clone, Copy, Debug)]
pub struct ObjectLayout(Layout);

impl ObjectLayout {
    /// The most that either may be, so that no sum in a `Shape` overflows.
    pub const MAX: usize = 1 << 28;

    /// `None` if `layout` has no size, or is too large.
    pub fn new(layout: Layout) -> Option<Self> {
        (layout.size() > 0 && layout.size().max(layout.align()) <= Self::MAX)
            .then_some(Self(layout))
    }

    pub fn get(self) -> Layout {
        self.0
    }

    pub(crate) fn shape(self, has_handles: bool) -> Shape {
        Shape::new(self.0.size(), self.0.align(), has_handles)
    }
}

/// A [`Pool`](crate::Pool) without a type.
pub struct UntypedPool<'m> {
    /// Made with `shape`. The pool is not `Sync` and runs no other code while it changes the table,
    /// so each change has the table to itself.
    table: Table<'m>,
    shape: Shape,
}

impl<'m> UntypedPool<'m> {
    pub(crate) fn from_grant(grant: Grant<'m>, shape: Shape) -> Self {
        let table = Table::new(shape, grant);
        Self { table, shape }
    }

    /// An uninitialised object.
    #[inline]
    pub fn insert(&self, site: Option<Site>) -> Result<(Handle<u8>, NonNull<u8>), Unmet> {
        let call = Call::Foreign(site);
        // SAFETY: this change has the table to itself, and this is its shape.
        source::request(&self.table, self.shape.size, call, || unsafe {
            self.table.occupy(self.shape, call)
        })
    }

    /// As [`foreign::refuse`](crate::foreign::refuse).
    pub fn refuse(&self, unmet: Unmet, site: Option<Site>) -> Full {
        raise::report_foreign_full(&self.table, unmet, site)
    }

    #[inline]
    pub fn get(&self, handle: Handle<u8>) -> Option<NonNull<u8>> {
        let is_live = self.table.generation(handle.index()) == Some(handle.generation.get());
        // SAFETY: a slot that has a generation is touched.
        is_live.then(|| unsafe { self.table.arrays.object(self.shape, handle.index()) })
    }

    /// `None` if the handle is stale.
    #[inline]
    pub fn remove(&self, handle: Handle<u8>, site: Option<Site>) -> Option<()> {
        self.get(handle)?;
        // SAFETY: this change has the table to itself, and the slot was just found occupied.
        let outcome = unsafe { self.table.vacate(self.shape, handle.index()) };
        raise::expect_intact(&self.table, outcome, Call::Foreign(site));
        Some(())
    }

    /// Removes the object at `object`. Any other pointer is corruption.
    pub fn free(&self, object: NonNull<u8>, site: Option<Site>) {
        let handle = self.table.handle_of(object);
        if handle.and_then(|found| self.remove(found, site)).is_none() {
            raise::stray(&self.table, site);
        }
    }

    /// The first object in a slot numbered `from` or more.
    #[inline]
    pub fn first_from(&self, mut from: usize) -> Option<(Handle<u8>, NonNull<u8>)> {
        let arrays = self.table.arrays;
        loop {
            self.table.generation(from)?;
            // SAFETY: the slot is touched, so its word is initialised.
            let word = unsafe { arrays.bits.add(from / WORD_BITS).read() } >> (from % WORD_BITS);
            if word != 0 {
                let index = from + word.trailing_zeros() as usize;
                // SAFETY: the slot's bit is set, so it is occupied.
                return Some(unsafe { (arrays.handle(index), arrays.object(self.shape, index)) });
            }
            from = (from + 1).checked_next_multiple_of(WORD_BITS)?;
        }
    }

    pub fn clear(&self, site: Option<Site>) {
        let mut from = 0;
        while let Some((handle, _)) = self.first_from(from) {
            self.remove(handle, site);
            from = handle.index() + 1;
        }
    }
}

/// A [`GrowingPool`](crate::GrowingPool) without a type.
pub struct UntypedGrowingPool<P: Parent> {
    chunks: Chunks<P>,
}

impl<P: Parent> UntypedGrowingPool<P> {
    pub fn new(name: &'static str, parent: P, object: ObjectLayout, slots: usize) -> Self {
        let chunks = Chunks::new(name, parent, object.shape(false), slots);
        Self { chunks }
    }

    pub fn parent(&self) -> &P {
        &self.chunks.parent
    }

    /// An uninitialised object.
    #[inline]
    pub fn allocate(&self, site: Option<Site>) -> Result<NonNull<u8>, Unmet> {
        self.chunks
            .occupy(self.chunks.slots.shape.size, Call::Foreign(site))
    }

    /// As [`foreign::refuse`](crate::foreign::refuse).
    pub fn refuse(&self, unmet: Unmet, site: Option<Site>) -> Full {
        raise::report_foreign_full(&self.chunks.slots, unmet, site)
    }

    /// A pointer to none of its slots is corruption.
    ///
    /// # Safety
    ///
    /// If `object` is one that this pool gave, it must be live.
    #[inline]
    pub unsafe fn free(&self, object: NonNull<u8>, site: Option<Site>) {
        let slots = &self.chunks.slots;
        if slots.index_of(object).is_none() || (!crate::base::CHECKED && slots.len() == 0) {
            raise::stray(slots, site);
        }
        // SAFETY: the object is of this pool, so by the caller's promise it is live.
        unsafe { source::free(slots, object, slots.shape.size, Call::Foreign(site)) }
    }

    /// Frees every object, and gives the chunks back.
    ///
    /// # Safety
    ///
    /// No object may be used again, and no other call on the pool may be under way.
    pub unsafe fn clear(&self, site: Option<Site>) {
        let chunks = self.chunks.slots.chunks();
        // SAFETY: the caller's promise, and the chunks go back below.
        let outcome = unsafe { self.chunks.slots.forget_chunks() };
        raise::expect_intact(&self.chunks.slots, outcome, Call::Foreign(site));
        // SAFETY: they are the pool's, and it has just forgotten them.
        unsafe { self.chunks.give_back(chunks) };
    }
}

region_by_field!([] UntypedPool<'_>, table);
region_by_field!([P: Parent] UntypedGrowingPool<P>, chunks.slots);
