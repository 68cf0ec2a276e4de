//! Decides where each image of an atlas goes.
//!
//! Images go on shelves, which is quick, and lets neighbours share a copy. Shelves waste room, so
//! an image that they refuse is looked for among all the free rectangles. Once one has gone there,
//! the shelves no longer know what is free, and are given up.

use etagere::{AllocId, AtlasAllocator, Size};

use super::free_space::{FreeSpace, Rectangle};

#[derive(Clone)]
pub(super) struct Packer {
    shelves: Option<AtlasAllocator>,
    space: FreeSpace,
    texels: u64,
}

/// A place for an image, which must be taken or declined before the next is found.
#[must_use]
pub(super) struct Room {
    rectangle: Rectangle,
    on_shelf: Option<AllocId>,
    /// The image's size, with what its shelf wastes round it.
    pub(super) footprint: [u32; 2],
}

impl Packer {
    pub(super) fn new(size: [u32; 2]) -> Self {
        Self {
            shelves: Some(AtlasAllocator::new(shelf_size(size))),
            space: FreeSpace::new(size),
            texels: 0,
        }
    }

    /// How many texels the images have.
    pub(super) fn texels(&self) -> u64 {
        self.texels
    }

    pub(super) fn has_room_for(&mut self, size: [u32; 2]) -> bool {
        self.space.find(size).is_some()
    }

    /// `size` must not be empty.
    pub(super) fn find(&mut self, size: [u32; 2]) -> Option<Room> {
        let shelved =
            (self.shelves.as_mut()).and_then(|shelves| shelves.allocate(shelf_size(size)));
        let rectangle = match shelved {
            Some(it) => Rectangle::new(it.rectangle.min.to_u32().to_array(), size),
            None => self.space.find(size)?,
        };
        Some(Room {
            rectangle,
            on_shelf: shelved.map(|it| it.id),
            footprint: shelved.map_or(size, |it| it.rectangle.size().to_u32().to_array()),
        })
    }

    /// Gives the column and row of the image's first texel.
    pub(super) fn take(&mut self, room: Room) -> [u32; 2] {
        if room.on_shelf.is_none() {
            self.shelves = None;
        }
        self.space.take(room.rectangle);
        self.texels += room.rectangle.area();
        room.rectangle.start
    }

    pub(super) fn decline(&mut self, room: Room) {
        if let (Some(shelves), Some(id)) = (&mut self.shelves, room.on_shelf) {
            shelves.deallocate(id);
        }
    }
}

fn shelf_size(size: [u32; 2]) -> Size {
    size.map(|side| side.try_into().unwrap_or(i32::MAX)).into()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn place(packer: &mut Packer, size: [u32; 2]) -> Option<[u32; 2]> {
        packer.find(size).map(|room| packer.take(room))
    }

    /// A bit for each texel that is taken.
    struct Texels {
        size: [u32; 2],
        rows: [u64; 64],
    }

    impl Texels {
        fn is_free(&self, [x, y]: [u32; 2], [width, height]: [u32; 2]) -> bool {
            let is_clear = |row: u32| self.rows[row as usize] >> x & ((1 << width) - 1) == 0;
            x + width <= self.size[0] && y + height <= self.size[1] && (y..y + height).all(is_clear)
        }

        fn has_room_for(&self, size: [u32; 2]) -> bool {
            (0..self.size[1]).any(|y| (0..self.size[0]).any(|x| self.is_free([x, y], size)))
        }

        fn take(&mut self, [x, y]: [u32; 2], [width, height]: [u32; 2]) {
            assert!(self.is_free([x, y], [width, height]));
            (y..y + height).for_each(|row| self.rows[row as usize] |= ((1 << width) - 1) << x);
        }
    }

    #[test]
    fn an_image_is_refused_only_if_it_fits_nowhere() {
        let (mut refused, mut off_shelves) = (0, 0);
        for seed in 0..150 {
            let mut rng = Rng::with_seed(seed);
            let size = [rng.u32(1..64), rng.u32(1..64)];
            let (mut packer, mut texels) = (
                Packer::new(size),
                Texels {
                    size,
                    rows: [0; 64],
                },
            );
            let usual = rng.u32(2..16);
            for _ in 0..80 {
                let image = [(); 2].map(|()| match rng.u8(..8) {
                    0 => rng.u32(1..64),
                    _ => rng.u32(1..usual),
                });
                let fits = texels.has_room_for(image);
                match rng.u8(..20) {
                    0 => assert_eq!(packer.has_room_for(image), fits, "seed {seed}"),
                    1 => _ = packer.find(image).map(|room| packer.decline(room)),
                    _ => {}
                }
                let corner = place(&mut packer, image);
                assert_eq!(corner.is_some(), fits, "seed {seed}");
                match corner {
                    Some(corner) => texels.take(corner, image),
                    None => refused += 1,
                }
                off_shelves += u32::from(fits && packer.shelves.is_none());
            }
        }
        assert!(refused > 1000 && off_shelves > 1000);
    }

    /// Release 1 had only the shelves, so this keeps room for all that it had room for.
    #[test]
    fn images_lie_where_shelves_alone_would_put_them_until_those_refuse_one_that_fits() {
        for seed in 0..20 {
            let (mut rng, size) = (Rng::with_seed(seed), [300, 200]);
            let (mut packer, mut shelves) =
                (Packer::new(size), AtlasAllocator::new(shelf_size(size)));
            loop {
                assert_eq!(place(&mut packer, [301, 1]), None);
                let image = [rng.u32(1..40), rng.u32(1..40)];
                let Some(expected) = shelves.allocate(shelf_size(image)) else {
                    break;
                };
                let expected = expected.rectangle.min.to_u32().to_array();
                assert_eq!(place(&mut packer, image), Some(expected));
            }
        }
    }
}
