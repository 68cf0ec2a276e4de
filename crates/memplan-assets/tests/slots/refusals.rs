//! Geometries and stores that cannot work, and loads that fail.

use std::cell::Cell;
use std::rc::Rc;

use memplan::Arena;
use memplan_assets::slots::{
    Device, Geometry, Link, Loader, NorStore, Shape, SlotError, State, Store, StoreError,
};

use crate::flash::Flash;
use crate::{SMALL, contents, in_ram, memory, tools};

/// A store that has a shape, and must not be touched.
struct Untouched(Shape);

impl Store for Untouched {
    fn shape(&self) -> Shape {
        self.0
    }

    fn read(&mut self, _: u32, _: &mut [u8]) -> Result<(), StoreError> {
        panic!("the store was read")
    }

    fn write(&mut self, _: u32, _: &[u8]) -> Result<(), StoreError> {
        panic!("the store was written")
    }

    fn erase(&mut self, _: u32, _: u32) -> Result<(), StoreError> {
        panic!("the store was erased")
    }
}

const AMPLE: Shape = Shape::bytewise(u32::MAX);

fn refusal(geometry: Geometry, tiles: Shape, index: Shape) -> String {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let device = Device::open(&arena, geometry, Untouched(tiles), Untouched(index));
    device.expect_err("it is refused").to_string()
}

#[test]
fn a_bad_geometry_is_refused_with_its_numbers() {
    let refused = |change: fn(&mut Geometry), message: &str| {
        let mut geometry = Geometry::SIFTEO;
        change(&mut geometry);
        assert_eq!(refusal(geometry, AMPLE, AMPLE), message);
    };
    refused(
        |geometry| geometry.group_padding = 0,
        "a slot's tiles (4,096) must be a positive multiple of the group padding (0)",
    );
    refused(
        |geometry| geometry.tiles_per_slot = 1000,
        "a slot's tiles (1,000) must be a positive multiple of the group padding (16)",
    );
    refused(
        |geometry| geometry.tiles_per_slot = 0,
        "a slot's tiles (0) must be a positive multiple of the group padding (16)",
    );
    refused(
        |geometry| geometry.banks = 0,
        "the number of slots (8) must be a positive multiple of the number of banks (0)",
    );
    refused(
        |geometry| geometry.banks = 3,
        "the number of slots (8) must be a positive multiple of the number of banks (3)",
    );
    refused(
        |geometry| geometry.slots = 0,
        "the number of slots (0) must be a positive multiple of the number of banks (2)",
    );
    refused(
        |geometry| geometry.slots_per_game = 5,
        "5 slots for a game in one bank are needed, and there is room for 4",
    );
    refused(
        |geometry| geometry.tiles_per_slot = 1 << 26,
        "68,719,476,736 bytes of tiles are needed, and there is room for 4,294,967,294",
    );
}

#[test]
fn a_bad_shape_is_refused_with_its_numbers() {
    let shape = |capacity, write_size, erase_size| Shape {
        capacity,
        write_size,
        erase_size,
    };
    let sized = |write_size, erase_size| shape(u32::MAX, write_size, erase_size);
    let refusal = |tiles, index| refusal(Geometry::SIFTEO, tiles, index);
    for (bad, message) in [
        (
            sized(0, 4096),
            "the largest word (65,536) must be a positive multiple of the write size (0)",
        ),
        (
            sized(3, 3),
            "the largest word (65,536) must be a positive multiple of the write size (3)",
        ),
        (
            sized(4, 0),
            "the erase size (0) must be a positive multiple of the write size (4)",
        ),
        (
            sized(4, 6),
            "the erase size (6) must be a positive multiple of the write size (4)",
        ),
    ] {
        assert_eq!([refusal(bad, AMPLE), refusal(AMPLE, bad)], [message; 2]);
    }
    assert_eq!(
        refusal(sized(4096, 4096), AMPLE),
        "the bytes of group padding (2,048) must be a positive multiple of the write size (4,096)"
    );
    assert_eq!(
        refusal(sized(4, 1 << 20), AMPLE),
        "a slot's bytes (524,288) must be a positive multiple of the erase size (1,048,576)"
    );
    assert_eq!(
        refusal(Shape::bytewise(4_194_303), AMPLE),
        "4,194,304 bytes of tiles are needed, and there is room for 4,194,303"
    );
    // The index must hold its records, in whole blocks, and a copy of one block of tiles.
    for (tiles, index, needed) in [
        (AMPLE, shape(1000, 1, 1), "26,240"),
        (AMPLE, shape(1000, 4, 4096), "32,768"),
        (sized(4, 65_536), shape(1000, 1, 1), "131,200"),
    ] {
        assert_eq!(
            refusal(tiles, index),
            format!("{needed} bytes of index are needed, and there is room for 1,000")
        );
    }
}

