//! What an upload returns: the numbers that a draw call takes.
//!
//! No buffer is larger than `i32::MAX`, so none of the casts here loses anything.

use core::marker::PhantomData;
use core::ops::Range;

use crate::Span;
use crate::device::backend::Sealed;

/// Vertices or instances in a buffer.
///
/// They lie at a multiple of their size. So bind the whole buffer once, and draw each mesh by number.
///
/// ```
/// # fn load<B: memplan_gpu::Backend>(level: &mut memplan_gpu::StackBuffer<B>) {
/// let wall = level.upload_vertices(&[[0.0f32; 5]; 4]);
/// assert_eq!(wall.span().offset(), wall.base_vertex() as u64 * 20);
/// assert_eq!(wall.range().len(), 4);
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vertices {
    span: Span,
    first: u32,
    count: u32,
}

impl Vertices {
    pub(super) fn new(span: Span, first: u32, count: usize) -> Self {
        let count = count as u32;
        Self { span, first, count }
    }

    /// Their bytes, padded to a multiple of 4.
    pub fn span(self) -> Span {
        self.span
    }

    /// Their numbers, counted from the start of the buffer.
    pub fn range(self) -> Range<u32> {
        self.first..self.first + self.count
    }

    /// The first one's number, which an indexed draw adds to each index.
    pub fn base_vertex(self) -> i32 {
        self.first as i32
    }

    /// How many there are, as OpenGL takes it.
    pub fn count(self) -> i32 {
        self.count as i32
    }

    /// The first one's byte, as `vertex_attrib_pointer_f32` takes it.
    #[cfg(feature = "gl")]
    pub fn gl_offset(self) -> i32 {
        self.span.offset() as i32
    }
}

/// `u16` or `u32`.
///
/// ```
/// use memplan_gpu::{Backend, Index, Indices, StackBuffer};
///
/// fn triangle<I: Index + From<u8>>(level: &mut StackBuffer<impl Backend>) -> Indices<I> {
///     level.upload_indices(&[0, 1, 2].map(I::from))
/// }
/// ```
pub trait Index: bytemuck::NoUninit + Sealed {}

impl Sealed for u16 {}
impl Sealed for u32 {}
impl Index for u16 {}
impl Index for u32 {}

/// Indices in a buffer.
///
/// ```
/// # fn load<B: memplan_gpu::Backend>(level: &mut memplan_gpu::StackBuffer<B>) {
/// let triangle = level.upload_indices(&[0u16, 1, 2]);
/// assert_eq!((triangle.range().len(), triangle.span().size()), (3, 8));
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indices<I> {
    items: Vertices,
    index: PhantomData<I>,
}

impl<I: Index> Indices<I> {
    pub(super) fn new(span: Span, first: u32, count: usize) -> Self {
        Self {
            items: Vertices::new(span, first, count),
            index: PhantomData,
        }
    }

    /// Their bytes, padded to a multiple of 4.
    pub fn span(self) -> Span {
        self.items.span
    }

    /// Their numbers, counted from the start of the buffer.
    pub fn range(self) -> Range<u32> {
        self.items.range()
    }

    /// How many there are, as OpenGL takes it.
    pub fn count(self) -> i32 {
        self.items.count()
    }

    /// Their type, as `draw_elements` takes it.
    #[cfg(feature = "gl")]
    pub fn gl_type(self) -> u32 {
        match size_of::<I>() {
            2 => glow::UNSIGNED_SHORT,
            _ => glow::UNSIGNED_INT,
        }
    }

    /// The first one's byte, as `draw_elements` takes it.
    #[cfg(feature = "gl")]
    pub fn gl_offset(self) -> i32 {
        self.items.gl_offset()
    }
}

/// A uniform block or storage data in a buffer.
///
/// ```
/// # fn draw<B: memplan_gpu::Backend>(per_frame: &mut memplan_gpu::RingBuffer<B>) {
/// let camera = per_frame.upload_uniform(&[320.0f32, 240.0]);
/// assert_eq!(camera.span().size(), 16);
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    span: Span,
}

impl Binding {
    pub(super) fn new(span: Span) -> Self {
        Self { span }
    }

    /// Its bytes, with the zeros that pad them.
    pub fn span(self) -> Span {
        self.span
    }

    /// Its first byte, as `set_bind_group` takes it for a binding at the start of the buffer.
    #[cfg(any(feature = "wgpu", feature = "wgpu-30"))]
    pub fn dynamic_offset(self) -> u32 {
        self.span.offset() as u32
    }

    /// Its first byte, as `bind_buffer_range` takes it.
    #[cfg(feature = "gl")]
    pub fn gl_offset(self) -> i32 {
        self.span.offset() as i32
    }

    /// Its length, as `bind_buffer_range` takes it.
    #[cfg(feature = "gl")]
    pub fn gl_size(self) -> i32 {
        self.span.size() as i32
    }
}
