//! Many images in one texture.

mod free_space;
mod packer;

use alloc::vec::Vec;

use memplan::Shortage;

use self::packer::Packer;
use super::backend::Texture;
use super::error::within;
use super::{Backend, Gpu, GpuError, TexelFormat, device_region};
use crate::{Mark, OffsetStack};

/// The packer counts an area in an `i32`.
const LONGEST_SIDE: u64 = 1 << 15;

/// A texture that images are packed into, and taken out of by rewinding to a [`Mark`].
///
/// Its budget is the texture's bytes. What it has `used` includes the room that packing wastes.
/// An image is refused only if no free rectangle holds it; none is ever moved or turned.
///
/// ```
/// use memplan_gpu::{Atlas, Backend, Gpu, GpuError, TexelFormat};
///
/// fn play<B: Backend>(gpu: &Gpu<B>) -> Result<(), GpuError> {
///     let mut sprites = Atlas::new(gpu, "sprites", [1024, 1024], TexelFormat::Rgba8)?;
///     let cursor = sprites.upload([16, 16], &[255; 16 * 16 * 4]);
///     let after_ui = sprites.mark();
///     for level in 0..3 {
///         sprites.rewind(after_ui)?;
///         let wall = sprites.upload([64, 64], &[level; 64 * 64 * 4]);
///     }
///     Ok(())
/// }
/// ```
pub struct Atlas<B: Backend> {
    gpu: Gpu<B>,
    texture: Texture<B>,
    size: [u32; 2],
    border: u32,
    packer: Packer,
    /// The packer as it was at each live mark. Freeing one by one would leave its shelves cut up.
    marked: Vec<Packer>,
    /// The images' bytes end to end, for the figures, the marks and the call sites.
    offsets: OffsetStack,
}

/// Where an image lies in an [`Atlas`].
///
/// ```
/// # fn load<B: memplan_gpu::Backend>(sprites: &mut memplan_gpu::Atlas<B>) {
/// let coin = sprites.upload([8, 12], &[255; 8 * 12 * 4]);
/// let [left, top, right, bottom] = coin.uv;
/// assert!(coin.size == [8, 12] && left < right && top < bottom);
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sprite {
    /// The column and row of its first texel.
    pub origin: [u32; 2],
    /// Its width and height in texels.
    pub size: [u32; 2],
    /// The texture coordinates of its edges: first column, first row, last column, last row.
    pub uv: [f32; 4],
}

impl<B: Backend> Atlas<B> {
    /// Makes a texture of `size`, its width and height, with one level of detail.
    pub fn new(
        gpu: &Gpu<B>,
        name: &'static str,
        size: [u32; 2],
        format: TexelFormat,
    ) -> Result<Self, GpuError> {
        let longest = LONGEST_SIDE.min(gpu.limits.texture_side.into());
        for side in size {
            within(
                "the texels along a side of an atlas",
                side.into(),
                1,
                longest,
            )?;
        }
        Ok(Self {
            texture: gpu.new_texture(name, size, format)?,
            gpu: gpu.clone(),
            size,
            border: 0,
            packer: Packer::new(size),
            marked: Vec::new(),
            offsets: OffsetStack::of_kind(name, "atlas", bytes_of(size, format)),
        })
    }

    /// The texture, to bind and draw from.
    pub fn raw(&self) -> &B::Texture {
        &self.texture.raw
    }

    /// The texture's width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Repeats the edge of each later image this many texels outwards. With a border of 1, linear
    /// filtering does not blend an image with its neighbours.
    pub fn set_border(&mut self, texels: u8) {
        self.border = texels.into();
    }

    /// The share of its texels that images and their borders take, from 0 to 1. The rest may be
    /// too scattered for an image, which [`has_room_for`](Self::has_room_for) tells.
    pub fn fullness(&self) -> f64 {
        self.packer.texels() as f64 / (f64::from(self.size[0]) * f64::from(self.size[1]))
    }

    /// Whether an image of `size` would fit now, with its border. Asking counts as no failure.
    pub fn has_room_for(&mut self, size: [u32; 2]) -> bool {
        size.contains(&0) || self.packer.has_room_for(self.framed(size))
    }

