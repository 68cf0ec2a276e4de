//! Aseprite's JSON sheets, and playing their tags.

use memplan_assets::build::{BuildError, Builder};
use memplan_assets::pack::{PackError, PixelFormat};

use crate::support::{Art, assert_says, from_windows, paint, position, render, steps, with_pack};

const FRAMES: u32 = 12;
const WALK: &str = r#"{ "name": "walk", "from": 1, "to": 3, "direction": "pingpong" }"#;

/// Frame `n` has 2x2 pixels, and lasts `n + 1` hundredths of a second.
fn export(as_hash: bool, tags: &str) -> String {
    let frames = (0..FRAMES).map(|frame| {
        let name = format!(r#""hero {frame}.aseprite""#);
        let start = if as_hash { format!("{name}: {{") } else { format!(r#"{{ "filename": {name},"#) };
        format!(
            r#"{start} "frame": {{ "x": {}, "y": 0, "w": 2, "h": 2 }}, "rotated": false, "trimmed": false,
            "spriteSourceSize": {{ "x": 0, "y": 0, "w": 2, "h": 2 }}, "sourceSize": {{ "w": 2, "h": 2 }}, "duration": {} }}"#,
            2 * frame,
            10 * (frame + 1)
        )
    });
    let frames = Vec::from_iter(frames).join(",\n");
    let frames = if as_hash {
        format!("{{{frames}}}")
    } else {
        format!("[{frames}]")
    };
    format!(
        r#"{{ "frames": {frames},
        "meta": {{ "image": "hero.png", "size": {{ "w": 24, "h": 2 }}, "scale": "1", "frameTags": [{tags}], "slices": [] }} }}"#
    )
}

fn pack(json: impl AsRef<[u8]>) -> Result<Vec<u8>, BuildError> {
    let art = Art::new();
    art.png("hero.png", 2 * FRAMES, 2, position)
        .write("hero.json", json);
    Ok(art.build("hero.json")?.into_bytes())
}

#[test]
fn frames_keep_the_order_of_the_file() {
    with_pack(&pack(export(true, WALK)).unwrap(), |pack| {
        assert_eq!(pack.image("hero").unwrap().frames, FRAMES);
        for frame in 0..FRAMES {
            assert_eq!(
                render(pack, "hero", frame),
                paint(2, 2, |x, y| position(2 * frame + x, y))
            );
        }
    });
}

