//! Drawing an image as tile addresses.

use core::ffi::c_void;
use core::ptr::NonNull;

use memplan_assets::pack::{self, VideoBuffer};

use super::pack::{Pack, reader};
use crate::status::{Outcome, Status, expect_no_spare, required, span_at, status_of};

/// A rectangle of an image, in tiles.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rect {
    /// Its first column.
    pub x: u32,
    /// Its first row.
    pub y: u32,
    /// How many columns it has.
    pub width: u32,
    /// How many rows it has.
    pub height: u32,
}

/// A grid of tile addresses to draw into. Give either `cells` or `set`, and leave the rest zero.
#[derive(Debug)]
#[repr(C)]
pub struct Screen {
    /// Its width in tiles. Drawing is clipped to the grid.
    pub columns: u32,
    /// Its height in tiles.
    pub rows: u32,
    /// Its cells, row by row.
    pub cells: *mut u32,
    /// Shows the tile at `address` in a cell, as by writing to video memory.
    pub set: Option<unsafe extern "C" fn(user: *mut c_void, x: u32, y: u32, address: u32)>,
    /// What `set` is given.
    pub user: *mut c_void,
    /// Room for later versions. It must be zero.
    pub spare: [usize; 4],
}

/// A screen that has all of its cells, or a callback that accepts its `user`.
struct Target<'a>(&'a Screen);

impl<'a> Target<'a> {
    /// # Safety
    ///
    /// Whichever of the two the screen has must keep this type's invariant.
    unsafe fn new(screen: &'a Screen) -> Outcome<Self> {
        expect_no_spare(&screen.spare, "screen")?;
        if screen.cells.is_null() == screen.set.is_none() {
            return Err(Status::BadArgument.because("`screen` needs either `cells` or `set`"));
        }
        if screen.set.is_none() {
            let count = (screen.columns as usize).saturating_mul(screen.rows as usize);
            span_at(screen.cells, count, "cells")?;
        }
        Ok(Self(screen))
    }
}

impl VideoBuffer for Target<'_> {
    fn size(&self) -> (u32, u32) {
        (self.0.columns, self.0.rows)
    }

    fn set(&mut self, x: u32, y: u32, address: u32) {
        let screen = self.0;
        if x >= screen.columns || y >= screen.rows {
            return;
        }
        // SAFETY: this type's invariant, and the cell is inside the grid.
        unsafe {
            if let Some(set) = screen.set {
                set(screen.user, x, y, address);
            } else if let Some(cells) = NonNull::new(screen.cells) {
                let index = y as usize * screen.columns as usize + x as usize;
                cells.add(index).write(address);
            }
        }
    }
}

/// Draws `part` of a frame of an image, or all of it if that is null. Its top left corner goes to the
/// cell at `x` and `y`, which may lie outside the screen. A cell gets `base`, the address of the first
/// tile of the image's group, plus its tile's index in that group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pack_draw(
    pack: Option<&Pack>,
    image: u32,
    frame: u32,
    part: Option<&Rect>,
    base: u32,
    screen: Option<&Screen>,
    x: i32,
    y: i32,
) -> Status {
    status_of(|| {
        // SAFETY: by the crate's contract the screen is as its fields describe.
        let mut target = unsafe { Target::new(required(screen, "screen")?) }?;
        let mut reader = reader(pack)?;
        let (_, image) = reader.image_at(image)?;
        let part = pack::Rect {
            x: part.map_or(0, |part| part.x),
            y: part.map_or(0, |part| part.y),
            width: part.map_or(image.columns(), |part| part.width),
            height: part.map_or(image.rows(), |part| part.height),
        };
        Ok(reader.draw_part(&image, frame, part, base, &mut target, (x, y))?)
    })
}
