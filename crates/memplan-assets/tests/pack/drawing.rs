//! The three forms, rectangles, clipping and relocation.

use memplan_assets::build::Builder;
use memplan_assets::pack::PixelFormat::Rgba8;
use memplan_assets::pack::{Form, PackError, Rect, TileBuffer};

use crate::support::{indices, one_image, paint, render, with_arena, with_pack};

/// A map in which tiles are new, or repeat the left, the upper or any earlier one.
fn map(rng: &mut fastrand::Rng, columns: u32, rows: u32) -> Vec<u8> {
    let mut tiles = vec![0];
    for cell in 1..(columns * rows) as usize {
        let earlier = [
            cell - 1,
            cell.saturating_sub(columns as usize),
            rng.usize(..cell),
        ];
        tiles.push(
            earlier
                .get(rng.usize(..5))
                .map_or(cell as u32, |&source| tiles[source]),
        );
    }
    paint(columns * 8, rows * 8, |x, y| {
        tiles[(y / 8 * columns + x / 8) as usize].to_le_bytes()
    })
}

#[test]
fn any_rectangle_of_any_form_lands_relocated_and_clipped() {
    let mut rng = fastrand::Rng::with_seed(2);
    let (columns, rows) = (35, 18);
    let sheet = map(&mut rng, columns, 2 * rows);
    for form in [Form::Pinned, Form::Flat, Form::Compressed] {
        let mut builder = Builder::new();
        let group = builder.group("group", Rgba8);
        group
            .image("map", columns * 8, rows * 16, &sheet[..])
            .frames(columns * 8, rows * 8)
            .form(form);
        with_pack(builder.build().unwrap().bytes(), |pack| {
            let image = pack.image("map").unwrap();
            assert_eq!((image.form, image.frames), (form, 2));
            assert_eq!(
                [0, 1].map(|frame| render(pack, "map", frame)).concat(),
                sheet
            );
            let all = indices(pack, &image, 1);
            for _ in 0..100 {
                let (x, y) = (rng.u32(..columns), rng.u32(..rows));
                let part = Rect {
                    x,
                    y,
                    width: rng.u32(..=columns - x),
                    height: rng.u32(..=rows - y),
                };
                let at = (rng.i32(-9..22), rng.i32(-9..12));
                let expected = (0..200).map(|cell| {
                    let (across, down) = ((cell % 20 - at.0) as u32, (cell / 20 - at.1) as u32);
                    if across < part.width && down < part.height {
                        5000 + all[((y + down) * columns + x + across) as usize]
                    } else {
                        0
                    }
                });
                with_arena(|arena| {
                    let mut screen = TileBuffer::new(arena, 20, 10).unwrap();
                    pack.draw_part(&image, 1, part, 5000, &mut screen, at)
                        .unwrap();
                    assert_eq!(screen.addresses(), expected.collect::<Vec<_>>());
                });
            }
        });
    }
}

#[test]
fn the_smallest_form_is_chosen() {
    let form = |columns: u32, tile: fn(u32) -> u8| {
        let rgba = paint(columns * 8, 8, |x, _| [tile(x / 8); 4]);
        with_pack(&one_image(Rgba8, columns * 8, 8, &rgba), |pack| {
            pack.image("image").unwrap().form
        })
    };
    assert_eq!(form(9, |column| column as u8), Form::Pinned);
    assert_eq!(form(2, |_| 0), Form::Flat);
    assert_eq!(form(9, |_| 0), Form::Compressed);
}

#[test]
fn other_images_share_the_tiles_of_a_pinned_one() {
    let mut builder = Builder::new();
    let group = builder.group("group", Rgba8);
    group.image("floor", 8, 8, [9; 256]);
    group
        .image("sprite", 16, 16, [9; 1024])
        .frames(16, 8)
        .form(Form::Pinned);
    with_pack(builder.build().unwrap().bytes(), |pack| {
        let sprite = pack.image("sprite").unwrap();
        assert_eq!(sprite.group.tiles, 4);
        assert_eq!(
            [0, 1, 2].map(|frame| sprite.first_tile(frame)),
            [Some(0), Some(2), None]
        );
    });
}

#[test]
fn a_corner_of_a_large_image_reads_little_of_it() {
    let rgba = map(&mut fastrand::Rng::with_seed(3), 64, 64);
    with_pack(&one_image(Rgba8, 512, 512, &rgba), |pack| {
        let image = pack.image("image").unwrap();
        assert_eq!(image.form, Form::Compressed);
        with_arena(|arena| {
            pack.draw(
                &image,
                0,
                0,
                &mut TileBuffer::new(arena, 4, 4).unwrap(),
                (-60, -60),
            )
        })
        .unwrap();
        let corner = pack.cache_stats().misses;
        indices(pack, &image, 0);
        assert!(corner <= 3 && pack.cache_stats().misses > 2 * corner);
    });
}

#[test]
fn what_does_not_exist_is_an_error_and_what_is_far_off_is_not() {
    with_pack(&one_image(Rgba8, 8, 8, &[1; 256]), |pack| {
        with_arena(|arena| {
            let image = pack.image("image").unwrap();
            let screen = &mut TileBuffer::new(arena, 1, 1).unwrap();
            let beyond = Rect {
                x: u32::MAX,
                y: 0,
                width: 2,
                height: 1,
            };
            let outcomes = [
                pack.draw(&image, 1, 0, screen, (0, 0)),
                pack.draw_part(&image, 0, beyond, 0, screen, (0, 0)),
                pack.draw(&image, 0, u32::MAX, screen, (0, 0)),
            ];
            let expected = ["the frame", "the rectangle", "the group's address"];
            assert_eq!(
                outcomes,
                expected.map(|what| Err(PackError::OutOfRange(what)))
            );
            assert_eq!(
                pack.draw(&image, 0, 7, screen, (i32::MIN, i32::MAX)),
                Ok(())
            );
            assert_eq!(screen.addresses(), [0]);
        })
    });
}