#[test]
fn a_device_rebound_during_a_load_fails_alone_and_is_sent_no_more() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
    let mut devices = [in_ram(&arena, SMALL), in_ram(&arena, SMALL)];
    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&["a"]])
        .unwrap();
    loader.start(&mut pack, &devices, &[&["b", "c"]]).unwrap();
    loader.poll(&mut pack, &mut devices, 10).unwrap();
    devices[0].bind("two", 1).unwrap();

    let error = loader.poll(&mut pack, &mut devices, 9999).unwrap_err();
    assert!(matches!(error, SlotError::Rebound { .. }));
    assert_eq!(
        error.to_string(),
        "the device was bound to another game during a load for `one`"
    );
    loader.poll(&mut pack, &mut devices, 9999).unwrap();
    assert_eq!(states(&loader), [State::Failed, State::Done]);
    assert_eq!(
        devices.each_mut().map(contents),
        [["a", "", ""], ["abc", "", ""]]
    );

    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&["b", "c"]])
        .unwrap();
    assert_eq!(contents(&mut devices[0]), ["abc", "", ""]);
}

fn states(loader: &Loader<'_>) -> Vec<State> {
    loader.devices().map(|device| device.state).collect()
}

/// Flash that, while `faulty` is set, gets a bit wrong in each write of tiles, and reports success.
struct Worn {
    flash: NorStore<Flash<4, 512>>,
    faulty: Rc<Cell<bool>>,
}

impl Store for Worn {
    fn shape(&self) -> Shape {
        self.flash.shape()
    }

    fn read(&mut self, at: u32, out: &mut [u8]) -> Result<(), StoreError> {
        self.flash.read(at, out)
    }

    fn write(&mut self, at: u32, bytes: &[u8]) -> Result<(), StoreError> {
        let mut bytes = bytes.to_vec();
        bytes[0] ^= u8::from(self.faulty.get() && bytes.len() >= 128);
        self.flash.write(at, &bytes)
    }

    fn erase(&mut self, at: u32, len: u32) -> Result<(), StoreError> {
        self.flash.erase(at, len)
    }
}

/// Whether each of a device's stores is faulty.
type Faults = [Rc<Cell<bool>>; 2];

const TILES: usize = 0;
const INDEX: usize = 1;

fn worn<'m>(arena: &'m Arena<'_>, faults: &Faults) -> Device<'m, Worn> {
    let [tiles, index] = faults.clone().map(|faulty| Worn {
        flash: NorStore::new(Flash::new(4096, &Rc::default())),
        faulty,
    });
    Device::open(arena, SMALL, tiles, index).unwrap()
}

#[test]
fn tiles_that_were_written_wrong_are_not_installed_and_a_retry_mends_them() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
    let mut devices = [(); 2].map(|()| worn(&arena, &Faults::default()));
    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&["a"]])
        .unwrap();
    devices[0].store().faulty.set(true);
    loader.start(&mut pack, &devices, &[&["b", "c"]]).unwrap();

    let error = loader.poll(&mut pack, &mut devices, 9999).unwrap_err();
    assert!(matches!(error, SlotError::Unverified { .. }));
    assert_eq!(
        error.to_string(),
        "the device does not hold the tiles that were sent for group `b`"
    );
    loader.poll(&mut pack, &mut devices, 9999).unwrap();
    assert_eq!(states(&loader), [State::Failed, State::Done]);
    assert_eq!(
        devices.each_mut().map(contents),
        [["a", "", ""], ["abc", "", ""]]
    );

    devices[0].store().faulty.set(false);
    loader.start(&mut pack, &devices, &[&["b", "c"]]).unwrap();
    assert!(
        loader
            .poll(&mut pack, &mut devices, 9999)
            .unwrap()
            .is_done()
    );
    assert_eq!(contents(&mut devices[0]), ["abc", "", ""]);
}

#[test]
fn a_repair_that_copies_wrong_reports_no_damaged_group() {
    // Which store miscopies, whether it has stopped by the next check, and what that check finds.
    for (store, passing, kept) in [(TILES, true, "a"), (TILES, false, ""), (INDEX, false, "a")] {
        let mut memory = memory();
        let arena = Arena::new("test", &mut memory);
        let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
        let faults = Faults::default();
        let mut devices = [worn(&arena, &faults)];
        loader
            .bootstrap(&mut pack, &mut devices, "one", &[&["a"]])
            .unwrap();
        // This leaves part of `b` in the block of `a`, for the next load to clear out.
        loader.start(&mut pack, &devices, &[&["b"]]).unwrap();
        loader.poll(&mut pack, &mut devices, 1).unwrap();

        faults[store].set(true);
        let error = loader
            .bootstrap(&mut pack, &mut devices, "one", &[&["b"]])
            .unwrap_err();
        assert_eq!(contents(&mut devices[0]), ["", "", ""]);
        assert_eq!(
            error.to_string(),
            "the store failed: it does not hold what was written"
        );
        faults[store].set(!passing);
        devices[0].reconnect().unwrap();
        assert_eq!(contents(&mut devices[0]), [kept, "", ""]);

        faults[store].set(false);
        loader
            .bootstrap(&mut pack, &mut devices, "one", &[&["a", "b"]])
            .unwrap();
        assert_eq!(contents(&mut devices[0]), ["ab", "", ""]);
    }
}
