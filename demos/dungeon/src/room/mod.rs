//! The room that the hero is in.
//!
//! It outlives many frames, so it cannot hold references into an arena that is going to be reset.
//! It holds [`Kept`] handles, which borrow nothing and go stale with the reset.

mod carve;

use fastrand::Rng;
use memplan::{Arena, Kept};

use crate::grid::{Point, Size};
use crate::path::Distances;
use crate::scratch::Scratch;

pub const LARGEST: Size = Size {
    width: 72,
    height: 18,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tile {
    Wall,
    Floor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomKind {
    Hall,
    Cave,
    Crypt,
}

impl RoomKind {
    pub const ALL: [Self; 3] = [Self::Hall, Self::Cave, Self::Crypt];

    pub fn name(self) -> &'static str {
        match self {
            Self::Hall => "hall",
            Self::Cave => "cave",
            Self::Crypt => "crypt",
        }
    }

    fn glyph(self, tile: Tile, rng: &mut Rng) -> char {
        match (self, tile) {
            (Self::Cave, Tile::Wall) => '%',
            (_, Tile::Wall) => '#',
            (Self::Cave, Tile::Floor) if rng.u8(..12) == 0 => '"',
            (Self::Crypt, Tile::Floor) if rng.u8(..20) == 0 => '+',
            (_, Tile::Floor) => '.',
        }
    }
}

pub struct Room {
    pub kind: RoomKind,
    pub size: Size,
    pub entrance: Point,
    pub stairs: Point,
    pub title: Kept<str>,
    /// How each tile looks.
    pub scenery: Kept<[char]>,
    tiles: Kept<[Tile]>,
    steps_to_stairs: Kept<[u16]>,
}

impl Room {
    /// Replaces whatever `arena` held. The drafts are made in `frame`, and only the result is kept.
    pub fn generate(
        kind: RoomKind,
        rng: &mut Rng,
        arena: &mut Arena,
        frame: &impl Scratch,
    ) -> Self {
        arena.reset();
        let size = Size {
            width: rng.i16(48..=LARGEST.width),
            height: rng.i16(14..=LARGEST.height),
        };
        let tiles = frame.alloc_slice(size.area(), Tile::Wall);
        let entrance = carve::carve(kind, size, tiles, rng);

        // Walling up what cannot be reached leaves every room connected.
        let from_entrance = Distances::to(entrance, size, tiles, frame);
        for at in size.points().filter(|&at| from_entrance.at(at).is_none()) {
            tiles[size.index(at)] = Tile::Wall;
        }
        let farthest = size.points().max_by_key(|&at| from_entrance.at(at));
        let stairs = farthest.unwrap_or(entrance);
        let to_stairs = Distances::to(stairs, size, tiles, frame);

        let scenery = arena.keep_iter(tiles.iter().map(|&tile| kind.glyph(tile, rng)));
        arena[scenery][size.index(stairs)] = '>';

        let mood = ["silent", "dripping", "forgotten", "frozen", "smoky"][usize::from(rng.u8(..5))];
        Self {
            kind,
            size,
            entrance,
            stairs,
            scenery,
            steps_to_stairs: arena.keep_iter(to_stairs.steps.iter().copied()),
            tiles: arena.keep_iter(tiles.iter().copied()),
            title: arena.keep_fmt(format_args!("The {mood} {}", kind.name())),
        }
    }

    pub fn is_floor(&self, at: Point, arena: &Arena) -> bool {
        arena[self.tiles][self.size.index(at)] == Tile::Floor
    }

    /// Searches anew, for a goal that moves.
    pub fn distances_to<'frame>(
        &self,
        goal: Point,
        arena: &Arena,
        frame: &'frame impl Scratch,
    ) -> Distances<'frame> {
        Distances::to(goal, self.size, &arena[self.tiles], frame)
    }

    /// The stairs stay put, so this search was made once.
    pub fn distances_to_stairs<'room>(&self, arena: &'room Arena) -> Distances<'room> {
        Distances {
            size: self.size,
            steps: &arena[self.steps_to_stairs],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::bytes;

    #[test]
    fn every_floor_tile_leads_to_the_stairs() {
        let (mut arena, mut frame) = (Arena::new("room", bytes()), Arena::new("frame", bytes()));
        for kind in RoomKind::ALL {
            for seed in 0..200 {
                frame.reset();
                let room = Room::generate(kind, &mut Rng::with_seed(seed), &mut arena, &frame);
                let to_stairs = room.distances_to_stairs(&arena);
                assert!(to_stairs.at(room.entrance) >= Some(10), "{kind:?} {seed}");
                for at in room.size.points() {
                    let is_connected = to_stairs.at(at).is_some();
                    assert_eq!(room.is_floor(at, &arena), is_connected, "{kind:?} {seed}");
                }
            }
        }
    }

    #[test]
    fn a_new_room_makes_the_old_one_stale() {
        let (mut arena, frame) = (Arena::new("room", bytes()), Arena::new("frame", bytes()));
        let mut rng = Rng::with_seed(0);
        let old = Room::generate(RoomKind::Hall, &mut rng, &mut arena, &frame);
        let new = Room::generate(RoomKind::Cave, &mut rng, &mut arena, &frame);
        assert_eq!(arena.get(old.title), None);
        assert!(arena[new.title].ends_with("cave"));
    }
}
