//! The heap that the real `malloc` is bound to.

use core::error::Error;
use core::fmt;
use core::hint::black_box;
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use memplan::{Region as _, SharedHeap, foreign};
use memplan_engine::malloc::Format;
use memplan_engine::sync::{self, Link};

use super::backing::Request;
#[cfg(glibc)]
use super::replacement;
use crate::cause::{Cause, Wanted};
use crate::origin::Origin;
use crate::plan::Kind;
use crate::platform;
use crate::region::{Form, Region};
use crate::status::{Outcome, Status, required, status_of};

type Heap = SharedHeap<'static>;

/// It is set once, after `IS_SKEWED`.
static BOUND: Link<Heap> = Link::empty();
static IS_SKEWED: AtomicBool = AtomicBool::new(false);

/// Whether a call of `malloc` has ever come here.
static IS_REPLACED: AtomicBool = AtomicBool::new(false);

/// Why [`bind_malloc`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindError {
    /// The program still has the C library's `malloc`.
    NotReplaced,
    /// `malloc` has a heap already.
    AlreadyBound,
    /// glibc is linked statically, so the sizes of its blocks cannot be found.
    #[cfg(glibc)]
    StaticGlibc,
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotReplaced => {
                "malloc has not been replaced: write `memplan_c::replace_malloc!();` in the binary"
            }
            Self::AlreadyBound => "malloc is bound to a heap already",
            #[cfg(glibc)]
            Self::StaticGlibc => "binding malloc needs the shared glibc: link without -static",
        })
    }
}

impl Error for BindError {}

/// Serves `malloc` and its family from `heap`, for the rest of the program. It needs
/// [`replace_malloc!`](crate::replace_malloc), which has an example.
///
/// Earlier blocks stay the C library's, and can still be resized and freed. So can those of a panic,
/// the fault handler and `memplan::with_system_allocator`, which never come out of the budget.
#[cfg(glibc)]
pub fn bind_malloc(heap: &'static SharedHeap<'static>) -> Result<(), BindError> {
    bind(heap, Format::Plain)
}

/// `format` must be the heap's.
fn bind(heap: &'static Heap, format: Format) -> Result<(), BindError> {
    static IS_CLAIMED: sync::AtomicBool = sync::AtomicBool::new(false);
    // SAFETY: the block is freed once.
    unsafe {
        platform::free(black_box(
            platform::malloc as unsafe extern "C" fn(usize) -> _,
        )(1));
        if !IS_REPLACED.load(Relaxed) {
            return Err(BindError::NotReplaced);
        }
    }
    #[cfg(glibc)]
    replacement::check()?;
    if !sync::claim_once(&IS_CLAIMED) {
        return Err(BindError::AlreadyBound);
    }
    #[cfg(glibc)]
    replacement::prepare();
    foreign::trace_shared_heap(heap, true);
    IS_SKEWED.store(format == Format::Skewed, Relaxed);
    BOUND.set(Some(heap));
    Ok(())
}

/// Serves the real `malloc` and its family from a shared heap, for the rest of the program. One file
/// of the executable must include `memplan_malloc.h`. It needs Linux with glibc, or newlib.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_bind_malloc(heap: Option<&'static Region>) -> Status {
    status_of(|| {
        let region = required(heap, "heap")?;
        let Form::SharedHeap(heap) = region.form else {
            return Err(region.is_not(Wanted::Only(Kind::SharedHeap)));
        };
        bind(heap, region.format).map_err(|error| match error {
            BindError::AlreadyBound => Status::InUse.because_of(Cause::Bind(error)),
            _ => Status::Unsupported.because_of(Cause::Bind(error)),
        })
    })
}

pub(crate) fn refuse_if_bound(regions: &[Region]) -> Outcome {
    let is_bound = |region: &&Region| matches!(region.form, Form::SharedHeap(heap) if BOUND.get().is_some_and(|bound| ptr::eq(heap, bound)));
    regions.iter().find(is_bound).map_or(Ok(()), |region| {
        Err(Status::InUse.because(format_args!(
            "malloc is bound to region `{}` for good",
            region.name
        )))
    })
}

pub(super) type HeapRequest = Request<'static, Heap>;

#[inline(always)]
pub(super) fn request((region, format): (&'static Heap, Format)) -> HeapRequest {
    let origin = Origin::UNKNOWN;
    Request {
        region,
        format,
        origin,
    }
}

#[inline(always)]
pub(super) fn bound() -> Option<(&'static Heap, Format)> {
    let heap = BOUND.get()?;
    Some((
        heap,
        if IS_SKEWED.load(Relaxed) {
            Format::Skewed
        } else {
            Format::Plain
        },
    ))
}

/// How far the bound heap's blocks have reached, and the bytes that live ones take.
pub(super) fn reached_and_used() -> Option<(usize, usize)> {
    let usage = bound()?.0.usage();
    let reached = usage.high_water.unwrap_or(usage.peak);
    Some((reached as usize, usage.used as usize))
}

/// The heap for a new block, or `None` if that should be the C library's.
#[inline(always)]
pub(super) fn heap_in_charge() -> Option<(&'static Heap, Format)> {
    let heap = bound();
    if heap.is_none() && !IS_REPLACED.load(Relaxed) {
        IS_REPLACED.store(true, Relaxed);
    }
    heap.filter(|_| !foreign::is_system_in_charge())
}
