//! A texture as the store of a device's asset slots.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use crc32fast::Hasher;
use memplan_assets::pack::PixelFormat;
use memplan_assets::slots::{Geometry, Shape, Store, StoreError};

use super::backend::Texture;
use super::{Backend, Gpu, GpuError, TexelFormat};

const SIDE: u32 = 8;
const LARGEST_TILE: usize = PixelFormat::Rgba8.tile_bytes();
const ERASED: u8 = 0xFF;

/// A texture that holds the tiles of a [`Device`](memplan_assets::slots::Device), so that slots and
/// the loader manage video memory.
///
/// The tiles lie in rows of [`columns`](Self::columns), in the order of their addresses. RGBA tiles
/// make an [`Rgba8`](TexelFormat::Rgba8) texture. RGB565 tiles make an
/// [`R16Uint`](TexelFormat::R16Uint) one, whose shader tests for the key colour and unpacks the rest.
///
/// ```
/// use memplan::Arena;
/// use memplan_assets::slots::{Device, Geometry, RamStore};
/// use memplan_gpu::{Backend, Gpu, TileStore};
///
/// fn open<B: Backend>(gpu: &Gpu<B>, arena: &Arena) -> Result<(), Box<dyn std::error::Error>> {
///     let geometry = Geometry::SIFTEO;
///     let tiles = TileStore::new(gpu, "tiles", geometry)?;
///     let index = RamStore::new(arena.alloc_slice(geometry.index_bytes() as usize, 0));
///     let device = Device::open(arena, geometry, tiles, index)?;
///     assert_eq!(device.store().origin(257), [8, 8]);
///     Ok(())
/// }
/// ```
///
/// Loading never waits for the GPU to check a group, since 8 bytes a tile of CPU memory remember
/// what was sent. Reading does wait, and is meant for tools. Poll the loader between frames: the
/// store refuses to erase while a frame is being recorded.
pub struct TileStore<B: Backend> {
    gpu: Gpu<B>,
    texture: Texture<B>,
    columns: u32,
    /// The CRC-32 of each tile, or `None` for an erased one, whose texels are left as they are.
    checksums: Vec<Option<u32>>,
}

impl<B: Backend> TileStore<B> {
    /// Makes a nearly square texture with room for all the slots of `geometry`.
    pub fn new(gpu: &Gpu<B>, name: &str, geometry: Geometry) -> Result<Self, GpuError> {
        let format = match geometry.format {
            PixelFormat::Rgba8 => TexelFormat::Rgba8,
            PixelFormat::Rgb565 => TexelFormat::R16Uint,
            _ => return Err(GpuError::Unsupported("textures of that pixel format")),
        };
        let tiles = geometry.store_bytes() / geometry.format.tile_bytes() as u32;
        let columns = 1 << tiles.next_power_of_two().ilog2().div_ceil(2);
        let size = [columns, tiles.div_ceil(columns)].map(|tiles| tiles * SIDE);
        Ok(Self {
            texture: gpu.new_texture(name, size, format)?,
            gpu: gpu.clone(),
            columns,
            checksums: vec![None; tiles as usize],
        })
    }

    /// The texture, to bind and draw from.
    pub fn raw(&self) -> &B::Texture {
        &self.texture.raw
    }

    /// How many tiles lie side by side: a power of two.
    pub fn columns(&self) -> u32 {
        self.columns
    }

    /// The column and row of the first texel of the tile at `address`.
    pub fn origin(&self, address: u32) -> [u32; 2] {
        [address % self.columns, address / self.columns].map(|tiles| tiles.saturating_mul(SIDE))
    }

    fn tile_bytes(&self) -> usize {
        (SIDE * SIDE) as usize * self.texture.format.bytes()
    }

