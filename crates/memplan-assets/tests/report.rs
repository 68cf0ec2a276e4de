//! A device that two games have used, in the table and in a capture.

use std::mem::MaybeUninit;

use memplan::{Arena, Recorder, Unmapped};
use memplan_assets::build::Builder;
use memplan_assets::pack::{Pack, PixelFormat};
use memplan_assets::report::DeviceRow;
use memplan_assets::slots::{Device, Geometry, Link, Loader, RamStore};

static CUBE: DeviceRow = DeviceRow::new("cube");

#[test]
fn every_games_tiles_are_in_the_capture() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Builder::new();
    for (name, colour) in [("ball", [255, 0, 0, 255]), ("board", [0, 0, 255, 255])] {
        builder
            .group(name, PixelFormat::Rgb565)
            .image(name, 8, 8, colour.repeat(64));
    }
    let bytes = builder.build()?.into_bytes();
    let mut memory = vec![MaybeUninit::uninit(); 256 * 1024];
    let arena = Arena::new("assets", &mut memory);
    let mut pack = Pack::open(&bytes[..], &arena, 4)?;
    let geometry = Geometry::SIFTEO;
    let [tiles, index] = [geometry.store_bytes(), geometry.index_bytes()]
        .map(|len| RamStore::new(vec![0; len as usize]));
    let mut devices = [Device::open(&arena, geometry, tiles, index)?];
    let mut loader = Loader::new(&arena, geometry, 1, Link::UNLIMITED)?;

    let recorder = Recorder::start("games", None)?;
    for (game, groups) in [("pong", &["ball"][..]), ("chess", &["ball", "board"])] {
        loader.bootstrap(&mut pack, &mut devices, game, &[groups])?;
        CUBE.publish(&devices[0]);
        memplan::end_frame();
    }
    assert!(Unmapped.to_string().contains("slots[8]"));

    let mut capture = String::new();
    recorder.finish_to(&mut capture, &[&CUBE.with_tiles(&mut devices[0])])?;
    for part in [
        r#""timeline":[2048,6144]"#,
        r#""game":"pong""#,
        r#""game":"chess""#,
        r#"{"name":"ball","first":0,"count":1,"tiles":["Af8AAP8"]}"#,
        r#"{"name":"board","first":16,"count":1,"tiles":["AQAA//8"]}"#,
    ] {
        assert!(capture.contains(part), "no {part} in {capture}");
    }
    assert_eq!(capture.matches("capacity").count(), 8);
    Ok(())
}
