//! A buffer for data that goes all at once.

use core::fmt;

use super::{Destination, Memory, upload_verbs};
use crate::device::device_region;
use crate::{Backend, Gpu, GpuError, Mark, OffsetStack, Span};

/// A GPU buffer that an [`OffsetStack`] divides up.
///
/// ```
/// use memplan_gpu::{Backend, Gpu, GpuError, StackBuffer};
///
/// fn play<B: Backend>(gpu: &Gpu<B>, levels: &[&[[f32; 3]]]) -> Result<(), GpuError> {
///     let mut meshes = StackBuffer::new(gpu, "meshes", 1 << 20)?;
///     let quad = meshes.upload_indices(&[0u16, 1, 2, 2, 1, 3]);
///     let after_ui = meshes.mark();
///     for level in levels {
///         meshes.rewind(after_ui)?;
///         let walls = meshes.upload_vertices(level);
///     }
///     Ok(())
/// }
/// ```
pub struct StackBuffer<B: Backend> {
    memory: Memory<B>,
    offsets: OffsetStack,
}

/// The end of a [`StackBuffer`] that grows downwards from its last byte.
///
/// ```
/// # fn load<B: memplan_gpu::Backend>(meshes: &mut memplan_gpu::StackBuffer<B>) {
/// let before_menu = meshes.mark_high();
/// let menu = meshes.high().upload_vertices(&[[0.0f32; 4]; 6]);
/// assert_eq!(meshes.rewind(before_menu), Ok(()));
/// # }
/// ```
pub struct HighEnd<'a, B: Backend>(&'a mut StackBuffer<B>);

impl<B: Backend> StackBuffer<B> {
    /// Makes a buffer of `size` bytes, which is the budget of both ends together.
    pub fn new(gpu: &Gpu<B>, name: &'static str, size: u64) -> Result<Self, GpuError> {
        Ok(Self {
            memory: Memory::new(gpu, name, size)?,
            offsets: OffsetStack::new(name, size),
        })
    }

    /// The buffer, to bind and draw from.
    pub fn raw(&self) -> &B::Buffer {
        &self.memory.buffer.raw
    }

    upload_verbs!(|stack| stack);

    /// The other end.
    pub fn high(&mut self) -> HighEnd<'_, B> {
        HighEnd(self)
    }

    /// Where the low end is now.
    pub fn mark(&mut self) -> Mark {
        self.offsets.mark()
    }

    /// Where the high end is now.
    pub fn mark_high(&mut self) -> Mark {
        self.offsets.mark_high()
    }

    /// Frees what the mark's end has taken since the mark. Frames that have been submitted still
    /// draw the old data. It is refused while a frame is being recorded.
    pub fn rewind(&mut self, mark: Mark) -> Result<(), GpuError> {
        self.memory.gpu.expect_no_recording()?;
        Ok(self.offsets.rewind(mark)?)
    }

    /// Like [`rewind`](Self::rewind), for all of both ends. Every [`Mark`] goes stale.
    pub fn reset(&mut self) -> Result<(), GpuError> {
        self.memory.gpu.expect_no_recording()?;
        self.offsets.reset();
        Ok(())
    }
}

impl<B: Backend> Destination<B> for StackBuffer<B> {
    fn memory(&self) -> &Memory<B> {
        &self.memory
    }

    fn place(&mut self, size: u64, align: u64) -> Result<(Span, u64), GpuError> {
        let before = self.offsets.account.used();
        let span = self.offsets.try_alloc(size, align)?;
        Ok((span, self.offsets.account.used() - before - size))
    }
}

device_region!(StackBuffer);

impl<B: Backend> HighEnd<'_, B> {
    upload_verbs!(|end| end.0);
}

impl<B: Backend> Destination<B> for HighEnd<'_, B> {
    fn memory(&self) -> &Memory<B> {
        &self.0.memory
    }

    fn place(&mut self, size: u64, align: u64) -> Result<(Span, u64), GpuError> {
        Ok((self.0.offsets.try_alloc_high(size, align)?, 0))
    }
}

impl<B: Backend> fmt::Debug for HighEnd<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
