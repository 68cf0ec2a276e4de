//! The back end for wgpu.
//!
//! This file, `frame.rs` and `mapping.rs` are compiled once for each version of wgpu. Their parent,
//! `v30.rs` or `v31.rs`, names the crate and has all that differs.

use core::fmt;

use super::mapping::{Mapping, caught, device_error, wait_for};
use super::wgpu::{self, BufferUsages, MapMode, TextureUsages};
use super::{can_wait, submit, texture_descriptor};
use crate::device::backend::{BindingLimits, Buffer, Limits, Put, Sealed, Texture, Transfer};
use crate::device::staging::{self, COPY_ALIGN, PAGES, ROW_ALIGN};
use crate::{Backend, Gpu, GpuError, TexelFormat};

const _: () = assert!(COPY_ALIGN as u64 == wgpu::COPY_BUFFER_ALIGNMENT);
const _: () = assert!(ROW_ALIGN as u32 == wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);

/// The back end for wgpu. Its buffers are `wgpu::Buffer`s, and its textures `wgpu::Texture`s.
///
/// ```
/// use memplan_gpu::{Gpu, GpuError, StackBuffer, Wgpu};
///
/// fn start(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<StackBuffer<Wgpu>, GpuError> {
///     let gpu = Gpu::wgpu(device, queue, "staging", 1 << 20)?;
///     StackBuffer::new(&gpu, "level", 16 << 20)
/// }
/// ```
///
/// A buffer may be bound as vertices, indices, uniforms and storage, and copied from. wgpu lets a
/// shader write to a buffer only if the pass uses it for nothing else.
///
/// wgpu runs callbacks, such as that of `map_async`, whenever work is submitted or waited for, and
/// so also inside an upload. A callback may free and rewind. If it uploads or calls the [`Gpu`]
/// there, it panics.
pub struct Wgpu {
    /// Has no view between calls, with which wgpu would hang or panic on losing the device.
    open: Option<wgpu::Buffer>,
    /// `None` for the open one, and for one that a failure has lost, which is made again.
    pages: [Option<Page>; PAGES],
    page: wgpu::BufferDescriptor<'static>,
    /// Made when a tile is first read back.
    readback: Option<wgpu::Buffer>,
    usages: BufferUsages,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
}

struct Page {
    buffer: wgpu::Buffer,
    /// `None` for a new one, which is mapped.
    mapping: Option<Mapping>,
}

impl Gpu<Wgpu> {
    pub(super) fn on_device(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        name: &'static str,
        staging: u64,
    ) -> Result<Self, GpuError> {
        if !can_wait(device, queue) {
            return Err(GpuError::Unsupported("a way to wait for a submission"));
        }
        let limits = limits_of(&device.limits());
        let page_size = staging::page_size(staging, limits.buffer_size)?;
        let page = wgpu::BufferDescriptor {
            label: Some(name),
            size: page_size as u64,
            usage: BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        };
        let mut pages = [const { None }; PAGES];
        for place in &mut pages {
            let (buffer, mapping) = (create_buffer(device, &page)?, None);
            *place = Some(Page { buffer, mapping });
        }
        let mut usages = BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::UNIFORM;
        usages |= BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        usages.set(BufferUsages::STORAGE, limits.storage.is_some());
        let backend = Wgpu {
            open: None,
            pages,
            page,
            readback: None,
            usages,
            device: device.clone(),
            queue: queue.clone(),
        };
        Ok(Self::new(backend, limits, name, staging, page_size))
    }
}

fn limits_of(limits: &wgpu::Limits) -> Limits {
    let storage = BindingLimits {
        align: limits.min_storage_buffer_offset_alignment.into(),
        size: limits.max_storage_buffer_binding_size,
    };
    Limits {
        // A base vertex is an `i32`.
        buffer_size: limits.max_buffer_size.min(i32::MAX as u64),
        texture_side: limits.max_texture_dimension_2d,
        uniform: BindingLimits {
            align: limits.min_uniform_buffer_offset_alignment.into(),
            size: limits.max_uniform_buffer_binding_size,
        },
        storage: (storage.size > 0).then_some(storage),
    }
}

