//! The memory that a region is made from.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use crate::base::report::Monitor;
use crate::checks::meter::Outlet;

/// Exclusive use of some bytes for `'m`, and the budget that goes with them.
///
/// In a release build the bytes are the budget. In a checked build they also hold the records, so
/// `start` and `budget` describe the range that a release build would have had.
pub struct Grant<'m> {
    pub(crate) name: &'static str,
    pub(crate) bytes: NonNull<[u8]>,
    pub(crate) start: usize,
    pub(crate) budget: usize,
    /// The slots that a map declared for a pool.
    pub(crate) slots: Option<usize>,
    pub(crate) outlet: Outlet<'m>,
    pub(crate) map: Option<Monitor<'m>>,
    pub(crate) borrow: PhantomData<&'m mut [MaybeUninit<u8>]>,
}

impl<'m> Grant<'m> {
    pub(crate) fn over(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        let budget = buffer.len();
        let base = NonNull::from(buffer).cast::<u8>();
        Self {
            name,
            bytes: NonNull::slice_from_raw_parts(base, budget),
            start: base.addr().get(),
            budget,
            slots: None,
            outlet: Outlet::Nowhere,
            map: None,
            borrow: PhantomData,
        }
    }

    /// A grant for a pool that gets its memory later, from a parent.
    pub(crate) fn without_bytes(name: &'static str, slots: usize) -> Self {
        Self {
            slots: Some(slots),
            ..Self::over(name, &mut [])
        }
    }
}

/// Part `index` of `bytes`, where each part has `len` bytes.
pub(crate) fn part_of(bytes: NonNull<[u8]>, index: usize, len: usize) -> NonNull<[u8]> {
    slice_of(bytes, index * len, len)
}

/// `len` of `bytes`, from `offset`.
pub(crate) fn slice_of(bytes: NonNull<[u8]>, offset: usize, len: usize) -> NonNull<[u8]> {
    assert!(
        offset <= bytes.len() && len <= bytes.len() - offset,
        "outside the grant"
    );
    let start = bytes
        .cast::<u8>()
        .map_addr(|base| base.saturating_add(offset));
    NonNull::slice_from_raw_parts(start, len)
}
