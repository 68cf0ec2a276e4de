//! The wrapper that attributes a global allocator's blocks to tags.
//!
//! Each block is followed by a word that leads to the tag that made it. Behind the payload it needs no
//! padding, whatever the alignment, and the block keeps the address that its allocator gave it.
//!
//! The compiler takes a block of the global allocator to end with its payload, and may inline one
//! end of its life and not the other. It would then drop the write of the trailer, or treat the
//! read as undefined. So the write is volatile, and a returned block is [`conceal`]ed first.
//!
//! Nothing but the caller's pointer leads to the trailer, so it must still reach the whole block. One
//! that has been through a `Box` does under Tree Borrows, and not under Stacked Borrows.

use core::alloc::{GlobalAlloc, Layout};
use core::ops::Deref;
use core::ptr::{self, NonNull};

use memplan_engine::optimiser::conceal;
#[cfg(feature = "std")]
use memplan_engine::threads;

#[cfg(feature = "std")]
use super::entered;
use super::payer::{Charged, Payer};
#[cfg(feature = "std")]
use super::runtime::Counter;
use super::{Global, Tag, budgets, context, measure, notice};
use crate::base::system::{self, Apart};

/// A [`Payer`] at any address.
#[repr(C, packed)]
struct Trailer(Payer);

/// Wraps a global allocator, and charges each block to the [`Tag`] that it was made under.
///
/// ```standalone_crate
/// use std::alloc::System;
///
/// use memplan::{KIB, Tag, Tagged};
///
/// #[global_allocator]
/// static ALLOCATOR: Tagged<System> = Tagged::new(System);
/// static AUDIO: Tag = Tag::new("audio").with_budget(64 * KIB);
///
/// let mut samples = AUDIO.scope(|| Vec::<u8>::with_capacity(KIB));
/// assert!(samples.try_reserve_exact(64 * KIB).is_ok());
/// assert!(samples.try_reserve_exact(64 * KIB + 1).is_err());
/// println!("{}", memplan::Unmapped);
/// ```
///
/// A block stays with its tag, wherever it is resized or freed. It takes one more pointer's worth
/// from the inner allocator, which no tag pays for.
///
/// A request that would pass its tag's budget is refused: the
/// [fault handler](crate::set_fault_handler) hears of it, and the caller gets null. That is an error
/// from `try_reserve`, and an abort from most other calls.
///
/// With the feature `backtraces`, each block also has its backtrace. The trailer is no larger.
///
/// The fault handler is never refused. Under std it, a panicking thread and code under
/// `with_system_allocator` are served by the system, and appear as `system` and in no tag.
#[derive(Debug, Default)]
pub struct Tagged<A>(A);

impl<A> Tagged<A> {
    /// Wraps `inner`, whose own methods stay within reach through `Deref`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

impl<A> Deref for Tagged<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.0
    }
}

