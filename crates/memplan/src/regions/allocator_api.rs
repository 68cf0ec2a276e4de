//! allocator-api2's `Allocator`, so that `Vec`, `Box` and hashbrown's maps work in regions.
//!
//! Nothing here unwinds: a full region tells the fault handler and returns the error.

use core::alloc::Layout;
use core::ptr::NonNull;

use crate::base::fault::Unmet;
use crate::base::site::Call;
use crate::checks::raise;
use crate::regions::source::{self, Source};

#[inline(always)]
pub(crate) fn as_bytes(
    source: &impl Source,
    layout: Layout,
    block: Result<NonNull<u8>, Unmet>,
) -> Option<NonNull<[u8]>> {
    match block {
        Ok(block) => Some(NonNull::slice_from_raw_parts(block, layout.size())),
        Err(unmet) => {
            raise::report_full(source, unmet);
            None
        }
    }
}

/// Keeps the branch that calls it out of the usual path's way.
#[cold]
#[inline(always)]
pub(crate) fn rarely() {}

macro_rules! allocator {
    ($api:ident, [$($generics:tt)*] $type:ty, |$region:ident| $source:expr) => {
        // SAFETY: a source's blocks are valid for as long as it is borrowed, and every copy of the
        // reference is the same source.
        unsafe impl<$($generics)*> $api::alloc::Allocator for &$type {
            #[inline]
            fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, $api::alloc::AllocError> {
                let $region = *self;
                if layout.size() == 0 {
                    rarely();
                }
                let block = source::allocate($source, layout, Call::Trait);
                as_bytes($source, layout, block).ok_or($api::alloc::AllocError)
            }

            #[inline]
            unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
                let $region = *self;
                // SAFETY: the trait's contract. The size is exact, as no more was ever offered.
                unsafe { source::free($source, block, layout.size(), Call::Trait) }
            }

            #[inline]
            unsafe fn grow(
                &self,
                block: NonNull<u8>,
                old: Layout,
                new: Layout,
            ) -> Result<NonNull<[u8]>, $api::alloc::AllocError> {
                let $region = *self;
                // SAFETY: as in `deallocate`.
                let block = unsafe { source::resize($source, block, old, new, Call::Trait) };
                as_bytes($source, new, block).ok_or($api::alloc::AllocError)
            }

            #[inline]
            unsafe fn grow_zeroed(
                &self,
                block: NonNull<u8>,
                old: Layout,
                new: Layout,
            ) -> Result<NonNull<[u8]>, $api::alloc::AllocError> {
                // SAFETY: the trait's contract, which also makes the new size the larger one.
                unsafe {
                    let grown = self.grow(block, old, new)?;
                    grown.cast::<u8>().add(old.size()).write_bytes(0, new.size() - old.size());
                    Ok(grown)
                }
            }

            #[inline]
            unsafe fn shrink(
                &self,
                block: NonNull<u8>,
                old: Layout,
                new: Layout,
            ) -> Result<NonNull<[u8]>, $api::alloc::AllocError> {
                // SAFETY: the trait's contract; our `grow` resizes in either direction.
                unsafe { self.grow(block, old, new) }
            }
        }
    };
}

macro_rules! every_version {
    ($($region:tt)*) => {
        #[cfg(feature = "allocator-api2-02")]
        allocator!(allocator_api2_02, $($region)*);
        #[cfg(feature = "allocator-api2-04")]
        allocator!(allocator_api2_04, $($region)*);
    };
}

pub(crate) use {allocator, every_version};

source::for_each_general_region!(every_version);
