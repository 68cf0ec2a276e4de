//! The system allocator, under std.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;
use std::alloc::System;
pub(crate) use std::process::abort;

use memplan_engine::os::unnoticed;

use super::alloc_error;
use crate::base::fault::handler;
use crate::base::region::{Kind, Usage};
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicUsize, abort_on_unwind, raise_to};

pub(crate) const EXISTS: bool = true;

static USED: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// Who serves a thread's new allocations.
#[derive(Clone, Copy, PartialEq)]
enum Server {
    Program,
    System,
    /// The thread has just been refused, and its next request may be std's, on the way to an abort.
    Undecided,
}

std::thread_local! {
    static SERVER: Cell<Server> = const { Cell::new(Server::Program) };
    static IS_UNCOUNTED: Cell<bool> = const { Cell::new(false) };
    static IS_NAMING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body` with a [`GlobalHeap`](crate::GlobalHeap) or a [`Tagged`](crate::Tagged) passing
/// this thread's new allocations to the system, for code whose memory is not yours to budget.
///
/// The blocks may be freed anywhere, at any time. The monitor shows them apart, as `system`.
///
/// ```
/// let arguments: Vec<String> = memplan::with_system_allocator(|| std::env::args().collect());
/// assert!(!arguments.is_empty());
/// ```
pub fn with_system_allocator<R>(body: impl FnOnce() -> R) -> R {
    with_server(Server::System, body)
}

/// Undoes [`with_system_allocator`] for `body`: for the game's own code, when an event loop that
/// runs under that calls it back.
///
/// ```standalone_crate
/// use memplan::{Heap, KIB, memory_map, with_system_allocator, without_system_allocator};
///
/// memory_map! {
///     struct Memory: 64 * KIB {
///         #[global_allocator]
///         heap: Heap = 64 * KIB,
///     }
/// }
///
/// fn main() {
///     let fits = || Vec::<u8>::new().try_reserve(100 * KIB).is_ok();
///     with_system_allocator(|| {
///         assert!(!without_system_allocator(fits));
///         assert!(fits());
///     });
/// }
/// ```
pub fn without_system_allocator<R>(body: impl FnOnce() -> R) -> R {
    with_server(Server::Program, body)
}

/// Like [`with_system_allocator`], for reading debug information. That takes megabytes for a moment,
/// which are not the program's, and so make no peak.
pub(crate) fn while_naming<R>(body: impl FnOnce() -> R) -> R {
    let outer = IS_NAMING.replace(true);
    let result = with_system_allocator(body);
    IS_NAMING.set(outer);
    result
}

/// Like [`with_system_allocator`], for memory that no figure should show. `body` must not unwind. It
/// must free only blocks that were made under this, and they must be freed under it too.
pub(crate) fn without_counting<R>(body: impl FnOnce() -> R) -> R {
    let outer = IS_UNCOUNTED.replace(true);
    IS_UNCOUNTED.with(|flag| _ = core::hint::black_box(flag));
    let result = with_system_allocator(body);
    IS_UNCOUNTED.set(outer);
    result
}

/// Whether this code runs under [`without_counting`].
pub(crate) fn is_uncounted() -> bool {
    IS_UNCOUNTED.get()
}

/// [`without_counting`], for the recorder's thread.
pub(crate) fn uncounted<R>(body: impl FnOnce() -> R) -> R {
    // Elsewhere the thread is std's, which frees some blocks before its closure runs.
    match cfg!(any(unix, windows)) {
        true => without_counting(body),
        false => while_naming(body),
    }
}

fn with_server<R>(server: Server, body: impl FnOnce() -> R) -> R {
    struct Restore(Server);

    impl Drop for Restore {
        fn drop(&mut self) {
            show_server();
            SERVER.set(self.0);
        }
    }

    let _on_the_way_out = Restore(SERVER.replace(server));
    show_server();
    body()
}

/// The optimiser takes it that allocating reads none of the program's memory, and would drop a change
/// of server around a body that does nothing else. A replaced `malloc` does read it.
#[inline(always)]
fn show_server() {
    SERVER.with(|server| _ = core::hint::black_box(server));
}

/// A global allocator asks this before each request, with no lock held, and not after refusing one.
#[inline]
pub(crate) fn is_in_charge() -> bool {
    (SERVER.get() != Server::Program && is_system_the_server()) || is_panicking()
}

/// A request through an allocator trait is about to be refused. If the caller gives up, std needs
/// memory to print a backtrace.
pub(crate) fn expect_alloc_error() {
    if SERVER.get() == Server::Program && alloc_error::may_allocate() {
        SERVER.set(Server::Undecided);
    }
}

#[cold]
#[inline(never)]
fn is_system_the_server() -> bool {
    // The unwinder may itself allocate.
    if SERVER.replace(Server::System) == Server::Undecided {
        if !unnoticed(alloc_error::is_on_this_stack) {
            SERVER.set(Server::Program);
            return false;
        }
        abort_on_unwind(handler::before_abort);
    }
    true
}

/// Whether this code is exempt from the budgets of tags.
#[inline]
pub(crate) fn is_excused() -> bool {
    is_in_charge()
}

#[inline]
pub(crate) fn is_panicking() -> bool {
    std::thread::panicking()
}

/// The system allocator, with its bytes counted.
pub(crate) struct Apart;

impl Apart {
    fn count(block: *mut u8, old_size: usize, size: usize) -> *mut u8 {
        if !block.is_null() && !IS_UNCOUNTED.get() {
            let change = size.wrapping_sub(old_size);
            let used = USED.fetch_add(change, Relaxed).wrapping_add(change);
            if size > old_size && !IS_NAMING.get() {
                raise_to(&PEAK, at_least_zero(used));
            }
        }
        block
    }
}

// SAFETY: every call goes to the system allocator as it is.
unsafe impl GlobalAlloc for Apart {
    #[cold]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the trait's contract.
        Self::count(unsafe { System.alloc(layout) }, 0, layout.size())
    }

    #[cold]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the trait's contract.
        Self::count(unsafe { System.alloc_zeroed(layout) }, 0, layout.size())
    }

    #[cold]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the trait's contract.
        Self::count(
            unsafe { System.realloc(block, layout, size) },
            layout.size(),
            size,
        )
    }

    #[cold]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        Self::count(block, layout.size(), 0);
        // SAFETY: the trait's contract.
        unsafe { System.dealloc(block, layout) }
    }
}

/// A program that uses the crate `backtrace` too may free what naming left uncounted in its cache.
fn at_least_zero(used: usize) -> usize {
    i64::try_from(used).map_or(0, |_| used)
}

pub(crate) fn usage() -> Option<Usage<'static>> {
    let used = at_least_zero(USED.load(Relaxed));
    Some(Usage {
        used: used as u64,
        peak: PEAK.load(Relaxed).max(used) as u64,
        ..Usage::new("system", Kind::System, Usage::NO_BUDGET)
    })
}
