//! The control blocks at the end of a map's buffer, each no larger than its kind of region needs.
//!
//! ```text
//! | each region's state | what the monitor reads | a Region for each spec | Map |
//! ```

use core::mem::MaybeUninit;
use core::ptr::NonNull;

use memplan::{Arena, Heap, Reserved, SharedHeap};

use crate::map::Map;
use crate::plan::{Checked, Kind};
use crate::region::{GrowingPool, Pool, Region};
use crate::stack::Stack;

/// What any region's state is aligned to. The other blocks are aligned to a word.
#[repr(C)]
struct Aligned(
    [(Arena<'static>, Stack, Pool, GrowingPool); 0],
    [(Heap<'static>, SharedHeap<'static>, Reserved<'static>); 0],
);

pub(crate) const ALIGN: usize = align_of::<Aligned>();

const _: () = assert!(align_of::<(Map, Region)>() == align_of::<usize>());

/// The bytes of the control blocks that are not in use yet.
pub(crate) struct Control(NonNull<u8>);

const fn room_for<T>() -> usize {
    size_of::<T>().next_multiple_of(ALIGN)
}

fn state_bytes(plan: &Checked<'_>) -> usize {
    let of_kind = |kind| match kind {
        Kind::Arena => room_for::<Arena<'_>>(),
        Kind::Stack => room_for::<Stack>(),
        Kind::Pool => room_for::<Pool>(),
        Kind::GrowingPool => room_for::<GrowingPool>(),
        Kind::Heap => room_for::<Heap<'_>>(),
        Kind::SharedHeap => room_for::<SharedHeap<'_>>(),
        Kind::Reserved => room_for::<Reserved<'_>>(),
    };
    plan.specs
        .iter()
        .filter_map(|it| it.kind())
        .map(of_kind)
        .sum()
}

/// What they take in all, from an address that is a multiple of [`ALIGN`].
pub(crate) fn bytes_for(plan: &Checked<'_>) -> usize {
    let shared = plan.layout.figures_bytes() + size_of::<Map>();
    state_bytes(plan) + shared + plan.specs.len() * size_of::<Region>()
}

impl Control {
    /// Splits the bytes at `first` into those for the regions' states, and the rest.
    ///
    /// # Safety
    ///
    /// `first` must be aligned to [`ALIGN`], and lead to [`bytes_for`] the plan, which nothing else uses
    /// until the map is destroyed.
    pub(crate) unsafe fn split(first: NonNull<u8>, plan: &Checked<'_>) -> [Self; 2] {
        // SAFETY: the caller's promise.
        [first, unsafe { first.add(state_bytes(plan)) }].map(Self)
    }

    /// # Safety
    ///
    /// `bytes_for` must have counted these bytes, and no earlier call may have taken them.
    pub(crate) unsafe fn take<T>(&mut self, len: usize) -> NonNull<T> {
        let taken = self.0;
        // SAFETY: the caller's promise.
        self.0 = unsafe { taken.add(len) };
        taken.cast()
    }

    /// # Safety
    ///
    /// `T` must be the state of the next region's kind.
    pub(crate) unsafe fn keep<T>(&mut self, state: T) -> &'static T {
        // SAFETY: the caller's promise, and every state takes a multiple of the alignment.
        unsafe { self.take::<MaybeUninit<T>>(room_for::<T>()).as_mut() }.write(state)
    }
}
