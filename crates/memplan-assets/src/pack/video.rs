//! What images are drawn into.

use memplan::{Arena, Full};

/// A rectangle, measured in tiles.
///
/// ```
/// let top_row = memplan_assets::pack::Rect { x: 0, y: 0, width: 16, height: 1 };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

impl Rect {
    pub(crate) const fn sized(width: u32, height: u32) -> Self {
        Self {
            x: 0,
            y: 0,
            width,
            height,
        }
    }

    /// What shows of this rectangle when its corner is put `at` a place in a buffer of `size`, and
    /// where in the buffer that part starts.
    pub(super) fn clip(self, at: (i32, i32), size: (u32, u32)) -> Option<(Self, (u32, u32))> {
        let axis = |start: u32, len: u32, at: i32, size: u32| {
            let (hidden, to) = (at.min(0).unsigned_abs(), at.max(0).unsigned_abs());
            let shown = len.saturating_sub(hidden).min(size.saturating_sub(to));
            (shown > 0).then(|| (start + hidden, shown, to))
        };
        let (x, width, to_x) = axis(self.x, self.width, at.0, size.0)?;
        let (y, height, to_y) = axis(self.y, self.height, at.1, size.1)?;
        Some((
            Self {
                x,
                y,
                width,
                height,
            },
            (to_x, to_y),
        ))
    }

    /// Its cells, row by row.
    pub(crate) fn cells(self) -> impl Iterator<Item = (u32, u32)> {
        (self.y..self.y + self.height)
            .flat_map(move |y| (self.x..self.x + self.width).map(move |x| (x, y)))
    }
}

/// A grid of tile addresses in the form that the caller's display wants.
///
/// ```
/// use memplan_assets::pack::VideoBuffer;
///
/// struct Background([[u16; 18]; 18]);
///
/// impl VideoBuffer for Background {
///     fn size(&self) -> (u32, u32) {
///         (18, 18)
///     }
///
///     fn set(&mut self, x: u32, y: u32, address: u32) {
///         self.0[y as usize][x as usize] = address as u16;
///     }
/// }
/// ```
pub trait VideoBuffer {
    /// Its columns and rows. Drawing is clipped to them.
    fn size(&self) -> (u32, u32);

    /// Shows the tile at `address` in a cell.
    fn set(&mut self, x: u32, y: u32, address: u32);
}

/// A grid of tile addresses in RAM, which keeps what was drawn into it for drawing again.
///
/// ```
#[doc = include_str!("example.txt")]
/// use memplan_assets::pack::TileBuffer;
///
/// let wall = pack.image("wall")?;
/// let mut cached = TileBuffer::new(&arena, wall.columns(), wall.rows())?;
/// pack.draw(&wall, 0, 32, &mut cached, (0, 0))?;
///
/// let mut screen = TileBuffer::new(&arena, 3, 1)?;
/// cached.draw(&mut screen, (-1, 0));
/// assert_eq!(screen.addresses(), [32, 0, 0]);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct TileBuffer<'m> {
    addresses: &'m mut [u32],
    columns: u32,
    rows: u32,
}

impl<'m> TileBuffer<'m> {
    /// A buffer of zeroes, which takes 4 B a cell from `arena`.
    pub fn new(arena: &'m Arena<'_>, columns: u32, rows: u32) -> Result<Self, Full> {
        let addresses =
            arena.try_alloc_slice((columns as usize).saturating_mul(rows as usize), 0)?;
        Ok(Self {
            addresses,
            columns,
            rows,
        })
    }

    /// Every cell, row by row.
    pub fn addresses(&self) -> &[u32] {
        self.addresses
    }

    /// The address in a cell, if there is such a cell.
    pub fn get(&self, x: u32, y: u32) -> Option<u32> {
        self.cell(x, y).map(|cell| self.addresses[cell])
    }

    /// Copies the buffer into `target`, with its top left corner `at` a cell that may lie outside.
    pub fn draw(&self, target: &mut (impl VideoBuffer + ?Sized), at: (i32, i32)) {
        if let Some((shown, to)) = Rect::sized(self.columns, self.rows).clip(at, target.size()) {
            for (x, y) in shown.cells() {
                let address = self.addresses[y as usize * self.columns as usize + x as usize];
                target.set(x - shown.x + to.0, y - shown.y + to.1, address);
            }
        }
    }

    fn cell(&self, x: u32, y: u32) -> Option<usize> {
        (x < self.columns && y < self.rows).then(|| y as usize * self.columns as usize + x as usize)
    }
}

impl VideoBuffer for TileBuffer<'_> {
    fn size(&self) -> (u32, u32) {
        (self.columns, self.rows)
    }

    fn set(&mut self, x: u32, y: u32, address: u32) {
        if let Some(cell) = self.cell(x, y) {
            self.addresses[cell] = address;
        }
    }
}
