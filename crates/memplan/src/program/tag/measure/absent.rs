//! Without std nothing is measured. `requests.rs` says what these do with it.

#[inline(always)]
pub(crate) fn is_under_way() -> bool {
    false
}

#[inline(always)]
pub(crate) fn allocate(_size: usize, serve: impl FnOnce() -> *mut u8) -> *mut u8 {
    serve()
}

#[inline(always)]
pub(crate) fn resize(_: *mut u8, _: usize, _: usize, serve: impl FnOnce() -> *mut u8) -> *mut u8 {
    serve()
}

#[inline(always)]
pub(crate) fn free(_block: *mut u8, _size: usize) {}

#[inline(always)]
pub(crate) fn note_slow_free() {}
