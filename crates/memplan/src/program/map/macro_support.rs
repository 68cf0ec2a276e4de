//! What the expansion of [`memory_map!`](crate::memory_map) calls. Not for direct use.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
#[cfg(feature = "std")]
use std::sync::OnceLock;

use super::layout::Draft;
use super::plan::LaidOut;
use super::{Map, MapError, Plan, Spec};
use crate::base::sync::{DefaultLock, Lock};
use crate::regions::heap::{Heap, SharedHeap};

/// A map's static. It has no flag, so it may lie in a section that is never initialised.
#[repr(C)]
pub struct Storage<const LEN: usize, A>([A; 0], UnsafeCell<MaybeUninit<[u8; LEN]>>);

// SAFETY: it has no method that reaches the bytes.
unsafe impl<const LEN: usize, A> Sync for Storage<LEN, A> {}

impl<const LEN: usize, A> Storage<LEN, A> {
    pub const fn uninit() -> Self {
        Self([], UnsafeCell::new(MaybeUninit::uninit()))
    }
}

/// Turns a number into a type with that alignment.
pub trait Aligned<const ALIGN: usize> {
    type Type;
}

macro_rules! aligned_types {
    ($($name:ident $align:literal)*) => {$(
        #[repr(align($align))]
        pub struct $name;

        impl Aligned<$align> for () {
            type Type = $name;
        }
    )*};
}

aligned_types!(A16 16 A32 32 A64 64 A128 128 A256 256 A512 512 A1K 1024 A2K 2048 A4K 4096);

/// Loaders do not all honour more than this, so a larger alignment is found at run time.
const MOST_STATIC_ALIGN: usize = 4096;

pub const fn static_align<const N: usize>(plan: &Plan<N>) -> usize {
    let align = draft(plan).preferred_align();
    if align < MOST_STATIC_ALIGN {
        align
    } else {
        MOST_STATIC_ALIGN
    }
}

/// Stops the compiler if the plan has a mistake.
pub const fn static_len<const N: usize>(plan: &Plan<N>) -> usize {
    let (draft, align) = (draft(plan), static_align(plan));
    let most_skipped = draft.skip_for(0, align) + (draft.preferred_align() - align);
    // A sum that wrapped would give a static that compiles, and is too short.
    draft.len().saturating_add(most_skipped)
}

/// Stops the compiler if the plan has a mistake.
pub const fn checked<const N: usize>(plan: Plan<N>) -> Plan<N> {
    draft(&plan);
    plan
}

pub const fn declared_as(mut spec: Spec, declaration: &'static &'static str) -> Spec {
    spec.declaration = Some(declaration);
    spec
}

pub const fn lean<const N: usize>(plan: Plan<N>) -> Plan<N> {
    plan.lean()
}

/// # Safety
///
/// Nothing else may use `storage`. Its parameters must be what the functions above give for `plan`.
pub const unsafe fn map_over<const N: usize, const LEN: usize, A>(
    plan: &Plan<N>,
    storage: &'static Storage<LEN, A>,
) -> Map<'static, N> {
    let draft = draft(plan);
    // SAFETY: a reference is not null.
    let first = unsafe { NonNull::new_unchecked(storage.1.get().cast::<u8>()) };
    // SAFETY: the caller's promise. `static_len` left room for the entries and for aligning them.
    unsafe {
        Map::from_parts(
            LaidOut::new(&draft, 0),
            NonNull::slice_from_raw_parts(first, LEN),
            draft.preferred_align(),
        )
    }
}

/// A map that asks the operating system for its memory on first use.
#[cfg(feature = "std")]
pub struct OsMap<const N: usize> {
    plan: &'static Plan<N>,
    map: OnceLock<Result<Map<'static, N>, MapError>>,
}

#[cfg(feature = "std")]
impl<const N: usize> OsMap<N> {
    pub const fn new(plan: &'static Plan<N>) -> Self {
        let map = OnceLock::new();
        Self { plan, map }
    }
}

/// What the macro keeps a map in. It is private, so that finding the map runs none of the user's code.
trait Declared<const N: usize> {
    fn map(&self) -> Result<&Map<'static, N>, MapError>;
}

impl<const N: usize> Declared<N> for Map<'static, N> {
    #[inline(always)]
    fn map(&self) -> Result<&Self, MapError> {
        Ok(self)
    }
}

#[cfg(feature = "std")]
impl<const N: usize> Declared<N> for OsMap<N> {
    fn map(&self) -> Result<&Map<'static, N>, MapError> {
        let map = self.map.get_or_init(|| Map::from_os(self.plan));
        map.as_ref().map_err(|error| *error)
    }
}

#[allow(private_bounds, reason = "that seals it")]
#[inline(always)]
pub fn map_in<const N: usize>(declared: &impl Declared<N>) -> Result<&Map<'static, N>, MapError> {
    declared.map()
}

#[allow(private_bounds, reason = "that seals it")]
#[inline(always)]
pub fn heap_in<const N: usize, L: Lock>(
    declared: &'static impl Declared<N>,
    name: &'static str,
) -> Option<SharedHeap<'static, L>> {
    declared.map().ok()?.take(name).ok()
}

const fn draft<const N: usize>(plan: &Plan<N>) -> Draft<'_> {
    match plan.draft() {
        Ok(draft) => draft,
        Err(error) => error.panic(),
    }
}

/// The regions that can be declared the global allocator.
#[diagnostic::on_unimplemented(
    message = "only a heap can be the global allocator",
    note = "`'static` values would outlive the reset of any other region"
)]
pub trait CanBeGlobal {
    type Lock: Lock;
}

impl CanBeGlobal for Heap<'_> {
    type Lock = DefaultLock;
}

impl<L: Lock> CanBeGlobal for SharedHeap<'_, L> {
    type Lock = L;
}
