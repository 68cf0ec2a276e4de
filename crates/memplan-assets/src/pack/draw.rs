//! Streaming an image's indices out of a pack, in each of the three forms.

use super::format::{PATCH_SIDE, flat_index_bytes};
use super::indices::decode_patch;
use super::{Form, Image, Pack, PackError, Rect, Storage, VideoBuffer};

impl<S: Storage> Pack<'_, S> {
    /// Draws a frame of `image` into `target`, with its top left corner `at` a cell that may lie
    /// outside. `base` is the address of the first tile of the image's group on the device.
    pub fn draw(
        &mut self,
        image: &Image,
        frame: u32,
        base: u32,
        target: &mut (impl VideoBuffer + ?Sized),
        at: (i32, i32),
    ) -> Result<(), PackError> {
        let all = Rect::sized(image.columns(), image.rows());
        self.draw_part(image, frame, all, base, target, at)
    }

    /// Like [`draw`](Self::draw), for `part` of the frame. It reads only what shows.
    pub fn draw_part(
        &mut self,
        image: &Image,
        frame: u32,
        part: Rect,
        base: u32,
        target: &mut (impl VideoBuffer + ?Sized),
        at: (i32, i32),
    ) -> Result<(), PackError> {
        if frame >= image.frames {
            return Err(PackError::OutOfRange("the frame"));
        }
        if part.x.saturating_add(part.width) > image.columns()
            || part.y.saturating_add(part.height) > image.rows()
        {
            return Err(PackError::OutOfRange("the rectangle"));
        }
        if base.checked_add(image.group.tiles).is_none() {
            return Err(PackError::OutOfRange("the group's address"));
        }
        let Some((shown, to)) = part.clip(at, target.size()) else {
            return Ok(());
        };
        let mut put = |x, y, index| {
            if index >= image.group.tiles {
                return Err(PackError::Damaged("a tile index"));
            }
            target.set(x - shown.x + to.0, y - shown.y + to.1, base + index);
            Ok(())
        };
        let position = |x, y| (frame * image.rows() + y) * image.columns() + x;
        match image.form {
            Form::Pinned => {
                (shown.cells()).try_for_each(|(x, y)| put(x, y, image.start + position(x, y)))
            }
            Form::Flat => shown.cells().try_for_each(|(x, y)| {
                let (mut index, len) = ([0; 4], flat_index_bytes(image.group.tiles));
                let offset = u64::from(image.start) + len as u64 * u64::from(position(x, y));
                self.cache.read(offset, &mut index[..len])?;
                put(x, y, u32::from_le_bytes(index))
            }),
            Form::Compressed => self.draw_patches(image, frame, shown, put),
        }
    }

    fn draw_patches(
        &mut self,
        image: &Image,
        frame: u32,
        shown: Rect,
        mut put: impl FnMut(u32, u32, u32) -> Result<(), PackError>,
    ) -> Result<(), PackError> {
        let (across, down) = (
            image.columns().div_ceil(PATCH_SIDE),
            image.rows().div_ceil(PATCH_SIDE),
        );
        let (right, bottom) = (shown.x + shown.width, shown.y + shown.height);
        let mut indices = [0; (PATCH_SIDE * PATCH_SIDE) as usize];
        for top in (shown.y - shown.y % PATCH_SIDE..bottom).step_by(PATCH_SIDE as usize) {
            for left in (shown.x - shown.x % PATCH_SIDE..right).step_by(PATCH_SIDE as usize) {
                let number = (frame * down + top / PATCH_SIDE) * across + left / PATCH_SIDE;
                let mut offset = self.patch_offset(image, number)?;
                let width = PATCH_SIDE.min(image.columns() - left);
                // The rows below the last one that shows need not be decoded.
                let patch = Rect {
                    x: left,
                    y: top,
                    width,
                    height: PATCH_SIDE.min(bottom - top),
                };
                let wanted = &mut indices[..(width * patch.height) as usize];
                decode_patch(wanted, width as usize, image.group.tiles, || {
                    offset += 1;
                    self.cache.array(offset - 1).map(|[byte]| byte)
                })?;
                for ((x, y), &index) in patch.cells().zip(&*wanted) {
                    if (shown.x..right).contains(&x) && y >= shown.y {
                        put(x, y, index)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn patch_offset(&mut self, image: &Image, number: u32) -> Result<u64, PackError> {
        let start = u64::from(image.start);
        let [low, middle, high] = self.cache.array(start + 3 * u64::from(number))?;
        Ok(start + u64::from(u32::from_le_bytes([low, middle, high, 0])))
    }
}
