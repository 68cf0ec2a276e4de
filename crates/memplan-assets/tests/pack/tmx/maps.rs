//! Maps, against pixels that are worked out here.

use memplan_assets::build::{BuildError, Builder};
use memplan_assets::pack::PixelFormat;

use super::{ENCODINGS, FLIP_DIAGONAL, FLIP_X, FLIP_Y, chunked_layer, layer, map};
use crate::support::{Art, Rgba, assert_says, from_windows, paint, position, render, with_pack};

const SQUARE: &str = "orientation='orthogonal' width='2' height='2' tilewidth='2' tileheight='2'";
const TILES: &str = "<tileset firstgid='1' source='sets/four.tsx'/>\n";
const TILESET: &str = "<tileset name='four' tilewidth='2' tileheight='2' tilecount='4' columns='2'>
<image source='../four.png' width='4' height='4'/></tileset>";

/// Tiles 1 to 4, in that order, make up a picture of each pixel's `position`.
fn with_map(tmx: impl AsRef<[u8]>) -> Art {
    let art = Art::new();
    art.png("four.png", 4, 4, position)
        .write("sets/four.tsx", TILESET)
        .write("level.tmx", tmx);
    art
}

fn draw(tmx: impl AsRef<[u8]>, keys: &str) -> Result<Vec<u8>, BuildError> {
    let built = with_map(tmx).build_image("level.tmx", keys)?;
    Ok(with_pack(built.bytes(), |pack| render(pack, "image", 0)))
}

fn square(layers: &str) -> String {
    map(SQUARE, &format!("{TILES}{layers}"))
}

fn whole(attributes: &str) -> String {
    layer(attributes, 2, &[1, 2, 3, 4], "csv")
}

#[test]
fn every_encoding_gives_the_same_picture() {
    let three = |x, y| {
        if x < 2 && y >= 2 {
            [0; 4]
        } else {
            position(x, y)
        }
    };
    for encoding in ENCODINGS {
        let finite = square(&layer("", 2, &[1, 2, 0, 4], encoding));
        assert_eq!(draw(finite, ""), Ok(paint(4, 4, three)), "{encoding}");

        // It spans the chunks of 16x16 cells from (-16, 0) to (0, 0).
        let chunks = chunked_layer(&[(-2, 1), (4, 1)], &[1, 2, 0, 4], encoding);
        let infinite = map(
            &format!("{SQUARE} infinite='1'"),
            &format!("{TILES}{chunks}"),
        );
        let expected = paint(64, 32, |x, y| match (x, y) {
            (28..32 | 40..44, 2..6) => three(x % 4, y - 2),
            _ => [0; 4],
        });
        assert_eq!(draw(infinite, ""), Ok(expected), "{encoding}");
    }
}

#[test]
fn every_way_to_save_it_means_the_same() {
    let tmx = square(&whole("name='Sol &amp; forêt'"));
    let embedded = TILESET
        .replace("<tileset", "<tileset firstgid='1'")
        .replace("../", "");
    let others = [
        ("four.tsx'/>", "four.tsx'></tileset>"),
        (
            "four.tsx'",
            "four.tsx' tilecount='4' tilewidth='2' tileheight='2'",
        ),
        (TILES, &embedded),
        (TILES, &embedded.replace("tilecount='4' columns='2'", "")),
        (
            TILES,
            &embedded.replace("tilecount='4'", "tilecount='4000000000'"),
        ),
        ("<map", "<!DOCTYPE map SYSTEM 'map.dtd'><map"),
        ("2,\n", "2,<!-- east --><![CDATA[ ]]>"),
        ("\n3,", &format!("\n{},", 1 << 28 | 3)),
        (
            "</map>",
            "<properties><property name='a' type='future' value='?'/></properties></map>",
        ),
        (
            "</map>",
            "<imagelayer><image source=''/></imagelayer></map>",
        ),
        (
            "</map>",
            "<objectgroup><object x='0' y='0' width='4' height='4'><text>note</text></object></objectgroup></map>",
        ),
    ];
    let others = others.map(|(usual, other)| tmx.replace(usual, other).into_bytes());
    for saved in others.into_iter().chain(from_windows(&tmx)) {
        assert_ne!(saved, tmx.as_bytes());
        assert_eq!(
            draw(saved, "layers = ['Sol & forêt']"),
            Ok(paint(4, 4, position))
        );
    }
}

#[test]
fn a_tile_is_flipped_along_its_diagonal_first() {
    let [a, b, c, d] = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(x, y)| position(x, y));
    let flips = [
        (FLIP_X, [b, a, d, c]),
        (FLIP_Y, [c, d, a, b]),
        (FLIP_X | FLIP_Y, [d, c, b, a]),
        (FLIP_DIAGONAL, [a, c, b, d]),
        (FLIP_DIAGONAL | FLIP_X, [c, a, d, b]),
        (FLIP_DIAGONAL | FLIP_Y, [b, d, a, c]),
        (FLIP_DIAGONAL | FLIP_X | FLIP_Y, [d, b, c, a]),
    ];
    for (flags, pixels) in flips {
        let tmx = square(&layer("", 2, &[flags | 1, 0, 0, 0], "csv"));
        assert_eq!(
            draw(tmx, "frame = [2, 2]"),
            Ok(pixels.concat()),
            "{flags:x}"
        );
    }
}

