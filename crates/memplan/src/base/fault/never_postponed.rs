//! Without std a handler can reach only what is `Sync`, so it may run inside any request.
//! `postponed.rs` says what these do with std.

use super::handler::{self, Fault};

#[inline(always)]
pub(crate) fn in_global_heap<R>(request: impl FnOnce() -> R) -> R {
    request()
}

pub(crate) fn is_in_global_heap() -> bool {
    false
}

pub(crate) fn is_being_told() -> bool {
    false
}

pub(super) fn add(fault: &Fault<'_>) {
    handler::call(fault);
}

#[inline(always)]
pub(crate) fn tell_own() {}

#[inline(always)]
pub(crate) fn tell_all() {}
