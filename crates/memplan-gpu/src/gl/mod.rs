//! The back end for OpenGL, through glow.

mod context;
mod texture;

use alloc::rc::Rc;
use core::fmt;
use core::ptr::NonNull;

use glow::HasContext;

use self::context::{ARRAY_BUFFER, Current, Name, Object, UNPACK_BUFFER};
use crate::device::backend::{Buffer, Put, Sealed, Texture, Transfer};
use crate::device::staging::{self, PAGES};
use crate::{Backend, Gpu, GpuError, TexelFormat};

/// The back end for OpenGL. Its buffers are `glow::Buffer`s, and its textures `glow::Texture`s.
///
/// ```
/// use std::rc::Rc;
///
/// use memplan_gpu::{Gl, Gpu, GpuError, StackBuffer};
///
/// /// # Safety
/// ///
/// /// The context must stay current for as long as the buffer lives.
/// unsafe fn start(context: Rc<glow::Context>) -> Result<StackBuffer<Gl>, GpuError> {
///     let gpu = unsafe { Gpu::gl(context, "staging", 1 << 20) }?;
///     StackBuffer::new(&gpu, "level", 16 << 20)
/// }
/// ```
///
/// The staging memory is one `PIXEL_UNPACK_BUFFER`. Every call leaves the context's bindings and
/// pixel storage modes as it found them. A texture starts with `NEAREST` filters.
pub struct Gl {
    context: Current,
    staging: Buffer<Self>,
    page_size: usize,
    /// The open page's `page_size` bytes, while they are mapped.
    mapped: Option<NonNull<u8>>,
    /// For each page, a fence behind its last transfers.
    fences: [Option<Object>; PAGES],
}

impl Gpu<Gl> {
    /// Takes up a context, such as an `Rc` or `Arc` of one, and makes `staging` bytes of staging
    /// memory, which reports call `name`. It needs OpenGL 3.2 or OpenGL ES 3.0. WebGL is refused,
    /// since it cannot map a buffer.
    ///
    /// # Safety
    ///
    /// `context` must always give the same context, and do nothing else. That must be current on
    /// this thread whenever the `Gpu` or anything made from it is used or dropped, and must not be
    /// destroyed until the last of them has been: a page stays mapped between calls. No other code
    /// may delete, map, unmap or resize the objects that they own.
    pub unsafe fn gl(
        context: impl AsRef<glow::Context> + 'static,
        name: &'static str,
        staging: u64,
    ) -> Result<Self, GpuError> {
        // SAFETY: the caller promises the same. `Current` cannot leave this thread.
        let context = unsafe { Current::new(context) };
        let limits = context.limits()?;
        let page_size = staging::page_size(staging, limits.buffer_size)?;
        let size = (PAGES * page_size) as i32;
        let backend = Gl {
            staging: create_buffer(&context, UNPACK_BUFFER, size, glow::STREAM_DRAW)?,
            context,
            page_size,
            mapped: None,
            fences: Default::default(),
        };
        Ok(Self::new(backend, limits, name, staging, page_size))
    }
}

fn create_buffer(
    context: &Current,
    point: (u32, u32),
    size: i32,
    usage: u32,
) -> Result<Buffer<Gl>, GpuError> {
    let gl = context.gl();
    // SAFETY: the context is current.
    let raw = unsafe { gl.create_buffer() }.map_err(GpuError::Device)?;
    let keeper = Rc::new(context.own(Name::Buffer(raw)));
    // SAFETY: the context is current, and no data is read. A buffer's size is one value.
    let made = context.with_buffer(point, Some(raw), || unsafe {
        gl.buffer_data_size(point.0, size, usage);
        gl.get_buffer_parameter_i32(point.0, glow::BUFFER_SIZE)
    });
    // Asking for the error would take the caller's own errors with it.
    if made != size {
        return Err(GpuError::Device("it has no memory for the buffer".into()));
    }
    Ok(Buffer { raw, keeper })
}

