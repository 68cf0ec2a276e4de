//! One device: its staging memory and its frames.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::cell::Cell;
use core::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memplan::{Region, Usage};

use super::backend::{Buffer, Limits, Texture};
use super::error::within;
use super::staging::Staging;
use super::{Backend, GpuError, TexelFormat};

/// How many ended frames the GPU may still be working on before a ring waits for it.
pub(super) const FRAMES_IN_FLIGHT: u64 = 2;

/// A device, and the staging memory through which its buffers and textures are filled.
///
/// It is a handle, which is cheap to clone. As a [`Region`] it describes the staging memory.
///
/// ```
/// use memplan_gpu::{Backend, Gpu, GpuError, RingBuffer, StackBuffer};
///
/// fn play<B: Backend>(gpu: &Gpu<B>) -> Result<(), GpuError> {
///     let mut level = StackBuffer::new(gpu, "level", 1 << 20)?;
///     let mut per_frame = RingBuffer::new(gpu, "per frame", 1 << 16)?;
///     let triangle = level.upload_vertices(&[[0.0f32, 0.0], [1.0, 0.0], [0.0, 1.0]]);
///     for frame in 0..60 {
///         let time = per_frame.upload_uniform(&(frame as f32));
///         gpu.flush()?;
///         // Draw `triangle.range()` of `level.raw()`, with `time.span()` of `per_frame.raw()`.
///         gpu.end_frame()?;
///     }
///     Ok(())
/// }
/// ```
///
/// An upload is a copy in the device's queue. It runs after all that was submitted before it, so it
/// never changes what an earlier frame reads, even in bytes that have since been rewound or freed.
pub struct Gpu<B: Backend> {
    state: Arc<Mutex<State<B>>>,
    /// Never locked during a call to the graphics API, so that its callbacks may free things.
    recordings: Arc<Mutex<Recordings>>,
    pub(super) limits: Limits,
}

pub(crate) struct State<B: Backend> {
    pub(crate) backend: B,
    pub(super) staging: Staging<B>,
    /// How many frames have ended.
    pub(super) frame: u64,
    /// Those of the last frames that ended, oldest first.
    fences: VecDeque<B::Fence>,
}

/// The frames that hold commands which have not been submitted.
#[derive(Default)]
pub(crate) struct Recordings {
    pub(crate) open: usize,
    /// How many times the last open one has closed.
    pub(crate) round: u64,
}

std::thread_local! {
    /// Whether this thread holds the state of a `Gpu`.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

impl<B: Backend> Gpu<B> {
    pub(crate) fn new(
        backend: B,
        limits: Limits,
        name: &'static str,
        budget: u64,
        page_size: usize,
    ) -> Self {
        let state = State {
            backend,
            staging: Staging::new(name, budget, page_size),
            frame: 0,
            fences: VecDeque::new(),
        };
        Self {
            state: Arc::new(Mutex::new(state)),
            recordings: Arc::default(),
            limits,
        }
    }

    /// Sends what has been uploaded, so that commands submitted after this call see it.
    pub fn flush(&self) -> Result<(), GpuError> {
        self.with_state(State::flush)
    }

    /// Says that all of a frame's commands have been submitted. Once the GPU has run them, the
    /// rings take that frame's bytes back. It does not call [`memplan::end_frame`].
    pub fn end_frame(&self) -> Result<(), GpuError> {
        self.with_state(|state| {
            self.expect_no_recording()?;
            state.end_frame()
        })
    }

    /// `body` may run the program's callbacks, and leaves the state usable if they panic.
    pub(crate) fn with_state<R>(&self, body: impl FnOnce(&mut State<B>) -> R) -> R {
        struct Inside;
        impl Drop for Inside {
            fn drop(&mut self) {
                IS_INSIDE.set(false);
            }
        }
        assert!(
            !IS_INSIDE.replace(true),
            "a callback that runs inside a call to a `Gpu` may only free and rewind: do this later"
        );
        let _inside = Inside;
        body(&mut lock(&self.state))
    }

    pub(crate) fn recordings(&self) -> MutexGuard<'_, Recordings> {
        lock(&self.recordings)
    }

    /// While a frame is being recorded, a number that stays the same until none is.
    pub(crate) fn recording(&self) -> Option<u64> {
        let recordings = self.recordings();
        (recordings.open > 0).then_some(recordings.round)
    }

    pub(super) fn expect_no_recording(&self) -> Result<(), GpuError> {
        self.recording()
            .map_or(Ok(()), |_| Err(GpuError::Recording))
    }

    pub(super) fn new_buffer(&self, name: &str, size: u64) -> Result<Buffer<B>, GpuError> {
        within("the bytes of a buffer", size, 0, self.limits.buffer_size)?;
        self.with_state(|state| state.backend.new_buffer(name, size))
    }

    pub(super) fn new_texture(
        &self,
        name: &str,
        size: [u32; 2],
        format: TexelFormat,
    ) -> Result<Texture<B>, GpuError> {
        for side in size {
            let most = self.limits.texture_side.into();
            within("the texels along a side of a texture", side.into(), 1, most)?;
        }
        self.with_state(|state| state.backend.new_texture(name, size, format))
    }

    pub(super) fn write_texels<'a>(
        &self,
        texture: &Texture<B>,
        origin: [u32; 2],
        size: [u32; 2],
        run: impl Fn([u32; 2]) -> &'a [u8],
    ) -> Result<(), GpuError> {
        self.with_state(|state| {
            (state.staging).write_texels(&mut state.backend, texture, origin, size, run)
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<B: Backend> State<B> {
    pub(crate) fn flush(&mut self) -> Result<(), GpuError> {
        self.staging.flush(&mut self.backend)
    }

    pub(crate) fn end_frame(&mut self) -> Result<(), GpuError> {
        self.flush()?;
        self.fences.push_back(self.backend.fence()?);
        if self.fences.len() as u64 > FRAMES_IN_FLIGHT + 1 {
            self.fences.pop_front();
        }
        self.frame += 1;
        Ok(())
    }

    /// Returns once the GPU has finished `frame`, which has ended.
    pub(super) fn wait_for(&mut self, frame: u64) -> Result<(), GpuError> {
        let oldest = self.frame - self.fences.len() as u64;
        let fence = &self.fences[frame.saturating_sub(oldest) as usize];
        self.backend.wait(fence)
    }
}

impl<B: Backend> Region for Gpu<B> {
    fn usage(&self) -> Usage<'static> {
        self.with_state(|state| state.staging.account.usage())
    }
}

impl<B: Backend> Clone for Gpu<B> {
    fn clone(&self) -> Self {
        Self {
            state: self.state.clone(),
            recordings: self.recordings.clone(),
            limits: self.limits,
        }
    }
}

impl<B: Backend> fmt::Debug for Gpu<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.usage().fmt(f)
    }
}