#[test]
fn layers_are_chosen_by_name_or_path_and_else_by_visibility() {
    let corner = |attributes, corner: usize| {
        let mut cells = [0; 4];
        cells[corner] = corner as u32 + 1;
        layer(attributes, 2, &cells, "csv")
    };
    let tmx = square(&format!(
        "{}{}<group name='roof' visible='0'>{}{}</group>",
        corner("name='floor'", 0),
        corner("name='hints' visible='0'", 1),
        corner("name='floor'", 2),
        corner("name='snow' visible='0'", 3),
    ));
    let choices: [(_, &[u32]); 5] = [
        ("", &[0]),
        ("layers = ['hints', 'snow']", &[1, 3]),
        ("layers = ['roof']", &[2]),
        ("layers = ['floor']", &[0, 2]),
        ("layers = ['roof/floor']", &[2]),
    ];
    for (keys, corners) in choices {
        let expected = paint(4, 4, |x, y| {
            if corners.contains(&(y / 2 * 2 + x / 2)) {
                position(x, y)
            } else {
                [0; 4]
            }
        });
        assert_eq!(draw(&tmx, keys), Ok(expected), "{keys}");
    }
    assert_says(
        draw(&tmx, "layers = ['Floor']").unwrap_err(),
        "level.tmx: it has no layer `Floor`, only `floor`, `hints`, `roof`, `roof/floor`, `roof/snow`",
    );
    assert_says(draw(&tmx, "layers = []").unwrap_err(), "`layers` is empty");
}

#[test]
fn offsets_add_up_and_the_map_keeps_its_own_edges() {
    let tmx = square(&format!(
        "<group offsetx='-3' offsety='2'>{}</group>",
        whole("offsetx='2' offsety='-1'")
    ));
    let expected = paint(4, 4, |x, y| {
        if x < 3 && y > 0 {
            position(x + 1, y - 1)
        } else {
            [0; 4]
        }
    });
    assert_eq!(draw(tmx, ""), Ok(expected));
}

#[test]
fn opacity_and_tint_blend_with_what_is_below() {
    let first_pixel =
        |layers: &str| Rgba::try_from(&draw(square(layers), "").unwrap()[..4]).unwrap();
    let faint = format!(
        "<group opacity='0.5'>{}</group>",
        whole("opacity='0.4' tintcolor='#ffff00'")
    );
    assert_eq!(first_pixel(&faint), [0, 0, 0, 51]);
    assert_eq!(first_pixel(&(whole("") + &faint)), [0, 0, 79, 255]);
    assert_eq!(
        first_pixel(&(whole("opacity='0.2'") + &faint)),
        [0, 0, 44, 92]
    );
}

/// The rasterizer that CI has is older than these settings.
#[test]
fn a_tile_is_fitted_to_the_grid_if_its_tileset_says_so() {
    let art = with_map(map(
        "orientation='orthogonal' width='1' height='1' tilewidth='8' tileheight='4'",
        &format!("{TILES}{}", layer("", 1, &[1], "csv")),
    ));
    let stretched = paint(8, 4, |x, y| position(x / 4, y / 2));
    let fitted = paint(8, 4, |x, y| {
        if (2..6).contains(&x) {
            position((x - 2) / 2, y / 2)
        } else {
            [0; 4]
        }
    });
    for (mode, expected) in [("stretch", stretched), ("preserve-aspect-fit", fitted)] {
        art.write(
            "sets/four.tsx",
            TILESET.replace(
                "name=",
                &format!("tilerendersize='grid' fillmode='{mode}' name="),
            ),
        );
        with_pack(art.build("level.tmx").unwrap().bytes(), |pack| {
            assert_eq!(render(pack, "level", 0), expected)
        });
    }
}

#[test]
fn a_template_is_drawn_and_every_file_is_a_source() {
    let art = with_map(square(
        "<objectgroup><object template='rock.tx' x='0' y='2'/></objectgroup>",
    ));
    art.write(
        "rock.tx",
        format!("<template>{TILES}<object gid='1' template='rock.tx'/></template>"),
    );
    let builder = Builder::from_path(art.path("level.tmx"), PixelFormat::Rgba8).unwrap();
    let expected = paint(4, 4, |x, y| {
        if x < 2 && y < 2 {
            position(x, y)
        } else {
            [0; 4]
        }
    });
    with_pack(builder.build().unwrap().bytes(), |pack| {
        assert_eq!(render(pack, "level", 0), expected)
    });
    for file in ["level.tmx", "rock.tx", "sets/four.tsx", "sets/../four.png"] {
        assert!(builder.sources().contains(&art.path(file)), "{file}");
    }
}

