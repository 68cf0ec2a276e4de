//! The caller's OpenGL context: what it allows, the objects that we own in it, and its state, which
//! every call leaves as it was.

use alloc::rc::Rc;

use glow::HasContext;

use crate::GpuError;
use crate::device::backend::{BindingLimits, Limits};

/// A context that is current on this thread whenever this is used.
#[derive(Clone)]
pub(super) struct Current(Rc<dyn AsRef<glow::Context>>);

impl Current {
    /// # Safety
    ///
    /// As for [`Gpu::gl`](crate::Gpu::gl).
    pub(super) unsafe fn new(context: impl AsRef<glow::Context> + 'static) -> Self {
        Self(Rc::new(context))
    }

    pub(super) fn gl(&self) -> &glow::Context {
        (*self.0).as_ref()
    }

    fn is_at_least(&self, desktop: (u32, u32), embedded: (u32, u32)) -> bool {
        let version = self.gl().version();
        (version.major, version.minor)
            >= if version.is_embedded {
                embedded
            } else {
                desktop
            }
    }

    pub(super) fn limits(&self) -> Result<Limits, GpuError> {
        if !self.is_at_least((3, 2), (3, 0)) {
            return Err(GpuError::Unsupported("OpenGL 3.2 or OpenGL ES 3.0"));
        }
        if cfg!(all(target_family = "wasm", not(target_os = "emscripten"))) {
            return Err(GpuError::Unsupported("buffers that can be mapped"));
        }
        // SAFETY: the context is current, and each name that is asked for has one value.
        let get = |name| unsafe { self.gl().get_parameter_i64(name) } as u64;
        let binding = |align, size| BindingLimits {
            align: get(align).max(1),
            size: get(size),
        };
        let storage = self.is_at_least((4, 3), (3, 1)).then(|| {
            binding(
                glow::SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT,
                glow::MAX_SHADER_STORAGE_BLOCK_SIZE,
            )
        });
        Ok(Limits {
            // glow's offsets and sizes are `i32`.
            buffer_size: i32::MAX as u64,
            texture_side: get(glow::MAX_TEXTURE_SIZE) as u32,
            uniform: binding(
                glow::UNIFORM_BUFFER_OFFSET_ALIGNMENT,
                glow::MAX_UNIFORM_BLOCK_SIZE,
            ),
            storage,
        })
    }

    pub(super) fn own(&self, name: Name) -> Object {
        Object {
            context: self.clone(),
            name,
        }
    }

    /// Runs `body` with a buffer bound to `target`, whose binding is read as `binding`.
    pub(super) fn with_buffer<R>(
        &self,
        (target, binding): (u32, u32),
        buffer: Option<glow::Buffer>,
        body: impl FnOnce() -> R,
    ) -> R {
        // SAFETY: the context is current, and binding touches no memory of ours.
        let bind = |buffer| unsafe { self.gl().bind_buffer(target, buffer) };
        // SAFETY: the context is current, and a binding is one value.
        let before = unsafe { self.gl().get_parameter_buffer(binding) };
        swapped(bind, before, buffer, body)
    }

    /// Runs `body` with a texture bound to `TEXTURE_2D` of the active unit.
    pub(super) fn with_texture<R>(&self, texture: glow::Texture, body: impl FnOnce() -> R) -> R {
        // SAFETY: the context is current, and binding touches no memory of ours.
        let bind = |texture| unsafe { self.gl().bind_texture(glow::TEXTURE_2D, texture) };
        // SAFETY: the context is current, and a binding is one value.
        let before = unsafe { self.gl().get_parameter_texture(glow::TEXTURE_BINDING_2D) };
        swapped(bind, before, Some(texture), body)
    }

    /// Runs `body` with a framebuffer bound for reading.
    pub(super) fn with_source<R>(&self, source: glow::Framebuffer, body: impl FnOnce() -> R) -> R {
        // SAFETY: the context is current, and binding touches no memory of ours.
        let bind = |source| unsafe { self.gl().bind_framebuffer(glow::READ_FRAMEBUFFER, source) };
        // SAFETY: the context is current, and a binding is one value.
        let before = unsafe {
            self.gl()
                .get_parameter_framebuffer(glow::READ_FRAMEBUFFER_BINDING)
        };
        swapped(bind, before, Some(source), body)
    }

