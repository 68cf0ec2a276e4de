//! The memory that owners are kept in. It is address space from the system, outside every budget.

use core::ptr::NonNull;
use std::sync::OnceLock;

use memmap2::MmapOptions;
use memplan_engine::owners::Store;

use super::mode;
use super::place::Mode;
use crate::base::CHECKED;
use crate::base::pages::note_own;

/// A record has 16 bits for its owner, and keeps the numbers from here up for itself.
pub(crate) const PLAIN_ACCOUNTS: usize = 0xD000;

static STORE: OnceLock<Option<Store<'static>>> = OnceLock::new();

/// The store, if anything has needed it.
#[inline(always)]
pub(crate) fn get() -> Option<&'static Store<'static>> {
    STORE.get()?.as_ref()
}

/// `None` if this build has no use for one, or the system refuses.
#[cold]
pub(crate) fn get_or_make() -> Option<&'static Store<'static>> {
    let make = || {
        #[cfg(feature = "backtraces")]
        super::note_tables();
        let plain = if CHECKED { PLAIN_ACCOUNTS } else { 0 };
        let for_backtraces = if mode() == Mode::Off { 0 } else { limit() };
        let len = for_backtraces + if CHECKED { Store::bytes_for(plain) } else { 0 };
        // SAFETY: the pages are fresh, are never unmapped, and are enough.
        Some(unsafe { Store::over(zeroed(len).filter(|_| len >= Store::LEAST_BYTES)?, plain) })
    };
    STORE.get_or_init(make).as_ref()
}

fn limit() -> usize {
    #[cfg(feature = "backtraces")]
    return super::settings::memory_limit();
    #[cfg(not(feature = "backtraces"))]
    0
}

/// Fresh pages, for the rest of the program. Only those that are touched cost anything.
pub(crate) fn zeroed(len: usize) -> Option<NonNull<[u8]>> {
    let pages = (len > 0).then(|| MmapOptions::new().len(len).no_reserve_swap().map_anon());
    let mut pages = core::mem::ManuallyDrop::new(pages?.ok()?);
    Some(NonNull::from_mut(&mut pages[..])).inspect(|&pages| note_own(pages))
}
