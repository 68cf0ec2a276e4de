//! What our global allocators call for each block of their own, and never for one of the system's.
//!
//! A new thread is recognised by its first free: std puts what a thread is to run in a box, which
//! the thread frees before it runs any of it. If a measurement holds that box, it started the thread.

use core::cell::Cell;
use core::ptr;

use memplan_engine::threads;

use super::open::{self, Holders, NONE, is_under_way};
use super::{own_number, replace_own_number};

std::thread_local! {
    /// Whether this thread has freed a block. A thread that has a slot may not have set it.
    static HAS_FREED: Cell<bool> = const { Cell::new(false) };
    /// Its address stands for the thread. It is the thread's first variable, and so the last dropped.
    static STARTED: Started = const { Started { _has_an_address: 0 } };
}

struct Started {
    _has_an_address: u8,
}

impl Started {
    fn thread(&self) -> usize {
        ptr::from_ref(self).addr()
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        open::with(|open| open.thread_ended(self.thread()));
    }
}

/// Gets a new block from `serve`, or null.
#[inline(always)]
pub(crate) fn allocate(size: usize, serve: impl FnOnce() -> *mut u8) -> *mut u8 {
    watch_if(own_number() != NONE, None, size, serve)
}

/// Has `serve` resize `block`, or return null.
#[inline(always)]
pub(crate) fn resize(
    block: *mut u8,
    old_size: usize,
    size: usize,
    serve: impl FnOnce() -> *mut u8,
) -> *mut u8 {
    watch_if(is_under_way(), Some((block.addr(), old_size)), size, serve)
}

/// `serve` is called in one place, so that it is still inlined.
#[inline(always)]
fn watch_if(
    is_watched: bool,
    old: Option<(usize, usize)>,
    size: usize,
    serve: impl FnOnce() -> *mut u8,
) -> *mut u8 {
    let request = is_watched.then(|| Request::begin(old));
    let block = serve();
    if let Some(request) = request {
        request.end(block, size);
    }
    block
}

/// One that is being served.
struct Request {
    /// The address and size of the block that it resizes.
    old: Option<(usize, usize)>,
    holders: Holders,
    /// The thread is without it meanwhile, or a heap inside a `Tagged` would count the block again.
    number: usize,
}

impl Request {
    #[cold]
    #[inline(never)]
    fn begin(old: Option<(usize, usize)>) -> Self {
        // Once the block has moved, another thread may get its address.
        let held = old.filter(|&(address, _)| open::may_hold(address));
        let holders = held.map(|(address, size)| open::with(|open| open.detach(address, size)));
        Self {
            old,
            holders: holders.unwrap_or_default(),
            number: replace_own_number(NONE),
        }
    }

    #[cold]
    #[inline(never)]
    fn end(self, block: *mut u8, size: usize) {
        let Self {
            old,
            holders,
            number,
        } = self;
        if number == NONE && holders.is_empty() {
            return;
        }
        let is_still_counted = open::with(|open| {
            match (block.is_null(), old) {
                (false, _) => open.add(number, holders, block.addr(), size),
                (true, Some((address, old_size))) => open.add(NONE, holders, address, old_size),
                (true, None) => {}
            }
            open.counts(number)
        });
        if is_still_counted {
            replace_own_number(number);
        }
    }
}

/// `block` is about to be freed.
#[inline(always)]
pub(crate) fn free(block: *mut u8, size: usize) {
    if is_under_way() {
        watch_free(block.addr(), size);
    }
}

#[cold]
#[inline(never)]
fn watch_free(address: usize, size: usize) {
    let is_first = !HAS_FREED.replace(true) && threads::slot() >= threads::SLOTS;
    if !open::may_hold(address) {
        return;
    }
    let new_thread = is_first
        .then(|| STARTED.try_with(Started::thread).ok())
        .flatten();
    let number = open::with(|open| {
        let number = new_thread.map(|thread| open.thread_started(thread, address));
        open.remove(address, size);
        number
    });
    if let Some(number) = number.filter(|_| own_number() == NONE) {
        replace_own_number(number);
    }
}

/// Call it, after any call of [`free`], on each way that a thread with no slot can free a block.
#[inline]
pub(crate) fn note_slow_free() {
    HAS_FREED.set(true);
}
