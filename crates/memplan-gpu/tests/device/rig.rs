//! A device to test on, and a way to see what it holds that shares no code with the crate.

use std::rc::Rc;

use glow::HasContext;
use memplan_gpu::{Backend, Gl, Gpu, GpuError, Span, TexelFormat, Wgpu};

use crate::game::{self, Outcome};
use crate::{egl, on_gl, on_wgpu};

/// The least there may be, so that most uploads are cut up and every page is used again and again.
pub const LEAST_STAGING: u64 = 2048;

type Buffer<R> = <<R as Rig>::Backend as Backend>::Buffer;
type Texture<R> = <<R as Rig>::Backend as Backend>::Texture;

pub trait Rig: Sized {
    type Backend: Backend;

    fn try_gpu(&self, staging: u64) -> Result<Gpu<Self::Backend>, GpuError>;

    fn gpu(&self, staging: u64) -> Gpu<Self::Backend> {
        self.try_gpu(staging).unwrap()
    }

    /// What the device asks of the offsets of uniforms and of storage.
    fn alignments(&self) -> [u64; 2];

    /// Queues a copy of a span, and gives a way to wait for it.
    fn snapshot(
        &self,
        buffer: &Buffer<Self>,
        span: Span,
    ) -> impl FnOnce() -> Vec<u8> + use<'_, Self>;

    fn bytes(&self, buffer: &Buffer<Self>, span: Span) -> Vec<u8> {
        self.snapshot(buffer, span)()
    }

    fn texels(&self, texture: &Texture<Self>, size: [u32; 2], format: TexelFormat) -> Vec<u8>;

    fn play(&self, staging: u64) -> Outcome<Vec<Vec<u8>>>;

    /// Fails if the API has reported an error.
    fn finish(self) {}
}

pub struct OnWgpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl OnWgpu {
    /// The two alignments differ from each other and from the default, so that no constant passes.
    pub fn new() -> Self {
        let limits = wgpu::Limits {
            min_uniform_buffer_offset_alignment: 512,
            min_storage_buffer_offset_alignment: 1024,
            ..Default::default()
        };
        let (_, device, queue) = on_wgpu::open(limits).unwrap();
        Self { device, queue }
    }
}

impl Rig for OnWgpu {
    type Backend = Wgpu;

    fn try_gpu(&self, staging: u64) -> Result<Gpu<Wgpu>, GpuError> {
        Gpu::wgpu(&self.device, &self.queue, "staging", staging)
    }

    fn alignments(&self) -> [u64; 2] {
        let limits = self.device.limits();
        [
            limits.min_uniform_buffer_offset_alignment,
            limits.min_storage_buffer_offset_alignment,
        ]
        .map(u64::from)
    }

    fn snapshot(&self, buffer: &wgpu::Buffer, span: Span) -> impl FnOnce() -> Vec<u8> + use<'_> {
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: span.size(),
            usage: wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, span.offset(), &copy, 0, span.size());
        self.queue.submit([encoder.finish()]);
        move || {
            let read = |encoder: &mut wgpu::CommandEncoder, to: &_| {
                encoder.copy_buffer_to_buffer(&copy, 0, to, 0, None)
            };
            on_wgpu::read_back(&self.device, &self.queue, span.size(), read).unwrap()
        }
    }

    fn texels(&self, texture: &wgpu::Texture, _: [u32; 2], _: TexelFormat) -> Vec<u8> {
        on_wgpu::read_texture(&self.device, &self.queue, texture).unwrap()
    }

    fn play(&self, staging: u64) -> Outcome<Vec<Vec<u8>>> {
        game::play(
            &self.gpu(staging),
            &on_wgpu::Sprites::new(&self.device, &self.queue),
        )
    }
}

/// Its context is current on the test's thread for good, and is in a state that breaks careless code.
pub struct OnGl {
    gl: Rc<glow::Context>,
    state: Vec<i32>,
}

