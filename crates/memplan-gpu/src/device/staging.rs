//! The memory that every upload passes through.
//!
//! It is a fixed number of pages, filled and sent in turn. An upload that is larger than a page is
//! cut up, and a page is waited for before it is filled again. So any amount of data gets through,
//! and the memory never grows.

use alloc::vec::Vec;

use super::GpuError;
use super::backend::{Backend, Buffer, Texture, Transfer};
use super::error::within;
use crate::offset::Account;

/// wgpu cannot copy out of a buffer while any of it is mapped, so one ring would not do.
pub(crate) const PAGES: usize = 8;

/// wgpu's `COPY_BUFFER_ALIGNMENT`, for both offsets and the size. No texel is larger.
pub(crate) const COPY_ALIGN: usize = 4;

/// wgpu's `COPY_BYTES_PER_ROW_ALIGNMENT`. It is a multiple of every `UNPACK_ALIGNMENT` too.
pub(crate) const ROW_ALIGN: usize = 256;

/// The most padding that is copied along to save a transfer.
const BRIDGE: u64 = 256;

/// The size of each page, if all of them are to fit `budget`.
pub(crate) fn page_size(budget: u64, largest_buffer: u64) -> Result<usize, GpuError> {
    let least = (PAGES * ROW_ALIGN) as u64;
    within("the bytes of staging memory", budget, least, largest_buffer)?;
    Ok((budget / least) as usize * ROW_ALIGN)
}

pub(super) struct Staging<B: Backend> {
    pub(super) account: Account,
    page_size: usize,
    /// The bytes in each page that the GPU is not known to have read.
    filled: [usize; PAGES],
    page: usize,
    is_open: bool,
    transfers: Vec<Transfer<B>>,
}

impl<B: Backend> Staging<B> {
    pub(super) fn new(name: &'static str, budget: u64, page_size: usize) -> Self {
        Self {
            account: Account::new(name, "staging", budget),
            page_size,
            filled: [0; PAGES],
            page: 0,
            is_open: false,
            transfers: Vec::new(),
        }
    }

    pub(super) fn flush(&mut self, backend: &mut B) -> Result<(), GpuError> {
        if !self.is_open {
            return Ok(());
        }
        // A callback may panic in there, and must leave the page sent and the list empty.
        let page = self.page;
        (self.page, self.is_open) = ((page + 1) % PAGES, false);
        backend.send_page(page, self.transfers.drain(..).as_slice())
    }

    /// Stages `data` for `offset` in `buffer`, with zeros after it up to `end`. Nothing lives in
    /// the `lead` bytes before it.
    pub(super) fn write_bytes(
        &mut self,
        backend: &mut B,
        buffer: &Buffer<B>,
        (mut offset, end): (u64, u64),
        mut lead: u64,
        mut data: &[u8],
    ) -> Result<(), GpuError> {
        while offset < end {
            let room = self.make_room(backend, COPY_ALIGN)?;
            let gap = self.gap_after_last(buffer, offset, lead.min(room as u64 - 1));
            let source = self.filled[self.page] + gap.unwrap_or(0);
            let size = (end - offset).min((self.page_size - source) as u64) as usize;
            let (now, later) = data.split_at(size.min(data.len()));
            backend.write(|put| {
                put(source, now);
                if now.len() < size {
                    put(source + now.len(), &[0; 16][..size - now.len()]);
                }
            })?;
            match (gap, self.transfers.last_mut()) {
                (Some(gap), Some(Transfer::Bytes { size: last, .. })) => *last += gap + size,
                _ => self.transfers.push(Transfer::Bytes {
                    source,
                    buffer: buffer.clone(),
                    offset,
                    size,
                }),
            }
            self.fill_to(source + size);
            (offset, lead, data) = (offset + size as u64, 0, later);
        }
        Ok(())
    }

    /// Stages a rectangle of `texture`. `run` gives the texels of one row from `[x, y]` on: at least
    /// one, and any number more.
    pub(super) fn write_texels<'a>(
        &mut self,
        backend: &mut B,
        texture: &Texture<B>,
        origin: [u32; 2],
        [width, height]: [u32; 2],
        run: impl Fn([u32; 2]) -> &'a [u8],
    ) -> Result<(), GpuError> {
        let texel = texture.format.bytes();
        let widest = (self.page_size / texel) as u32;
        for left in (0..width).step_by(widest as usize) {
            let columns = widest.min(width - left);
            let mut top = 0;
            while top < height {
                let corner = [origin[0] + left, origin[1] + top];
                let (source, pitch, rows) =
                    self.add_texels(backend, texture, corner, [columns, height - top])?;
                backend.write(|put| {
                    for row in 0..rows {
                        let (start, len) =
                            (source + row as usize * pitch, columns as usize * texel);
                        let mut done = 0;
                        while done < len {
                            let texels = run([left + (done / texel) as u32, top + row]);
                            let texels = &texels[..texels.len().min(len - done)];
                            put(start + done, texels);
                            done += texels.len();
                        }
                    }
                })?;
                top += rows;
            }
        }
        Ok(())
    }

    /// Adds a transfer for as many of the rows as fit: their start, their pitch and their number.
    fn add_texels(
        &mut self,
        backend: &mut B,
        texture: &Texture<B>,
        origin: [u32; 2],
        [width, height]: [u32; 2],
    ) -> Result<(usize, usize, u32), GpuError> {
        let bytes = |texels: u32| texels as usize * texture.format.bytes();
        // Narrow rows are mostly padding, in which the next tile to the right finds room.
        if let Some(Transfer::Texels {
            source,
            pitch,
            texture: last,
            origin: [x, y],
            size: [last_width, last_height],
        }) = self.transfers.last_mut()
            && last.raw == texture.raw
            && ([*x + *last_width, *y], *last_height) == (origin, height)
            && bytes(*last_width + width) <= *pitch
        {
            let start = *source + bytes(*last_width);
            *last_width += width;
            return Ok((start, *pitch, height));
        }
        let pitch = bytes(width).next_multiple_of(ROW_ALIGN);
        let rows = height.min((self.make_room(backend, pitch)? / pitch) as u32);
        let source = self.filled[self.page];
        self.transfers.push(Transfer::Texels {
            source,
            pitch,
            texture: texture.clone(),
            origin,
            size: [width, rows],
        });
        self.fill_to(source + rows as usize * pitch);
        Ok((source, pitch, rows))
    }

    /// The bytes from the end of the last transfer to `offset`, if it may be stretched over them.
    fn gap_after_last(&self, buffer: &Buffer<B>, offset: u64, most: u64) -> Option<usize> {
        let Transfer::Bytes {
            buffer: last,
            offset: start,
            size,
            ..
        } = self.transfers.last()?
        else {
            return None;
        };
        let gap = offset.checked_sub(start + *size as u64)?;
        (gap <= most.min(BRIDGE) && last.raw == buffer.raw).then_some(gap as usize)
    }

    /// Leaves a page open with at least `least` bytes free, and says how many.
    fn make_room(&mut self, backend: &mut B, least: usize) -> Result<usize, GpuError> {
        if self.page_size - self.filled[self.page] < least {
            self.flush(backend)?;
        }
        if !self.is_open {
            backend.open_page(self.page)?;
            self.is_open = true;
            let read = core::mem::take(&mut self.filled[self.page]);
            self.account.subtract(read as u64);
        }
        Ok(self.page_size - self.filled[self.page])
    }

    fn fill_to(&mut self, end: usize) {
        let before = core::mem::replace(&mut self.filled[self.page], end);
        self.account.add((end - before) as u64);
    }
}
