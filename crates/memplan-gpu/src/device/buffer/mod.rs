//! Buffers that an offset allocator divides up, and the verbs that fill them.

mod heap;
mod placed;
mod ring;
mod stack;

use bytemuck::NoUninit;

pub use self::heap::HeapBuffer;
pub use self::placed::{Binding, Index, Indices, Vertices};
pub use self::ring::RingBuffer;
pub use self::stack::{HighEnd, StackBuffer};
use super::backend::{BindingLimits, Buffer};
use super::error::within;
use super::staging::COPY_ALIGN;
use super::{Backend, Gpu, GpuError};
use crate::Span;

/// A uniform block's size is a multiple of this, in std140 and in WGSL.
const UNIFORM_GRAIN: u64 = 16;

/// A buffer and its device.
struct Memory<B: Backend> {
    gpu: Gpu<B>,
    buffer: Buffer<B>,
}

impl<B: Backend> Memory<B> {
    fn new(gpu: &Gpu<B>, name: &str, size: u64) -> Result<Self, GpuError> {
        Ok(Self {
            buffer: gpu.new_buffer(name, size)?,
            gpu: gpu.clone(),
        })
    }
}

/// Somewhere to upload to. The verbs are written once, over this.
trait Destination<B: Backend> {
    fn memory(&self) -> &Memory<B>;

    /// A span, and how many bytes just before it hold nothing.
    #[track_caller]
    fn place(&mut self, size: u64, align: u64) -> Result<(Span, u64), GpuError>;

    #[track_caller]
    fn put(&mut self, bytes: &[u8], grain: u64, align: u64) -> Result<Span, GpuError> {
        // The least multiple of `align` at which a copy may start.
        let align = align << COPY_ALIGN.ilog2().saturating_sub(align.trailing_zeros());
        let (span, lead) = self.place((bytes.len() as u64).next_multiple_of(grain), align)?;
        let Memory { gpu, buffer } = self.memory();
        let range = (span.offset(), span.end());
        gpu.with_state(|state| {
            (state.staging).write_bytes(&mut state.backend, buffer, range, lead, bytes)
        })?;
        Ok(span)
    }

    /// Places items at a multiple of their size, and gives the span and the first one's number.
    #[track_caller]
    fn put_items<T: NoUninit>(&mut self, items: &[T]) -> Result<(Span, u32), GpuError> {
        const { assert!(size_of::<T>() > 0, "a vertex must have a size") };
        let stride = size_of::<T>() as u64;
        let span = self.put(bytemuck::cast_slice(items), COPY_ALIGN as u64, stride)?;
        Ok((span, (span.offset() / stride) as u32))
    }

    #[track_caller]
    fn put_vertices<T: NoUninit>(&mut self, vertices: &[T]) -> Result<Vertices, GpuError> {
        let (span, first) = self.put_items(vertices)?;
        Ok(Vertices::new(span, first, vertices.len()))
    }

    #[track_caller]
    fn put_indices<I: Index>(&mut self, indices: &[I]) -> Result<Indices<I>, GpuError> {
        let (span, first) = self.put_items(indices)?;
        Ok(Indices::new(span, first, indices.len()))
    }

    #[track_caller]
    fn put_uniform<T: NoUninit>(&mut self, value: &T) -> Result<Binding, GpuError> {
        let (limits, bytes) = (self.memory().gpu.limits.uniform, bytemuck::bytes_of(value));
        self.put_binding("the bytes of a uniform", limits, bytes, UNIFORM_GRAIN)
    }

    #[track_caller]
    fn put_storage<T: NoUninit>(&mut self, items: &[T]) -> Result<Binding, GpuError> {
        let limits = self.memory().gpu.limits.storage;
        let limits = limits.ok_or(GpuError::Unsupported("storage buffers"))?;
        let bytes = bytemuck::cast_slice(items);
        self.put_binding(
            "the bytes of a storage binding",
            limits,
            bytes,
            COPY_ALIGN as u64,
        )
    }

    #[track_caller]
    fn put_binding(
        &mut self,
        what: &'static str,
        limits: BindingLimits,
        bytes: &[u8],
        grain: u64,
    ) -> Result<Binding, GpuError> {
        within(what, bytes.len() as u64, 1, limits.size / grain * grain)?;
        self.put(bytes, grain, limits.align).map(Binding::new)
    }
}

/// The verbs of a [`Destination`]. `$region` is what a fault is raised on.
macro_rules! upload_verbs {
    (|$this:ident| $region:expr) => {
        upload_verbs! {
            |$this| $region;

            /// Uploads vertices or instances, at a multiple of their size.
            upload_vertices, try_upload_vertices, put_vertices
            <T: bytemuck::NoUninit>(vertices: &[T]) -> $crate::Vertices;

            /// Uploads indices of 16 or 32 bits.
            upload_indices, try_upload_indices, put_indices
            <I: $crate::Index>(indices: &[I]) -> $crate::Indices<I>;

            /// Uploads a uniform block, aligned as the device asks and padded to 16 bytes.
            upload_uniform, try_upload_uniform, put_uniform
            <T: bytemuck::NoUninit>(value: &T) -> $crate::Binding;

            /// Uploads at least one item of storage data, aligned as the device asks.
            upload_storage, try_upload_storage, put_storage
            <T: bytemuck::NoUninit>(items: &[T]) -> $crate::Binding;
        }
    };
    (|$this:ident| $region:expr; $(
        $(#[$doc:meta])* $plain:ident, $fallible:ident, $put:ident
        <$item:ident: $bound:path>($data:ident: $type:ty) -> $placed:ty;
    )+) => {$(
        $(#[$doc])*
        ///
        /// If there is no room it raises a [fault](memplan::Fault), and on any other error it panics.
        #[track_caller]
        pub fn $plain<$item: $bound>(&mut self, $data: $type) -> $placed {
            match self.$put($data) {
                Ok(placed) => placed,
                Err(error) => {
                    let $this = self;
                    error.raise($region)
                }
            }
        }

        #[doc = concat!("Like [`", stringify!($plain), "`](Self::", stringify!($plain), "), but returns the error.")]
        #[track_caller]
        pub fn $fallible<$item: $bound>(&mut self, $data: $type) -> Result<$placed, $crate::GpuError> {
            self.$put($data)
        }
    )+};
}

use upload_verbs;
