//! One region whose blocks have backtraces.

use memplan_engine::owners::{Row, Stamp};

use super::mode;
use crate::base::holders::place::Mode;
use crate::base::holders::rows::{self, Entry, Sort};
use crate::base::holders::store;
use crate::base::region::Kind;
use crate::base::sync::{AtomicUsize, Ordering::Relaxed};

/// Counts a region's blocks by their owners, until it is dropped. Its user keeps the stamps.
pub struct TracedRegion {
    row: Row,
    mode: Mode,
    entry: &'static Entry,
}

impl TracedRegion {
    /// `None` if backtraces are off, or there is no room for another region.
    pub fn new(name: &'static str, kind: Kind) -> Option<Self> {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let mode = Some(mode()).filter(|&it| it != Mode::Off)?;
        store::get_or_make()?;
        let key = [SERIAL.fetch_add(1, Relaxed), 2];
        let (row, entry) = rows::find(key, name, Sort::Traced(kind))?;
        Some(Self { row, mode, entry })
    }

    /// Counts a block that the caller has asked for, under its backtrace and the current tag.
    #[inline(always)]
    pub fn made(&self, size: usize) -> Stamp {
        super::made(self.mode, self.row, size, rows::current_tag)
    }

    /// Counts a block as freed, which was made with this size.
    #[inline(always)]
    pub fn freed(&self, stamp: Stamp, size: usize) {
        super::freed(stamp, size);
    }

    /// The region now uses this much. Call it after each change has been counted.
    #[inline(always)]
    pub fn note_level(&self, used: usize) {
        if self.entry.caches.get().is_none() {
            self.entry.used.store(used, Relaxed);
        }
        super::note_level(self.row, used);
    }

    /// The memory in which its user keeps the stamps has gone from `old` bytes to `new`.
    pub fn note_own_memory(&self, old: usize, new: usize) {
        for bytes in &super::STAMP_BYTES {
            bytes.fetch_add(new.wrapping_sub(old), Relaxed);
        }
    }

    pub(super) fn peak(&self) -> usize {
        store::get().map_or(0, |store| store.peak(self.row).get().0)
    }

    pub(super) fn entry(&self) -> &Entry {
        self.entry
    }
}

impl Drop for TracedRegion {
    fn drop(&mut self) {
        self.entry.is_dropped.store(true, Relaxed);
        self.entry.caches.set(None);
    }
}
