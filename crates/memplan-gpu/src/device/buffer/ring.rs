//! A buffer for data that lasts one frame.

use super::{Destination, Memory, upload_verbs};
use crate::device::device_region;
use crate::device::gpu::FRAMES_IN_FLIGHT;
use crate::{Backend, Gpu, GpuError, OffsetRing, Span};

/// A GPU buffer that an [`OffsetRing`] divides up. What is uploaded lasts until its frame ends.
///
/// It holds the current frame and the two before it, however fast the GPU is, so that its figures
/// are the same in every run. With less room than that, an upload waits for the GPU to finish an
/// earlier frame. An upload never wraps round, so the budget must hold one frame and its largest
/// upload once more.
///
/// ```
/// use memplan_gpu::{Backend, Gpu, GpuError, RingBuffer};
///
/// fn play<B: Backend>(gpu: &Gpu<B>) -> Result<(), GpuError> {
///     let mut per_frame = RingBuffer::new(gpu, "per frame", 3 * 16_000)?;
///     for frame in 0..600 {
///         let sparks = per_frame.upload_vertices(&[[frame as f32; 4]; 1000]);
///         gpu.end_frame()?;
///     }
///     assert_eq!(per_frame.peak(), 3 * 16_000);
///     Ok(())
/// }
/// ```
pub struct RingBuffer<B: Backend> {
    memory: Memory<B>,
    offsets: OffsetRing,
    /// The frame of the last upload.
    frame: u64,
}

impl<B: Backend> RingBuffer<B> {
    /// Makes a buffer of `size` bytes, which is the budget of all its frames together.
    pub fn new(gpu: &Gpu<B>, name: &'static str, size: u64) -> Result<Self, GpuError> {
        Ok(Self {
            memory: Memory::new(gpu, name, size)?,
            offsets: OffsetRing::new(name, size),
            frame: 0,
        })
    }

    /// The buffer, to bind and draw from.
    pub fn raw(&self) -> &B::Buffer {
        &self.memory.buffer.raw
    }

    upload_verbs!(|ring| ring);

    /// Takes back the frames that are too old, and as many more as the request needs.
    fn make_room(&mut self, size: u64, align: u64) -> Result<(), GpuError> {
        self.memory.gpu.with_state(|state| {
            if self.frame < state.frame {
                self.offsets.end_frame(self.frame);
                self.frame = state.frame;
            }
            while let Some(oldest) = self.offsets.oldest_frame() {
                let is_needed =
                    self.offsets.fit(size, align).is_none() && self.offsets.is_within_reach(size);
                if oldest + FRAMES_IN_FLIGHT >= self.frame && !is_needed {
                    break;
                }
                state.wait_for(oldest)?;
                self.offsets.reclaim(oldest);
            }
            Ok(())
        })
    }
}

impl<B: Backend> Destination<B> for RingBuffer<B> {
    fn memory(&self) -> &Memory<B> {
        &self.memory
    }

    fn place(&mut self, size: u64, align: u64) -> Result<(Span, u64), GpuError> {
        self.make_room(size, align)?;
        let before = self.offsets.account.used();
        let span = self.offsets.try_alloc(size, align)?;
        Ok((span, self.offsets.account.used() - before - size))
    }
}

device_region!(RingBuffer);
