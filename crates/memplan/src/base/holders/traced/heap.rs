//! The owners of a heap's blocks, in a table beside it that has a word for each granule.

use core::ops::Range;
use core::ptr::NonNull;
use core::slice;
use std::sync::OnceLock;

use memmap2::{MmapOptions, MmapRaw};
use memplan_engine::caches::Group;
use memplan_engine::heap::GRANULE;
use memplan_engine::owners::Stamp;
use memplan_engine::sync::AtomicU32;

use super::{STAMP_BYTES, TracedRegion};
use crate::base::region::Kind;
use crate::base::site::Call;
use crate::base::sync::{AtomicUsize, Ordering::Relaxed};

const WORD: usize = size_of::<AtomicU32>();

/// A word has a stamp and, above it, this code for the length of any `malloc` header. That is a power
/// of two, or 8 bytes more than one.
#[inline(always)]
fn code_of(header: usize) -> u32 {
    header
        .checked_ilog2()
        .map_or(0, |log| log << 1 | u32::from(!header.is_power_of_two()))
}

#[inline(always)]
fn header_of(code: u32) -> usize {
    match code {
        0 => 0,
        _ => 1_usize.wrapping_shl(code >> 1) + (code & 1) as usize * 8,
    }
}

pub(crate) struct HeapOwners(OnceLock<Table>);

struct Table {
    region: TracedRegion,
    words: MmapRaw,
    /// The address of the heap.
    start: usize,
    /// The bytes of `words` that are known to have been written, for the figure of our own memory.
    reach: AtomicUsize,
}

/// A block's word.
#[derive(Clone, Copy)]
pub(crate) struct Detached(u32);

impl HeapOwners {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn begin(
        &self,
        name: &'static str,
        addresses: Range<usize>,
        caches: Option<&'static Group>,
        is_global: bool,
    ) {
        let make = || {
            let region = TracedRegion::new(name, Kind::Heap)?;
            region.entry().caches.set(caches);
            let len = (addresses.len() / GRANULE + 1) * WORD;
            let words = MmapOptions::new()
                .len(len)
                .no_reserve_swap()
                .map_anon()
                .ok()?;
            crate::base::pages::note_own(NonNull::from(&*words));
            let words = words.into();
            STAMP_BYTES[1].fetch_add(len, Relaxed);
            Some(Table {
                region,
                words,
                start: addresses.start,
                reach: AtomicUsize::new(0),
            })
        };
        if !self.is_on()
            && let Some(table) = make()
        {
            // Another thread may have been first, and its table is as good.
            let _ = self.0.set(table);
        }
        if let Some(table) = self.0.get() {
            table.region.entry().is_global.fetch_or(is_global, Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        self.0.get().is_some()
    }

    #[inline(always)]
    pub(crate) fn made(&self, block: NonNull<u8>, size: usize, call: Call) {
        let Some(table) = self.0.get() else { return };
        let header = match call {
            Call::Malloc { asked, .. } => size.saturating_sub(asked),
            _ => 0,
        };
        let code = code_of(header);
        let stamp = table.region.made(size.saturating_sub(header_of(code)));
        if stamp != Stamp::NONE {
            table.attach(block, stamp.0 | code << Stamp::BITS);
        }
    }

    #[inline(always)]
    pub(crate) fn detach(&self, block: NonNull<u8>) -> Detached {
        let Some(word) = self.0.get().and_then(|table| table.word_of(block)) else {
            return Detached(0);
        };
        let bits = word.load(Relaxed);
        if bits != 0 {
            word.store(0, Relaxed);
        }
        Detached(bits)
    }

    #[inline(always)]
    pub(crate) fn restore(&self, block: NonNull<u8>, Detached(bits): Detached) {
        if let Some(table) = self.0.get().filter(|_| bits != 0) {
            table.attach(block, bits);
        }
    }

    #[inline(always)]
    pub(crate) fn freed(&self, Detached(bits): Detached, size: usize) {
        let header = header_of(bits >> Stamp::BITS);
        super::freed(
            Stamp(bits & ((1 << Stamp::BITS) - 1)),
            size.saturating_sub(header),
        );
    }

    #[inline(always)]
    pub(crate) fn note_level(&self, used: usize) {
        if let Some(table) = self.0.get() {
            table.region.note_level(used);
        }
    }

    pub(crate) fn is_new_peak(&self, used: usize) -> bool {
        self.0.get().is_some_and(|table| used > table.region.peak())
    }
}

impl Table {
    #[inline(always)]
    fn index_of(&self, block: NonNull<u8>) -> usize {
        block.addr().get().wrapping_sub(self.start) / GRANULE
    }

    #[inline(always)]
    fn word_of(&self, block: NonNull<u8>) -> Option<&AtomicU32> {
        // SAFETY: the mapping is aligned and zeroed, lives as long as `self`, and holds only words.
        let words = unsafe {
            slice::from_raw_parts(self.words.as_mut_ptr().cast(), self.words.len() / WORD)
        };
        words.get(self.index_of(block))
    }

    #[inline(always)]
    fn attach(&self, block: NonNull<u8>, bits: u32) {
        if let Some(word) = self.word_of(block) {
            word.store(bits, Relaxed);
            if self.index_of(block) * WORD >= self.reach.load(Relaxed) {
                self.reach_to(self.index_of(block) * WORD);
            }
        }
    }

    #[cold]
    fn reach_to(&self, offset: usize) {
        let reach = (offset + 1).next_multiple_of(4096).min(self.words.len());
        let more = reach.saturating_sub(self.reach.fetch_max(reach, Relaxed));
        STAMP_BYTES[0].fetch_add(more, Relaxed);
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        STAMP_BYTES[0].fetch_sub(self.reach.load(Relaxed), Relaxed);
        STAMP_BYTES[1].fetch_sub(self.words.len(), Relaxed);
    }
}
