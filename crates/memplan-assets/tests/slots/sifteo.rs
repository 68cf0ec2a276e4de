//! The limits of the Sifteo preset, at their real size.

use std::mem::MaybeUninit;
use std::rc::Rc;
use std::sync::LazyLock;

use memplan::Arena;
use memplan_assets::build::Builder;
use memplan_assets::pack::{Decoder, Form, Pack, PixelFormat};
use memplan_assets::slots::{Device, Geometry, Link, Loader, NorStore, SlotError, Store};

use crate::flash::{Flash, Power, TEARS};
use crate::{in_ram, memory};

const SIFTEO: Geometry = Geometry::SIFTEO;

/// Each takes 16 tiles of a slot: the first has 1, and the others 16.
const SMALL_GROUPS: [&str; 25] = [
    "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s",
    "t", "u", "v", "w", "x", "y",
];

/// The RGB565 colour of each of a group's tiles. No two tiles of the pack are alike.
fn colours(name: &str) -> std::ops::Range<u16> {
    let (first, tiles) = match name {
        "a" => (0, 1),
        "seventeen" => (1000, 17),
        "large" => (2000, 4096 - 2 * 16),
        _ => (16 * u16::from(name.as_bytes()[0] - b'a'), 16),
    };
    first..first + tiles
}

static PACK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut builder = Builder::new();
    for name in SMALL_GROUPS.into_iter().chain(["seventeen", "large"]) {
        let tiles = colours(name).map(|colour| {
            let widen = |shift: u16, most: u16| ((colour >> shift & most) * 255 / most) as u8;
            [widen(11, 31), widen(5, 63), widen(0, 31), 255].repeat(64)
        });
        let (height, pixels) = (8 * tiles.len() as u32, tiles.collect::<Vec<_>>().concat());
        let group = builder.group(name, PixelFormat::Rgb565);
        group.image(name, 8, height, pixels).form(Form::Pinned);
    }
    builder.build().unwrap().into_bytes()
});

fn tools<'m>(arena: &'m Arena<'_>) -> (Pack<'m, &'static [u8]>, Loader<'m>) {
    (
        Pack::open(&PACK[..], arena, 8).unwrap(),
        Loader::new(arena, SIFTEO, 1, Link::UNLIMITED).unwrap(),
    )
}

/// The names of a physical slot's groups, having checked their tiles.
fn whole_groups<S: Store>(device: &mut Device<'_, S>, slot: usize) -> Vec<String> {
    let groups: Vec<_> = device.groups(slot).collect();
    for group in &groups {
        let mut tiles = vec![0; group.tiles as usize * 128];
        device.read_tiles(group.address, &mut tiles).unwrap();
        let expected = colours(group.name.as_str()).map(|colour| colour.to_le_bytes().repeat(64));
        assert!(tiles.chunks(128).eq(expected), "{group:?} is not whole");
    }
    groups.iter().map(|group| group.name.to_string()).collect()
}

/// Loads `full` beside another slot, and gives the tiles it takes and why `extra` is then refused.
fn fill(full: &[&str], extra: &str) -> (u32, String) {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena);
    let mut devices = [in_ram(&arena, SIFTEO)];
    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&[], &["seventeen"]])
        .unwrap();
    loader
        .bootstrap(&mut pack, &mut devices, "one", &[full, &[]])
        .unwrap();

    let by_loader = loader
        .start(&mut pack, &devices, &[&[full, &[extra]].concat()])
        .unwrap_err();
    let [device] = &mut devices;
    let by_device = device
        .append(0, &mut pack, extra, &mut Decoder::new(&arena).unwrap())
        .unwrap_err();
    assert_eq!(by_loader.to_string(), by_device.to_string());

    device.reconnect().unwrap();
    assert_eq!(whole_groups(device, 0), full);
    assert_eq!(whole_groups(device, 1), ["seventeen"]);
    let used = device.slots().next().unwrap().used;

    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&[extra], &[]])
        .unwrap();
    assert_eq!(whole_groups(&mut devices[0], 0), [extra]);
    (used, by_device.to_string())
}

