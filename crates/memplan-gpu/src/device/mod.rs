//! Buffers and textures on a real device. All that the back ends have in common is here.

mod atlas;
pub(crate) mod backend;
mod buffer;
mod error;
mod gpu;
pub(crate) mod staging;
#[cfg(test)]
mod tests;
#[cfg(feature = "assets")]
mod tiles;

pub use self::atlas::{Atlas, Sprite};
pub use self::backend::{Backend, TexelFormat};
pub use self::buffer::{
    Binding, HeapBuffer, HighEnd, Index, Indices, RingBuffer, StackBuffer, Vertices,
};
pub use self::error::GpuError;
pub use self::gpu::Gpu;
#[cfg(feature = "assets")]
pub use self::tiles::TileStore;

/// Makes a region of a type that keeps its figures in the offset allocator `offsets`.
macro_rules! device_region {
    ($type:ident) => {
        memplan::__region_by_field!([B: $crate::Backend] $type<B>, offsets);
        $crate::offset::gpu_region_methods!([B: $crate::Backend] $type<B>);
    };
}

use device_region;
