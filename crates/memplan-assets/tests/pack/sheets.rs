//! Sheets whose frames have gaps between them, or lie anywhere.

use crate::support::{Art, assert_says, paint, position, render, with_pack};

#[test]
fn a_sheet_with_gaps_packs_as_the_same_sheet_without() {
    let art = Art::new();
    let colour =
        |column: u32, row: u32, x: u32, y: u32| [column, row, x, y + 1].map(|value| value as u8);
    art.png("plain.png", 3 * 10, 2 * 7, |x, y| {
        colour(x / 10, y / 7, x % 10, y % 7)
    });
    let expected = art
        .build_image("plain.png", "frame = [10, 7]")
        .unwrap()
        .into_bytes();
    // After the last frame, exporters leave the margin, the spacing, both or nothing.
    for (margin, spacing, after) in [
        (1, 1, 1),
        (0, 2, 0),
        (0, 2, 2),
        (3, 0, 3),
        (3, 0, 0),
        (1, 2, 3),
    ] {
        let side = |frames: u32, frame: u32| margin + frames * (frame + spacing) - spacing + after;
        let split = |along: u32, frame: u32| {
            let along = along.checked_sub(margin)?;
            Some((along / (frame + spacing), along % (frame + spacing)))
                .filter(|&(_, within)| within < frame)
        };
        art.png("gaps.png", side(3, 10), side(2, 7), |x, y| {
            match split(x, 10).zip(split(y, 7)) {
                Some(((column, x), (row, y))) => colour(column, row, x, y),
                None => [255; 4],
            }
        });
        let keys = format!("frame = [10, 7]\nmargin = {margin}\nspacing = {spacing}");
        assert!(
            art.build_image("gaps.png", &keys).unwrap().bytes() == expected,
            "{keys}"
        );
    }
}

#[test]
fn rectangles_become_frames_as_large_as_the_largest() {
    let art = Art::new();
    art.png("atlas.png", 30, 20, position);
    let areas = [[20, 11, 10, 9], [0, 0, 3, 12], [20, 11, 10, 9]];
    let built = art
        .build_image("atlas.png", &format!("frames = {areas:?}"))
        .unwrap();
    with_pack(built.bytes(), |pack| {
        assert_eq!(pack.image("image").unwrap().frames, 3);
        for (frame, [left, top, width, height]) in (0..).zip(areas) {
            let expected = paint(10, 12, |x, y| {
                if x < width && y < height {
                    position(left + x, top + y)
                } else {
                    [0; 4]
                }
            });
            assert_eq!(render(pack, "image", frame), expected);
        }
    });
}

#[test]
fn frames_too_many_for_one_row_go_into_several() {
    let art = Art::new();
    art.png("bar.png", 1000, 35, position);
    let areas = Vec::from_iter((0..35).map(|row| [0, row, 1000, 1]));
    let built = art
        .build_image("bar.png", &format!("frames = {areas:?}"))
        .unwrap();
    with_pack(built.bytes(), |pack| {
        assert_eq!(
            render(pack, "image", 34),
            paint(1000, 1, |x, _| position(x, 34))
        );
    });
}

#[test]
fn a_mistake_in_cutting_gives_its_line() {
    let art = Art::new();
    art.png("a.png", 19, 19, position);
    let mistakes = [
        ("margin = 1", "4: `margin` and `spacing` need a `frame`"),
        (
            "frame = [8, 8]\nspacing = 1",
            "4: image `image`: its 19x19 pixels do not divide into frames of 8x8 with a margin of 0 and a spacing of 1",
        ),
        (
            "frame = [0, 8]\nmargin = 1",
            "4: image `image`: its 19x19 pixels do not divide",
        ),
        (
            "frame = [8, 8]\nmargin = 4294967295\nspacing = 4294967295",
            "4: image `image`: its 19x19 pixels do not divide",
        ),
        ("frame = [8, 8]\nmargin = -1", "7: invalid value"),
        (
            "frame = [8, 8]\nframes = [[0, 0, 8, 8]]",
            "4: give `frame` or `frames`, not both",
        ),
        ("frames = []", "4: image `image`: it has no frames"),
        (
            "frames = [\n[0, 0, 8, 8],\n[8, 8]]",
            "8: each of `frames` is [x, y, width, height]",
        ),
        ("frames = [[0, 0, 0, 8]]", "6: each of `frames`"),
        (
            "frames = [[0, 0, 8, 8], [12, 0, 8, 8]]",
            "4: image `image`: frame 1: its 8x8 pixels at (12, 0) reach outside the picture's 19x19",
        ),
        (
            "frames = [[4294967295, 0, 8, 8]]",
            "4: image `image`: frame 0: its 8x8 pixels at",
        ),
        (
            "frames = [[0, 0, 99999, 8]]",
            "4: image `image`: a frame: it is 99999x8",
        ),
        ("layers = ['Ground']", "4: only a .tmx map has `layers`"),
    ];
    for (keys, message) in mistakes {
        assert_says(
            art.build_image("a.png", keys).unwrap_err(),
            &format!("art.toml:{message}"),
        );
    }
    assert_says(
        art.build_image("a.json", "frame = [8, 8]").unwrap_err(),
        "art.toml:4: this file says where its frames are",
    );
}
