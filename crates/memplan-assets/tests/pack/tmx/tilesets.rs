//! A tileset by itself, as an image with a frame for each tile.

use crate::support::{Art, assert_says, paint, position, render, steps, with_pack};

const GRID: &str = "<tileset name='town' tilewidth='4' tileheight='3' margin='2' spacing='1' tilecount='6' columns='3'>
<image source='town.png' trans='020263' width='19' height='11'/>
<tile id='4'><animation><frame tileid='5' duration='70'/><frame tileid='0' duration='30'/></animation></tile>
<tile id='1'><animation>
<frame tileid='1' duration='9'/><frame tileid='2' duration='0'/><frame tileid='3' duration='9'/>
</animation></tile>
</tileset>";

fn with_tileset(tileset: &str) -> Art {
    let art = Art::new();
    art.png("town.png", 19, 11, position)
        .write("town.tsx", tileset);
    art
}

#[test]
fn a_frame_has_the_number_of_its_tile() {
    with_pack(
        with_tileset(GRID).build("town.tsx").unwrap().bytes(),
        |pack| {
            assert_eq!(pack.image("town").unwrap().frames, 6);
            for id in 0..6 {
                let pixel = |x, y| match (id, x, y) {
                    (0, 0, 0) => [0; 4],
                    _ => position(2 + id % 3 * 5 + x, 2 + id / 3 * 4 + y),
                };
                assert_eq!(render(pack, "town", id), paint(4, 3, pixel));
            }
            assert_eq!(steps(pack, "town/4"), (vec![(5, 70), (0, 30)], true));
            assert_eq!(steps(pack, "town/1"), (vec![(1, 9), (2, 0)], false));
            let stops = pack.animation("town/1").unwrap();
            assert_eq!(pack.animation_frame(&stops, 9), Ok(2));
        },
    );
}

#[test]
fn a_collection_keeps_its_ids_across_gaps() {
    let art = with_tileset(
        "<tileset name='props' tilewidth='19' tileheight='11' tilecount='2' columns='0'>
        <tile id='0'><image source='town.png' width='19' height='11'/></tile>
        <tile id='2' x='5' y='6' width='3' height='4'><image source='town.png' width='19' height='11'/></tile>
        </tileset>",
    );
    with_pack(art.build("town.tsx").unwrap().bytes(), |pack| {
        assert_eq!(render(pack, "town", 0), paint(19, 11, position));
        assert_eq!(render(pack, "town", 1), [0; 19 * 11 * 4]);
        let part = paint(19, 11, |x, y| {
            if x < 3 && y >= 7 {
                position(5 + x, y - 1)
            } else {
                [0; 4]
            }
        });
        assert_eq!(render(pack, "town", 2), part);
    });
}

#[test]
fn a_mistake_names_the_file_and_the_cause() {
    let far_id = "<tileset tilewidth='1' tileheight='1'><tile id='4000000000'><image source='town.png'/></tile></tileset>";
    let mistakes = [
        ("town.png", "gone.png", "gone.png: "),
        (
            "source='town.png'",
            "format='png'",
            ":2: <image> has no `source`",
        ),
        (
            "columns='3'",
            "columns='2'",
            "saved with 2 columns, but its picture now has 3",
        ),
        (
            "tilewidth='4'",
            "tilewidth='wide'",
            ":1: <tileset> has no valid `tilewidth`",
        ),
        (
            "tileheight='3'",
            "tileheight='0'",
            "invalid width or height",
        ),
        ("tileheight='3'", "tileheight='30'", "it has no frames"),
        (
            "tileid='5'",
            "tileid='6'",
            "the animation of tile 4: it shows frame 6, but the last is 5",
        ),
        ("020263", "0é263", ":2: <image> has no valid `trans`"),
        (GRID, far_id, "4,000,000,001 frames"),
        (GRID, "{ \"tiles\": [] }", "save it as .tmx or .tsx"),
    ];
    for (right, wrong, phrase) in mistakes {
        let error = with_tileset(&GRID.replace(right, wrong))
            .build("town.tsx")
            .unwrap_err();
        assert_says(&error, "town.tsx:");
        assert_says(&error, phrase);
    }
}
