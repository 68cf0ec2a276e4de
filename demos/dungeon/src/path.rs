//! Path-finding. Its memory is the frame's, so nothing here frees anything.

use crate::grid::{Direction, Point, Size};
use crate::room::Tile;
use crate::scratch::Scratch;

const UNREACHABLE: u16 = u16::MAX;

/// How many steps every tile is from one goal. A single search serves everyone who heads there.
#[derive(Clone, Copy)]
pub struct Distances<'a> {
    pub size: Size,
    pub steps: &'a [u16],
}

impl<'frame> Distances<'frame> {
    /// Searches breadth first. The outermost tiles must be walls.
    pub fn to(goal: Point, size: Size, tiles: &[Tile], frame: &'frame impl Scratch) -> Self {
        let steps = frame.alloc_slice(size.area(), UNREACHABLE);
        // No tile is queued twice, so the queue never has to grow.
        let queue = frame.alloc_slice(size.area(), goal);
        let (mut head, mut tail) = (0, 1);
        steps[size.index(goal)] = 0;

        while head < tail {
            let here = queue[head];
            head += 1;
            for direction in Direction::ALL {
                let next = here.step(direction);
                let index = size.index(next);
                if steps[index] == UNREACHABLE && tiles[index] != Tile::Wall {
                    steps[index] = steps[size.index(here)] + 1;
                    queue[tail] = next;
                    tail += 1;
                }
            }
        }
        Self { size, steps }
    }

    /// The length of the shortest path from `start`, if there is one.
    pub fn at(self, start: Point) -> Option<u16> {
        Some(self.steps[self.size.index(start)]).filter(|&steps| steps != UNREACHABLE)
    }

    /// The directions in which a shortest path leaves `start`.
    pub fn ways_from(self, start: Point) -> impl Iterator<Item = Direction> {
        let steps = move |at| self.steps[self.size.index(at)];
        Direction::ALL
            .into_iter()
            .filter(move |&way| steps(start.step(way)) < steps(start))
    }
}

#[cfg(test)]
mod tests {
    use memplan::Arena;

    use super::*;
    use crate::testing::bytes;

    const MAZE: &str = "\
        #########\
        #...#.#.#\
        #.#.#.###\
        #.#.....#\
        #...#...#\
        #########";

    fn distances_in_maze<'frame>(frame: &'frame Arena) -> Distances<'frame> {
        let tile = |glyph| {
            if glyph == '#' {
                Tile::Wall
            } else {
                Tile::Floor
            }
        };
        let tiles = frame.alloc_iter(MAZE.chars().map(tile));
        Distances::to(
            Point::new(1, 1),
            Size {
                width: 9,
                height: 6,
            },
            tiles,
            frame,
        )
    }

    #[test]
    fn the_path_is_the_shorter_way_round() {
        let frame = Arena::new("frame", bytes());
        let distances = distances_in_maze(&frame);
        let mut at = Point::new(5, 1);
        assert_eq!(distances.at(at), Some(8));

        let mut walked = 0;
        while let Some(way) = distances.ways_from(at).next() {
            at = at.step(way);
            walked += 1;
        }
        assert_eq!((at, walked), (Point::new(1, 1), 8));
    }

    #[test]
    fn no_path_leaves_a_sealed_cell() {
        let frame = Arena::new("frame", bytes());
        let distances = distances_in_maze(&frame);
        assert_eq!(distances.at(Point::new(7, 1)), None);
        assert_eq!(distances.ways_from(Point::new(7, 1)).next(), None);
    }
}
