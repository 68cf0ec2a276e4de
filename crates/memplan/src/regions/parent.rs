//! Where a [`GrowingPool`](crate::GrowingPool) gets its chunks.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::NonNull;

use crate::base::site::Call;
use crate::regions::source;

/// An allocator that a [`GrowingPool`](crate::GrowingPool) can take chunks from.
///
/// A reference to any arena, scope, stack or heap is one, and so is `std::alloc::System`. The
/// wrappers in this module make any other allocator one.
///
/// ```
/// use memplan::{Arena, GrowingPool, parent::Parent};
///
/// fn particles<P: Parent>(parent: P) -> GrowingPool<[f32; 4], P> {
///     GrowingPool::new("particles", parent, 10_000)
/// }
///
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let level = Arena::new("level", &mut buffer);
/// let (in_a_region, unbounded) = (particles(&level), particles(std::alloc::System));
/// assert_eq!(*in_a_region.boxed([1.0; 4]), *unbounded.boxed([1.0; 4]));
/// ```
pub trait Parent: Lender {}

impl<P: Lender> Parent for P {}

pub(crate) use sealed::{ChunkSize, Lender};

mod sealed {
    use super::{Call, Layout, NonNull};

    #[derive(Clone, Copy)]
    pub struct ChunkSize {
        /// Never zero-sized.
        pub(crate) layout: Layout,
        /// What a release build would ask for, and what a region's budget is charged.
        pub(crate) charged: Layout,
    }

    /// # Safety
    ///
    /// A block fits its layout, and stays valid until it is taken back or `self` is dropped.
    pub unsafe trait Lender {
        fn lend(&self, size: ChunkSize, call: Call) -> Option<NonNull<u8>>;

        /// # Safety
        ///
        /// `block` must have been lent by `self` for `size`, and must not be used again.
        unsafe fn take_back(&self, block: NonNull<u8>, size: ChunkSize);
    }
}

/// Makes any [`GlobalAlloc`] a [`Parent`].
///
/// ```
/// use memplan::{GrowingPool, parent::Global};
///
/// let nodes = GrowingPool::new("nodes", Global(&std::alloc::System), 100);
/// assert_eq!(*nodes.boxed(7u64), 7);
/// ```
#[derive(Debug)]
pub struct Global<'a, A: GlobalAlloc + ?Sized>(pub &'a A);

// SAFETY: `GlobalAlloc` promises the same, and the allocator stays in place while it is borrowed.
unsafe impl<A: GlobalAlloc + ?Sized> Lender for Global<'_, A> {
    fn lend(&self, size: ChunkSize, _call: Call) -> Option<NonNull<u8>> {
        // SAFETY: a chunk is never zero-sized.
        NonNull::new(unsafe { self.0.alloc(size.layout) })
    }

    unsafe fn take_back(&self, block: NonNull<u8>, size: ChunkSize) {
        // SAFETY: the caller's promise.
        unsafe { self.0.dealloc(block.as_ptr(), size.layout) }
    }
}

#[cfg(feature = "std")]
// SAFETY: as for `Global`.
unsafe impl Lender for std::alloc::System {
    fn lend(&self, size: ChunkSize, call: Call) -> Option<NonNull<u8>> {
        Global(self).lend(size, call)
    }

    unsafe fn take_back(&self, block: NonNull<u8>, size: ChunkSize) {
        // SAFETY: the caller's promise.
        unsafe { Global(self).take_back(block, size) }
    }
}

/// Declares the wrapper for one version of allocator-api2.
macro_rules! allocator_parent {
    ($feature:literal, $name:ident, $api:ident) => {
        #[doc = concat!("Makes any `Allocator` of the feature `", $feature, "` a [`Parent`].")]
        ///
        /// ```
        #[doc = concat!("# use ", stringify!($api), " as allocator_api2;")]
        #[doc = concat!("let parent = memplan::parent::", stringify!($name), "(allocator_api2::alloc::Global);")]
        /// let nodes = memplan::GrowingPool::new("nodes", parent, 100);
        /// assert_eq!(*nodes.boxed(7u64), 7);
        /// ```
        #[cfg(feature = $feature)]
        #[derive(Debug)]
        pub struct $name<A>(pub A);

        #[cfg(feature = $feature)]
        // SAFETY: `Allocator` promises the same.
        unsafe impl<A: $api::alloc::Allocator> Lender for $name<A> {
            fn lend(&self, size: ChunkSize, _call: Call) -> Option<NonNull<u8>> {
                self.0.allocate(size.layout).ok().map(NonNull::cast)
            }

            unsafe fn take_back(&self, block: NonNull<u8>, size: ChunkSize) {
                // SAFETY: the caller's promise.
                unsafe { self.0.deallocate(block, size.layout) }
            }
        }
    };
}

allocator_parent!("allocator-api2-02", Allocator02, allocator_api2_02);
allocator_parent!("allocator-api2-04", Allocator04, allocator_api2_04);

/// Makes a reference to a region a [`Parent`].
macro_rules! region_parent {
    ([$($generics:tt)*] $type:ty, |$region:ident| $source:expr) => {
        // SAFETY: a source's blocks are valid for as long as it is borrowed.
        unsafe impl<$($generics)*> Lender for &$type {
            fn lend(&self, size: ChunkSize, call: Call) -> Option<NonNull<u8>> {
                let $region = *self;
                source::allocate($source, size.charged, call.for_chunk(size.layout.size())).ok()
            }

            unsafe fn take_back(&self, block: NonNull<u8>, size: ChunkSize) {
                let $region = *self;
                // SAFETY: the caller's promise.
                unsafe { source::free($source, block, size.charged.size(), Call::Drop) }
            }
        }
    };
}

source::for_each_general_region!(region_parent);