impl Gl {
    /// # Safety
    ///
    /// The staging buffer must be bound to `PIXEL_UNPACK_BUFFER`.
    unsafe fn run(&self, page_start: usize, transfer: &Transfer<Self>) {
        match *transfer {
            Transfer::Bytes {
                source,
                ref buffer,
                offset,
                size,
            } => {
                let (from, to) = ((page_start + source) as i32, offset as i32);
                let gl = self.context.gl();
                // SAFETY: the context is current, and OpenGL checks both ranges.
                self.context
                    .with_buffer(ARRAY_BUFFER, Some(buffer.raw), || unsafe {
                        gl.copy_buffer_sub_data(
                            UNPACK_BUFFER.0,
                            ARRAY_BUFFER.0,
                            from,
                            to,
                            size as i32,
                        );
                    });
            }
            Transfer::Texels {
                source,
                pitch,
                ref texture,
                origin,
                size,
            } => {
                let rows = (page_start + source, pitch);
                // SAFETY: the caller has bound an unpack buffer.
                unsafe { texture::unpack(&self.context, rows, texture, origin, size) };
            }
        }
    }
}

impl Sealed for Gl {}

impl Backend for Gl {
    type Buffer = glow::Buffer;
    type Texture = glow::Texture;
    type Keeper = Rc<Object>;
    type Fence = Object;

    fn new_buffer(&mut self, _name: &str, size: u64) -> Result<Buffer<Self>, GpuError> {
        create_buffer(&self.context, ARRAY_BUFFER, size as i32, glow::DYNAMIC_DRAW)
    }

    fn new_texture(
        &mut self,
        _name: &str,
        size: [u32; 2],
        format: TexelFormat,
    ) -> Result<Texture<Self>, GpuError> {
        texture::create(&self.context, size, format)
    }

    fn open_page(&mut self, page: usize) -> Result<(), GpuError> {
        if let Some(fence) = &self.fences[page] {
            fence.wait()?;
        }
        let (start, len) = ((page * self.page_size) as i32, self.page_size as i32);
        // The fence has done the waiting, and the driver need not wait for the other pages.
        let access =
            glow::MAP_WRITE_BIT | glow::MAP_INVALIDATE_RANGE_BIT | glow::MAP_UNSYNCHRONIZED_BIT;
        // SAFETY: the context is current. OpenGL checks the range, and gives null if it is wrong.
        let map = || unsafe {
            self.context
                .gl()
                .map_buffer_range(UNPACK_BUFFER.0, start, len, access)
        };
        let mapped = NonNull::new(self.context.with_buffer(
            UNPACK_BUFFER,
            Some(self.staging.raw),
            map,
        ));
        self.mapped =
            Some(mapped.ok_or_else(|| GpuError::Device("it cannot map a buffer".into()))?);
        Ok(())
    }

    fn write(&mut self, fill: impl FnOnce(Put<'_>)) -> Result<(), GpuError> {
        let page = self.mapped.expect("a page is open");
        fill(&mut |at, bytes| {
            assert!(at <= self.page_size && bytes.len() <= self.page_size - at);
            // SAFETY: the range lies in the mapped page, to which no reference is ever made.
            unsafe {
                page.add(at)
                    .as_ptr()
                    .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            };
        });
        Ok(())
    }

    fn send_page(&mut self, page: usize, transfers: &[Transfer<Self>]) -> Result<(), GpuError> {
        self.mapped = None;
        // SAFETY: the context is current, the staging buffer is bound, and its pointer is forgotten.
        self.context
            .with_buffer(UNPACK_BUFFER, Some(self.staging.raw), || unsafe {
                self.context.gl().unmap_buffer(UNPACK_BUFFER.0);
                for transfer in transfers {
                    self.run(page * self.page_size, transfer);
                }
            });
        self.fences[page] = Some(self.fence()?);
        Ok(())
    }

    fn fence(&mut self) -> Result<Object, GpuError> {
        // SAFETY: the context is current.
        let fence = unsafe {
            self.context
                .gl()
                .fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0)
        };
        Ok(self
            .context
            .own(Name::Fence(fence.map_err(GpuError::Device)?)))
    }

    fn wait(&mut self, fence: &Object) -> Result<(), GpuError> {
        fence.wait()
    }

    fn read_tile(
        &mut self,
        texture: &Texture<Self>,
        origin: [u32; 2],
        out: &mut [u8],
    ) -> Result<(), GpuError> {
        texture::read_tile(&self.context, texture, origin, out)
    }
}

impl fmt::Debug for Gl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gl").finish_non_exhaustive()
    }
}
