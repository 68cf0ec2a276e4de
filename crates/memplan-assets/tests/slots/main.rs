//! Slots and their loader.

mod behaviour;
mod ecc;
mod flash;
mod formats;
mod interruption;
mod refusals;
mod sifteo;

use std::mem::MaybeUninit;
use std::sync::LazyLock;

use memplan::Arena;
use memplan_assets::build::Builder;
use memplan_assets::pack::{Pack, PixelFormat};
use memplan_assets::slots::{Device, Geometry, Link, Loader, RamStore, Store};

/// `a`, `b` and `c` reach both limits of a slot at once.
const GROUPS: [(&str, u8); 5] = [("a", 2), ("b", 1), ("c", 4), ("d", 3), ("e", 7)];

const SMALL: Geometry = {
    let mut small = Geometry::SIFTEO;
    (
        small.tiles_per_slot,
        small.groups_per_slot,
        small.group_padding,
    ) = (8, 3, 2);
    (small.slots, small.banks, small.slots_per_game) = (3, 1, 2);
    small
};

/// Each tile is all of one RGB565 colour: red at full, green by group, blue by tile.
static PACK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut builder = Builder::new();
    for (group, (name, tiles)) in (0..).zip(GROUPS) {
        let pixels = (0..tiles).flat_map(|tile| [255, group * 4, tile * 8, 255].repeat(64));
        builder.group(name, PixelFormat::Rgb565).image(
            name,
            8,
            8 * u32::from(tiles),
            pixels.collect::<Vec<_>>(),
        );
    }
    builder.build().unwrap().into_bytes()
});

fn true_tiles(name: &str) -> Vec<u8> {
    let group = GROUPS.iter().position(|group| group.0 == name).unwrap();
    let colour = |tile| 0xF800 | (group as u16) << 5 | u16::from(tile);
    (0..GROUPS[group].1)
        .flat_map(|tile| colour(tile).to_le_bytes().repeat(64))
        .collect()
}

fn memory() -> Vec<MaybeUninit<u8>> {
    Box::new_uninit_slice(256 * 1024).into_vec()
}

fn tools<'m>(arena: &'m Arena<'_>, link: Link) -> (Pack<'m, &'static [u8]>, Loader<'m>) {
    (
        Pack::open(&PACK[..], arena, 8).unwrap(),
        Loader::new(arena, SMALL, 2, link).unwrap(),
    )
}

fn in_ram<'m>(arena: &'m Arena<'_>, geometry: Geometry) -> Device<'m, RamStore<Vec<u8>>> {
    let [tiles, index] = [geometry.store_bytes(), geometry.index_bytes()]
        .map(|len| RamStore::new(vec![0; len as usize]));
    Device::open(arena, geometry, tiles, index).unwrap()
}

/// Each physical slot's group names, run together, having checked their tiles.
fn contents<S: Store>(device: &mut Device<'_, S>) -> Vec<String> {
    let mut names = vec![String::new(); device.slots().count()];
    for (slot, names) in names.iter_mut().enumerate() {
        for group in device.groups(slot).collect::<Vec<_>>() {
            let mut tiles = vec![0; group.tiles as usize * 128];
            device.read_raw(group.address, &mut tiles).unwrap();
            assert!(
                tiles == true_tiles(group.name.as_str()),
                "{group:?} is not whole"
            );
            names.push_str(group.name.as_str());
        }
    }
    names
}