    /// Runs `body` with pixels stored in plain rows of `row_length` texels. `names` are [`PACK`] or
    /// [`UNPACK`].
    pub(super) fn with_rows<R>(
        &self,
        names: [u32; 5],
        row_length: i32,
        body: impl FnOnce() -> R,
    ) -> R {
        // OpenGL ES cannot swap bytes.
        let count = names.len() - usize::from(self.gl().version().is_embedded);
        let set = |values: [i32; 5]| {
            for (name, value) in names.into_iter().zip(values).take(count) {
                // SAFETY: the context is current, and this touches no memory of ours.
                unsafe { self.gl().pixel_store_i32(name, value) };
            }
        };
        let mut before = [0; 5];
        for (name, value) in names.into_iter().zip(&mut before).take(count) {
            // SAFETY: the context is current, and each of these names has one value.
            *value = unsafe { self.gl().get_parameter_i32(name) };
        }
        swapped(set, before, [1, row_length, 0, 0, 0], body)
    }
}

fn swapped<T, R>(set: impl Fn(T), before: T, during: T, body: impl FnOnce() -> R) -> R {
    set(during);
    let result = body();
    set(before);
    result
}

pub(super) const ARRAY_BUFFER: (u32, u32) = (glow::ARRAY_BUFFER, glow::ARRAY_BUFFER_BINDING);
pub(super) const PACK_BUFFER: (u32, u32) =
    (glow::PIXEL_PACK_BUFFER, glow::PIXEL_PACK_BUFFER_BINDING);
pub(super) const UNPACK_BUFFER: (u32, u32) =
    (glow::PIXEL_UNPACK_BUFFER, glow::PIXEL_UNPACK_BUFFER_BINDING);

pub(super) const PACK: [u32; 5] = [
    glow::PACK_ALIGNMENT,
    glow::PACK_ROW_LENGTH,
    glow::PACK_SKIP_ROWS,
    glow::PACK_SKIP_PIXELS,
    glow::PACK_SWAP_BYTES,
];
pub(super) const UNPACK: [u32; 5] = [
    glow::UNPACK_ALIGNMENT,
    glow::UNPACK_ROW_LENGTH,
    glow::UNPACK_SKIP_ROWS,
    glow::UNPACK_SKIP_PIXELS,
    glow::UNPACK_SWAP_BYTES,
];

/// Something of ours in the context, which is deleted with this.
pub struct Object {
    context: Current,
    pub(super) name: Name,
}

#[derive(Clone, Copy)]
pub(super) enum Name {
    Buffer(glow::Buffer),
    Texture(glow::Texture),
    Framebuffer(glow::Framebuffer),
    Fence(glow::Fence),
}

impl Object {
    /// Returns once the GPU has passed this fence.
    pub(super) fn wait(&self) -> Result<(), GpuError> {
        let Name::Fence(fence) = self.name else {
            unreachable!("only fences are waited for")
        };
        let gl = self.context.gl();
        loop {
            // SAFETY: the context is current, and the fence lives as long as its owner.
            match unsafe { gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, i32::MAX) } {
                glow::TIMEOUT_EXPIRED => {}
                glow::ALREADY_SIGNALED | glow::CONDITION_SATISFIED => return Ok(()),
                _ => return Err(GpuError::Device("it cannot wait for a fence".into())),
            }
        }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let gl = self.context.gl();
        // SAFETY: the context is current, and this is the object's one owner.
        unsafe {
            match self.name {
                Name::Buffer(buffer) => gl.delete_buffer(buffer),
                Name::Texture(texture) => gl.delete_texture(texture),
                Name::Framebuffer(framebuffer) => gl.delete_framebuffer(framebuffer),
                Name::Fence(fence) => gl.delete_sync(fence),
            }
        }
    }
}
