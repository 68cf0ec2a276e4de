//! Waiting for the GPU and for a buffer to be mapped, and hearing of failure.

use alloc::string::ToString;
use core::fmt::Display;
use core::pin::pin;
use core::task::{Context, Poll, Waker};
use std::sync::mpsc::{self, Receiver};

use super::wgpu::{self, ErrorFilter, SubmissionIndex};
use crate::GpuError;

/// A buffer that will be mapped once a submission has run.
pub(super) struct Mapping {
    submission: SubmissionIndex,
    outcome: Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Mapping {
    pub(super) fn start(
        buffer: &wgpu::Buffer,
        mode: wgpu::MapMode,
        submission: SubmissionIndex,
    ) -> Self {
        let (sender, outcome) = mpsc::sync_channel(1);
        // The send fails only if the buffer's owner has gone.
        buffer.map_async(mode, .., move |mapped| _ = sender.send(mapped));
        Self {
            submission,
            outcome,
        }
    }

    pub(super) fn wait(&self, device: &wgpu::Device) -> Result<(), GpuError> {
        if let Ok(mapped) = self.outcome.try_recv() {
            return mapped.map_err(device_error);
        }
        wait_for(device, self.submission.clone())?;
        // Another thread that polls may be the one to run the callback, a moment later.
        self.outcome
            .recv()
            .map_err(device_error)?
            .map_err(device_error)
    }
}

pub(super) fn wait_for(device: &wgpu::Device, submission: SubmissionIndex) -> Result<(), GpuError> {
    let wait = wgpu::PollType::Wait {
        submission_index: Some(submission),
        timeout: None,
    };
    device.poll(wait).map(drop).map_err(device_error)
}

/// Calls wgpu, and returns the error that wgpu would give to the device's error handler.
pub(super) fn caught<T>(device: &wgpu::Device, call: impl FnOnce() -> T) -> Result<T, GpuError> {
    let outer = device.push_error_scope(ErrorFilter::Validation);
    let inner = device.push_error_scope(ErrorFilter::OutOfMemory);
    let outcome = call();
    for error in [inner.pop(), outer.pop()] {
        // Only a browser keeps its answer for later.
        if let Poll::Ready(Some(error)) = pin!(error).poll(&mut Context::from_waker(Waker::noop()))
        {
            return Err(device_error(error));
        }
    }
    Ok(outcome)
}

pub(super) fn device_error(cause: impl Display) -> GpuError {
    GpuError::Device(cause.to_string())
}