// SAFETY: each block is a block of the inner allocator or the system with room for a trailer, which
// says which of the two takes it back. Faults on this route are reported without unwinding.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Tagged<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `whole` is not empty, and the result is null or a block of that layout.
        unsafe { create(layout, false, |whole| self.0.alloc(whole)) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        unsafe { create(layout, true, |whole| self.0.alloc_zeroed(whole)) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let block = conceal(block);
        // SAFETY: by the trait's contract, this wrapper made the block with this layout.
        unsafe {
            let (payer, whole) = inspect(block, layout);
            let Charged::Static(tag) = payer.charged() else {
                return self.dealloc_with_care(block, layout);
            };
            measure::free(block, layout.size());
            payer.release(layout.size());
            tag.counts.credit(layout.size());
            self.0.dealloc(block, whole);
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let block = conceal(block);
        // SAFETY: as in `dealloc`. The contract also makes the new layout valid, and `serve` checks
        // that it still is with a trailer.
        unsafe {
            let new = Layout::from_size_align_unchecked(new_size, layout.align());
            let (payer, whole) = inspect(block, layout);
            let charged = payer.charged();
            if matches!(charged, Charged::System) != system::is_in_charge() {
                return system::hand_over(self, block, layout, new);
            }
            if notice(Global::Tagged, new).is_break() {
                return ptr::null_mut();
            }
            let old = Some((payer, layout.size()));
            let get = |new: Layout| self.0.realloc(block, whole, new.size());
            match charged {
                Charged::Static(tag) => {
                    measure::resize(block, layout.size(), new_size, || serve(tag, old, new, get))
                }
                #[cfg(feature = "std")]
                Charged::Runtime(tag) => out_of_line(|| {
                    measure::resize(block, layout.size(), new_size, || {
                        serve_runtime(tag, old, new, get)
                    })
                }),
                Charged::System => signed(
                    new,
                    || Payer::SYSTEM,
                    |new| Apart.realloc(block, whole, new.size()),
                ),
            }
        }
    }
}

impl<A: GlobalAlloc> Tagged<A> {
    /// Frees a block of a run-time tag or of the system.
    ///
    /// # Safety
    ///
    /// As for `dealloc`, and the block must have been concealed.
    #[cold]
    #[inline(never)]
    unsafe fn dealloc_with_care(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe {
            let (payer, whole) = inspect(block, layout);
            #[cfg(feature = "std")]
            if let Charged::Runtime(tag) = payer.charged() {
                measure::free(block, layout.size());
                measure::note_slow_free();
                payer.release(layout.size());
                tag.credit(layout.size());
                return self.0.dealloc(block, whole);
            }
            debug_assert!(matches!(payer.charged(), Charged::System));
            measure::note_slow_free();
            Apart.dealloc(block, whole);
        }
    }
}

/// Keeps `body` out of the path that static tags take.
#[cfg(feature = "std")]
#[cold]
#[inline(never)]
fn out_of_line<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Makes a new block.
///
/// # Safety
///
/// As for [`serve`].
#[inline(always)]
unsafe fn create(layout: Layout, is_zeroed: bool, get: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    let size = layout.size();
    let (tag, shortcut) = context::with(|context| (context.payer(), context.shortcut()));
    let routine = shortcut.filter(|own| !system::is_in_charge() && own.try_charge(size));
    // SAFETY: the caller's promise. A routine block is too small for its trailer to make any
    // layout invalid.
    unsafe {
        let Some(own) = routine else {
            return create_with_care(layout, is_zeroed, get);
        };
        let block = get(with_trailer_unchecked(layout));
        if block.is_null() {
            tag.counts.credit(size);
        } else {
            sign(block, size, Payer::of_new(tag, size));
            own.count_allocation();
        }
        block
    }
}

/// # Safety
///
/// As for [`serve`].
#[cold]
#[inline(never)]
unsafe fn create_with_care(
    layout: Layout,
    is_zeroed: bool,
    get: impl FnOnce(Layout) -> *mut u8,
) -> *mut u8 {
    if notice(Global::Tagged, layout).is_break() {
        return ptr::null_mut();
    }
    // SAFETY: the caller's promise, and the system's blocks are as good.
    unsafe {
        match (system::is_in_charge(), is_zeroed) {
            (true, true) => signed(layout, || Payer::SYSTEM, |whole| Apart.alloc_zeroed(whole)),
            (true, false) => signed(layout, || Payer::SYSTEM, |whole| Apart.alloc(whole)),
            (false, _) => measure::allocate(layout.size(), || {
                #[cfg(feature = "std")]
                if let Some(tag) = context::with(|context| context.runtime_tag()) {
                    return serve_runtime(tag, None, layout, get);
                }
                serve(context::with(|context| context.payer()), None, layout, get)
            }),
        }
    }
}

/// Takes a block of `tag` from its `old` payer and size, if any, to `layout`, if the budget allows.
///
/// # Safety
///
/// `get` must return null, or a block of the layout that it is given.
#[inline(always)]
unsafe fn serve(
    tag: &'static Tag,
    old: Option<(Payer, usize)>,
    layout: Layout,
    get: impl FnOnce(Layout) -> *mut u8,
) -> *mut u8 {
    let (old_size, size) = (old.map_or(0, |(_, size)| size), layout.size());
    let payer = || {
        old.inspect(|&(payer, size)| payer.release(size));
        Payer::of_new(tag, size)
    };
    let block = budgets::charge(
        tag,
        (old_size, size),
        |growth| budgets::decide(tag, size, growth),
        // SAFETY: the caller's promise.
        #[inline(always)]
        || NonNull::new(unsafe { signed(layout, payer, get) }).ok_or(()),
    );
    (block.and_then(Result::ok)).map_or(ptr::null_mut(), NonNull::as_ptr)
}

/// Like [`serve`], for a run-time tag.
///
/// # Safety
///
/// As for [`serve`].
#[cfg(feature = "std")]
#[inline(always)]
unsafe fn serve_runtime(
    tag: &'static Counter,
    old: Option<(Payer, usize)>,
    layout: Layout,
    get: impl FnOnce(Layout) -> *mut u8,
) -> *mut u8 {
    // The tag needs no slot, but a backtrace does.
    if threads::slot() >= threads::SLOTS || !entered::are_counted() {
        entered::own_slot(threads::claim);
    }
    let (old_size, size) = (old.map_or(0, |(_, size)| size), layout.size());
    let growth = size.saturating_sub(old_size);
    if !tag.reserve(size, growth) {
        return ptr::null_mut();
    }
    let payer = || {
        old.inspect(|&(payer, size)| payer.release(size));
        Payer::of_new(tag, size)
    };
    // SAFETY: the caller's promise.
    let block = unsafe { signed(layout, payer, get) };
    if block.is_null() {
        tag.cancel(growth);
    } else {
        tag.charge((old_size, size), |level| Payer::note_level(tag, level));
    }
    block
}

/// A block from `get` with a trailer that names `payer`, or null.
///
/// # Safety
///
/// As for [`serve`].
#[inline(always)]
unsafe fn signed(
    layout: Layout,
    payer: impl FnOnce() -> Payer,
    get: impl FnOnce(Layout) -> *mut u8,
) -> *mut u8 {
    let block = with_trailer(layout).map_or(ptr::null_mut(), get);
    if !block.is_null() {
        // SAFETY: the block has room for a trailer after its payload.
        unsafe { sign(block, layout.size(), payer()) };
    }
    block
}

/// `None` if that is more than any layout can be.
#[inline(always)]
fn with_trailer(layout: Layout) -> Option<Layout> {
    Some(layout.extend(Layout::new::<Trailer>()).ok()?.0)
}

/// # Safety
///
/// [`with_trailer`] must accept `layout`.
#[inline(always)]
unsafe fn with_trailer_unchecked(layout: Layout) -> Layout {
    let size = layout.size() + size_of::<Trailer>();
    // SAFETY: the caller's promise.
    unsafe { Layout::from_size_align_unchecked(size, layout.align()) }
}

/// # Safety
///
/// `block` must have room for a trailer after `size` bytes.
#[inline(always)]
unsafe fn sign(block: *mut u8, size: usize, payer: Payer) {
    // SAFETY: the caller's promise.
    unsafe {
        block
            .add(size)
            .cast::<Trailer>()
            .write_volatile(Trailer(payer))
    }
}

/// A block's payer, and its layout with the trailer.
///
/// # Safety
///
/// `block` must be a live block that a [`Tagged`] made for `layout`.
#[inline(always)]
unsafe fn inspect(block: *mut u8, layout: Layout) -> (Payer, Layout) {
    // SAFETY: the block was signed, and was made with this layout and a trailer.
    unsafe {
        let payer = block.add(layout.size()).cast::<Trailer>().read().0;
        (payer, with_trailer_unchecked(layout))
    }
}