#[test]
fn every_way_to_save_it_means_the_same() {
    let hash = export(true, WALK);
    let expected = Ok(pack(&hash).unwrap());
    let with_image = |image| hash.replace(r#""image": "hero.png","#, image).into_bytes();
    let others = [
        export(false, WALK).into_bytes(),
        hash.replace("hero 1.aseprite", "hero 0.aseprite")
            .into_bytes(),
        hash.replace("hero 1.aseprite", "zero 99.aseprite")
            .into_bytes(),
        // This sorts the keys as text.
        serde_json::to_vec(&hash.parse::<serde_json::Value>().unwrap()).unwrap(),
        with_image(""),
        with_image(r#""image": ".\\hero.png","#),
        with_image(r#""image": "C:\\Users\\artist\\hero.png","#),
        with_image(r#""image": "/home/artist/hero.png","#),
    ];
    for saved in others.into_iter().chain(from_windows(&hash)) {
        assert_eq!(pack(saved), expected);
    }
}

#[test]
fn a_trimmed_or_padded_frame_returns_to_its_place() {
    let frame = |[x, w, h]: [u32; 3], kept: &str| {
        format!(
            r#"{{ "frame": {{ "x": {x}, "y": 0, "w": {w}, "h": {h} }}, "spriteSourceSize": {kept}, "sourceSize": {{ "w": 9, "h": 10 }} }}"#
        )
    };
    let kept = r#"{ "x": 5, "y": 7, "w": 4, "h": 3 }"#;
    let frames = [
        frame([2, 4, 3], kept),
        frame([6, 8, 7], kept),
        frame([0, 0, 0], r#"{ "x": 0, "y": 0, "w": 0, "h": 0 }"#),
    ];
    let art = Art::new();
    art.png("a.png", 16, 8, position).write(
        "a.json",
        format!(r#"{{ "frames": [{}] }}"#, frames.join(",")),
    );
    with_pack(art.build("a.json").unwrap().bytes(), |pack| {
        for (frame, (left, top)) in [(0, (2, 0)), (1, (8, 2))] {
            let expected = paint(9, 10, |x, y| {
                if x >= 5 && y >= 7 {
                    position(left + x - 5, top + y - 7)
                } else {
                    [0; 4]
                }
            });
            assert_eq!(render(pack, "a", frame), expected);
        }
        assert_eq!(render(pack, "a", 2), [0; 9 * 10 * 4]);
        assert_eq!(pack.animation_count(), 0);
    });
}

#[test]
fn a_tag_plays_in_its_direction_as_often_as_it_says() {
    let cases: [(_, _, _, &[u32]); 11] = [
        (3, "forward", None, &[1, 2, 3]),
        (3, "reverse", None, &[3, 2, 1]),
        (4, "pingpong", None, &[1, 2, 3, 4, 3, 2]),
        (4, "pingpong_reverse", None, &[4, 3, 2, 1, 2, 3]),
        (2, "pingpong", None, &[1, 2]),
        (1, "pingpong", None, &[1]),
        (2, "forward", Some(2), &[1, 2, 1, 2]),
        (3, "pingpong", Some(1), &[1, 2, 3]),
        (3, "pingpong", Some(2), &[1, 2, 3, 2, 1]),
        (3, "pingpong_reverse", Some(3), &[3, 2, 1, 2, 3, 2, 1]),
        (1, "pingpong", Some(2), &[1, 1]),
    ];
    for (to, direction, passes, frames) in cases {
        let repeat = passes.map_or(String::new(), |passes| format!(r#", "repeat": "{passes}""#));
        let tag = format!(
            r#"{{ "name": "a", "from": 1, "to": {to}, "direction": "{direction}"{repeat} }}"#
        );
        let expected = frames
            .iter()
            .map(|&frame| (frame, 10 * (frame + 1)))
            .collect();
        with_pack(&pack(export(false, &tag)).unwrap(), |pack| {
            assert_eq!(steps(pack, "hero/a"), (expected, passes.is_none()), "{tag}");
        });
    }
}

#[test]
fn each_millisecond_shows_the_frame_of_its_step() {
    let once = r#"{ "name": "fall", "from": 0, "to": 4, "repeat": 1 }"#;
    with_pack(
        &pack(export(true, &format!("{WALK}, {once}"))).unwrap(),
        |pack| {
            for (number, name) in (0..).zip(["hero/fall", "hero/walk"]) {
                let (found, animation) = pack.animation_at(number).unwrap();
                let (steps, looping) = steps(pack, name);
                let shown = Vec::from_iter(
                    steps
                        .iter()
                        .flat_map(|&(frame, time)| vec![frame; time as usize]),
                );
                assert_eq!(
                    (&*found, animation.milliseconds as usize),
                    (name, shown.len())
                );
                for time in (0..400).chain([u32::MAX]) {
                    let index = if looping {
                        time as usize % shown.len()
                    } else {
                        (time as usize).min(shown.len() - 1)
                    };
                    assert_eq!(
                        pack.animation_frame(&animation, time),
                        Ok(shown[index]),
                        "{name} at {time}"
                    );
                }
                assert_eq!(
                    pack.animation_step(&animation, animation.steps),
                    Err(PackError::OutOfRange("the step"))
                );
            }
            assert_eq!(
                pack.animation("hero"),
                Err(PackError::NotFound("animation"))
            );
        },
    );
}

#[test]
fn a_sheet_without_tags_is_one_animation() {
    let expected = (0..FRAMES).map(|frame| (frame, 10 * (frame + 1))).collect();
    with_pack(&pack(export(true, "")).unwrap(), |pack| {
        assert_eq!(steps(pack, "hero"), (expected, true))
    });
}

#[test]
fn a_manifest_gets_constants_for_the_tags_and_watches_the_picture() {
    let art = Art::new();
    art.png("cast/hero.png", 2 * FRAMES, 2, position)
        .write("cast/hero.json", export(true, WALK));
    art.write("art.toml", "group = [{ name = 'all', image = [{ path = 'cast/hero.png' }, { path = 'cast/hero.json', name = 'me' }] }]");
    let built = art.build("art.toml").unwrap();
    assert_says(
        built.constants(),
        "pub mod animations {\n    pub const ME_WALK: &str = \"me/walk\";",
    );
    assert_says(built.c_header("art").unwrap(), "ART_ANIMATION_ME_WALK = 0,");
    with_pack(built.bytes(), |pack| {
        assert_eq!(
            Ok(pack.animation("me/walk").unwrap().image),
            pack.image("me")
        )
    });

    art.write(
        "art.toml",
        "group = [{ name = 'all', image = [{ path = 'cast/hero.json' }] }]",
    );
    let builder = Builder::from_path(art.path("art.toml"), PixelFormat::Rgb565).unwrap();
    assert!(builder.sources().contains(&art.path("cast/hero.png")));
    assert_eq!(builder.build().unwrap().groups()[0].images, ["cast/hero"]);
}

#[test]
fn a_mistake_names_the_file_and_the_cause() {
    let json = export(true, WALK);
    let twice = format!("{WALK}, {WALK}");
    let mistakes = [
        ("hero.png", "zero.png", "zero.png: "),
        (
            r#""w": 24"#,
            r#""w": 48"#,
            "a picture of 48x2, but that has 24x2 pixels",
        ),
        (
            r#""x": 22"#,
            r#""x": 23"#,
            "frame 11: its 2x2 pixels at (23, 0) reach outside",
        ),
        (r#""x": 22"#, r#""x": -1"#, "at line 23"),
        (
            r#""rotated": false"#,
            r#""rotated": true"#,
            "frame 0: it is rotated",
        ),
        (
            r#"Size": { "x": 0"#,
            r#"Size": { "x": 1"#,
            "frame 0: it was trimmed to a part that lies outside",
        ),
        (
            r#""h": 2 }, "rot"#,
            r#""h": 1 }, "rot"#,
            "frame 0: its `frame` of 2x1 does not fit",
        ),
        (
            r#"Size": { "w": 2"#,
            r#"Size": { "w": 4000000000"#,
            "a side has from 1 to 32,768 pixels",
        ),
        (
            r#""to": 3"#,
            r#""to": 12"#,
            "tag `walk`: it runs from frame 1 to 12, but the last is 11",
        ),
        (
            r#""to": 3"#,
            r#""to": 0"#,
            "tag `walk`: it runs from frame 1 to 0",
        ),
        (
            r#""to": 3"#,
            r#""to": 3, "repeat": "often""#,
            "its `repeat` of \"often\" is no count",
        ),
        (
            r#""to": 3"#,
            r#""to": 3, "repeat": "4000000000""#,
            "past 65,535 steps",
        ),
        (
            r#""duration": 30"#,
            r#""duration": 4000000000"#,
            "longer than 49 days",
        ),
        (
            r#", "duration": 30"#,
            "",
            "tag `walk`: frame 2 has no `duration`",
        ),
        ("pingpong", "sideways", "unknown variant `sideways`"),
        (WALK, &twice, "animation `hero/walk`: this name is taken"),
        (&json, r#"{ "name": "my-game" }"#, "it has no `frames`"),
        (&json, r#"{ "tiledversion": "1.8.2" }"#, "save it as .tmx"),
        (&json, "", "not a valid Aseprite sheet"),
    ];
    for (right, wrong, phrase) in mistakes {
        let error = pack(json.replace(right, wrong)).unwrap_err();
        assert_says(&error, "hero.json");
        assert_says(&error, phrase);
    }
}
