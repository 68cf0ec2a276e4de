//! Without std a heap keeps no journal. Each item says what its twin in `journal/` does.

use core::ops::{Deref, DerefMut};

use memplan_engine::caches::Caches;

use crate::checks::RecordedHeap;
use crate::checks::meter::Meter;

#[inline(always)]
pub(super) fn offer(_: &mut RecordedHeap, _start: usize) {}

#[inline(always)]
pub(super) fn close(_: &mut RecordedHeap) {}

pub(super) struct Journaled<'a>(&'a mut RecordedHeap);

impl<'a> Journaled<'a> {
    #[inline(always)]
    pub(super) fn new(heap: &'a mut RecordedHeap, _: &Meter<'_>, _is_shared: bool) -> Self {
        Self(heap)
    }

    #[inline(always)]
    pub(super) fn note_merge(self) {}

    #[inline(always)]
    pub(super) fn note_caches(self, _: Option<&Caches>) {}
}

impl Deref for Journaled<'_> {
    type Target = RecordedHeap;

    #[inline(always)]
    fn deref(&self) -> &RecordedHeap {
        self.0
    }
}

impl DerefMut for Journaled<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut RecordedHeap {
        self.0
    }
}
