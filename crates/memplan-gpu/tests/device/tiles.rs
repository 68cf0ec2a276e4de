//! A texture as a device's store, held to a store in RAM.

use std::mem::MaybeUninit;

use fastrand::Rng;
use memplan::Arena;
use memplan_assets::build::Builder;
use memplan_assets::pack::{Pack, PixelFormat};
use memplan_assets::slots::{Device, Geometry, Link, Loader, RamStore, Store, StoreError};
use memplan_gpu::{TexelFormat, TileStore};

use crate::noise;
use crate::rig::{LEAST_STAGING, Rig};

crate::on_every_back_end!(
    the_loader_fills_and_refills_a_texture,
    it_answers_as_a_store_in_ram_does
);

fn geometry(format: PixelFormat) -> Geometry {
    let mut geometry = Geometry::SIFTEO;
    (geometry.format, geometry.tiles_per_slot) = (format, 48);
    geometry
}

fn ram(len: u32) -> RamStore<Vec<u8>> {
    RamStore::new(vec![0xFF; len as usize])
}

fn the_loader_fills_and_refills_a_texture(rig: &impl Rig) {
    let cases = [
        (PixelFormat::Rgb565, TexelFormat::R16Uint, 1 << 16),
        (PixelFormat::Rgba8, TexelFormat::Rgba8, LEAST_STAGING),
    ];
    for (format, texel_format, staging) in cases {
        let (mut builder, mut rng) = (Builder::new(), Rng::with_seed(1));
        for name in ["ui", "cave", "forest"] {
            builder
                .group(name, format)
                .image(name, 56, 40, noise(&mut rng, 56 * 40 * 4));
        }
        let bytes = builder.build().unwrap().into_bytes();
        let mut memory = vec![MaybeUninit::uninit(); 512 << 10];
        let arena = Arena::new("assets", &mut memory);
        let mut pack = Pack::open(&bytes[..], &arena, 4).unwrap();

        let (gpu, geometry) = (rig.gpu(staging), geometry(format));
        let (tiles, index) = (TileStore::new(&gpu, "tiles", geometry).unwrap(), || {
            ram(geometry.index_bytes())
        });
        let mut on_gpu = [Device::open(&arena, geometry, tiles, index()).unwrap()];
        let mut in_ram =
            [Device::open(&arena, geometry, ram(geometry.store_bytes()), index()).unwrap()];
        let mut loader = Loader::new(&arena, geometry, 1, Link::new(30_000, 60)).unwrap();
        // The slot has room for one level, so the second evicts the first.
        for level in ["cave", "forest"] {
            let wanted: &[&[&str]] = &[&["ui"], &[level]];
            loader
                .bootstrap(&mut pack, &mut on_gpu, "game", wanted)
                .unwrap();
            loader
                .bootstrap(&mut pack, &mut in_ram, "game", wanted)
                .unwrap();
            gpu.end_frame().unwrap();

            let (store, texel) = (on_gpu[0].store(), texel_format.bytes());
            assert_eq!(store.columns(), 32);
            let seen = rig.texels(store.raw(), [256, 96], texel_format);
            for name in ["ui", level] {
                let group = on_gpu[0].find(pack.group(name).unwrap().id).unwrap();
                assert!(group.tiles >= 35);
                for address in group.address..group.address + group.tiles {
                    let mut expected = vec![0; 64 * texel];
                    in_ram[0].read_tiles(address, &mut expected).unwrap();
                    let [x, y] = store.origin(address).map(|at| at as usize);
                    let rows = (y..y + 8).map(|row| &seen[(row * 256 + x) * texel..][..8 * texel]);
                    assert_eq!(
                        rows.collect::<Vec<_>>().concat(),
                        expected,
                        "{name}, tile {address}"
                    );
                }
            }
        }
        assert_eq!(on_gpu[0].find(pack.group("cave").unwrap().id), None);
    }
}

fn it_answers_as_a_store_in_ram_does(rig: &impl Rig) {
    for format in [PixelFormat::Rgb565, PixelFormat::Rgba8] {
        let (geometry, mut rng, tile) = (
            geometry(format),
            Rng::with_seed(2),
            format.tile_bytes() as u32,
        );
        let mut texture = TileStore::new(&rig.gpu(1 << 16), "tiles", geometry).unwrap();
        let mut model = ram(geometry.store_bytes());
        for _ in 0..30 {
            let (offset, len) = (rng.u32(20..40) * tile, rng.u32(..5) * tile);
            let bytes = noise(&mut rng, (len - len / tile % 2 * tile) as usize);
            let (from, count) = (offset - rng.u32(..3) * 100, rng.u32(..8) * 64);
            let answers = [&mut texture as &mut dyn Store, &mut model].map(|store| {
                store.erase(offset, len).unwrap();
                store.write(offset, &bytes).unwrap();
                let mut out = vec![0; count as usize];
                store.read(from, &mut out).unwrap();
                (
                    out,
                    store.checksum(from, count),
                    store.checksum(0, 50 * tile),
                )
            });
            assert_eq!(answers[0], answers[1]);
        }
        let end = geometry.store_bytes();
        assert_eq!(
            texture.read(end - 1, &mut [0; 2]),
            model.read(end - 1, &mut [0; 2])
        );
        assert_eq!(texture.erase(end, tile), model.erase(end, tile));
        assert!(matches!(
            texture.write(1, &vec![0; tile as usize]),
            Err(StoreError::Other(_))
        ));
    }
}
