//! Stretches of code that must not allocate.

use core::alloc::Layout;
use core::ops::ControlFlow;

use super::{context, current};
use crate::base::fault::{self, Forbidden};
use crate::base::report::Commas;
use crate::base::site::Site;
use crate::base::sync::AtomicU8;
use crate::base::sync::Ordering::Relaxed;
use crate::base::system;

/// Stands in for the size of a caught request while the global allocator is being probed.
const PROBING: usize = usize::MAX;

/// The [`Global`] that the global allocator is known to be, or 0.
static HEARD: AtomicU8 = AtomicU8::new(0);

/// Our global allocators.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Global {
    Heap = 1,
    Tagged,
}

impl Global {
    /// The one that gets the program's requests first, if any does. Any other allocator is asked for
    /// a byte. Without std it is the last of them to have had a request.
    pub(super) fn find() -> Option<Self> {
        #[cfg(feature = "std")]
        if HEARD.load(Relaxed) == 0 {
            probe();
        }
        Self::found()
    }

    /// What [`find`](Self::find) has learnt so far.
    pub(super) fn found() -> Option<Self> {
        let heard = HEARD.load(Relaxed);
        [Self::Heap, Self::Tagged]
            .into_iter()
            .find(|&it| it as u8 == heard)
    }
}

/// Runs `body`, and panics afterwards if it allocated from the global allocator on this thread.
///
/// The [fault handler](crate::set_fault_handler) hears of the first request, which is served as
/// usual. With the feature `backtraces`, the fault names the line that made it. Resizing a
/// block counts. Freeing one does not, and nor does code under `with_system_allocator`.
///
/// ```standalone_crate
/// use std::alloc::System;
///
/// #[global_allocator]
/// static ALLOCATOR: memplan::Tagged<System> = memplan::Tagged::new(System);
///
/// let mut mix = Vec::with_capacity(512);
/// memplan::assert_no_allocation(|| mix.resize(512, 0.0f32));
/// let overfill = move || memplan::assert_no_allocation(|| mix.resize(2048, 0.0));
/// assert!(std::panic::catch_unwind(overfill).is_err());
/// ```
///
/// # Panics
///
/// Also if the global allocator is neither a [`Tagged`](crate::Tagged) nor a
/// [`GlobalHeap`](crate::GlobalHeap), since nothing would be seen. Without std that is known only
/// once one of them has had a request, and the whole program counts as this thread.
#[track_caller]
pub fn assert_no_allocation<R>(body: impl FnOnce() -> R) -> R {
    assert!(
        Global::find().is_some(),
        "`assert_no_allocation` has seen no `Tagged` or `GlobalHeap` as the global allocator"
    );
    let ban = Ban::impose(0);
    let result = body();
    let size = ban.caught();
    drop(ban);
    // A second panic would abort, and the handler has been told.
    assert!(
        size == 0 || system::is_panicking(),
        "{} must not allocate, and {} B were asked for",
        Site::caller(),
        Commas(size as u64)
    );
    result
}

/// Our global allocators call this first on every request. On `Break` they return null.
#[inline(always)]
pub(crate) fn notice(by: Global, layout: Layout) -> ControlFlow<()> {
    if !system::EXISTS {
        HEARD.store(by as u8, Relaxed);
    }
    match context::with(|context| context.forbidden_at()) {
        None => ControlFlow::Continue(()),
        Some(guard) => catch(by, guard, layout),
    }
}

#[cold]
#[inline(never)]
fn catch(by: Global, guard: Site, layout: Layout) -> ControlFlow<()> {
    context::with(|context| {
        let caught = context.caught.load(Relaxed);
        if caught == PROBING {
            HEARD.store(by as u8, Relaxed);
            return ControlFlow::Break(());
        }
        let is_forbidden = context.forbids_excused.load(Relaxed) || !system::is_excused();
        // An uncounted request is our own, and may be made under a lock that a report needs.
        if caught == 0 && is_forbidden && !system::is_uncounted() {
            context.caught.store(layout.size(), Relaxed);
            let forbidden = Forbidden::new(guard, layout, current().map(|(name, _)| *name));
            fault::report_forbidden(context.paying_row(), forbidden);
        }
        ControlFlow::Continue(())
    })
}

/// Sends the global allocator a request, which ours decline, so that it shows in no figure.
#[cfg(feature = "std")]
#[cold]
fn probe() {
    let _ban = Ban::impose(PROBING);
    let layout = Layout::new::<u8>();
    // The compiler may remove an allocation that it can see is unused.
    let alloc = core::hint::black_box(std::alloc::alloc as unsafe fn(Layout) -> *mut u8);
    // SAFETY: the layout is not empty, and a block is freed with the layout that made it.
    unsafe {
        let block = alloc(layout);
        if !block.is_null() {
            std::alloc::dealloc(block, layout);
        }
    }
}

/// Forbids allocation until it is dropped. It holds the state of the ban around it.
struct Ban {
    line: Option<Site>,
    forbids_excused: bool,
    caught: usize,
    is_probe: bool,
}

impl Ban {
    #[track_caller]
    fn impose(caught: usize) -> Self {
        let line = Site::caller();
        context::with(|context| {
            let outer = Self {
                line: context.forbidden_at(),
                forbids_excused: context.forbids_excused.load(Relaxed),
                caught: context.caught.load(Relaxed),
                is_probe: caught == PROBING,
            };
            context.forbids_excused.store(system::is_excused(), Relaxed);
            context.caught.store(caught, Relaxed);
            context.set_forbidden_at(Some(line));
            outer
        })
    }

    fn caught(&self) -> usize {
        context::with(|context| context.caught.load(Relaxed))
    }
}

impl Drop for Ban {
    fn drop(&mut self) {
        context::with(|context| {
            context.set_forbidden_at(self.line);
            context.forbids_excused.store(self.forbids_excused, Relaxed);
            // What this ban caught has broken the outer one too.
            if self.caught != 0 {
                context.caught.store(self.caught, Relaxed);
            }
        });
        // The probe may be made from inside anything.
        if !self.is_probe {
            fault::postponed::tell_own();
        }
    }
}
