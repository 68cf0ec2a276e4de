//! What memplan's other crates are built on. It can change in any release, so they depend on an
//! exact version. Not for direct use.
//!
//! These calls take their site as an argument, hand out bare pointers and never unwind: corruption
//! is reported, and aborts. A request that is not met has no effect until it goes to [`refuse`].

#![allow(missing_docs, reason = "the module is hidden")]

use core::alloc::Layout;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use crate::base::CHECKED;
use crate::base::address::Way;
pub use crate::base::fault::Unmet;
use crate::base::fault::{Corruption, Damage, Fault, Full, Shortage, handler};
#[cfg(feature = "backtraces")]
pub use crate::base::holders::TracedRegion;
use crate::base::region::{Kind, Region};
pub use crate::base::site::ForeignLine;
use crate::base::site::{Call, Site};
use crate::base::sync::Lock;
use crate::base::{hooks, system};
pub use crate::checks::grant::Grant;
use crate::checks::raise;
use crate::outputs::capture::Recorder;
pub use crate::program::call_stack::foreign as call_stack;
use crate::program::map::Spec;
pub use crate::program::map::foreign::{BorrowedPlan, Grants, SoundPlan};
pub use crate::program::tag::foreign as tags;
use crate::regions::arena::Arena;
use crate::regions::bump::{Bump, Epoch, Low};
use crate::regions::heap::{Heap, SharedHeap};
use crate::regions::parent::{ChunkSize, Lender};
pub use crate::regions::pool::untyped::{ObjectLayout, UntypedGrowingPool, UntypedPool};
use crate::regions::source::{self, Source};
use crate::regions::stack::{BadMark, Mark, Stack};

/// A region that serves any layout.
pub trait General {
    fn source(&self) -> &impl Source;

    /// `false` if `block` is known to lie outside the region.
    #[inline(always)]
    fn may_own(&self, _block: *mut u8) -> bool {
        true
    }
}

impl General for Arena<'_> {
    #[inline(always)]
    fn source(&self) -> &impl Source {
        Arena::source(self)
    }
}

/// Its blocks can be popped one by one.
impl General for Stack<'_> {
    #[inline(always)]
    fn source(&self) -> &impl Source {
        self
    }
}

/// A stack whose blocks have the least padding, and wait for a rewind.
pub struct Packed<'a>(pub &'a Stack<'a>);

impl General for Packed<'_> {
    #[inline(always)]
    fn source(&self) -> &impl Source {
        Stack::source(self.0)
    }
}

macro_rules! general_heap {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> General for $type {
            #[inline(always)]
            fn source(&self) -> &impl Source {
                <$type>::source(self)
            }

            #[inline(always)]
            fn may_own(&self, block: *mut u8) -> bool {
                <$type>::source(self).owns(block)
            }
        }
    };
}

