//! RGBA8 devices, and groups in the wrong format.

use std::rc::Rc;

use memplan::Arena;
use memplan_assets::build::Builder;
use memplan_assets::pack::{Decoder, Pack, PixelFormat};
use memplan_assets::slots::{Device, Geometry, Link, Loader, NorStore, SlotError};

use crate::flash::Flash;
use crate::{SMALL, in_ram, memory};

const RGBA8: Geometry = {
    let mut geometry = SMALL;
    geometry.format = PixelFormat::Rgba8;
    geometry
};

/// Random pixels, alpha included.
fn pixels(tiles: u32) -> Vec<u8> {
    let mut pixels = vec![0; tiles as usize * 256];
    fastrand::Rng::with_seed(tiles.into()).fill(&mut pixels);
    pixels
}

fn pack_bytes() -> Vec<u8> {
    let mut builder = Builder::new();
    for (name, format, tiles) in [
        ("one", PixelFormat::Rgba8, 1),
        ("five", PixelFormat::Rgba8, 5),
        ("narrow", PixelFormat::Rgb565, 1),
    ] {
        let group = builder.group(name, format);
        group.image(name, 8, 8 * tiles, pixels(tiles));
    }
    builder.build().unwrap().into_bytes()
}

#[test]
fn an_rgba8_device_holds_exact_pixels_and_keeps_them() {
    let (mut memory, bytes) = (memory(), pack_bytes());
    let arena = Arena::new("test", &mut memory);
    let mut pack = Pack::open(&bytes[..], &arena, 8).unwrap();
    let mut loader = Loader::new(&arena, RGBA8, 1, Link::UNLIMITED).unwrap();
    let chips =
        [RGBA8.store_bytes() as usize, 4096].map(|len| Flash::<4, 1024>::new(len, &Rc::default()));
    let [first, second] = [(); 2].map(|()| {
        let [tiles, index] = chips.clone().map(NorStore::new);
        let mut devices = [Device::open(&arena, RGBA8, tiles, index).unwrap()];
        let progress = loader
            .bootstrap(&mut pack, &mut devices, "game", &[&[], &["one", "five"]])
            .unwrap();
        for (name, address, tiles) in [("one", 8, 1), ("five", 10, 5)] {
            let group = devices[0].find(pack.group(name).unwrap().id).unwrap();
            assert_eq!(
                (group.address, group.format, group.key_colour),
                (address, PixelFormat::Rgba8, None)
            );
            let mut held = vec![0; tiles as usize * 256];
            devices[0].read_tiles(address, &mut held).unwrap();
            assert_eq!(held, pixels(tiles));
        }
        progress.sent
    });
    assert!(first > 0);
    assert_eq!(second, 0);
}

#[test]
fn a_group_in_the_other_format_is_refused_before_anything_changes() {
    let bytes = pack_bytes();
    for (geometry, name, message) in [
        (
            SMALL,
            "one",
            "group `one` is rgba8, and the device holds rgb565",
        ),
        (
            RGBA8,
            "narrow",
            "group `narrow` is rgb565, and the device holds rgba8",
        ),
    ] {
        let mut memory = memory();
        let arena = Arena::new("test", &mut memory);
        let mut pack = Pack::open(&bytes[..], &arena, 8).unwrap();
        let mut loader = Loader::new(&arena, geometry, 1, Link::UNLIMITED).unwrap();
        let mut devices = [in_ram(&arena, geometry)];
        let by_loader = loader
            .bootstrap(&mut pack, &mut devices, "game", &[&[name]])
            .unwrap_err();
        let [device] = &mut devices;
        assert!(device.slots().all(|slot| slot.game.is_none()));

        device.bind("game", 1).unwrap();
        let by_device = device
            .append(0, &mut pack, name, &mut Decoder::new(&arena).unwrap())
            .unwrap_err();
        assert!(device.is_connected() && device.slots().all(|slot| slot.used == 0));
        for error in [by_loader, by_device] {
            assert!(matches!(error, SlotError::Format { .. }));
            assert_eq!(error.to_string(), message);
        }
    }
}
