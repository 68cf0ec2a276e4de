//! The back end on wgpu 31.

mod backend;
mod frame;
mod mapping;

use ::wgpu;

pub use self::backend::Wgpu;
pub use self::frame::Frame;
use crate::GpuError;

backend::named_methods!(wgpu, format, resource);

/// A browser gives a submission no index.
fn can_wait(_device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    queue.submit([]).is_some()
}

/// wgpu gives the cause of a refusal to the device's error handler.
fn submit(
    _device: &wgpu::Device,
    queue: &wgpu::Queue,
    commands: impl IntoIterator<Item = wgpu::CommandBuffer>,
) -> Result<wgpu::SubmissionIndex, GpuError> {
    (queue.submit(commands)).ok_or_else(|| mapping::device_error("it refused a submission"))
}

/// A descriptor from the fields that every version has.
macro_rules! texture_descriptor {
    ($($fields:tt)*) => {
        wgpu::TextureDescriptor { $($fields)* texture_binding_view_dimension: None }
    };
}

use texture_descriptor;