const PACKING: [(u32, i32); 4] = [
    (glow::PACK_ALIGNMENT, 8),
    (glow::PACK_ROW_LENGTH, 999),
    (glow::PACK_SKIP_ROWS, 3),
    (glow::PACK_SKIP_PIXELS, 5),
];
const UNPACKING: [(u32, i32); 4] = [
    (glow::UNPACK_ALIGNMENT, 8),
    (glow::UNPACK_ROW_LENGTH, 999),
    (glow::UNPACK_SKIP_ROWS, 3),
    (glow::UNPACK_SKIP_PIXELS, 5),
];
const BINDINGS: [u32; 5] = [
    glow::PIXEL_PACK_BUFFER_BINDING,
    glow::PIXEL_UNPACK_BUFFER_BINDING,
    glow::ARRAY_BUFFER_BINDING,
    glow::TEXTURE_BINDING_2D,
    glow::READ_FRAMEBUFFER_BINDING,
];

impl OnGl {
    pub fn new(api: khronos_egl::Enum) -> Self {
        let gl = egl::open(api).unwrap();
        // SAFETY: the context is current.
        unsafe {
            for target in [
                glow::PIXEL_PACK_BUFFER,
                glow::PIXEL_UNPACK_BUFFER,
                glow::ARRAY_BUFFER,
            ] {
                gl.bind_buffer(target, gl.create_buffer().ok());
                gl.buffer_data_size(target, 4, glow::STATIC_DRAW);
            }
            gl.bind_texture(glow::TEXTURE_2D, gl.create_texture().ok());
            gl.bind_framebuffer(glow::READ_FRAMEBUFFER, gl.create_framebuffer().ok());
            for (name, value) in PACKING.into_iter().chain(UNPACKING) {
                gl.pixel_store_i32(name, value);
            }
            if !gl.version().is_embedded {
                gl.pixel_store_i32(glow::UNPACK_SWAP_BYTES, 1);
                gl.pixel_store_i32(glow::PACK_SWAP_BYTES, 1);
            }
        }
        Self {
            state: state_of(&gl),
            gl,
        }
    }

    /// Runs `body` with plain packing, and then puts back what it or this changed.
    fn plainly<R>(&self, body: impl FnOnce(&glow::Context) -> R) -> R {
        let gl = &*self.gl;
        assert_eq!(state_of(gl), self.state);
        // SAFETY: the context is current, and each binding is one value.
        unsafe {
            let pack = gl.get_parameter_buffer(glow::PIXEL_PACK_BUFFER_BINDING);
            let array = gl.get_parameter_buffer(glow::ARRAY_BUFFER_BINDING);
            let texture = gl.get_parameter_texture(glow::TEXTURE_BINDING_2D);
            let source = gl.get_parameter_framebuffer(glow::READ_FRAMEBUFFER_BINDING);
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
            for (name, _) in PACKING {
                gl.pixel_store_i32(name, (name == glow::PACK_ALIGNMENT).into());
            }
            let swap_bytes = |swaps| {
                if !gl.version().is_embedded {
                    gl.pixel_store_bool(glow::PACK_SWAP_BYTES, swaps);
                }
            };
            swap_bytes(false);
            let result = body(gl);
            swap_bytes(true);
            PACKING
                .into_iter()
                .for_each(|(name, value)| gl.pixel_store_i32(name, value));
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, pack);
            gl.bind_buffer(glow::ARRAY_BUFFER, array);
            gl.bind_texture(glow::TEXTURE_2D, texture);
            gl.bind_framebuffer(glow::READ_FRAMEBUFFER, source);
            result
        }
    }

    fn get(&self, name: u32) -> u64 {
        // SAFETY: the context is current, and the callers' names have one value.
        unsafe { self.gl.get_parameter_i32(name) as u64 }
    }
}

