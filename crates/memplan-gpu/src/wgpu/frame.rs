//! A frame's commands, from when they are first recorded until they are submitted.

use core::ops::{Deref, DerefMut};

use super::Wgpu;
use super::mapping::accepted;
use crate::{Gpu, GpuError};

/// A command encoder that the [`Gpu`] knows of.
///
/// Uploads run before the frame, even those made after it began. So while it is open, nothing that
/// it may draw can be overwritten: rewinding is refused, and a heap holds on to what is freed.
///
/// ```
/// use memplan_gpu::{Gpu, GpuError, RingBuffer, Wgpu};
///
/// fn copy(gpu: &Gpu<Wgpu>, ring: &mut RingBuffer<Wgpu>, to: &wgpu::Buffer) -> Result<(), GpuError> {
///     let mut frame = gpu.begin_frame();
///     let span = ring.upload_storage(&[1u32, 2, 3]).span();
///     frame.copy_buffer_to_buffer(ring.raw(), span.offset(), to, 0, span.size());
///     frame.submit()?;
///     Ok(())
/// }
/// ```
///
/// An engine with encoders of its own gives their commands to [`submit_with`](Self::submit_with).
#[derive(Debug)]
#[must_use = "a frame that is dropped draws nothing"]
pub struct Frame {
    encoder: wgpu::CommandEncoder,
    recording: Recording,
}

/// Counts among the open frames for as long as it lives.
#[derive(Debug)]
struct Recording(Gpu<Wgpu>);

impl Gpu<Wgpu> {
    /// Starts recording a frame.
    pub fn begin_frame(&self) -> Frame {
        let mut state = self.lock();
        let encoder = state.backend.encoder();
        state.recording += 1;
        Frame {
            encoder,
            recording: Recording(self.clone()),
        }
    }
}

impl Frame {
    /// Submits the uploads and then its commands. If no other is open, it [ends](Gpu::end_frame)
    /// the frame.
    pub fn submit(self) -> Result<wgpu::SubmissionIndex, GpuError> {
        self.submit_with([])
    }

    /// Like [`submit`](Self::submit), with `later` after its own commands.
    pub fn submit_with(
        self,
        later: impl IntoIterator<Item = wgpu::CommandBuffer>,
    ) -> Result<wgpu::SubmissionIndex, GpuError> {
        let gpu = &self.recording.0;
        gpu.flush()?;
        // With no lock held, since the iterator is the caller's code.
        let queue = gpu.lock().backend.queue.clone();
        let submission = accepted(queue.submit([self.encoder.finish()].into_iter().chain(later)))?;
        let mut state = gpu.lock();
        if state.recording == 1 {
            state.end_frame()?;
        }
        Ok(submission)
    }
}

impl Deref for Frame {
    type Target = wgpu::CommandEncoder;

    fn deref(&self) -> &Self::Target {
        &self.encoder
    }
}

impl DerefMut for Frame {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.encoder
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.0.lock().recording -= 1;
    }
}
