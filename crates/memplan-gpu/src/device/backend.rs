//! The little that a graphics API has to do for itself.

use super::GpuError;

/// A graphics API: `Wgpu` or `Gl`. Name it to write code that works with either.
///
/// ```
/// use memplan_gpu::{Backend, StackBuffer, Vertices};
///
/// fn load_quad<B: Backend>(level: &mut StackBuffer<B>) -> Vertices {
///     level.upload_vertices(&[[0.0f32, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
/// }
/// ```
pub trait Backend: Sealed + Sized {
    /// The API's own buffer.
    type Buffer: Clone + PartialEq;
    /// The API's own texture.
    type Texture: Clone + PartialEq;

    /// Keeps a buffer or texture alive, where the API's own handle does not.
    #[doc(hidden)]
    type Keeper: Clone;
    #[doc(hidden)]
    type Fence;

    #[doc(hidden)]
    fn new_buffer(&mut self, name: &str, size: u64) -> Result<Buffer<Self>, GpuError>;

    #[doc(hidden)]
    fn new_texture(
        &mut self,
        name: &str,
        size: [u32; 2],
        format: TexelFormat,
    ) -> Result<Texture<Self>, GpuError>;

    /// Waits until the GPU has read all of a staging page, and maps it.
    #[doc(hidden)]
    fn open_page(&mut self, page: usize) -> Result<(), GpuError>;

    /// Lends `fill` a way to write into the open page.
    #[doc(hidden)]
    fn write(&mut self, fill: impl FnOnce(Put<'_>)) -> Result<(), GpuError>;

    /// Unmaps the open page, and queues its transfers behind all that has been submitted.
    #[doc(hidden)]
    fn send_page(&mut self, page: usize, transfers: &[Transfer<Self>]) -> Result<(), GpuError>;

    /// A fence behind all that has been submitted.
    #[doc(hidden)]
    fn fence(&mut self) -> Result<Self::Fence, GpuError>;

    #[doc(hidden)]
    fn wait(&mut self, fence: &Self::Fence) -> Result<(), GpuError>;

    /// Reads back the square of 8 by 8 texels at `origin`, once all that was submitted has run.
    #[doc(hidden)]
    fn read_tile(
        &mut self,
        texture: &Texture<Self>,
        origin: [u32; 2],
        out: &mut [u8],
    ) -> Result<(), GpuError>;
}

pub trait Sealed {}

/// Copies bytes to a position in a page.
pub type Put<'a> = &'a mut dyn FnMut(usize, &[u8]);

/// What one texel of a texture is.
///
/// ```
/// assert_eq!(memplan_gpu::TexelFormat::Rgba8.bytes(), 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TexelFormat {
    /// One byte, read as 0 to 1: a mask or a font.
    R8,
    /// One 16-bit number, read as it is.
    R16Uint,
    /// Red, green, blue and alpha, a byte each.
    Rgba8,
    /// The same, with colours that are made linear when they are read.
    Rgba8Srgb,
}

impl TexelFormat {
    /// The size of one texel.
    pub const fn bytes(self) -> usize {
        match self {
            Self::R8 => 1,
            Self::R16Uint => 2,
            Self::Rgba8 | Self::Rgba8Srgb => 4,
        }
    }
}

/// What the device allows.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) buffer_size: u64,
    pub(crate) texture_side: u32,
    pub(crate) uniform: BindingLimits,
    /// `None` if the device has no storage buffers.
    pub(crate) storage: Option<BindingLimits>,
}

#[derive(Clone, Copy)]
pub(crate) struct BindingLimits {
    pub(crate) align: u64,
    pub(crate) size: u64,
}

pub struct Buffer<B: Backend> {
    pub(crate) raw: B::Buffer,
    pub(crate) keeper: B::Keeper,
}

pub struct Texture<B: Backend> {
    pub(crate) raw: B::Texture,
    pub(crate) format: TexelFormat,
    pub(crate) keeper: B::Keeper,
}

// Deriving would ask that the back end itself be `Clone`.
impl<B: Backend> Clone for Buffer<B> {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            keeper: self.keeper.clone(),
        }
    }
}

impl<B: Backend> Clone for Texture<B> {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            format: self.format,
            keeper: self.keeper.clone(),
        }
    }
}

/// A copy out of a staging page, from the byte `source` of that page.
pub enum Transfer<B: Backend> {
    Bytes {
        source: usize,
        buffer: Buffer<B>,
        offset: u64,
        size: usize,
    },
    Texels {
        source: usize,
        /// From the start of one row to the next.
        pitch: usize,
        texture: Texture<B>,
        origin: [u32; 2],
        size: [u32; 2],
    },
}