#[test]
fn a_slot_takes_4096_tiles_and_not_one_more() {
    let refusal =
        "slot 0 needs 4,112 tiles in 4 groups, and holds at most 4,096 tiles in 24 groups";
    assert_eq!(fill(&["large", "b", "c"], "a"), (4096, refusal.into()));
}

#[test]
fn a_slot_takes_24_groups_and_not_one_more() {
    let refusal = "slot 0 needs 400 tiles in 25 groups, and holds at most 4,096 tiles in 24 groups";
    assert_eq!(fill(&SMALL_GROUPS[..24], "y"), (384, refusal.into()));
}

#[test]
fn groups_are_padded_to_16_tiles_which_the_game_cannot_read() {
    let mut memory = memory();
    let arena = Arena::new("test", &mut memory);
    let (mut pack, mut loader) = tools(&arena);
    let mut devices = [in_ram(&arena, SIFTEO)];
    let names = ["a", "b", "seventeen", "c"];
    loader
        .bootstrap(&mut pack, &mut devices, "one", &[&[], &names])
        .unwrap();
    let [device] = &mut devices;
    assert_eq!(whole_groups(device, 1), names);
    let places = device.groups(1).map(|group| (group.address, group.tiles));
    assert_eq!(
        places.collect::<Vec<_>>(),
        [(4096, 1), (4112, 16), (4128, 17), (4160, 16)]
    );
    assert!(matches!(
        device.read_tiles(4097, &mut [0; 128]),
        Err(SlotError::NotInstalled { address: 4097 })
    ));
}

/// Cuts the power at each write and erase of the last of `names`, which starts in the middle of an
/// erase block. Each cut is tried with `tears` kinds of tear.
fn cut_the_last_group(names: &[&str], tears: usize) {
    let mut memory = memory();
    let arena = Arena::new("loader", &mut memory);
    let (mut pack, mut loader) = tools(&arena);
    let power = Rc::<Power>::default();
    let earlier = &names[..names.len() - 1];
    // Boots, loads and checks. Gives the groups that the device held at boot.
    let mut launch = |chips: &[Flash<4, 4096>; 2], names: &[&str]| {
        let mut memory = [MaybeUninit::uninit(); 16 * 1024];
        let arena = Arena::new("device", &mut memory);
        let [tiles, index] = chips.clone().map(NorStore::new);
        let mut devices = [Device::open(&arena, SIFTEO, tiles, index)?];
        devices[0].bind("one", 1)?;
        let before = whole_groups(&mut devices[0], 0);
        loader.bootstrap(&mut pack, &mut devices, "one", &[names])?;
        assert_eq!(whole_groups(&mut devices[0], 0), names);
        assert_eq!(devices[0].slots().next().unwrap().erasures, 0);
        Ok::<_, SlotError>(before)
    };

    let start = [SIFTEO.store_bytes() as usize, 32 * 1024].map(|len| Flash::new(len, &power));
    launch(&start, earlier).unwrap();
    power.restore(None);
    launch(&start.each_ref().map(Flash::duplicate), names).unwrap();
    let operations = power.operations.get();
    assert!(operations > 8, "the group alone has 8 pages");

    for when in 0..operations {
        for tear in TEARS.into_iter().cycle().skip(when as usize).take(tears) {
            let chips = start.each_ref().map(Flash::duplicate);
            power.restore(Some((when, tear)));
            assert!(launch(&chips, names).is_err() && power.off.get());
            power.restore(None);
            let kept = launch(&chips, names).unwrap();
            assert!(
                kept == earlier || (kept == names && when == operations - 1),
                "{tear:?} at operation {when} left {kept:?}"
            );
        }
    }
}

#[test]
fn power_cuts_during_the_24th_group() {
    cut_the_last_group(&SMALL_GROUPS[..24], TEARS.len());
}

#[test]
fn power_cuts_during_the_group_that_reaches_tile_4096() {
    cut_the_last_group(&["large", "a", "b"], 1);
}