fn create_buffer(
    device: &wgpu::Device,
    wanted: &wgpu::BufferDescriptor<'_>,
) -> Result<wgpu::Buffer, GpuError> {
    caught(device, || device.create_buffer(wanted))
}

impl Wgpu {
    pub(super) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }
}

impl Sealed for Wgpu {}

impl Backend for Wgpu {
    type Buffer = wgpu::Buffer;
    type Texture = wgpu::Texture;
    type Keeper = ();
    type Fence = wgpu::SubmissionIndex;

    fn new_buffer(&mut self, name: &str, size: u64) -> Result<Buffer<Self>, GpuError> {
        let wanted = wgpu::BufferDescriptor {
            label: Some(name),
            size,
            usage: self.usages,
            mapped_at_creation: false,
        };
        let raw = create_buffer(&self.device, &wanted)?;
        Ok(Buffer { raw, keeper: () })
    }

    fn new_texture(
        &mut self,
        name: &str,
        size: [u32; 2],
        format: TexelFormat,
    ) -> Result<Texture<Self>, GpuError> {
        let wanted = texture_descriptor! {
            label: Some(name),
            size: extent(size),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: match format {
                TexelFormat::R8 => wgpu::TextureFormat::R8Unorm,
                TexelFormat::R16Uint => wgpu::TextureFormat::R16Uint,
                TexelFormat::Rgba8 => wgpu::TextureFormat::Rgba8Unorm,
                TexelFormat::Rgba8Srgb => wgpu::TextureFormat::Rgba8UnormSrgb,
            },
            usage: TextureUsages::TEXTURE_BINDING
                | TextureUsages::COPY_DST
                | TextureUsages::COPY_SRC,
            view_formats: &[],
        };
        Ok(Texture {
            raw: caught(&self.device, || self.device.create_texture(&wanted))?,
            format,
            keeper: (),
        })
    }

    fn open_page(&mut self, page: usize) -> Result<(), GpuError> {
        let is_mapped = |mapping: &Mapping| mapping.wait(&self.device).is_ok();
        self.open = Some(match self.pages[page].take() {
            Some(Page { buffer, mapping }) if mapping.as_ref().is_none_or(is_mapped) => buffer,
            _ => create_buffer(&self.device, &self.page)?,
        });
        Ok(())
    }

