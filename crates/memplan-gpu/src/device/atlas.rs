//! Many images in one texture.

use alloc::vec::Vec;

use etagere::{AtlasAllocator, Size};
use memplan::Shortage;

use super::backend::Texture;
use super::error::within;
use super::{Backend, Gpu, GpuError, TexelFormat, device_region};
use crate::{Mark, OffsetStack};

/// The packer counts an area in an `i32`.
const LONGEST_SIDE: u64 = 1 << 15;

/// A texture that images are packed into, and taken out of by rewinding to a [`Mark`].
///
/// Its budget is the texture's bytes. What it has `used` includes the room that packing wastes.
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
    packer: AtlasAllocator,
    /// The packer as it was at each live mark. Freeing one by one would leave its shelves cut up.
    marked: Vec<AtlasAllocator>,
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
            packer: AtlasAllocator::new(packer_size(size)),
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
        let framed = size.map(|side| side.saturating_add(2 * border));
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
        let mark = self.offsets.mark();
        if mark.depth == self.marked.len() {
            self.marked.push(self.packer.clone());
        }
        mark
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
        self.packer.clear();
        Ok(())
    }

    #[track_caller]
    fn place(&mut self, size: [u32; 2]) -> Result<[u32; 2], GpuError> {
        let format = self.texture.format;
        let Some(room) = self.packer.allocate(packer_size(size)) else {
            let full = self
                .offsets
                .refuse(bytes_of(size, format), Shortage::Budget);
            return Err(full.into());
        };
        let taken = room.rectangle.size().to_u32().to_array();
        (self.offsets.try_alloc(bytes_of(taken, format), 1))
            .inspect_err(|_| self.packer.deallocate(room.id))?;
        Ok(room.rectangle.min.to_u32().to_array())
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

fn packer_size(size: [u32; 2]) -> Size {
    size.map(|side| side.try_into().unwrap_or(i32::MAX)).into()
}

fn bytes_of([width, height]: [u32; 2], format: TexelFormat) -> u64 {
    (u64::from(width) * u64::from(height)).saturating_mul(format.bytes() as u64)
}
