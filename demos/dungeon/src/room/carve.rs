//! The shape of each kind of room.

use fastrand::Rng;

use super::{RoomKind, Tile};
use crate::grid::{Direction, Point, Size};

/// Digs into solid `tiles`, never through the outermost ring, and gives the entrance.
pub fn carve(kind: RoomKind, size: Size, tiles: &mut [Tile], rng: &mut Rng) -> Point {
    let entrance = Point::new(2, size.height / 2);
    let mut rock = Rock { size, tiles };
    match kind {
        RoomKind::Hall => rock.hall(entrance, rng),
        RoomKind::Cave => rock.cave(entrance, rng),
        RoomKind::Crypt => rock.crypt(entrance, rng),
    }
    entrance
}

struct Rock<'a> {
    size: Size,
    tiles: &'a mut [Tile],
}

impl Rock<'_> {
    /// Pillars and rubble on both sides of a clear aisle.
    fn hall(&mut self, entrance: Point, rng: &mut Rng) {
        for at in self.size.points() {
            let is_pillar = at.x % 6 >= 4 && at.y % 4 == 3;
            let is_rubble = rng.u8(..25) == 0;
            if at.y == entrance.y || !(is_pillar || is_rubble) {
                self.dig(at, at);
            }
        }
    }

    /// The trail of a digger who wanders until half of the rock is gone.
    fn cave(&mut self, entrance: Point, rng: &mut Rng) {
        let (mut at, mut dug) = (entrance, 0);
        while dug < self.size.area() / 2 {
            dug += usize::from(self.tiles[self.size.index(at)] == Tile::Wall);
            self.dig(at, at);
            let next = at.step(Direction::ALL[usize::from(rng.u8(..4))]);
            if self.size.encloses(next) {
                at = next;
            }
        }
    }

    /// Chambers from left to right, each with a corridor back to the one before.
    fn crypt(&mut self, entrance: Point, rng: &mut Rng) {
        let mut previous = entrance;
        for x in (6..self.size.width - 3).step_by(10) {
            let y = rng.i16(3..self.size.height - 3);
            let (across, down) = (rng.i16(3..=4), rng.i16(2..=4));
            self.dig(
                Point::new(x - across, y - down),
                Point::new(x + across, y + down),
            );

            let (centre, bend) = (Point::new(x, y), Point::new(x, previous.y));
            self.dig(previous, bend);
            self.dig(bend, centre);
            previous = centre;
        }
    }

    /// Clears the rectangle that has these two corners.
    fn dig(&mut self, a: Point, b: Point) {
        for y in a.y.min(b.y)..=a.y.max(b.y) {
            for x in a.x.min(b.x)..=a.x.max(b.x) {
                let at = Point::new(x, y);
                if self.size.encloses(at) {
                    self.tiles[self.size.index(at)] = Tile::Floor;
                }
            }
        }
    }
}