    fn write(&mut self, fill: impl FnOnce(Put<'_>)) -> Result<(), GpuError> {
        let page = self.open.as_ref().expect("a page is open");
        let mut view = page.get_mapped_range_mut(..).map_err(device_error)?;
        fill(&mut |at, bytes| view.slice(at..at + bytes.len()).copy_from_slice(bytes));
        Ok(())
    }

    fn send_page(&mut self, page: usize, transfers: &[Transfer<Self>]) -> Result<(), GpuError> {
        let staged = self.open.take().expect("a page is open");
        let mut encoder = self.encoder();
        // wgpu 30 objects to this once the device is lost.
        caught(&self.device, || staged.unmap())?;
        for transfer in transfers {
            match *transfer {
                Transfer::Bytes {
                    source,
                    ref buffer,
                    offset,
                    size,
                } => encoder.copy_buffer_to_buffer(
                    &staged,
                    source as u64,
                    &buffer.raw,
                    offset,
                    size as u64,
                ),
                Transfer::Texels {
                    source,
                    pitch,
                    ref texture,
                    origin,
                    size,
                } => encoder.copy_buffer_to_texture(
                    rows(&staged, source, pitch),
                    corner(&texture.raw, origin),
                    extent(size),
                ),
            }
        }
        let submission = submit(&self.device, &self.queue, [encoder.finish()])?;
        self.pages[page] = Some(Page {
            mapping: Some(Mapping::start(&staged, MapMode::Write, submission)),
            buffer: staged,
        });
        Ok(())
    }

    fn fence(&mut self) -> Result<Self::Fence, GpuError> {
        submit(&self.device, &self.queue, [])
    }

    fn wait(&mut self, fence: &Self::Fence) -> Result<(), GpuError> {
        wait_for(&self.device, fence.clone())
    }

    fn read_tile(
        &mut self,
        texture: &Texture<Self>,
        origin: [u32; 2],
        out: &mut [u8],
    ) -> Result<(), GpuError> {
        let mut encoder = self.encoder();
        let wanted = wgpu::BufferDescriptor {
            label: Some("tile readback"),
            size: 8 * ROW_ALIGN as u64,
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        // It is put back only once it is unmapped again.
        let readback =
            (self.readback.take()).map_or_else(|| create_buffer(&self.device, &wanted), Ok)?;
        let (from, to) = (corner(&texture.raw, origin), rows(&readback, 0, ROW_ALIGN));
        encoder.copy_texture_to_buffer(from, to, extent([8, 8]));
        let submission = submit(&self.device, &self.queue, [encoder.finish()])?;
        Mapping::start(&readback, MapMode::Read, submission).wait(&self.device)?;
        let padded = readback.get_mapped_range(..).map_err(device_error)?;
        let row_bytes = out.len() / 8;
        for (row, padded) in out.chunks_mut(row_bytes).zip(padded.chunks(ROW_ALIGN)) {
            row.copy_from_slice(&padded[..row_bytes]);
        }
        drop(padded);
        caught(&self.device, || readback.unmap())?;
        self.readback = Some(readback);
        Ok(())
    }
}

impl fmt::Debug for Wgpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wgpu").finish_non_exhaustive()
    }
}

fn extent([width, height]: [u32; 2]) -> wgpu::Extent3d {
    wgpu::Extent3d {
        width,
        height,
        depth_or_array_layers: 1,
    }
}

fn corner(texture: &wgpu::Texture, [x, y]: [u32; 2]) -> wgpu::TexelCopyTextureInfo<'_> {
    wgpu::TexelCopyTextureInfo {
        origin: wgpu::Origin3d { x, y, z: 0 },
        ..texture.as_image_copy()
    }
}

fn rows(buffer: &wgpu::Buffer, start: usize, pitch: usize) -> wgpu::TexelCopyBufferInfo<'_> {
    let layout = wgpu::TexelCopyBufferLayout {
        offset: start as u64,
        bytes_per_row: Some(pitch as u32),
        rows_per_image: None,
    };
    wgpu::TexelCopyBufferInfo { buffer, layout }
}

/// Declares the methods of types that all back ends share. Each version gives them names of its
/// own, since a program may have both.
macro_rules! named_methods {
    ($new:ident, $format:ident, $resource:ident) => {
        impl $crate::Gpu<Wgpu> {
            /// Takes up a device, and makes `staging` bytes of staging memory, which reports call `name`.
            ///
            /// A browser's WebGPU is refused, since a program cannot wait for it.
            pub fn $new(
                device: &wgpu::Device,
                queue: &wgpu::Queue,
                name: &'static str,
                staging: u64,
            ) -> Result<Self, $crate::GpuError> {
                Self::on_device(device, queue, name, staging)
            }
        }

        impl<I: $crate::Index> $crate::Indices<I> {
            /// Their type, as `set_index_buffer` takes it.
            pub fn $format(self) -> wgpu::IndexFormat {
                match size_of::<I>() {
                    2 => wgpu::IndexFormat::Uint16,
                    _ => wgpu::IndexFormat::Uint32,
                }
            }
        }

        impl $crate::Binding {
            /// It as an entry of a bind group. `buffer` is the one that it was uploaded to.
            pub fn $resource(self, buffer: &wgpu::Buffer) -> wgpu::BindingResource<'_> {
                wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer,
                    offset: self.span().offset(),
                    size: wgpu::BufferSize::new(self.span().size()),
                })
            }
        }
    };
}

pub(super) use named_methods;