general_heap!([] Heap<'_>);
general_heap!([L: Lock] SharedHeap<'_, L>);

#[inline(always)]
pub fn allocate(
    region: &impl General,
    layout: Layout,
    site: Option<Site>,
) -> Result<NonNull<u8>, Unmet> {
    source::allocate(region.source(), layout, Call::Foreign(site))
}

/// # Safety
///
/// `block` must be a live block of `region`, and `size` its current size.
#[inline(always)]
pub unsafe fn free(region: &impl General, block: NonNull<u8>, size: usize, site: Option<Site>) {
    // SAFETY: the caller's promise.
    unsafe { source::free(region.source(), block, size, Call::Foreign(site)) }
}

/// # Safety
///
/// As for [`free`], with the size of `old`.
#[inline(always)]
pub unsafe fn resize(
    region: &impl General,
    block: NonNull<u8>,
    old: Layout,
    new: Layout,
    site: Option<Site>,
) -> Result<NonNull<u8>, Unmet> {
    // SAFETY: the caller's promise.
    unsafe { source::resize(region.source(), block, old, new, Call::Foreign(site)) }
}

/// Like [`allocate`], for a block with `malloc`'s header, of which the program has `asked` bytes.
#[inline(always)]
pub fn allocate_with_header(
    region: &impl General,
    (layout, asked): (Layout, usize),
    site: Option<Site>,
) -> Result<NonNull<u8>, Unmet> {
    source::allocate(region.source(), layout, Call::Malloc { site, asked })
}

/// # Safety
///
/// As for [`resize`].
#[inline(always)]
pub unsafe fn resize_with_header(
    region: &impl General,
    block: NonNull<u8>,
    old: Layout,
    (new, asked): (Layout, usize),
    site: Option<Site>,
) -> Result<NonNull<u8>, Unmet> {
    // SAFETY: the caller's promise.
    unsafe {
        source::resize(
            region.source(),
            block,
            old,
            new,
            Call::Malloc { site, asked },
        )
    }
}

/// Counts a request that was not met, tells the fault handler, and describes it.
pub fn refuse(region: &impl General, unmet: Unmet, site: Option<Site>) -> Full {
    raise::report_foreign_full(region.source(), unmet, site)
}

/// Like [`refuse`], for a request that a `try_` verb has refused and counted.
pub fn report_refused(
    region: &impl General,
    (size, shortage): (usize, Shortage),
    site: Option<Site>,
) -> Full {
    raise::tell_of_refusal(
        region.source(),
        Unmet { size, shortage },
        Call::Foreign(site),
    )
}

/// Tells the fault handler that a region outside any map has refused a request.
pub fn report_unmapped(region: &dyn Region, full: Full) {
    full.report(region);
}

/// The request that the caller made, of `size` bytes. Without a `cause`, no layout could hold it.
pub fn unmet(size: usize, cause: Option<Unmet>) -> Unmet {
    Unmet {
        size,
        ..cause.unwrap_or(Unmet::oversized(size))
    }
}

/// The caller's own records say that `block` cannot be freed. The checks say why if they know;
/// if they hold it to be a live block, `damage` does. The program has `given`, which lies past any
/// header.
///
/// # Safety
///
/// Nothing may use `block` if it is a live one.
#[cold]
#[inline(never)]
pub unsafe fn reject(
    region: &impl General,
    [block, given]: [NonNull<u8>; 2],
    damage: Damage,
    site: Option<Site>,
) -> ! {
    let source = region.source();
    // SAFETY: the caller's promise. The checks trust no pointer, and no block has this size.
    let judge =
        |pointer| CHECKED.then(|| unsafe { source.give_back(pointer, usize::MAX) }.err())?;
    if let Some(mut corruption) = judge(block) {
        if corruption.damage == Damage::ForeignPointer {
            corruption = judge(given).unwrap_or(corruption);
        }
        if let Damage::WrongSize { .. } = corruption.damage {
            corruption.damage = damage;
        }
        raise::corruption(source, corruption, Call::Foreign(site));
    }
    raise::stray(source, site)
}

/// # Safety
///
/// No block of the arena may be used again, and it must have made no `Kept` handle.
#[inline]
pub unsafe fn reset_arena(arena: &Arena<'_>, site: Option<Site>) {
    // SAFETY: the caller's promise.
    unsafe { empty_low_end(&arena.source().bump, site) }
}

pub fn reset_stack(stack: &mut Stack<'_>, site: Option<Site>) {
    // SAFETY: references to blocks borrow the stack, and the reset makes its handles stale.
    unsafe { empty_low_end(&Stack::source(stack).bump, site) };
    stack.reset();
}

/// # Safety
///
/// No block of that end may be used again.
#[inline]
unsafe fn empty_low_end(bump: &Bump<'_>, site: Option<Site>) {
    // SAFETY: the caller's promise, and the cursor began at the bottom.
    let outcome = unsafe { bump.rewind(Way::Up, bump.bottom(Way::Up)) };
    raise::expect_intact(bump, outcome, Call::Foreign(site));
}

/// A mark of the low end, as plain numbers.
pub fn mark(stack: &mut Stack<'_>, site: Option<Site>) -> Result<[u64; 3], Unmet> {
    let Mark(epoch) = stack.mark_end::<Low>(Call::Foreign(site))?;
    Ok([epoch.region as u64, epoch.serial, epoch.depth.into()])
}

/// Any numbers may be given, as the stack looks the mark up among its own.
pub fn rewind(stack: &mut Stack<'_>, mark: [u64; 3], site: Option<Site>) -> Result<(), BadMark> {
    let [region, serial, depth] = mark;
    let epoch = Epoch {
        region: region.try_into().map_err(|_| BadMark::Foreign)?,
        serial,
        depth: depth.try_into().map_err(|_| BadMark::Foreign)?,
        way: Way::Up,
    };
    stack.rewind_as(Mark(epoch), Call::Foreign(site))
}

/// Whether freeing `block` would lower the cursor. The error describes popping it if not.
///
/// # Safety
///
/// As for [`free`].
#[inline]
pub unsafe fn check_top(
    stack: &Stack<'_>,
    block: NonNull<u8>,
    size: usize,
    site: Option<Site>,
) -> Result<(), Corruption> {
    let bump = &Stack::source(stack).bump;
    match bump.is_top(block, size) {
        Ok(true) => Ok(()),
        Ok(false) => Err(bump.out_of_order(block, size)),
        Err(corruption) => raise::corruption(stack, corruption, Call::Foreign(site)),
    }
}

impl<'m> UntypedPool<'m> {
    pub fn spec(name: &'static str, object: ObjectLayout, slots: usize) -> Spec {
        Spec::new(name, &Kind::Pool, Some(object.shape(true)), slots)
    }

    /// # Safety
    ///
    /// `grant` must be for a [`spec`](Self::spec) with this `object`.
    pub unsafe fn new(grant: Grant<'m>, object: ObjectLayout) -> Self {
        Self::from_grant(grant, object.shape(true))
    }
}

/// A heap in which, if it `is_skewed`, a `malloc`'s header costs only its 8 bytes.
///
/// # Safety
///
/// The blocks of a skewed one are aligned as the engine's skewed format expects, so only `malloc` may
/// use it.
pub unsafe fn heap(grant: Grant<'_>, is_skewed: bool) -> Heap<'_> {
    // SAFETY: the caller's promise.
    unsafe { Heap::maybe_skewed(grant, is_skewed) }
}

/// # Safety
///
/// As for [`heap`].
pub unsafe fn shared_heap(grant: Grant<'_>, is_skewed: bool) -> SharedHeap<'_> {
    // SAFETY: the caller's promise.
    unsafe { SharedHeap::maybe_skewed(grant, is_skewed) }
}

/// The thread caches of `heap`, for a path that is shorter than [`allocate`]'s.
#[inline(always)]
pub fn caches<'a>(heap: &'a SharedHeap<'_>) -> Option<&'a memplan_engine::caches::Caches> {
    heap.locked.caches()
}

/// Gives the blocks of `heap` backtraces from now on, if this build records any.
pub fn trace_heap(heap: &Heap<'_>) {
    heap.source().trace(false);
}

/// Like [`trace_heap`]. `is_global` says that it serves the real `malloc`.
pub fn trace_shared_heap(heap: &SharedHeap<'_>, is_global: bool) {
    heap.locked.trace(is_global);
}

/// Counts a block that has been taken straight from the [`caches`], with its size and the program's.
#[inline(always)]
pub fn note_cached(heap: &SharedHeap<'_>, block: NonNull<u8>, (size, asked): (usize, usize)) {
    heap.locked
        .owners()
        .made(block, size, Call::Malloc { site: None, asked });
}

/// Counts a block as freed that is about to go straight to the [`caches`]. If it goes to [`free`]
/// after all, it is not counted again.
#[inline(always)]
pub fn note_freeing(heap: &SharedHeap<'_>, block: NonNull<u8>, size: usize) {
    let owners = heap.locked.owners();
    owners.freed(owners.detach(block), size);
}

/// A parent that is chosen at run time.
#[derive(Clone, Copy, Debug)]
pub enum AnyParent<'a> {
    Arena(&'a Arena<'a>),
    Heap(&'a Heap<'a>),
    SharedHeap(&'a SharedHeap<'a>),
}

impl AnyParent<'_> {
    fn lender(&self) -> &dyn Lender {
        match self {
            Self::Arena(arena) => arena,
            Self::Heap(heap) => heap,
            Self::SharedHeap(heap) => heap,
        }
    }
}

// SAFETY: every call goes to one lender.
unsafe impl Lender for AnyParent<'_> {
    fn lend(&self, size: ChunkSize, call: Call) -> Option<NonNull<u8>> {
        self.lender().lend(size, call)
    }

    unsafe fn take_back(&self, block: NonNull<u8>, size: ChunkSize) {
        // SAFETY: the caller's promise.
        unsafe { self.lender().take_back(block, size) }
    }
}

/// Whether this thread is panicking, or under `with_system_allocator`.
#[inline]
pub fn is_system_in_charge() -> bool {
    system::is_in_charge()
}

/// Like [`set_fault_handler`](crate::set_fault_handler), for a handler that runs even inside a `malloc`
/// that is met.
///
/// # Safety
///
/// `handler` must touch nothing that the code which called `malloc` may be changing.
pub unsafe fn set_fault_handler(handler: fn(&Fault<'_>)) {
    handler::FOREIGN.store(handler as *mut (), core::sync::atomic::Ordering::Relaxed);
    crate::base::fault::set_fault_handler(handler);
}

/// Has messages give their advice for a map that is declared in C.
pub fn advise_for_c() {
    crate::base::fault::IS_MAP_IN_C.store(true, core::sync::atomic::Ordering::Relaxed);
}

/// Has captures say that the program is in C, so that the command gives advice that suits it.
/// Returns whether they did.
pub fn record_for_c(is_for_c: bool) -> bool {
    crate::outputs::capture::IS_FOR_C.swap(is_for_c, core::sync::atomic::Ordering::Relaxed)
}

/// Lets a firmware's faults list their regions' blocks in the capture.
pub fn find_regions_with(find: &'static hooks::RegionAt) {
    hooks::REGION_AT.set(Some(find));
}

pub use crate::outputs::capture::maps::MOST_MAPS;

/// A handle on the program's recording, for a caller that has forgotten its own.
pub fn recorder() -> ManuallyDrop<Recorder> {
    ManuallyDrop::new(Recorder(()))
}

/// What the command and memplan-assets write their output with.
#[cfg(feature = "std")]
pub mod output {
    pub use crate::base::holders::place::{Frame, Mode, Module, Place};
    pub use crate::base::report::columns::write_columns;
    pub use crate::base::report::grouped::crate_in;
    pub use crate::base::report::json::Members;
    pub use crate::outputs::capture::format::*;
    pub use crate::outputs::capture::opening::{Cause, Unfinished};
    pub use crate::outputs::capture::pace::Pace;
    pub use crate::outputs::capture::process::*;
    pub use crate::outputs::capture::timeline::Timeline;
    pub use crate::outputs::capture::watcher::mark_as_watched;
    pub use crate::outputs::file::{replace_file, write_file};
    pub use crate::outputs::holders::{Censuses, Clock, HeldRegion, Holders, Taken};
    pub use crate::outputs::resident::{Known, Part, Resident, ResidentProbe};
}