    /// Each tile that a range of bytes touches, with the part of the tile that it covers.
    fn pieces(
        &self,
        offset: u32,
        len: usize,
    ) -> Result<impl Iterator<Item = (usize, Range<usize>)> + use<B>, StoreError> {
        let (start, capacity, tile) = (offset as usize, self.shape().capacity, self.tile_bytes());
        let end = (start.checked_add(len))
            .filter(|&end| end <= capacity as usize)
            .ok_or(StoreError::OutOfBounds {
                offset,
                len,
                capacity,
            })?;
        let addresses = (start / tile..end.div_ceil(tile)).filter(move |_| len > 0);
        Ok(addresses.map(move |address| {
            let first = address * tile;
            (address, start.saturating_sub(first)..tile.min(end - first))
        }))
    }

    fn whole_tiles(
        &self,
        offset: u32,
        len: usize,
    ) -> Result<impl Iterator<Item = usize> + use<B>, StoreError> {
        if !(offset as usize | len).is_multiple_of(self.tile_bytes()) {
            return Err(StoreError::Other("a texture is written in whole tiles"));
        }
        Ok(self.pieces(offset, len)?.map(|(address, _)| address))
    }

    fn read_tile(&self, address: usize) -> Result<[u8; LARGEST_TILE], StoreError> {
        let mut tile = [ERASED; LARGEST_TILE];
        if self.checksums[address].is_some() {
            let (origin, out) = (self.origin(address as u32), &mut tile[..self.tile_bytes()]);
            let read = self.gpu.with_state(|state| {
                state.flush()?;
                state.backend.read_tile(&self.texture, origin, out)
            });
            read.map_err(store_error)?;
        }
        Ok(tile)
    }
}

impl<B: Backend> Store for TileStore<B> {
    fn shape(&self) -> Shape {
        let tile = self.tile_bytes() as u32;
        Shape {
            capacity: self.checksums.len() as u32 * tile,
            write_size: tile,
            erase_size: tile,
        }
    }

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), StoreError> {
        let mut done = 0;
        for (address, part) in self.pieces(offset, out.len())? {
            let len = part.len();
            out[done..][..len].copy_from_slice(&self.read_tile(address)?[part]);
            done += len;
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), StoreError> {
        let (texel, tiles) = (self.texture.format.bytes(), bytes.chunks(self.tile_bytes()));
        for (address, tile) in self.whole_tiles(offset, bytes.len())?.zip(tiles) {
            let run = |[x, y]: [u32; 2]| &tile[(y * SIDE + x) as usize * texel..];
            let origin = self.origin(address as u32);
            (self.gpu.write_texels(&self.texture, origin, [SIDE; 2], run)).map_err(store_error)?;
            self.checksums[address] = Some(crc32fast::hash(tile));
        }
        Ok(())
    }

    fn erase(&mut self, offset: u32, len: u32) -> Result<(), StoreError> {
        self.gpu.expect_no_recording().map_err(store_error)?;
        for address in self.whole_tiles(offset, len as usize)? {
            self.checksums[address] = None;
        }
        Ok(())
    }

    fn checksum(&mut self, offset: u32, len: u32) -> Result<u32, StoreError> {
        let mut all = Hasher::new();
        for (address, part) in self.pieces(offset, len as usize)? {
            match self.checksums[address] {
                Some(crc) if part.len() == self.tile_bytes() => {
                    all.combine(&Hasher::new_with_initial_len(crc, part.len() as u64));
                }
                _ => all.update(&self.read_tile(address)?[part]),
            }
        }
        Ok(all.finalize())
    }
}

impl<B: Backend> fmt::Debug for TileStore<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut store = f.debug_struct("TileStore");
        store.field("tiles", &self.checksums.len());
        store
            .field("columns", &self.columns)
            .finish_non_exhaustive()
    }
}

fn store_error(error: GpuError) -> StoreError {
    StoreError::Other(match error {
        GpuError::Recording => "a frame is being recorded; poll the loader between frames",
        _ => "the GPU or its driver gave an error",
    })
}
