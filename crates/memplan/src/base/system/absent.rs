//! Without std there is no system allocator, so it is never in charge.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr;

use crate::base::region::Usage;
use crate::base::sync::AtomicUsize;
use crate::base::sync::Ordering::Relaxed;

pub(crate) const EXISTS: bool = false;

/// How many calls of [`with_system_allocator`] are under way.
static EXCUSES: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(crate) fn with_system_allocator<R>(body: impl FnOnce() -> R) -> R {
    struct Withdraw;

    impl Drop for Withdraw {
        fn drop(&mut self) {
            EXCUSES.fetch_sub(1, Relaxed);
        }
    }

    EXCUSES.fetch_add(1, Relaxed);
    let _on_the_way_out = Withdraw;
    body()
}

pub(crate) fn is_uncounted() -> bool {
    false
}

/// Whether this code is exempt from the budgets of tags.
#[inline]
pub(crate) fn is_excused() -> bool {
    EXCUSES.load(Relaxed) > 0
}

#[inline]
pub(crate) fn is_in_charge() -> bool {
    false
}

pub(crate) fn expect_alloc_error() {}

/// Ends the program through its panic handler.
pub(crate) extern "C" fn abort() -> ! {
    panic!()
}

#[inline]
pub(crate) fn is_panicking() -> bool {
    false
}

pub(crate) struct Apart;

// SAFETY: it hands out nothing.
unsafe impl GlobalAlloc for Apart {
    unsafe fn alloc(&self, _layout: Layout) -> *mut u8 {
        ptr::null_mut()
    }

    unsafe fn dealloc(&self, _block: *mut u8, _layout: Layout) {}
}

pub(crate) fn usage() -> Option<Usage<'static>> {
    None
}
