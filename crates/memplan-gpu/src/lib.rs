//! GPU memory with exact budgets: a few large buffers and textures, and everything placed in them
//! by offset. They have the names, errors and reports of memplan's other regions.
//!
//! | what you place | offsets alone | with a back end |
//! |---|---|---|
//! | a level's or a menu's data, which goes all at once | [`OffsetStack`] | `StackBuffer` |
//! | a frame's instances and uniforms | [`OffsetRing`] | `RingBuffer` |
//! | meshes that come and go in any order | [`OffsetHeap`] | `HeapBuffer` |
//! | images | | `Atlas` |
//! | the tiles of `memplan-assets` (feature `assets`) | | `TileStore` |
//!
//! The offset allocators suit any graphics API. They need no `std`, and keep their records in the
//! global allocator. The features `wgpu` (for wgpu 31), `wgpu-30` and `gl` each add a back end;
//! start at `Gpu`.
//!
//! ```
//! let mut meshes = memplan_gpu::OffsetHeap::new("meshes", 1 << 20);
//! let stride = 20;
//! meshes.alloc(90, 4);
//! let rock = meshes.alloc(36 * stride, stride);
//! let base_vertex = rock.offset() / stride;
//! assert_eq!(base_vertex, 5);
//! assert!(memplan::Unmapped.to_string().contains("gpu-heap"));
//! ```

#![no_std]
#![deny(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "wgpu", feature = "wgpu-30", feature = "gl"))]
extern crate std;

#[cfg(any(feature = "wgpu", feature = "wgpu-30", feature = "gl"))]
mod device;
#[cfg(feature = "gl")]
#[allow(unsafe_code, reason = "every call to OpenGL is unsafe")]
mod gl;
mod offset;
#[cfg(feature = "wgpu")]
#[path = "wgpu/v31.rs"]
mod wgpu;
#[cfg(feature = "wgpu-30")]
#[path = "wgpu/v30.rs"]
#[allow(
    clippy::duplicate_mod,
    reason = "one source serves both versions of wgpu"
)]
pub mod wgpu_30;

#[cfg(any(feature = "wgpu", feature = "wgpu-30", feature = "gl"))]
pub use self::device::*;
#[cfg(feature = "gl")]
pub use self::gl::Gl;
pub use self::offset::{BadSpan, Mark, OffsetHeap, OffsetRing, OffsetStack, Span};
#[cfg(feature = "wgpu")]
pub use self::wgpu::{Frame, Wgpu};
