//! Art on its way from a pack in flash, through the loader, to slots in RAM.

use cortex_m_semihosting::hprintln;
use memplan::{Arena, Reserved};
use memplan_assets::include_pack;
use memplan_assets::pack::{Pack, PixelFormat, TILE_SIDE, TileBuffer};
use memplan_assets::slots::{Device, Geometry, Link, Loader, RamStore, SlotError};

static PACK: &[u8] = include_pack!(concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../crates/memplan-assets/tests/pack/version-1.pack"
));

const GEOMETRY: Geometry = {
    let mut geometry = Geometry::SIFTEO;
    (geometry.slots, geometry.banks) = (4, 1);
    (geometry.tiles_per_slot, geometry.groups_per_slot) = (64, 4);
    geometry
};
/// The most compressed bytes that one poll sends.
const ALLOWANCE: u32 = 64;

/// Loads the wall, reads it back from its slot, and prints how many of its pixels are right.
pub fn load_and_compare(arena: &Arena, store: &mut Reserved) -> Result<(), SlotError> {
    let (tiles, index) = (store.bytes_mut()).split_at_mut(GEOMETRY.store_bytes() as usize);
    let [tiles, index] = [tiles, index].map(RamStore::new);
    let mut pack = Pack::open(PACK, arena, 2)?;
    let mut devices = [Device::open(arena, GEOMETRY, tiles, index)?];
    let mut loader = Loader::new(arena, GEOMETRY, 1, Link::UNLIMITED)?;

    loader.bootstrap(&mut pack, &mut devices, "tour", &[&[], &[]])?;
    loader.start(&mut pack, &devices, &[&[], &["cave"]])?;
    while !loader.poll(&mut pack, &mut devices, ALLOWANCE)?.is_done() {}

    let (wall, [device]) = (pack.image("wall")?, &mut devices);
    let group = device.find(wall.group.id).expect("it was just loaded");
    let mut screen = TileBuffer::new(arena, wall.columns(), wall.rows()).unwrap();
    pack.draw(&wall, 0, group.address, &mut screen, (0, 0))?;

    let mut tile = [0; PixelFormat::Rgb565.tile_bytes()];
    let mut right = 0;
    for (cell, &address) in (0..).zip(screen.addresses()) {
        device.read_tiles(address, &mut tile)?;
        for (at, pixel) in (0..).zip(wall.group.rgba(&tile)) {
            let x = cell % wall.columns() * TILE_SIDE + at % TILE_SIDE;
            let y = cell / wall.columns() * TILE_SIDE + at / TILE_SIDE;
            right += u32::from(x < wall.width && pixel == painted(x, y));
        }
    }
    let pixels = wall.width * wall.height;
    hprintln!("pixels that are right: {} of {}", right, pixels);
    Ok(())
}

/// What went into the pack.
fn painted(x: u32, y: u32) -> [u8; 4] {
    let brick = match x / 8 {
        0..4 => x / 8,
        4..8 => 4 + y / 8,
        column => (column * column + y / 8 * 5) % 23,
    };
    let bits = ((brick * 37 + 11) >> (x % 8 / 2 + y % 8 / 3)) % 8;
    [1, 2, 4, 7].map(|mask| if bits & mask == 0 { 0 } else { 255 })
}
