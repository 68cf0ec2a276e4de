//! Turning the runs of an inflated stream into tiles.

use super::format::{PALETTE_COLOURS, TILE_PIXELS, run};
use super::{PackError, PixelFormat};

pub(super) const DAMAGED: PackError = PackError::Damaged("a tile stream");

const LARGEST_TILE: usize = PixelFormat::Rgba8.tile_bytes();
const RUN_HEADER_BYTES: usize = 2;

/// A stream is a series of runs, each a header and then items of one size.
pub(super) struct Tiles {
    format: PixelFormat,
    tiles_left: u32,
    kind: u8,
    /// How many items the run still has. With none, the next item is a header.
    items_left: usize,
    /// A colour of two bytes is followed by zeros.
    palette: [[u8; 4]; PALETTE_COLOURS],
    /// The start of an item whose end has not arrived.
    partial: [u8; LARGEST_TILE],
    partial_len: usize,
    tile: [u8; LARGEST_TILE],
}

impl Tiles {
    pub const fn new(format: PixelFormat, tiles: u32) -> Self {
        Self {
            format,
            tiles_left: tiles,
            kind: run::DIRECT,
            items_left: 0,
            palette: [[0; 4]; PALETTE_COLOURS],
            partial: [0; LARGEST_TILE],
            partial_len: 0,
            tile: [0; LARGEST_TILE],
        }
    }

    /// Gives `emit` each tile that `bytes` finish, except the group's last.
    pub fn push<E: From<PackError>>(
        &mut self,
        mut bytes: &[u8],
        emit: &mut impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while !bytes.is_empty() {
            if self.tiles_left == 0 {
                return Err(DAMAGED.into());
            }
            let whole = (bytes.len() / TILE_PIXELS).min(self.items_left);
            let whole = whole.min(self.tiles_left as usize - 1);
            let is_plain = (self.kind, self.format) == (run::INDEXED, PixelFormat::Rgb565);
            if is_plain && whole > 0 && self.partial_len == 0 {
                let (tiles, rest) = bytes.split_at(whole * TILE_PIXELS);
                bytes = rest;
                self.indexed_rgb565(tiles.as_chunks().0, emit)?;
                continue;
            }
            let len = self.item_len();
            let (piece, rest) = bytes.split_at(bytes.len().min(len - self.partial_len));
            bytes = rest;
            if piece.len() == len {
                self.item(piece, emit)?;
                continue;
            }
            self.partial[self.partial_len..][..piece.len()].copy_from_slice(piece);
            self.partial_len += piece.len();
            if self.partial_len == len {
                self.partial_len = 0;
                let item = self.partial;
                self.item(&item[..len], emit)?;
            }
        }
        Ok(())
    }

    /// The group's last tile, once it and all before it have come.
    pub fn last(&self) -> Option<&[u8]> {
        (self.tiles_left == 0 && self.items_left == 0)
            .then(|| &self.tile[..self.format.tile_bytes()])
    }

    fn item_len(&self) -> usize {
        match self.kind {
            _ if self.items_left == 0 => RUN_HEADER_BYTES,
            run::COLOURS => 1 + self.format.pixel_bytes(),
            run::INDEXED => TILE_PIXELS,
            _ => self.format.tile_bytes(),
        }
    }

    #[inline]
    fn item<E: From<PackError>>(
        &mut self,
        item: &[u8],
        emit: &mut impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.items_left == 0 {
            (self.kind, self.items_left) = (item[0], usize::from(item[1]) + 1);
            return Ok(());
        }
        self.items_left -= 1;
        match (self.kind, self.format) {
            (run::COLOURS, _) => {
                self.palette[usize::from(item[0])][..item.len() - 1].copy_from_slice(&item[1..]);
                return Ok(());
            }
            (run::DIRECT, _) => self.tile[..item.len()].copy_from_slice(item),
            (run::INDEXED, PixelFormat::Rgb565) => self.look_up_rgb565(item),
            (run::INDEXED, PixelFormat::Rgba8) => self.look_up_rgba8(item),
            _ => return Err(DAMAGED.into()),
        }
        self.tiles_left -= 1;
        match self.tiles_left {
            0 => Ok(()),
            _ => emit(&self.tile[..self.format.tile_bytes()]),
        }
    }

    /// The commonest items, without the choices that `item` makes. None is the group's last tile.
    fn indexed_rgb565<E>(
        &mut self,
        tiles: &[[u8; TILE_PIXELS]],
        emit: &mut impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.items_left -= tiles.len();
        self.tiles_left -= tiles.len() as u32;
        tiles.iter().try_for_each(|indices| {
            self.look_up_rgb565(indices);
            emit(&self.tile[..PixelFormat::Rgb565.tile_bytes()])
        })
    }

    /// Two pixels make one store, and 16 make a loop that the compiler unrolls.
    #[inline(always)]
    fn look_up_rgb565(&mut self, indices: &[u8]) {
        let colour = |index| u32::from_le_bytes(self.palette[usize::from(index)]);
        let (rows, _) = self.tile.as_chunks_mut::<4>().0.as_chunks_mut::<8>();
        let (index_rows, _) = indices[..TILE_PIXELS].as_chunks::<16>();
        for (row, indices) in rows.iter_mut().zip(index_rows) {
            for (pair, &[left, right]) in row.iter_mut().zip(indices.as_chunks().0) {
                *pair = (colour(left) | colour(right) << 16).to_le_bytes();
            }
        }
    }

    #[inline]
    fn look_up_rgba8(&mut self, indices: &[u8]) {
        let (pixels, _) = self.tile.as_chunks_mut();
        for (pixel, &index) in pixels.iter_mut().zip(&indices[..TILE_PIXELS]) {
            *pixel = self.palette[usize::from(index)];
        }
    }
}