#[test]
fn a_layer_of_the_wrong_length_is_refused_in_every_encoding() {
    for encoding in ENCODINGS {
        for (cells, found) in [(&[1, 2][..], "2"), (&[1; 6], "more")] {
            let wrong = layer("name='floor'", 2, cells, encoding)
                .replace(&format!("height='{}'", cells.len() / 2), "height='2'");
            assert_says(
                draw(square(&wrong), "").unwrap_err(),
                &format!("layer `floor`: it is 2x2 cells, but its data has {found}"),
            );
        }
    }
}

#[test]
fn a_mistake_names_the_file_and_the_cause() {
    let tmx = square(&whole("name='floor'"));
    let deep = "<group>".repeat(50_000);
    let far = map(
        &format!("{SQUARE} infinite='1'"),
        &format!("{TILES}{}", chunked_layer(&[(i32::MAX, 0)], &[1], "csv")),
    );
    let turned = tmx
        .replace("orthogonal", "hexagonal")
        .replace("\n3,", &format!("\n{},", FLIP_DIAGONAL | 3));
    let mistakes = [
        ("four.tsx", "gone.tsx", "gone.tsx: "),
        (
            "\n3,",
            "\n5,",
            ": layer `floor`: cell (0, 1): tileset `four`: it has no tile 4",
        ),
        (
            "\n3,",
            "\nx,",
            ":5: layer `floor`: the layer's data is damaged: `x` is no tile's number",
        ),
        (
            "firstgid='1'",
            "firstgid='2'",
            "its tile 1 is in no tileset",
        ),
        ("'csv'", "'base64'", "the layer's data is damaged"),
        ("'csv'", "'hex'", "the encoding `hex` is unknown"),
        (
            "width='2' height='2'>",
            "width='99999' height='99999'>",
            "past 16,777,216 cells",
        ),
        (
            "' width='2' height='2' tile",
            "' width='20000' height='2' tile",
            "it is 40000x4",
        ),
        ("tilewidth='2'", "tilewidth='0'", "its cells are 0x2"),
        ("orthogonal", "oblique", "an oblique map cannot be packed"),
        (
            "version='1.8'",
            "version='1.8' infinite='1'",
            "its cells must be in chunks",
        ),
        (
            "name=",
            "mode='multiply' name=",
            "layer `floor`: its blend mode is `multiply`",
        ),
        ("name=", "opacity='half' name=", "attribute 'opacity'"),
        ("</map>", "", "not valid XML: it ends too soon"),
        ("</layer>", "</group>", ":10: not valid XML"),
        ("</map>", &deep, "more than 64 deep"),
        (&tmx, &far, "cells out, which is the limit"),
        (&tmx, &turned, "a hexagon that is turned"),
        (&tmx, TILESET, "Expected root element <map>"),
    ];
    for (right, wrong, phrase) in mistakes {
        let error = draw(tmx.replace(right, wrong), "").unwrap_err();
        assert_says(&error, "level.tmx:");
        assert_says(&error, phrase);
    }
    let art = with_map(&tmx);
    art.write(
        "sets/four.tsx",
        TILESET.replace("<image", "<tileoffset/><image"),
    );
    assert_says(
        art.build("level.tmx").unwrap_err(),
        "four.tsx: Missing attribute: x",
    );
}

#[test]
fn no_value_of_any_attribute_panics() {
    let tileset = "<tileset firstgid='5' name='own' tilewidth='2' tileheight='2' margin='0' spacing='0' columns='0'>
        <tileoffset x='0' y='0'/><tile id='0' x='0' y='0' width='1' height='1'><image source='four.png'/></tile></tileset>";
    let layers = "<objectgroup offsetx='0' opacity='1'><object gid='5' x='1' y='1' width='2' height='2' rotation='9'/></objectgroup>
        <imagelayer offsety='0' repeatx='1'><image source='four.png'/></imagelayer>";
    let shape = SQUARE.replace("orthogonal", "hexagonal") + " hexsidelength='1'";
    let tmx = map(
        &shape,
        &format!(
            "{TILES}{tileset}{}{layers}",
            layer("", 2, &[1, 2, 5, 4], "csv")
        ),
    );
    let art = with_map(&tmx);
    art.build("level.tmx").unwrap();
    let mut parts: Vec<_> = tmx.split('\'').collect();
    for index in (1..parts.len()).step_by(2) {
        let right = parts[index];
        for wrong in [
            "0",
            "-2147483648",
            "2147483647",
            "4294967295",
            "1e38",
            "NaN",
        ] {
            parts[index] = wrong;
            if let Err(error) = art.write("level.tmx", parts.join("'")).build("level.tmx") {
                assert_says(error, "level.tmx:");
            }
        }
        parts[index] = right;
    }
}