fn state_of(gl: &glow::Context) -> Vec<i32> {
    let swaps = [glow::PACK_SWAP_BYTES, glow::UNPACK_SWAP_BYTES];
    let names = PACKING
        .into_iter()
        .chain(UNPACKING)
        .map(|(name, _)| name)
        .chain(BINDINGS)
        .chain(swaps.into_iter().filter(|_| !gl.version().is_embedded));
    // SAFETY: the context is current, and each name has one value.
    names
        .map(|name| unsafe { gl.get_parameter_i32(name) })
        .collect()
}

impl Rig for OnGl {
    type Backend = Gl;

    fn try_gpu(&self, staging: u64) -> Result<Gpu<Gl>, GpuError> {
        // SAFETY: the context stays current.
        unsafe { Gpu::gl(self.gl.clone(), "staging", staging) }
    }

    fn alignments(&self) -> [u64; 2] {
        [
            glow::UNIFORM_BUFFER_OFFSET_ALIGNMENT,
            glow::SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT,
        ]
        .map(|name| self.get(name))
    }

    fn snapshot(&self, buffer: &glow::Buffer, span: Span) -> impl FnOnce() -> Vec<u8> + use<'_> {
        let (gl, len) = (&*self.gl, span.size() as i32);
        let (from, to) = (glow::COPY_READ_BUFFER, glow::COPY_WRITE_BUFFER);
        // SAFETY: the context is current, and OpenGL checks the ranges.
        let copy = unsafe {
            let copy = gl.create_buffer().ok();
            gl.bind_buffer(from, Some(*buffer));
            gl.bind_buffer(to, copy);
            gl.buffer_data_size(to, len, glow::STREAM_READ);
            gl.copy_buffer_sub_data(from, to, span.offset() as i32, 0, len);
            copy
        };
        // SAFETY: the context is current, and `len` bytes are mapped while they are read.
        move || unsafe {
            gl.bind_buffer(from, copy);
            let mapped = gl.map_buffer_range(from, 0, len, glow::MAP_READ_BIT);
            assert!(!mapped.is_null());
            let bytes = std::slice::from_raw_parts(mapped, len as usize).to_vec();
            gl.unmap_buffer(from);
            bytes
        }
    }

    fn texels(
        &self,
        texture: &glow::Texture,
        [width, height]: [u32; 2],
        format: TexelFormat,
    ) -> Vec<u8> {
        let (channels, number, stride) = match format {
            TexelFormat::R16Uint => (glow::RGBA_INTEGER, glow::UNSIGNED_INT, 16),
            _ => (glow::RGBA, glow::UNSIGNED_BYTE, 4),
        };
        let mut wide = vec![0; (width * height) as usize * stride];
        // SAFETY: the context is current and packs plainly, so the texels just fill `wide`.
        self.plainly(|gl| unsafe {
            let (source, out) = (
                glow::READ_FRAMEBUFFER,
                glow::PixelPackData::Slice(Some(&mut wide)),
            );
            gl.bind_framebuffer(source, gl.create_framebuffer().ok());
            gl.framebuffer_texture_2d(
                source,
                glow::COLOR_ATTACHMENT0,
                glow::TEXTURE_2D,
                Some(*texture),
                0,
            );
            gl.read_pixels(0, 0, width as i32, height as i32, channels, number, out);
        });
        wide.chunks(stride)
            .flat_map(|texel| &texel[..format.bytes()])
            .copied()
            .collect()
    }

    fn play(&self, staging: u64) -> Outcome<Vec<Vec<u8>>> {
        // SAFETY: the context stays current.
        let sprites = unsafe { on_gl::Sprites::new(self.gl.clone()) }?;
        self.plainly(|_| game::play(&self.gpu(staging), &sprites))
    }

    fn finish(self) {
        assert_eq!(state_of(&self.gl), self.state);
        // SAFETY: the context is current.
        assert_eq!(unsafe { self.gl.get_error() }, glow::NO_ERROR);
    }
}
