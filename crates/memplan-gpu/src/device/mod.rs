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

/// Makes a region of a type by passing every call on to a field.
macro_rules! region_by_field {
    ($type:ident, $field:ident) => {
        impl<B: $crate::Backend> memplan::Region for $type<B> {
            fn usage(&self) -> memplan::Usage<'static> {
                memplan::Region::usage(&self.$field)
            }

            fn verify(&self) -> Result<(), memplan::Corruption> {
                self.$field.verify()
            }

            fn next_block(&self, after: Option<&memplan::Block>) -> Option<memplan::Block> {
                memplan::Region::next_block(&self.$field, after)
            }

            fn fail_allocation(&self, nth: usize) -> Result<(), memplan::NotChecked> {
                self.$field.fail_allocation(nth)
            }
        }

        $crate::offset::region_methods!([B: $crate::Backend] $type<B>);
    };
}

use region_by_field;
