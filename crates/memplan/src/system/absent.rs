//! Without std there is no system allocator, so it is never in charge.

use core::alloc::Layout;
use core::ptr;

use crate::region::Usage;

pub(crate) const EXISTS: bool = false;

#[inline]
pub(crate) fn with_system_allocator<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[inline]
pub(crate) fn is_in_charge() -> bool {
    false
}

#[inline]
pub(crate) fn is_panicking() -> bool {
    false
}

pub(crate) unsafe fn alloc(_layout: Layout) -> *mut u8 {
    ptr::null_mut()
}

pub(crate) unsafe fn dealloc(_block: *mut u8, _layout: Layout) {}

pub(crate) fn usage() -> Option<Usage<'static>> {
    None
}
