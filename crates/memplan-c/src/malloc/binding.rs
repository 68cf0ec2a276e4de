//! The heap that the real `malloc` is bound to, and how it survives a `fork`.

use core::error::Error;
use core::fmt;
use core::hint::black_box;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::Once;

use memplan::{SharedHeap, foreign};

use super::replacement::glibc_usable_size;
use crate::plan::Kind;
use crate::region::{Form, Region};
use crate::status::{Outcome, Status, required, status_of};

type Heap = SharedHeap<'static>;

/// Null or a `&'static Heap`. It is set once.
static BOUND: AtomicPtr<Heap> = AtomicPtr::new(ptr::null_mut());

/// Whether a call of `malloc` has ever come here.
static IS_REPLACED: AtomicBool = AtomicBool::new(false);

/// The thread that holds the heap for a `fork`, or 0. The child's thread has the same number.
static FORKER: AtomicUsize = AtomicUsize::new(0);

/// Why [`bind_malloc`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindError {
    /// The program still has the C library's `malloc`.
    NotReplaced,
    /// `malloc` has a heap already.
    AlreadyBound,
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotReplaced => {
                "malloc has not been replaced: include memplan_malloc.h in one file of the \
                 executable, or in Rust write `memplan_c::replace_malloc!();`"
            }
            Self::AlreadyBound => "malloc is bound to a heap already",
        })
    }
}

impl Error for BindError {}

/// Serves `malloc` and its family from `heap`, for the rest of the program. It needs
/// [`replace_malloc!`](crate::replace_malloc), which has an example.
///
/// Earlier blocks stay the C library's, and can still be resized and freed. So can those of a panic,
/// the fault handler and `memplan::with_system_allocator`, which never come out of the budget.
pub fn bind_malloc(heap: &'static SharedHeap<'static>) -> Result<(), BindError> {
    static FORK_HANDLERS: Once = Once::new();
    // SAFETY: the block is freed once, and the handlers are sound whenever they run in this order.
    unsafe {
        libc::free(black_box(libc::malloc as unsafe extern "C" fn(usize) -> _)(
            1,
        ));
        if !IS_REPLACED.load(Relaxed) {
            return Err(BindError::NotReplaced);
        }
        FORK_HANDLERS.call_once(|| {
            libc::pthread_atfork(
                Some(before_fork),
                Some(after_fork_in_parent),
                Some(after_fork_in_child),
            );
        });
    }
    // From here on `realloc` may need it, at a moment when looking it up would do harm.
    glibc_usable_size();
    let bound = BOUND.compare_exchange(
        ptr::null_mut(),
        ptr::from_ref(heap).cast_mut(),
        AcqRel,
        Acquire,
    );
    bound.map(drop).map_err(|_| BindError::AlreadyBound)
}

/// Serves the real `malloc` and its family from a shared heap, for the rest of the program. One file
/// of the executable must include `memplan_malloc.h`. Linux with glibc only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_bind_malloc(heap: Option<&'static Region>) -> Status {
    status_of(|| {
        let region = required(heap, "heap")?;
        let Form::SharedHeap(heap) = &region.form else {
            return Err(region.is_not(Kind::SharedHeap.noun()));
        };
        bind_malloc(heap).map_err(|error| match error {
            BindError::NotReplaced => Status::Unsupported.because(error),
            BindError::AlreadyBound => Status::InUse.because(error),
        })
    })
}

pub(crate) fn refuse_if_bound(regions: &[Region]) -> Outcome {
    let is_bound = |region: &&Region| matches!(&region.form, Form::SharedHeap(heap) if ptr::eq(heap, BOUND.load(Acquire)));
    regions.iter().find(is_bound).map_or(Ok(()), |region| {
        Err(Status::InUse.because(format_args!(
            "malloc is bound to region `{}` for good",
            region.name
        )))
    })
}

#[inline(always)]
pub(super) fn bound() -> Option<&'static Heap> {
    // SAFETY: the static's invariant.
    unsafe { BOUND.load(Acquire).as_ref() }
}

/// The heap for a new block, or `None` if that should be the C library's.
#[inline(always)]
pub(super) fn heap_in_charge() -> Option<&'static Heap> {
    let heap = bound();
    if heap.is_none() && !IS_REPLACED.load(Relaxed) {
        IS_REPLACED.store(true, Relaxed);
    }
    heap.filter(|_| !foreign::is_system_in_charge())
}

/// Runs `call`, which uses the bound heap.
///
/// Other libraries' fork handlers may run while this thread holds the heap, and may allocate.
#[inline(always)]
pub(super) fn outside_fork<R>(call: impl FnOnce() -> R) -> R {
    let was_held = FORKER.load(Relaxed) != 0 && let_go();
    let result = call();
    if was_held {
        hold();
    }
    result
}

unsafe extern "C" {
    fn _IO_list_lock();
    fn _IO_list_unlock();
    fn _IO_list_resetlock();
}

/// `fork` goes on to lock the list of streams, whose holder may be waiting to allocate. Taking that
/// recursive lock first keeps the order that glibc uses for its own malloc.
unsafe extern "C" fn before_fork() {
    // SAFETY: one of the other two handlers undoes this.
    unsafe { _IO_list_lock() };
    hold();
}

unsafe extern "C" fn after_fork_in_parent() {
    let_go();
    // SAFETY: `before_fork` locked it on this thread.
    unsafe { _IO_list_unlock() };
}

unsafe extern "C" fn after_fork_in_child() {
    let_go();
    // SAFETY: `before_fork` locked it on this thread, which is now the only one.
    unsafe { _IO_list_resetlock() };
}

fn hold() {
    if let Some(heap) = bound() {
        foreign::hold(heap);
        FORKER.store(this_thread(), Relaxed);
    }
}

/// Releases the heap if this thread holds it, and returns whether it did.
#[cold]
fn let_go() -> bool {
    let held = bound().filter(|_| FORKER.load(Relaxed) == this_thread());
    held.is_some_and(|heap| {
        FORKER.store(0, Relaxed);
        // SAFETY: only the thread that holds the heap puts its number in `FORKER`.
        unsafe { foreign::release(heap) };
        true
    })
}

fn this_thread() -> usize {
    // SAFETY: it has no requirements.
    unsafe { libc::pthread_self() as usize }
}
