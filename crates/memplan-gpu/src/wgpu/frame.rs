//! A frame's commands, from when they are first recorded until they are submitted.

use alloc::vec::Vec;
use core::iter;
use core::ops::{Deref, DerefMut};

use super::{Wgpu, submit, wgpu};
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
        let encoder = self.with_state(|state| {
            self.recordings().open += 1;
            state.backend.encoder()
        });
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
        // The iterator is the caller's code, and may upload.
        let commands: Vec<_> = iter::once(self.encoder.finish()).chain(later).collect();
        let gpu = self.recording.0.clone();
        let (device, queue) = gpu.with_state(|state| {
            let Wgpu { device, queue, .. } = &state.backend;
            let handles = (device.clone(), queue.clone());
            state.flush().map(|()| handles)
        })?;
        let submission = submit(&device, &queue, commands)?;
        // In one step, so that of frames that are submitted together exactly one is the last.
        gpu.with_state(|state| {
            drop(self.recording);
            gpu.recording()
                .map_or_else(|| state.end_frame(), |_| Ok(()))
        })?;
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
        let mut recordings = self.0.recordings();
        recordings.open -= 1;
        recordings.round += u64::from(recordings.open == 0);
    }
}
