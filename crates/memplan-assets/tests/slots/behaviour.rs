//! Binding, loading and the stores, with the power on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use memplan::Arena;
use memplan_assets::pack::Decoder;
use memplan_assets::slots::*;

use crate::{SMALL, contents, memory, tools, true_tiles};

/// A store that the test can unplug and alter. Clones are the same store.
#[derive(Clone)]
struct Plug(Rc<RefCell<Vec<u8>>>, Rc<Cell<bool>>);

impl Plug {
    fn new(bytes: &[u8]) -> Self {
        Self(Rc::new(bytes.to_vec().into()), Rc::default())
    }

    fn with(
        &self,
        work: impl FnOnce(&mut dyn Store) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        if self.1.get() {
            Err(StoreError::Absent)
        } else {
            work(&mut RamStore::new(&mut self.0.borrow_mut()[..]))
        }
    }
}

impl Store for Plug {
    fn shape(&self) -> Shape {
        Shape::bytewise(self.0.borrow().len() as u32)
    }

    fn read(&mut self, at: u32, out: &mut [u8]) -> Result<(), StoreError> {
        self.with(|store| store.read(at, out))
    }

    fn write(&mut self, at: u32, bytes: &[u8]) -> Result<(), StoreError> {
        self.with(|store| store.write(at, bytes))
    }

    fn erase(&mut self, at: u32, len: u32) -> Result<(), StoreError> {
        self.with(|store| store.erase(at, len))
    }
}

fn device<'m>(arena: &'m Arena<'_>, geometry: Geometry) -> Device<'m, Plug> {
    let [tiles, index] = [geometry.store_bytes(), geometry.index_bytes()]
        .map(|len| Plug::new(&vec![0; len as usize]));
    Device::open(arena, geometry, tiles, index).unwrap()
}

fn owners(device: &Device<'_, Plug>) -> String {
    device
        .slots()
        .map(|slot| slot.game.map_or("-".into(), |game| game.to_string()))
        .collect()
}

#[test]
fn a_second_launch_from_files_sends_and_writes_nothing() {
    let (mut memory, folder) = (memory(), tempfile::tempdir().unwrap());
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
    let files = [
        ("tiles", SMALL.store_bytes()),
        ("index", SMALL.index_bytes()),
    ]
    .map(|(name, len)| (folder.path().join(name), len));
    let [first, second] = [(); 2].map(|()| {
        let [tiles, index] = files
            .clone()
            .map(|(path, len)| FileStore::open(path, len).unwrap());
        let mut devices = [Device::open(&arena, SMALL, tiles, index).unwrap()];
        let progress = loader
            .bootstrap(&mut pack, &mut devices, "one", &[&["a", "b"], &["e"]])
            .unwrap();
        assert!(progress.is_done());
        assert_eq!(contents(&mut devices[0]), ["ab", "e", ""]);
        (
            progress.sent,
            files.clone().map(|(path, _)| std::fs::read(path).unwrap()),
        )
    });
    assert!(first.0 > 0);
    assert_eq!(second, (0, first.1));
}

#[test]
fn max_bytes_and_the_link_are_obeyed_and_shared() {
    for (max_bytes, each_two_polls) in [(3, 6), (100, 5 + 6)] {
        let mut memory = memory();
        let arena = Arena::new("test", &mut memory);
        let (mut pack, mut loader) = tools(&arena, Link::new(330, 60));
        let mut devices = [device(&arena, SMALL), device(&arena, SMALL)];
        loader
            .bootstrap(&mut pack, &mut devices, "one", &[&[]])
            .unwrap();
        loader.start(&mut pack, &devices, &[&["e"]]).unwrap();
        let total = 2 * u64::from(pack.group("e").unwrap().stream_bytes);
        for pair in 1..=total / each_two_polls {
            let progress = loader.poll(&mut pack, &mut devices, max_bytes).unwrap();
            assert_eq!(
                (progress.group.unwrap().as_str(), progress.total),
                ("e", total)
            );
            assert_eq!(
                loader
                    .poll(&mut pack, &mut devices, max_bytes)
                    .unwrap()
                    .sent,
                pair * each_two_polls
            );
            assert!(
                loader
                    .devices()
                    .all(|one| (2 * one.sent).abs_diff(pair * each_two_polls) <= 1)
            );
        }
    }
}

#[test]
fn a_device_that_drops_out_is_served_when_it_returns() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
    let mut devices = [device(&arena, SMALL), device(&arena, SMALL)];
    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&["a"]])
        .unwrap();
    loader.start(&mut pack, &devices, &[&["b", "c"]]).unwrap();
    loader.poll(&mut pack, &mut devices, 10).unwrap();
    devices[0].store().1.set(true);
    assert_eq!(
        loader.poll(&mut pack, &mut devices, 9999).unwrap().state,
        State::Waiting
    );
    assert_eq!(
        devices.each_mut().map(|device| contents(device).concat()),
        ["", "abc"]
    );
    devices[0].store().1.set(false);
    assert!(
        loader
            .poll(&mut pack, &mut devices, 9999)
            .unwrap()
            .is_done()
    );
    assert_eq!(contents(&mut devices[0]), ["abc", "", ""]);
}

