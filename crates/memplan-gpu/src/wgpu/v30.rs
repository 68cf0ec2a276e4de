//! The back end on wgpu 30, which Bevy 0.20 and egui-wgpu 0.38 use. Start at `Gpu::wgpu_30`.
//!
//! It is the same code as the back end on wgpu 31, for which the examples here are written. A
//! program may have both, so three methods have other names: `Gpu::wgpu_30`, `Indices::format_30`
//! and `Binding::resource_30`.

mod backend;
mod frame;
mod mapping;

use ::wgpu_30 as wgpu;

pub use self::backend::Wgpu;
pub use self::frame::Frame;
use crate::GpuError;

backend::named_methods!(wgpu_30, format_30, resource_30);

fn can_wait(device: &wgpu::Device, _queue: &wgpu::Queue) -> bool {
    device.adapter_info().backend != wgpu::Backend::BrowserWebGpu
}

/// A submission that is refused still gets an index, so only an error scope tells.
fn submit(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    commands: impl IntoIterator<Item = wgpu::CommandBuffer>,
) -> Result<wgpu::SubmissionIndex, GpuError> {
    mapping::caught(device, || queue.submit(commands))
}

/// A descriptor from the fields that every version has.
macro_rules! texture_descriptor {
    ($($fields:tt)*) => {
        wgpu::TextureDescriptor { $($fields)* }
    };
}

use texture_descriptor;
