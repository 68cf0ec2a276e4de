//! A buffer for data that comes and goes in any order.

use alloc::vec::Vec;

use memplan::Shortage;

use super::{Destination, Memory, upload_verbs};
use crate::device::device_region;
use crate::{Backend, Gpu, GpuError, OffsetHeap, Span};

/// A GPU buffer that an [`OffsetHeap`] divides up.
///
/// ```
/// use memplan_gpu::{Backend, Gpu, GpuError, HeapBuffer};
///
/// fn stream<B: Backend>(gpu: &Gpu<B>, chunk: &[[f32; 5]]) -> Result<(), GpuError> {
///     let mut terrain = HeapBuffer::new(gpu, "terrain", 64 << 20)?;
///     let near = terrain.try_upload_vertices(chunk)?;
///     terrain.free(near.span())
/// }
/// ```
pub struct HeapBuffer<B: Backend> {
    memory: Memory<B>,
    offsets: OffsetHeap,
    /// What was freed while a frame was being recorded, and that recording's number.
    leaving: Vec<Span>,
    recording: u64,
}

impl<B: Backend> HeapBuffer<B> {
    /// Makes a buffer of `size` bytes, which is the budget.
    pub fn new(gpu: &Gpu<B>, name: &'static str, size: u64) -> Result<Self, GpuError> {
        Ok(Self {
            memory: Memory::new(gpu, name, size)?,
            offsets: OffsetHeap::new(name, size),
            leaving: Vec::new(),
            recording: 0,
        })
    }

    /// The buffer, to bind and draw from.
    pub fn raw(&self) -> &B::Buffer {
        &self.memory.buffer.raw
    }

    upload_verbs!(|heap| heap);

    /// Takes an upload's span back. Frames that have been submitted still draw the old data. While
    /// a frame is being recorded, the bytes stay in use until the first upload or free after it.
    pub fn free(&mut self, span: Span) -> Result<(), GpuError> {
        match self.settle()? {
            Some(recording) => {
                self.leaving.push(self.offsets.restamp(span)?);
                self.recording = recording;
            }
            None => self.offsets.free(span)?,
        }
        Ok(())
    }

    /// The size of the largest free range.
    pub fn largest_free(&self) -> u64 {
        self.offsets.largest_free()
    }

    /// The share of the free bytes that lies outside the largest free range, from 0 to 1.
    pub fn fragmentation(&self) -> f32 {
        self.offsets.fragmentation()
    }

    /// Frees what no recording can draw any more, and gives the number of the open one.
    fn settle(&mut self) -> Result<Option<u64>, GpuError> {
        let recording = self.memory.gpu.recording();
        if recording != Some(self.recording) {
            (self.leaving.drain(..)).try_for_each(|span| self.offsets.free(span))?;
        }
        Ok(recording)
    }
}

impl<B: Backend> Destination<B> for HeapBuffer<B> {
    fn memory(&self) -> &Memory<B> {
        &self.memory
    }

    fn place(&mut self, size: u64, align: u64) -> Result<(Span, u64), GpuError> {
        if !self.leaving.is_empty() {
            self.settle()?;
        }
        let span = self.offsets.try_alloc(size, align).map_err(|mut full| {
            if full.shortage == Shortage::Budget && !self.leaving.is_empty() {
                full.shortage = Shortage::InFlight;
            }
            full
        })?;
        Ok((span, self.offsets.free_before(span)))
    }
}

device_region!(HeapBuffer);
