//! Making, filling and reading textures.

use alloc::rc::Rc;

use glow::{HasContext, PixelPackData, PixelUnpackData, TEXTURE_2D};

use super::Gl;
use super::context::{Current, Name, PACK, PACK_BUFFER, UNPACK, UNPACK_BUFFER};
use crate::device::backend::Texture;
use crate::{GpuError, TexelFormat};

/// The internal format, and the format and type of the texels that are sent.
fn gl_format(format: TexelFormat) -> (u32, u32, u32) {
    match format {
        TexelFormat::R8 => (glow::R8, glow::RED, glow::UNSIGNED_BYTE),
        TexelFormat::R16Uint => (glow::R16UI, glow::RED_INTEGER, glow::UNSIGNED_SHORT),
        TexelFormat::Rgba8 => (glow::RGBA8, glow::RGBA, glow::UNSIGNED_BYTE),
        TexelFormat::Rgba8Srgb => (glow::SRGB8_ALPHA8, glow::RGBA, glow::UNSIGNED_BYTE),
    }
}

pub(super) fn create(
    context: &Current,
    size: [u32; 2],
    format: TexelFormat,
) -> Result<Texture<Gl>, GpuError> {
    let (gl, [width, height]) = (context.gl(), size.map(|side| side as i32));
    let (internal, channels, number) = gl_format(format);
    // SAFETY: the context is current.
    let raw = unsafe { gl.create_texture() }.map_err(GpuError::Device)?;
    let keeper = Rc::new(context.own(Name::Texture(raw)));
    // The default filter wants mipmaps, and without them the texture would read as black.
    let settings = [
        (glow::TEXTURE_MIN_FILTER, glow::NEAREST),
        (glow::TEXTURE_MAG_FILTER, glow::NEAREST),
        (glow::TEXTURE_WRAP_S, glow::CLAMP_TO_EDGE),
        (glow::TEXTURE_WRAP_T, glow::CLAMP_TO_EDGE),
        (glow::TEXTURE_MAX_LEVEL, 0),
    ];
    // SAFETY: the context is current. With no unpack buffer bound, a null pointer reads nothing.
    let define = || unsafe {
        let none = PixelUnpackData::Slice(None);
        gl.tex_image_2d(
            TEXTURE_2D,
            0,
            internal as i32,
            width,
            height,
            0,
            channels,
            number,
            none,
        );
        for (name, value) in settings {
            gl.tex_parameter_i32(TEXTURE_2D, name, value as i32);
        }
    };
    context.with_buffer(UNPACK_BUFFER, None, || context.with_texture(raw, define));
    Ok(Texture {
        raw,
        format,
        keeper,
    })
}

/// Fills a rectangle from the rows at `source` in the unpack buffer.
///
/// # Safety
///
/// A buffer must be bound to `PIXEL_UNPACK_BUFFER`, or `source` would be read as an address.
pub(super) unsafe fn unpack(
    context: &Current,
    (source, pitch): (usize, usize),
    texture: &Texture<Gl>,
    origin: [u32; 2],
    size: [u32; 2],
) {
    let [[x, y], [width, height]] = [origin, size].map(|pair| pair.map(|texels| texels as i32));
    let (gl, (_, channels, number)) = (context.gl(), gl_format(texture.format));
    let rows = PixelUnpackData::BufferOffset(source as u32);
    // SAFETY: the context is current, and OpenGL checks an offset against its buffer.
    let copy = || unsafe {
        gl.tex_sub_image_2d(TEXTURE_2D, 0, x, y, width, height, channels, number, rows);
    };
    let row_length = (pitch / texture.format.bytes()) as i32;
    context.with_rows(UNPACK, row_length, || {
        context.with_texture(texture.raw, copy)
    });
}

pub(super) fn read_tile(
    context: &Current,
    texture: &Texture<Gl>,
    origin: [u32; 2],
    out: &mut [u8],
) -> Result<(), GpuError> {
    let (gl, [x, y]) = (context.gl(), origin.map(|texels| texels as i32));
    // OpenGL ES promises to read only these two, each with four channels.
    let (channels, number, stride) = match texture.format {
        TexelFormat::R16Uint => (glow::RGBA_INTEGER, glow::UNSIGNED_INT, 4),
        _ => (glow::RGBA, glow::UNSIGNED_BYTE, 1),
    };
    let mut words = [0u32; 8 * 8 * 4];
    // SAFETY: the context is current.
    let source = unsafe { gl.create_framebuffer() }.map_err(GpuError::Device)?;
    let _owner = context.own(Name::Framebuffer(source));
    // SAFETY: the context is current, no pack buffer is bound and the rows are plain, so this
    // writes 64 texels of at most 16 bytes, which is the size of `words`.
    let read = || unsafe {
        let (target, attachment) = (glow::READ_FRAMEBUFFER, glow::COLOR_ATTACHMENT0);
        gl.framebuffer_texture_2d(target, attachment, TEXTURE_2D, Some(texture.raw), 0);
        let words = PixelPackData::Slice(Some(bytemuck::cast_slice_mut(&mut words)));
        gl.read_pixels(x, y, 8, 8, channels, number, words);
    };
    context.with_buffer(PACK_BUFFER, None, || {
        context.with_rows(PACK, 0, || context.with_source(source, read));
    });
    let texels = out.chunks_mut(texture.format.bytes());
    for (texel, &word) in texels.zip(words.iter().step_by(stride)) {
        match texture.format {
            TexelFormat::R16Uint => texel.copy_from_slice(&(word as u16).to_ne_bytes()),
            _ => texel.copy_from_slice(&word.to_ne_bytes()[..texel.len()]),
        }
    }
    Ok(())
}
