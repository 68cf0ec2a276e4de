//! Positions on a rectangle that is stored row by row.

/// A way to walk, or to move a menu's cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Towards the top of the screen.
    Up,
    /// Towards its bottom.
    Down,
    /// Towards its left edge.
    Left,
    /// Towards its right edge.
    Right,
}

impl Direction {
    pub(crate) const ALL: [Self; 4] = [Self::Up, Self::Down, Self::Left, Self::Right];
}

/// A square of a room, or a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// From the left.
    pub x: i16,
    /// From the top.
    pub y: i16,
}

impl Point {
    /// The point with these coordinates.
    pub const fn new(x: i16, y: i16) -> Self {
        Self { x, y }
    }

    pub(crate) fn step(self, direction: Direction) -> Self {
        match direction {
            Direction::Up => Self::new(self.x, self.y - 1),
            Direction::Down => Self::new(self.x, self.y + 1),
            Direction::Left => Self::new(self.x - 1, self.y),
            Direction::Right => Self::new(self.x + 1, self.y),
        }
    }

    /// The steps to `other` if no wall were in the way.
    pub fn distance(self, other: Self) -> u16 {
        self.x.abs_diff(other.x) + self.y.abs_diff(other.y)
    }
}

#[derive(Clone, Copy, Hash)]
pub struct Size {
    pub width: i16,
    pub height: i16,
}

impl Size {
    pub fn area(self) -> usize {
        self.width as usize * self.height as usize
    }

    pub fn index(self, at: Point) -> usize {
        at.y as usize * self.width as usize + at.x as usize
    }

    /// Whether `at` lies within the outermost ring.
    pub fn encloses(self, at: Point) -> bool {
        (1..self.width - 1).contains(&at.x) && (1..self.height - 1).contains(&at.y)
    }

    /// Every point, in the order they are stored.
    pub fn points(self) -> impl Iterator<Item = Point> {
        (0..self.height).flat_map(move |y| (0..self.width).map(move |x| Point::new(x, y)))
    }
}