#[test]
fn tampered_and_swapped_tiles_are_reloaded() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
    let mut devices = [device(&arena, SMALL), device(&arena, SMALL)];
    loader
        .bootstrap(&mut pack, &mut devices[..1], "one", &[&["a", "c"]])
        .unwrap();
    loader
        .bootstrap(&mut pack, &mut devices[1..], "one", &[&["e"]])
        .unwrap();
    devices[0].store().0.borrow_mut()[300] ^= 1;
    let progress = loader
        .bootstrap(&mut pack, &mut devices[..1], "one", &[&["a", "c"]])
        .unwrap();
    assert_eq!(
        progress.sent,
        u64::from(pack.group("c").unwrap().stream_bytes)
    );
    devices[0].store().0.swap(&devices[1].store().0);
    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&["a", "c"]])
        .unwrap();
    assert_eq!(
        devices.each_mut().map(|device| contents(device).concat()),
        ["ac"; 2]
    );
}

#[test]
fn a_game_stays_in_one_bank_and_evicts_the_oldest() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let mut device = device(&arena, Geometry::SIFTEO);
    for (game, slots, expected) in [
        ("a", 3, "aaa-----"),
        ("b", 2, "aaa-bb--"),
        ("c", 2, "aaa-bbcc"),
        ("d", 1, "aaadbbcc"),
        ("e", 2, "eeadbbcc"),
        ("b", 3, "eeadbbbc"),
    ] {
        device.bind(game, slots).unwrap();
        assert_eq!(owners(&device), expected);
    }
}

#[test]
fn wear_breaks_ties_and_at_length_outweighs_age() {
    for (erases, expected) in [(1, ["acb", "dcb"]), (64, ["acb", "acd"])] {
        let mut memory = memory();
        let arena = Arena::new("test", &mut memory);
        let (mut pack, _) = tools(&arena, Link::UNLIMITED);
        let (mut device, mut decoder) = (device(&arena, SMALL), Decoder::new(&arena).unwrap());
        device.bind("a", 2).unwrap();
        for _ in 0..erases {
            device.append(0, &mut pack, "b", &mut decoder).unwrap();
            device.erase(0).unwrap();
        }
        device.bind("b", 1).unwrap();
        for (game, expected) in ["c", "d"].into_iter().zip(expected) {
            device.bind(game, 1).unwrap();
            assert_eq!(owners(&device), expected);
        }
    }
}

#[test]
fn games_do_not_see_each_others_groups() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, _) = tools(&arena, Link::UNLIMITED);
    let (mut device, mut tile) = (device(&arena, SMALL), [0; 128]);
    device.bind("one", 1).unwrap();
    let group = device
        .append(0, &mut pack, "b", &mut Decoder::new(&arena).unwrap())
        .unwrap();
    device.bind("two", 2).unwrap();
    assert_eq!(device.find(group.id), None);
    assert!(matches!(
        device.read_tiles(group.address, &mut tile),
        Err(SlotError::NotInstalled { .. })
    ));
    device.bind("one", 1).unwrap();
    device
        .read_tiles(device.find(group.id).unwrap().address, &mut tile)
        .unwrap();
    assert_eq!(tile[..], true_tiles("b"));
}

#[test]
fn impossible_configurations_give_their_numbers_and_bind_nothing() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
    let mut devices = [device(&arena, SMALL)];
    let mut refusal = |slots: &[&[&str]]| {
        loader
            .bootstrap(&mut pack, &mut devices, "one", slots)
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        refusal(&[&[], &["e", "b"]]),
        "slot 1 needs 10 tiles in 2 groups, and holds at most 8 tiles in 3 groups"
    );
    assert!(refusal(&[&["a", "b", "c", "d"]]).contains("12 tiles in 4 groups"));
    assert_eq!(
        refusal(&[&[], &[], &[]]),
        "3 slots for one game are needed, and there is room for 2"
    );
    assert_eq!(owners(&devices[0]), "---");
}

const TILES: &[u8] = include_bytes!("version-1.tiles");
const INDEX: &[u8] = include_bytes!("version-1.index");

#[test]
fn version_1_is_still_read_and_no_damage_to_it_gives_a_wrong_answer() {
    let read = |index: &[u8]| {
        let mut memory = [std::mem::MaybeUninit::uninit(); 4096];
        let arena = Arena::new("test", &mut memory);
        let mut device = Device::open(&arena, SMALL, Plug::new(TILES), Plug::new(index)).unwrap();
        (owners(&device), contents(&mut device).join(","))
    };
    assert_eq!(read(INDEX), ("oneone-".into(), "ab,e,".into()));
    for at in 0..INDEX.len() {
        let mut index = INDEX.to_vec();
        index[at] ^= 0x10;
        assert!([",,", "a,,", "ab,,", "ab,e,"].contains(&&*read(&index).1));
    }
}

#[test]
fn a_newer_index_is_refused_and_kept() {
    let (mut memory, mut newer) = (memory(), INDEX.to_vec());
    let arena = Arena::new("test", &mut memory);
    newer[4] = 2;
    let crc = crc32fast::hash(&newer[..60]);
    newer[60..64].copy_from_slice(&crc.to_le_bytes());
    let index = Plug::new(&newer);
    assert!(matches!(
        Device::open(&arena, SMALL, Plug::new(TILES), index.clone()),
        Err(SlotError::NewerIndex { version: 2 })
    ));
    assert_eq!(*index.0.borrow(), newer);
}