    /// Uploads an image of `size`, its width and height, whose rows follow one another in `texels`
    /// with no padding.
    ///
    /// If there is no room it raises a [fault](memplan::Fault), and on any other error it panics.
    #[track_caller]
    pub fn upload(&mut self, size: [u32; 2], texels: &[u8]) -> Sprite {
        match self.try_upload(size, texels) {
            Ok(sprite) => sprite,
            Err(error) => error.raise(self),
        }
    }

    /// Like [`upload`](Self::upload), but returns the error.
    #[track_caller]
    pub fn try_upload(&mut self, size: [u32; 2], texels: &[u8]) -> Result<Sprite, GpuError> {
        let (format, border) = (self.texture.format, self.border);
        let (given, expected) = (texels.len() as u64, bytes_of(size, format));
        if given != expected {
            return Err(GpuError::WrongLength { given, expected });
        }
        if texels.is_empty() {
            return Ok(self.sprite([0, 0], size));
        }
        let framed = self.framed(size);
        let corner = self.place(framed)?;
        let [width, height] = size;
        self.gpu
            .write_texels(&self.texture, corner, framed, |[x, y]| {
                let column = x.saturating_sub(border).min(width - 1);
                let row = y.saturating_sub(border).min(height - 1);
                let count = if x < border { 1 } else { width - column };
                let start = row as usize * width as usize + column as usize;
                &texels[start * format.bytes()..][..count as usize * format.bytes()]
            })?;
        Ok(self.sprite(corner.map(|at| at + border), size))
    }

    /// What the atlas holds now.
    pub fn mark(&mut self) -> Mark {
        if self.marked.last().map(Packer::texels) == Some(self.packer.texels()) {
            return self.offsets.mark();
        }
        self.marked.push(self.packer.clone());
        self.offsets.mark_anew()
    }

    /// Frees the images that came after the mark. Frames that have been submitted still draw them.
    /// It is refused while a frame is being recorded.
    pub fn rewind(&mut self, mark: Mark) -> Result<(), GpuError> {
        self.gpu.expect_no_recording()?;
        self.offsets.rewind(mark)?;
        self.marked.truncate(mark.depth + 1);
        self.packer.clone_from(&self.marked[mark.depth]);
        Ok(())
    }

    /// Like [`rewind`](Self::rewind), for every image. Every [`Mark`] goes stale.
    pub fn reset(&mut self) -> Result<(), GpuError> {
        self.gpu.expect_no_recording()?;
        self.offsets.reset();
        self.marked.clear();
        self.packer = Packer::new(self.size);
        Ok(())
    }

    fn framed(&self, size: [u32; 2]) -> [u32; 2] {
        size.map(|side| side.saturating_add(2 * self.border))
    }

    #[track_caller]
    fn place(&mut self, size: [u32; 2]) -> Result<[u32; 2], GpuError> {
        let format = self.texture.format;
        let Some(room) = self.packer.find(size) else {
            return Err(self
                .offsets
                .refuse(bytes_of(size, format), Shortage::Budget)
                .into());
        };
        // Off the shelves, an image may lie in room that has already been counted as wasted.
        let bytes = bytes_of(room.footprint, format).min(self.offsets.remaining());
        if let Err(full) = self.offsets.try_alloc(bytes, 1) {
            self.packer.decline(room);
            return Err(full.into());
        }
        Ok(self.packer.take(room))
    }

    fn sprite(&self, origin: [u32; 2], size: [u32; 2]) -> Sprite {
        let edges = [
            origin[0],
            origin[1],
            origin[0] + size[0],
            origin[1] + size[1],
        ];
        let uv = core::array::from_fn(|edge| edges[edge] as f32 / self.size[edge % 2] as f32);
        Sprite { origin, size, uv }
    }
}

device_region!(Atlas);

fn bytes_of([width, height]: [u32; 2], format: TexelFormat) -> u64 {
    (u64::from(width) * u64::from(height)).saturating_mul(format.bytes() as u64)
}
